#include "record/runtimes/node/files.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/process/proc.h"
#include "record/runtimes/node/flags.h"

enum process_state { STARTING, LOGS_FOR_US, LOGS_FOR_ITSELF };

// V8 sets this much aside for each thread's code, just after it has opened the thread's log.
enum { SMALLEST_CODE_RANGE = 64 << 20 };

void node_files_init(struct node_files *files)
{
    *files = (struct node_files){.lock = PTHREAD_MUTEX_INITIALIZER};
    leftovers_init(&files->leftovers);
    AUTO_FREE char *folder = getcwd(NULL, 0);
    intern_add(&files->folders, str_of(folder ?: "."));
}

// Returns NULL if the process doesn't run Node.
static uint8_t *state_of(const struct node_files *files, uint32_t pid)
{
    uint32_t id = intern_find(&files->pids, (struct str){(const char *)&pid, sizeof pid});
    return id == NO_ID ? NULL : &files->states.items[id];
}

static bool read_link(const char *path, char target[PATH_MAX])
{
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[MAX(length, 0)] = '\0';
    return length > 0;
}

static void add_folder_of(struct node_files *files, uint32_t pid)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/cwd", pid);
    char folder[PATH_MAX];
    if (read_link(path, folder))
        intern_add(&files->folders, str_of(folder));
}

static void add_process(struct node_files *files, uint32_t pid)
{
    if (state_of(files, pid)) // V8 maps a part of its file again, near its code
        return;
    intern_add_array(&files->pids, &pid, 1, sizeof pid);
    VEC_RESIZE(&files->states, intern_count(&files->pids), STARTING);
    add_folder_of(files, pid);
}

void node_files_add_process(struct node_files *files, uint32_t pid)
{
    pthread_mutex_lock(&files->lock);
    add_process(files, pid);
    pthread_mutex_unlock(&files->lock);
}

// Gives a process's NODE_OPTIONS and arguments, with spaces between them, or nothing if it is gone.
// The arguments come last, as their absence shows that it went in the meantime.
static void read_flags(uint32_t pid, struct buffer *flags)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    environment_read(pid, "NODE_OPTIONS", flags);
    proc_read_process(pid, "cmdline", &words);
    buffer_add_char(flags, ' ');
    buffer_add(flags, buffer_str(&words));
    buffer_replace(flags, 0, '\0', ' ');
    flags->len = words.len ? flags->len : 0;
}

static enum process_state judge_process(struct node_files *files, uint32_t pid)
{
    static const char *const for_maps[] = {"--perf-basic-prof", "--perf_basic_prof", NULL};
    static const char *const for_logs[] = {"--perf-",    "--perf_",    "--log_",
                                           "--log-code", "--log-all",  "--log-deopt",
                                           "--log-ic",   "--log-maps", "--log-function-events",
                                           NULL};
    CLEANUP(buffer_deinit) struct buffer flags = {0};
    read_flags(pid, &flags);
    bool has_own_map = false, has_own_log = false, has_ours = false;
    for (struct str rest = buffer_str(&flags), flag; (flag = str_take_word(&rest)).len;) {
        if (str_is(flag, NODE_FLAG_FOR_MAP)) {
            has_ours = true;
            continue;
        }
        has_own_map |= str_starts_with_any(flag, for_maps);
        has_own_log |= str_starts_with_any(flag, for_logs) || str_is(flag, "--prof");
    }
    // Without our flag, whatever it writes is its own. One that is gone can't be asked.
    if (!has_ours && (flags.len || files->may_be_wanted))
        return LOGS_FOR_ITSELF;
    if (!has_own_map)
        leftovers_add(&files->leftovers, "/tmp/perf-%" PRIu32 ".map", pid);
    return has_own_log ? LOGS_FOR_ITSELF : LOGS_FOR_US;
}

static bool is_log_for_us(const struct node_files *files, struct str name)
{
    if (!str_starts_with(name, "isolate-0x") || !str_ends_with(name, "-v8.log"))
        return false;
    name = str_drop_last(name, strlen("-v8.log"));
    int64_t pid;
    if (!number_parse_int(str_between(str_find_last_char(name, '-') + 1, str_end(name)), &pid))
        return false;
    const uint8_t *state = state_of(files, (uint32_t)pid);
    return state && *state == LOGS_FOR_US;
}

static void remove_logs_in(const struct node_files *files, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (is_log_for_us(files, str_of(entry->d_name))) {
            AUTO_FREE char *path = memory_printf("%s/%s", folder, entry->d_name);
            leftovers_remove_now(&files->leftovers, path);
        }
    }
    closedir(entries);
}

// The folder may be huge, and the process may have left it.
static void remove_open_logs(const struct node_files *files, uint32_t pid)
{
    AUTO_FREE char *folder = memory_printf("/proc/%" PRIu32 "/fd", pid);
    CLEANUP(id_list_deinit) id_list fds = {0};
    proc_list_numbered(folder, &fds);
    VEC_EACH (fd, &fds) {
        AUTO_FREE char *link = memory_printf("%s/%" PRIu32, folder, *fd);
        char path[PATH_MAX];
        if (read_link(link, path) && is_log_for_us(files, str_base_name(str_of(path))))
            leftovers_remove_now(&files->leftovers, path);
    }
}

static void visit_process(struct node_files *files, uint32_t pid)
{
    uint8_t *state = state_of(files, pid);
    if (*state == STARTING)
        *state = (uint8_t)judge_process(files, pid);
    add_folder_of(files, pid);
    if (*state == LOGS_FOR_US)
        remove_open_logs(files, pid);
}

void node_files_notice(struct node_files *files, const struct mmap_record *mapping)
{
    if (!str_starts_with(mapping->path, "//anon") && !str_starts_with(mapping->path, "[anon"))
        return;
    pthread_mutex_lock(&files->lock);
    const uint8_t *state = state_of(files, mapping->pid);
    if (state && (*state == STARTING || mapping->size >= SMALLEST_CODE_RANGE))
        visit_process(files, mapping->pid);
    pthread_mutex_unlock(&files->lock);
}

void node_files_catch_up(struct node_files *files, uint32_t pid)
{
    pthread_mutex_lock(&files->lock);
    add_process(files, pid);
    if (*state_of(files, pid) == STARTING)
        visit_process(files, pid);
    pthread_mutex_unlock(&files->lock);
}

void node_files_close(struct node_files *files)
{
    for (uint32_t id = 1; files->states.len && id < intern_count(&files->folders); id++)
        remove_logs_in(files, intern_get(&files->folders, id).ptr);
    leftovers_close(&files->leftovers);
    intern_deinit(&files->pids);
    intern_deinit(&files->folders);
    VEC_FREE(&files->states);
}
