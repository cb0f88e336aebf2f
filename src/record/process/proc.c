#include "record/process/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"

enum { READ_SIZE = 4096 };

bool proc_read(const char *path, struct buffer *text)
{
    text->len = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t count;
    do {
        VEC_RESERVE(text, READ_SIZE);
        count = read(fd, text->items + text->len, text->cap - text->len);
        text->len += (size_t)MAX(count, 0);
    } while (count > 0);
    close(fd);
    return count == 0;
}

bool proc_read_process(uint32_t pid, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/%s", pid, name);
    return proc_read(path, text);
}

bool proc_read_number(const char *path, int64_t *number)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(path, &text) && number_parse_int(str_trim(buffer_str(&text)), number);
}

static bool parse_id(struct str text, uint32_t *id)
{
    int64_t number;
    if (!number_parse_int(str_trim(text), &number) || number < 0 || number > INT32_MAX)
        return false;
    *id = (uint32_t)number;
    return true;
}

void proc_parse_ranges(struct str text, id_list *ids)
{
    while (text.len) {
        struct str to = str_take_until(&text, ',');
        struct str from = str_take_until(&to, '-');
        uint32_t first, last;
        if (parse_id(from, &first) && parse_id(to.len ? to : from, &last))
            while (first <= last)
                VEC_PUSH(ids, first++);
    }
}

// A thread that asks for every CPU gets those of its cpuset, as any program that it starts could.
static void *list_widest_affinity(void *cpus)
{
    enum { MAX_CPUS = 8192 }; // the most that Linux can be built for
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
    memset(set, 0xff, sizeof set);
    sched_setaffinity(0, sizeof set, set);
    if (sched_getaffinity(0, sizeof set, set) == 0)
        for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET_S(cpu, sizeof set, set))
                VEC_PUSH((id_list *)cpus, cpu);
    return NULL;
}

void proc_list_usable_cpus(id_list *cpus)
{
    pthread_t thread;
    if (!pthread_create(&thread, NULL, list_widest_affinity, cpus))
        pthread_join(thread, NULL);
}

bool id_list_has(const id_list *ids, uint32_t id)
{
    VEC_EACH (known, ids)
        if (*known == id)
            return true;
    return false;
}

// Under a CPU quota, lxcfs lists the first few CPUs as online, whichever the container runs on.
void proc_list_cpus(id_list *cpus)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read("/sys/devices/system/cpu/online", &text))
        buffer_printf(&text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    proc_parse_ranges(buffer_str(&text), cpus);
    CLEANUP(id_list_deinit) id_list usable = {0};
    proc_list_usable_cpus(&usable);
    VEC_EACH (cpu, &usable)
        if (!id_list_has(cpus, *cpu))
            VEC_PUSH(cpus, *cpu);
}

bool proc_list_numbered(const char *path, id_list *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    uint32_t id;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (parse_id(str_of(entry->d_name), &id))
            VEC_PUSH(ids, id);
    closedir(folder);
    return true;
}

void proc_list_processes(id_list *pids)
{
    proc_list_numbered("/proc", pids);
}

bool proc_list_threads(uint32_t pid, id_list *tids)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task", pid);
    return proc_list_numbered(path, tids);
}

void proc_list_family(uint32_t pid, id_list *pids)
{
    CLEANUP(id_list_deinit) id_list all = {0}, parents = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_list_processes(&all);
    VEC_EACH (process, &all) {
        struct thread_status status;
        VEC_PUSH(&parents,
                 proc_read_thread(*process, *process, &text, &status) ? status.parent : NO_ID);
    }
    size_t next = pids->len;
    VEC_PUSH(pids, pid);
    for (; next < pids->len; next++) {
        for (size_t i = 0; i < parents.len; i++) {
            if (parents.items[i] == pids->items[next]) {
                VEC_PUSH(pids, all.items[i]);
                parents.items[i] = NO_ID;
            }
        }
    }
}

uint32_t proc_process_of(uint32_t tid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read_process(tid, "status", &text))
        return NO_ID;
    uint32_t pid;
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct str line = str_take_until(&rest, '\n');
        if (str_is(str_take_word(&line), "Tgid:") && parse_id(line, &pid))
            return pid;
    }
    return NO_ID;
}

bool proc_is_alive(uint32_t pid)
{
    CLEANUP(id_list_deinit) id_list tids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_list_threads(pid, &tids))
        return is_file_shortage(errno);
    struct thread_status status;
    VEC_EACH (tid, &tids)
        if (proc_read_thread(pid, *tid, &text, &status) && !strchr("ZX", status.state))
            return true;
    return false;
}

