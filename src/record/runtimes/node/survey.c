#include "record/runtimes/node/survey.h"

#include <glob.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/memory.h"
#include "base/number.h"
#include "record/runtimes/runtime.h"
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

// These keep the survey of any command to a few milliseconds.
enum { MAX_SCRIPTS = 24, MAX_LOOKUPS = 1000, SCRIPT_HEAD_SIZE = 32 << 10 };

struct surveyor {
    struct node_survey found;
    const struct environment *environment;
    struct intern_table words;   // that have been looked up
    struct intern_table scripts; // their paths, in the order in which they are read
};

// A text, and how far it has been read.
struct script {
    const char *folder;
    bool is_for_shell; // so any word may be a program on the PATH
    struct str last_word, word_before;
    struct str text;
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

// These two return 0 for unknown.
static int64_t version_of_v8(const struct elf_file *file)
{
    int32_t major = 0, minor = 0;
    runtime_read_variable(file, "_ZN2v88internal7Version6major_E", 0, &major, sizeof major);
    runtime_read_variable(file, "_ZN2v88internal7Version6minor_E", 0, &minor, sizeof minor);
    return (int64_t)major * 100 + minor;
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

// Returns false for a script or a launcher, which has no version of its own.
static bool judge_node(struct node_survey *found, const struct elf_file *file)
{
    int64_t library = file ? version_of_library(file) : 0;
    int64_t v8 = file && !library ? version_of_v8(file) : 0;
    found->has_old_node |= (library && library < NODE_12) || (v8 && v8 < V8_OF_NODE_12);
    found->may_write_log |= !(library >= NODE_16 && library <= NODE_20) &&
                            !(v8 >= V8_OF_NODE_16 && v8 <= V8_OF_NODE_20);
    return library || v8;
}

// A version manager's launcher may start any Node that it has installed. These are the places of
// nodenv, of asdf and mise, and of Volta.
static void judge_managed_nodes(struct node_survey *found, struct str launcher)
{
    AUTO_FREE char *pattern =
        memory_printf("%.*s../{versions,installs/node*,tools/image/node}/*/bin/node",
                      STR_ARGS(str_drop_last(launcher, str_base_name(launcher).len)));
    glob_t nodes = {0};
    glob(pattern, GLOB_BRACE, NULL, &nodes);
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        struct elf_file *file = elf_file_open(nodes.gl_pathv[i]);
        judge_node(found, file);
        elf_file_free(file);
    }
    globfree(&nodes);
}

// Returns whether there is such a file.
static bool survey_file(struct surveyor *surveyor, const char *name, bool must_be_program)
{
    struct stat status;
    if (stat(name, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    bool is_program = access(name, X_OK) == 0;
    AUTO_FREE char *path = is_program || !must_be_program ? realpath(name, NULL) : NULL;
    if (!path)
        return false;
    bool is_node = is_program && (path_is_of_node(str_of(name)) || path_is_of_node(str_of(path)));
    struct elf_file *file =
        is_program && (is_node || status.st_size >= SMALLEST_WITH_V8) ? elf_file_open(path) : NULL;
    uint64_t address;
    if (is_node && !judge_node(&surveyor->found, file))
        judge_managed_nodes(&surveyor->found, str_of(name));
    if (!is_node && file && elf_find_symbol(file, STR("node_module_register"), &address))
        surveyor->found.has_embedded_node = true;
    surveyor->found.names_node |= is_node;
    // Reading a file of the kernel's, which gives no size, may take something out of it.
    if (!file && status.st_size)
        intern_add(&surveyor->scripts, str_of(path));
    elf_file_free(file);
    return true;
}

static void survey_program(struct surveyor *surveyor, const char *name)
{
    for (struct str rest = str_of(environment_get(surveyor->environment, "PATH") ?: "");
         rest.len;) {
        struct str folder = str_take_until(&rest, ':');
        AUTO_FREE char *path = memory_printf("%.*s/%s", STR_ARGS(folder), name);
        if (survey_file(surveyor, path, true))
            return;
    }
}

// A folder may be about to go on the PATH, or be where npm or make will work.
static void survey_folder(struct surveyor *surveyor, const char *folder)
{
    static const char *const nodes[] = {"node", "bin/node"};
    bool names_node = surveyor->found.names_node;
    for (size_t i = 0; strcmp(folder, "/") != 0 && i < COUNT_OF(nodes); i++) {
        AUTO_FREE char *path = memory_printf("%s/%s", folder, nodes[i]);
        survey_file(surveyor, path, true);
    }
    surveyor->found.names_node = names_node;
}

static bool is_one_of(struct str word, const char *list)
{
    return word.len && str_list_has(str_of(list), word);
}

static bool is_unwritable_folder(const char *path)
{
    return access(path, F_OK) == 0 && access(path, W_OK) < 0;
}

static struct str take_word(struct str *rest)
{
    static const char separators[] = " \t\r\n\"'`()[],;:=&|<>!";
    while (rest->len && strchr(separators, rest->ptr[0]))
        *rest = str_skip(*rest, 1);
    struct str word = {rest->ptr, 0};
    while (word.len < rest->len && !strchr(separators, word.ptr[word.len]))
        word.len++;
    *rest = str_skip(*rest, word.len);
    return word;
}

// What the script first assigns to a variable, if that is a plain path. Returns NULL or a new
// string.
static char *find_assigned_path(const struct script *script, const char *variable)
{
    AUTO_FREE char *start = memory_printf("%s=", variable);
    for (struct str rest = script->text, word; (word = str_take_word(&rest)).len;) {
        if (!str_starts_with(word, start))
            continue;
        struct str value = str_skip(word, strlen(start)), path = take_word(&value);
        return str_starts_with(path, "/") ? memory_printf("%.*s", STR_ARGS(path)) : NULL;
    }
    return NULL;
}

// Puts in the value of a variable at the start of a word. An unknown one most often holds the
// script's own folder, as does a `$(dirname "$0")`. Returns a new string.
static char *expand(const struct surveyor *surveyor, const struct script *script, struct str word)
{
    bool is_home = str_is(word, "~") || str_starts_with(word, "~/");
    if (!is_home && !str_starts_with(word, "$"))
        return memory_printf("%.*s", STR_ARGS(word));
    struct str rest = str_skip(word, str_starts_with(word, "${") ? 2 : 1), name = {rest.ptr, 0};
    while (name.len < rest.len && char_is_word(rest.ptr[name.len]))
        name.len++;
    rest = str_skip(rest, name.len);
    rest = str_skip(rest, str_starts_with(rest, "}"));
    AUTO_FREE char *variable = memory_printf("%.*s", STR_ARGS(is_home ? STR("HOME") : name));
    const char *value =
        str_is(name, "PWD") ? "." : environment_get(surveyor->environment, variable);
    AUTO_FREE char *assigned =
        value || !script->is_for_shell ? NULL : find_assigned_path(script, variable);
    return memory_printf("%s%.*s", value ?: assigned ?: script->folder, STR_ARGS(rest));
}

// As in "nvm use 10". Which release of Node 12 that would give is not known.
static void survey_version(struct node_survey *found, const struct script *script, struct str word)
{
    if (!is_one_of(script->word_before, "nvm,fnm") ||
        !is_one_of(script->last_word, "use,exec,run,install"))
        return;
    word = str_skip(word, str_starts_with(word, "v"));
    int64_t major;
    found->has_old_node |= number_parse_int(str_take_until(&word, '.'), &major) && major <= 12;
    found->names_node = found->may_write_log = true;
}

// npm and make run what a file in the folder says.
static void survey_recipes(struct surveyor *surveyor, struct str word, const char *folder)
{
    const char *names = is_one_of(word, "npm,yarn,pnpm") ? "package.json"
                        : str_is(word, "make")           ? "GNUmakefile,makefile,Makefile"
                                                         : "";
    for (struct str rest = str_of(names); rest.len;) {
        struct str name = str_take_until(&rest, ',');
        AUTO_FREE char *path = memory_printf("%s/%.*s", folder, STR_ARGS(name));
        survey_file(surveyor, path, false);
    }
}

static void survey_word(struct surveyor *surveyor, const struct script *script, struct str word)
{
    survey_version(&surveyor->found, script, word);
    bool is_destination =
        is_one_of(script->last_word, "cd,pushd,chdir,cwd,-C,--chdir,--cwd,--prefix");
    bool starts_node = !surveyor->found.names_node && is_one_of(word, "node,nodejs,npm,npx");
    if (!is_destination && !starts_node && !script->is_for_shell && !str_find_char(word, '/'))
        return;
    AUTO_FREE char *name = expand(surveyor, script, word);
    if (is_destination) {
        surveyor->found.has_unwritable_folder |= is_unwritable_folder(name);
        survey_recipes(surveyor, STR("npm"), name);
        survey_recipes(surveyor, STR("make"), name);
    }
    size_t count = intern_count(&surveyor->words);
    if (count > MAX_LOOKUPS || intern_add(&surveyor->words, str_of(name)) < count)
        return;
    survey_recipes(surveyor, str_base_name(word), ".");
    survey_file(surveyor, name, !script->is_for_shell);
    if (!strchr(name, '/')) {
        survey_program(surveyor, name);
        return;
    }
    survey_folder(surveyor, name);
    AUTO_FREE char *beside = memory_printf("%s/%s", script->folder, name);
    survey_file(surveyor, beside, true);
}

static void survey_text(struct surveyor *surveyor, struct script *script, struct str text)
{
    for (struct str word; (word = take_word(&text)).len;) {
        survey_word(surveyor, script, word);
        script->word_before = script->last_word;
        script->last_word = word;
    }
}

static bool is_for_shell(struct str path, struct str text)
{
    struct str line = str_take_until(&text, '\n');
    if (str_starts_with(line, "#!"))
        return str_ends_with(str_trim(line), "sh") || str_find(line, "sh ");
    return str_ends_with(path, ".sh") ||
           is_one_of(str_base_name(path), "package.json,GNUmakefile,makefile,Makefile");
}

// Returns whether it is text.
static bool survey_script(struct surveyor *surveyor, struct str path)
{
    struct stat status;
    int fd = open_regular_file(path.ptr, &status);
    if (fd < 0)
        return false;
    AUTO_FREE char *head = NEW(char, SCRIPT_HEAD_SIZE);
    ssize_t count = read(fd, head, SCRIPT_HEAD_SIZE);
    close(fd);
    struct str text = {head, (size_t)MAX(count, 0)};
    if (str_find_char(text, '\0'))
        return false;
    AUTO_FREE char *folder =
        memory_printf("%.*s", STR_ARGS(str_drop_last(path, str_base_name(path).len)));
    surveyor->found.script_has_own_flags |= str_find(text, "--perf-") || str_find(text, "--perf_");
    struct script script = {folder, is_for_shell(path, text), .text = text};
    while (text.len) {
        struct str line = str_trim(str_take_until(&text, '\n'));
        if (!str_starts_with(line, "#") || str_starts_with(line, "#!"))
            survey_text(surveyor, &script, line);
    }
    return true;
}

static void survey_flags(struct node_survey *found, const char *text)
{
    found->has_own_map |= strstr(text, "--perf-basic-prof") || strstr(text, "--perf_basic_prof");
    found->has_own_dump |= strstr(text, "--perf-prof") || strstr(text, "--perf_prof");
    found->is_jitless |= strstr(text, "--jitless") || strstr(text, "--lite-mode");
}

struct node_survey node_survey(char *const *command, const struct environment *environment)
{
    struct surveyor surveyor = {{.has_unwritable_folder = is_unwritable_folder(".")}, environment};
    survey_flags(&surveyor.found, environment_get(environment, "NODE_OPTIONS") ?: "");
    struct script script = {".", true};
    for (char *const *word = command; *word; word++) {
        survey_flags(&surveyor.found, *word);
        // It may be a path with spaces in it, or else a script for a shell.
        if (strchr(*word, ' '))
            survey_file(&surveyor, *word, false);
        script.text = str_of(*word);
        survey_text(&surveyor, &script, script.text);
    }
    for (uint32_t id = 1, count = 0; id < intern_count(&surveyor.scripts) && count < MAX_SCRIPTS;
         id++)
        count += survey_script(&surveyor, intern_get(&surveyor.scripts, id));
    intern_deinit(&surveyor.words);
    intern_deinit(&surveyor.scripts);
    return surveyor.found;
}
