#include "symbols/jit/process.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel_clock.h"
#include "base/setting.h"
#include "symbols/elf/file.h"
#include "symbols/jit/formats.h"
#include "symbols/jit/names.h"
#include "symbols/lines.h"
#include "symbols/mapped_inode.h"

enum {
    READ_SIZE = 256 << 10,
    MAX_RECORD_SIZE = 64 << 20,
    TICK_NS = 10000000, // the most by which a file's time lags behind the clock
};

struct jit_file {
    char *path; // NULL if there is none
    int fd;     // -1 until it has been opened
    bool is_trusted;
    const char *refusal; // why it was not
    off_t offset;
    struct buffer unread;
    uint64_t read_ns; // it has been read as far as it was written by then
    struct jit_code code;
};

// An address that was sampled.
struct site {
    uint32_t location;
    bool is_caller;
    bool is_waiting; // for a name, since it was sampled in `period` when it had none
    struct period period;
    uint32_t named, version; // the last answer, and the state of the files that it was for
    uint64_t named_ns;
};

struct jit_process {
    struct profile *profile;
    const char *symfs;
    bool is_live;
    uid_t user;
    int64_t started_ns; // by the clock of files' times; 0 if unknown
    uint64_t exec_ns;
    struct jit_file files[JIT_FILE_KINDS];
    struct jitdump_reader dump_reader;
    VEC(struct jit_map_size) map_sizes; // since the map was last read
    uint32_t version;                   // rises whenever something has been read
    VEC(struct site) sites;
    struct index site_index;
};

// The first line of one of a process's files in /proc that starts with `prefix`.
static bool read_line_of(uint32_t pid, const char *name, const char *prefix, struct buffer *text)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/%s", pid, name);
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(open_regular_file(path, &status));
    if (reader.fd < 0)
        return false;
    text->len = 0;
    for (struct str line; !text->len && line_reader_next(&reader, &line);)
        if (str_starts_with(line, prefix))
            buffer_add(text, line);
    close(reader.fd);
    return text->len;
}

// A process that is gone is taken to have been this user's.
static uid_t find_user(uint32_t pid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!read_line_of(pid, "status", "Uid:", &text))
        return geteuid();
    struct str line = buffer_str(&text);
    int64_t user; // the last is the one that its files get
    return number_parse_int(str_take_last_word(&line), &user) ? (uid_t)user : geteuid();
}

static int64_t find_start(uint32_t pid)
{
    enum { START_FIELD = 20 }; // after the name
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *name_end =
        read_line_of(pid, "stat", "", &text) ? str_find_last_char(buffer_str(&text), ')') : NULL;
    if (!name_end)
        return 0;
    struct str rest = str_between(name_end + 1, str_end(buffer_str(&text))), field = STR("");
    for (int i = 0; i < START_FIELD; i++)
        field = str_take_word(&rest);
    int64_t ticks;
    if (!number_parse_int(field, &ticks))
        return 0;
    return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
           ticks * (SECOND_NS / sysconf(_SC_CLK_TCK));
}

struct jit_process *jit_process_new(struct profile *profile, uint32_t pid, bool is_live,
                                    const char *symfs)
{
    struct jit_process *process = NEW(struct jit_process, 1);
    *process = (struct jit_process){
        profile, symfs, is_live, find_user(pid), is_live ? find_start(pid) : 0, .version = 1};
    for (size_t i = 0; i < JIT_FILE_KINDS; i++)
        process->files[i].fd = -1;
    return process;
}

// Forgets all that was read, so that it starts again with whatever is at the path.
static void close_file(struct jit_process *process, struct jit_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    buffer_deinit(&file->unread);
    jit_code_deinit(&file->code);
    if (file == &process->files[JIT_DUMP])
        jitdump_reader_deinit(&process->dump_reader);
    *file = (struct jit_file){file->path, -1, .refusal = file->refusal};
}

void jit_process_free(struct jit_process *process)
{
    if (!process)
        return;
    for (size_t i = 0; i < JIT_FILE_KINDS; i++) {
        close_file(process, &process->files[i]);
        free(process->files[i].path);
    }
    VEC_FREE(&process->map_sizes);
    VEC_FREE(&process->sites);
    index_deinit(&process->site_index);
    free(process);
}