bool proc_has_own_ids(void)
{
    char link[sizeof "4294967295"];
    ssize_t length = readlink("/proc/self", link, sizeof link);
    uint32_t pid;
    return length > 0 && parse_id((struct str){link, (size_t)length}, &pid) &&
           pid == (uint32_t)getpid();
}

bool proc_read_times(uint32_t pid, struct process_times *times)
{
    enum { STATE = 3, USER = 14, KERNEL, CHILDREN_USER, CHILDREN_KERNEL }; // as proc(5) counts
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/stat", pid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct str name, rest;
    clockid_t clock;
    struct timespec own;
    if (!proc_read(path, &text) || !proc_split_stat(buffer_str(&text), &name, &rest) ||
        clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &own) < 0)
        return false;
    int64_t ticks[CHILDREN_KERNEL + 1] = {0}, tick_ns = SECOND_NS / sysconf(_SC_CLK_TCK);
    for (int field = STATE; field <= CHILDREN_KERNEL; field++)
        if (!number_parse_int(str_take_word(&rest), &ticks[field]) && field >= USER)
            return false;
    *times = (struct process_times){
        .own_ns = own.tv_sec * SECOND_NS + own.tv_nsec,
        .children_ns = (ticks[CHILDREN_USER] + ticks[CHILDREN_KERNEL]) * tick_ns,
        .kernel_ns = (ticks[KERNEL] + ticks[CHILDREN_KERNEL]) * tick_ns,
    };
    return true;
}

// A kernel that doesn't keep these figures lacks the file, or gives zeros.
bool proc_read_schedule(uint32_t pid, uint32_t tid, struct thread_schedule *schedule)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/schedstat", pid, tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read(path, &text))
        return false;
    struct str rest = buffer_str(&text);
    return number_parse_int(str_take_word(&rest), &schedule->run_ns) && schedule->run_ns > 0 &&
           number_parse_int(str_take_word(&rest), &schedule->queue_ns);
}

// The file starts "TID (NAME) STATE PARENT", and a name may hold anything, ')' included.
bool proc_split_stat(struct str text, struct str *name, struct str *rest)
{
    const char *opening = str_find_char(text, '('), *closing = str_find_last_char(text, ')');
    if (!opening || !closing || closing < opening)
        return false;
    *name = str_between(opening + 1, closing);
    *rest = str_between(closing + 1, str_end(text));
    return true;
}

bool proc_read_thread(uint32_t pid, uint32_t tid, struct buffer *text, struct thread_status *status)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid);
    struct str name, rest;
    if (!proc_read(path, text) || !proc_split_stat(buffer_str(text), &name, &rest))
        return false;
    struct str state = str_take_word(&rest);
    if (!state.len)
        return false;
    *status = (struct thread_status){name, state.ptr[0]};
    return parse_id(str_take_word(&rest), &status->parent);
}

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
bool proc_parse_mapping(struct str line, struct mmap_record *mapping)
{
    *mapping = (struct mmap_record){0};
    uint64_t end;
    if (!number_parse_hex(str_take_until(&line, '-'), &mapping->start) ||
        !number_parse_hex(str_take_word(&line), &end))
        return false;
    mapping->size = end - mapping->start;
    mapping->is_code = str_find_char(str_take_word(&line), 'x');
    if (!number_parse_hex(str_take_word(&line), &mapping->offset))
        return false;
    str_take_word(&line);
    int64_t inode;
    if (number_parse_int(str_take_word(&line), &inode))
        mapping->inode = (uint64_t)inode;
    mapping->path = str_trim_start(line);
    return true;
}

enum { SPARE_FILES = 4 };

struct error *file_shortage_add_remedy(struct error *err)
{
    if (!err || !is_file_shortage(err->code))
        return err;
    struct error *longer =
        error_as(err->kind, error_new("%s; " FILE_SHORTAGE_REMEDY, err->message));
    error_free(err);
    return longer;
}

void file_shortage_foresee(struct warnings *warnings)
{
    int spares[SPARE_FILES], count = 0;
    while (count < SPARE_FILES && (spares[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    if (count < SPARE_FILES)
        warnings_add(warnings, WARNING_LOSS,
                     "too many open files, so names and system metrics may be "
                     "missing; " FILE_SHORTAGE_REMEDY);
    while (count)
        close(spares[--count]);
}
