#include "record/runtimes/node/flags.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/process/shell.h"
#include "symbols/elf/symbol_table.h"

// NODE_MODULE_VERSION, which is in the name of Node's library, and the V8 that goes with it.
enum {
    NODE_12 = 72,
    NODE_16 = 93,
    NODE_20 = 115,
    V8_OF_NODE_12 = 708, // 7.8, of Node 12.16
    V8_OF_NODE_16 = 900,
    V8_OF_NODE_20 = 1103,
    SMALLEST_WITH_V8 = 16 << 20,
    LARGEST_LAUNCHER = 1 << 20,
};

// What is known of the command.
struct survey {
    const struct environment *environment;
    bool names_node, has_old_node, has_embedded_node, may_write_log;
    bool has_own_map, has_own_dump, is_jitless, has_unwritable_folder;
};

bool path_is_of_node(struct str path)
{
    struct str name = str_base_name(path);
    if (str_starts_with(name, "libnode.so"))
        return true;
    if (!str_starts_with(name, "node"))
        return false;
    name = str_skip(name, strlen(str_starts_with(name, "nodejs") ? "nodejs" : "node"));
    while (name.len && (char_is_digit(name.ptr[0]) || name.ptr[0] == '-' || name.ptr[0] == '.'))
        name = str_skip(name, 1);
    return !name.len;
}

static bool read_variable(const struct elf_file *file, const char *name, int32_t *value)
{
    uint64_t address;
    if (!elf_find_symbol(file, str_of(name), &address))
        return false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t offset = segment.p_offset + address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
            offset <= file->size - sizeof *value) {
            memcpy(value, file->image + offset, sizeof *value);
            return true;
        }
    }
    *value = 0; // which takes no room in the file
    return true;
}

// These two return 0 for unknown.
static int64_t version_of_v8(const struct elf_file *file)
{
    int32_t major, minor;
    return read_variable(file, "_ZN2v88internal7Version6major_E", &major) &&
                   read_variable(file, "_ZN2v88internal7Version6minor_E", &minor)
               ? (int64_t)major * 100 + minor
               : 0;
}

static int64_t version_of_library(const struct elf_file *file)
{
    struct str image = {file->image, file->size <= LARGEST_LAUNCHER ? file->size : 0};
    const char *name = str_find(image, "libnode.so.");
    if (!name)
        return 0;
    struct str rest = str_between(name + strlen("libnode.so."), str_end(image));
    int64_t version;
    return number_parse_int(str_take_until(&rest, '\0'), &version) ? version : 0;
}

// A script, as version managers have, may start any Node.
static void survey_node(struct survey *survey, const struct elf_file *file)
{
    int64_t library = file ? version_of_library(file) : 0;
    int64_t v8 = file && !library ? version_of_v8(file) : 0;
    survey->names_node = true;
    survey->has_old_node |= (library && library < NODE_12) || (v8 && v8 < V8_OF_NODE_12);
    survey->may_write_log |= !(library >= NODE_16 && library <= NODE_20) &&
                             !(v8 >= V8_OF_NODE_16 && v8 <= V8_OF_NODE_20);
}