static void open_file(const struct jit_process *process, struct jit_file *file)
{
    struct stat status;
    if (file->fd < 0 && process->symfs && !process->is_live) {
        AUTO_FREE char *copy = memory_printf("%s/%s", process->symfs, file->path);
        file->is_trusted = (file->fd = open_regular_file(copy, &status)) >= 0;
    }
    if (file->fd < 0)
        file->fd = open_regular_file(file->path, &status);
}

void jit_process_add_file(struct jit_process *process, enum jit_file_kind kind, const char *path)
{
    struct jit_file *file = &process->files[kind];
    if (!file->path)
        file->path = memory_printf("%s", path);
    if (process->is_live) // its writer may delete it
        open_file(process, file);
}

bool jit_process_knows_path(const struct jit_process *process, enum jit_file_kind kind)
{
    return process->files[kind].path;
}

void jit_process_add_map_size(struct jit_process *process, struct jit_map_size size)
{
    VEC_PUSH(&process->map_sizes, size);
}

static bool is_older_than_program(const struct jit_process *process, const struct stat *status)
{
    if (!process->is_live)
        return file_is_older_than(status, process->exec_ns);
    int64_t started_ns = process->started_ns;
    if (process->exec_ns)
        started_ns = clock_read_ns(CLOCK_REALTIME) - kernel_clock_ns() + (int64_t)process->exec_ns;
    return file_time_ns(status->st_mtim) + TICK_NS < started_ns;
}

static const char *find_refusal(const struct jit_process *process, const struct stat *status)
{
    // Of a stored recording, the process with that id now may be another.
    bool is_readers = !process->is_live && status->st_uid == geteuid();
    if (status->st_uid && status->st_uid != process->user && !is_readers)
        return "belongs to another user";
    return is_older_than_program(process, status) ? "was left by an earlier process" : NULL;
}

// The time of a file's last change bounds all its new lines from above, and is that of the last.
static void narrow_times(struct jit_file *file, size_t first_new)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return;
    int64_t clock_ns = kernel_clock_ns();
    int64_t changed_ns = file_time_ns(status.st_mtim) - clock_read_ns(CLOCK_REALTIME) + clock_ns;
    // Some file systems keep only whole seconds.
    bool is_exact = status.st_mtim.tv_nsec && changed_ns > 0 && changed_ns <= clock_ns;
    for (size_t i = first_new; i < file->code.symbols.len; i++) {
        struct period *written = &file->code.symbols.items[i].written;
        int64_t until_ns = is_exact ? MIN(clock_ns, changed_ns + TICK_NS) : clock_ns;
        written->until_ns = MIN(written->until_ns, (uint64_t)until_ns);
        if (is_exact && i + 1 == file->code.symbols.len && status.st_size == file->offset)
            written->from_ns = MAX(written->from_ns, (uint64_t)changed_ns);
    }
}

// Reads what is unread in parts, each of which came between two of the sizes that were seen.
static size_t read_map(const struct jit_process *process, struct jit_file *file, ino_t inode)
{
    struct str rest = buffer_str(&file->unread);
    struct period written = {file->read_ns, UINT64_MAX};
    VEC_EACH (seen, &process->map_sizes) {
        off_t length = seen->size - (file->offset - (off_t)rest.len);
        if (seen->inode != inode)
            continue;
        struct str part = str_first(rest, MIN((size_t)MAX(length, 0), rest.len));
        struct period between = {written.from_ns, seen->reached_ns};
        rest = str_skip(rest, perf_map_read(&file->code, part, between));
        written.from_ns = MAX(written.from_ns, seen->kept_ns);
    }
    return file->unread.len - rest.len + perf_map_read(&file->code, rest, written);
}

static void read_new_part(struct jit_process *process, struct jit_file *file, ino_t inode)
{
    bool is_dump = file == &process->files[JIT_DUMP];
    size_t first_new = file->code.symbols.len;
    struct buffer *unread = &file->unread;
    while (unread->len < MAX_RECORD_SIZE) {
        VEC_RESERVE(unread, READ_SIZE);
        ssize_t count = pread(file->fd, unread->items + unread->len, READ_SIZE, file->offset);
        if (count <= 0)
            break;
        file->offset += count;
        unread->len += (size_t)count;
        size_t used = is_dump ? jitdump_read(&process->dump_reader, &file->code, buffer_str(unread))
                              : read_map(process, file, inode);
        memmove(unread->items, unread->items + used, unread->len -= used);
        process->version++;
    }
    if (!unread->len)
        buffer_deinit(unread);
    if (process->is_live && !is_dump)
        narrow_times(file, first_new);
}

static void read_file(struct jit_process *process, struct jit_file *file)
{
    uint64_t start_ns = process->is_live ? (uint64_t)kernel_clock_ns() : UINT64_MAX;
    struct stat status;
    open_file(process, file);
    if (file->fd >= 0 && fstat(file->fd, &status) == 0) {
        file->refusal = file->is_trusted ? NULL : find_refusal(process, &status);
        file->is_trusted = !file->refusal;
        if (file->refusal)
            close_file(process, file);
        else if (status.st_size > file->offset)
            read_new_part(process, file, status.st_ino);
    }
    file->read_ns = start_ns;
    if (file == &process->files[JIT_MAP])
        process->map_sizes.len = 0;
}

static void read_up_to(struct jit_process *process, uint64_t time_ns)
{
    for (size_t i = 0; i < JIT_FILE_KINDS; i++)
        if (process->files[i].path && process->files[i].read_ns <= MIN(time_ns, UINT64_MAX - 1))
            read_file(process, &process->files[i]);
}

bool jit_process_read(struct jit_process *process)
{
    read_up_to(process, UINT64_MAX);
    return process->files[JIT_DUMP].fd >= 0 || process->files[JIT_MAP].fd >= 0;
}

// A writer that buffers its records stops in the middle of one, or before the first.
static bool dump_lags_behind(const struct jit_process *process, uint64_t time_ns)
{
    const struct jit_file *dump = &process->files[JIT_DUMP];
    return process->is_live && dump->fd >= 0 && (dump->unread.len || !dump->offset) &&
           time_ns > process->dump_reader.latest_ns;
}

// Returns a list of frames, or 0.
static uint32_t find_frames(struct jit_process *process, const struct site *site,
                            struct period period)
{
    struct profile *profile = process->profile;
    uint64_t address = profile->code.locations.items[site->location].address;
    struct frame frame;
    bool is_v8s = false;
    for (size_t i = 0; i < JIT_FILE_KINDS; i++) {
        const struct jit_code *code = &process->files[i].code;
        if (jit_code_find(code, profile, address, site->is_caller, period, &frame))
            return profile_add_frames(profile, &frame, 1);
        is_v8s |= code->is_v8s;
    }
    if (!is_v8s)
        return 0;
    frame = (struct frame){profile_intern(profile, STR(NAME_OF_GENERATED_CODE)),
                           .flags = FRAME_JIT | FRAME_LIBRARY};
    return profile_add_frames(profile, &frame, 1);
}

static struct site *site_of(struct jit_process *process, uint32_t location)
{
    struct index_probe probe = index_probe(&process->site_index, hash_integer(location));
    for (uint32_t id; index_next(&process->site_index, &probe, &id);)
        if (process->sites.items[id].location == location)
            return &process->sites.items[id];
    index_insert(&process->site_index, &probe, process->sites.len);
    VEC_PUSH(&process->sites, {location});
    return &VEC_LAST(&process->sites);
}

// The files are of one program. Another that has the same process id writes them anew.
static void follow_exec(struct jit_process *process, struct jit_moment moment)
{
    if (moment.exec_ns > process->exec_ns) {
        bool has_begun = process->sites.len;
        process->exec_ns = moment.exec_ns;
        for (size_t i = 0; has_begun && i < JIT_FILE_KINDS; i++)
            close_file(process, &process->files[i]);
        process->version++;
    }
    process->dump_reader.ignores_times |= !moment.is_monotonic;
}

static uint32_t wait_for_name(struct jit_process *process, struct site *site, uint64_t time_ns)
{
    if (!site->is_waiting)
        site->period = (struct period){time_ns, time_ns};
    site->period.from_ns = MIN(site->period.from_ns, time_ns);
    site->period.until_ns = MAX(site->period.until_ns, time_ns);
    site->is_waiting = !process->profile->code.locations.items[site->location].frames;
    if (site->is_waiting)
        return site->location;
    // The location has been given a name that is not this sample's.
    struct location unnamed = process->profile->code.locations.items[site->location];
    return profile_add_address(process->profile, unnamed.module, NO_ADDRESS);
}