// Returns a new string, or NULL.
static char *find_program(const struct survey *survey, const char *word)
{
    if (strchr(word, '/'))
        return access(word, X_OK) == 0 ? realpath(word, NULL) : NULL;
    for (struct str rest = str_of(environment_get(survey->environment, "PATH") ?: ""); rest.len;) {
        struct str folder = str_take_until(&rest, ':');
        AUTO_FREE char *path = memory_printf("%.*s/%s", STR_ARGS(folder), word);
        if (access(path, X_OK) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}

static void survey_program(struct survey *survey, const char *word)
{
    AUTO_FREE char *path = find_program(survey, word);
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    bool is_node = path_is_of_node(str_of(word)) || path_is_of_node(str_of(path));
    if (!is_node && status.st_size < SMALLEST_WITH_V8)
        return;
    struct elf_file *file = elf_file_open(path);
    uint64_t address;
    if (is_node)
        survey_node(survey, file);
    else if (file && elf_find_symbol(file, STR("node_module_register"), &address))
        survey->has_embedded_node = true;
    elf_file_free(file);
}

static void survey_flags(struct survey *survey, const char *text)
{
    survey->has_own_map |= strstr(text, "--perf-basic-prof") || strstr(text, "--perf_basic_prof");
    survey->has_own_dump |= strstr(text, "--perf-prof") || strstr(text, "--perf_prof");
    survey->is_jitless |= strstr(text, "--jitless") || strstr(text, "--lite-mode");
}

static bool is_unwritable_folder(const char *path)
{
    return access(path, F_OK) == 0 && access(path, W_OK) < 0;
}

// Any word may be a script for a shell.
static void survey_word(struct survey *survey, const char *text, bool is_program)
{
    survey_flags(survey, text);
    if (is_program) {
        survey_program(survey, text);
        return;
    }
    CLEANUP(shell_command_deinit) struct shell_command script;
    shell_command_parse(&script, text);
    for (char **word = script.words.items; word && *word; word++) {
        if (word == script.words.items || strchr(*word, '/') || path_is_of_node(str_of(*word)))
            survey_program(survey, *word);
        if (!strcmp(*word, "cd") && word[1])
            survey->has_unwritable_folder |= is_unwritable_folder(word[1]);
    }
}

// The ids in the names of other users' maps, which this user's Node could not write.
static void list_taken_ids(id_list *pids)
{
    DIR *folder = opendir("/tmp");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct str name = str_of(entry->d_name);
        if (!str_starts_with(name, "perf-") || !str_ends_with(name, ".map"))
            continue;
        name = str_drop_last(str_skip(name, strlen("perf-")), strlen(".map"));
        int64_t pid;
        struct stat status;
        if (number_parse_int(name, &pid) &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid != geteuid())
            VEC_PUSH(pids, (uint32_t)pid);
    }
    closedir(folder);
}

static void *tell_id(void *id)
{
    *(uint32_t *)id = (uint32_t)syscall(SYS_gettid);
    return NULL;
}

// The kernel gives out ids in order, to threads and processes alike. So short threads can use up
// those that are taken, until the command's first processes have a clear run.
static bool pass_taken_ids(void)
{
    enum { CLEAR_RUN = 300, MOST_THREADS = 5000 };
    CLEANUP(id_list_deinit) id_list taken = {0};
    list_taken_ids(&taken);
    bool is_clear = !taken.len;
    for (int i = 0; !is_clear && i < MOST_THREADS; i++) {
        uint32_t last;
        pthread_t thread;
        if (pthread_create(&thread, NULL, tell_id, &last) || pthread_join(thread, NULL))
            return false;
        is_clear = true;
        VEC_EACH (pid, &taken)
            is_clear &= *pid <= last || *pid - last > CLEAR_RUN;
    }
    return is_clear;
}

static const char *find_obstacle(const struct survey *survey)
{
    if (survey->has_old_node)
        return "they need Node 12.16 or later";
    if (survey->has_embedded_node)
        return "a program that embeds Node may refuse its flags; try "
               "NODE_OPTIONS=--perf-basic-prof";
    if (access("/tmp", W_OK) < 0)
        return "Node can't write its map in /tmp";
    if (survey->may_write_log && survey->has_unwritable_folder)
        return "this Node gives them only if it may write a log; run it in a writable folder";
    if (!pass_taken_ids())
        return "other users' /tmp/perf-PID.map files are in the way of Node's; have them removed";
    return NULL;
}

struct node_request node_add_flags(char *const *command, struct environment *environment)
{
    struct survey survey = {environment, .has_unwritable_folder = is_unwritable_folder(".")};
    const char *own = environment_get(environment, "NODE_OPTIONS") ?: "";
    survey_flags(&survey, own);
    for (char *const *word = command; *word; word++)
        survey_word(&survey, *word, word == command);
    if (!survey.names_node)
        survey_program(&survey, "node");
    survey.may_write_log |= !survey.names_node;

    bool is_asked_for = survey.has_own_map || survey.has_own_dump;
    const char *obstacle = find_obstacle(&survey);
    if (obstacle)
        return (struct node_request){false, is_asked_for ? NULL : obstacle};
    // The user's own come last, and so have the last word.
    AUTO_FREE char *flags =
        memory_printf("%s%s%s", is_asked_for ? "" : NODE_FLAG_FOR_MAP " ",
                      survey.is_jitless ? "" : NODE_FLAG_FOR_INTERPRETER " ", own);
    if (!*own && *flags)
        flags[strlen(flags) - 1] = '\0';
    environment_set(environment, "NODE_OPTIONS", flags);
    return (struct node_request){!is_asked_for};
}