// The address's own location takes its first name, unless it may yet be needed without one.
static uint32_t location_with(struct jit_process *process, const struct site *site, uint32_t frames)
{
    struct location *own = &process->profile->code.locations.items[site->location];
    if (!own->frames && !site->is_waiting && !(process->is_live && process->files[JIT_DUMP].path))
        own->frames = frames;
    return profile_add_location(process->profile,
                                (struct location){own->module, frames, own->address});
}

// After the last symbol was written, an answer holds for good.
static bool is_after_last_change(const struct jit_process *process, uint64_t time_ns)
{
    for (size_t i = 0; i < JIT_FILE_KINDS; i++) {
        const struct jit_code *code = &process->files[i].code;
        struct period last = code->symbols.len ? VEC_LAST(&code->symbols).written : ANY_TIME;
        if (last.until_ns != UINT64_MAX && last.until_ns > time_ns)
            return false;
    }
    return true;
}

uint32_t jit_process_locate(struct jit_process *process, uint32_t location, bool is_caller,
                            struct jit_moment moment, bool *is_timeless)
{
    follow_exec(process, moment);
    read_up_to(process, moment.time_ns);
    *is_timeless &= !process->is_live && !process->files[JIT_DUMP].path;
    struct site *site = site_of(process, location);
    site->is_caller = is_caller;
    if (dump_lags_behind(process, moment.time_ns))
        return wait_for_name(process, site, moment.time_ns);
    if (site->version == process->version && is_after_last_change(process, site->named_ns))
        return site->named;
    uint32_t frames = find_frames(process, site, (struct period){moment.time_ns, moment.time_ns});
    if (!frames)
        return wait_for_name(process, site, moment.time_ns);
    site->version = process->version;
    site->named_ns = moment.time_ns;
    return site->named = location_with(process, site, frames);
}

bool jit_process_settle(struct jit_process *process, uint32_t location, bool is_last_chance)
{
    struct site *site = site_of(process, location);
    uint32_t *frames = &process->profile->code.locations.items[location].frames;
    if (!is_last_chance && (!site->is_waiting || process->files[JIT_DUMP].path))
        return false;
    *frames = find_frames(process, site, site->is_waiting ? site->period : ANY_TIME);
    return *frames;
}

bool jit_process_is_python(struct jit_process *process)
{
    // This is asked before any sample has said when the program began, so nothing is kept.
    struct jit_file *map = &process->files[JIT_MAP];
    if (map->path && !map->code.symbols.len)
        open_file(process, map);
    CLEANUP(jit_code_deinit) struct jit_code first = {0};
    char text[1024];
    ssize_t count = map->fd < 0 || map->code.symbols.len ? 0 : pread(map->fd, text, sizeof text, 0);
    perf_map_read(&first, (struct str){text, (size_t)MAX(count, 0)}, ANY_TIME);
    const struct jit_code *code = map->code.symbols.len ? &map->code : &first;
    return code->symbols.len &&
           jit_name_is_pythons(intern_get(&code->texts, code->symbols.items[0].name));
}

void jit_process_warn(const struct jit_process *process, struct warnings *warnings)
{
    for (size_t i = 0; process->sites.len && i < JIT_FILE_KINDS; i++) {
        const struct jit_file *file = &process->files[i];
        if (!file->refusal)
            continue;
        const char *name = str_base_name(str_of(file->path)).ptr;
        if (process->is_live)
            warnings_add(warnings, WARNING_DOUBT, "%s is not used, as it %s", name, file->refusal);
        else
            warnings_add(warnings, WARNING_DOUBT,
                         "%s is not used, as it %s; if you trust it, read it with %s /", name,
                         file->refusal, setting_name(SETTING_SYMFS));
    }
    if (process->dump_reader.is_damaged)
        warnings_add(warnings, WARNING_DOUBT, "%s is damaged, and was read only up to the damage",
                     str_base_name(str_of(process->files[JIT_DUMP].path)).ptr);
}
