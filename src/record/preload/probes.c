#include "record/preload/probes.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "profile/heap_metrics.h"
#include "record/process/proc.h"
#include "record/source.h"
#include "symbols/elf/file.h"

extern const struct probe probe_allocations, probe_locks;

// Ends with NULL.
static const struct probe *const table[] = {
    &probe_allocations,
    &probe_locks,
    NULL,
};

enum { MAX_NAMED_PROGRAMS = 5 };

struct open_probe {
    const struct probe *hooks;
    void *state;
};

struct probed_process {
    uint32_t pid;
    uint32_t thread_count;
    bool awaits_library; // since its exec
    bool has_mapped_library;
    uint32_t file_count;   // that it has mapped meanwhile, of code
    uint32_t name;         // at that exec
    uint32_t path;         // of its program; 0 until that is mapped
    struct binary *binary; // likewise; or NULL
};

struct probes {
    struct recording *recording;
    struct preload_library library;
    struct decoder *decoder;
    VEC(struct open_probe) chosen;
    struct buffer subject; // of them all
    VEC(struct probed_process) processes;
    struct index index;
    id_list loaded, missed; // programs, by path or else by name
    id_list plain_stacks;   // by stack: the same without the library's frames
};

// ---- Programs that can't be probed.

void recording_note_unseen(struct recording *recording)
{
    profile_set_number_metadata(&recording->profile, STR(META_UNSEEN), 1, STR(UNIT_COUNT));
}

// These return what follows the program's name in a message, or NULL if nothing is wrong with it.
static const char *find_obstacle_in(const struct probes *probes, const struct elf_file *program)
{
    GElf_Shdr header;
    if (elf_file_section(program, ".go.buildinfo", &header) ||
        elf_file_section(program, ".note.go.buildid", &header))
        return "is a Go program, which has its own allocator and locks; scorch reads the profiles "
               "of its runtime/pprof";
    const char *obstacle = NULL;
    VEC_EACH (probe, &probes->chosen)
        if (!obstacle && probe->hooks->find_obstacle &&
            elf_file_section(program, ".interp", &header))
            obstacle = probe->hooks->find_obstacle(program);
    return obstacle;
}

static const char *find_obstacle(const struct probes *probes, const char *path)
{
    struct elf_file *program = elf_file_open(path);
    const char *obstacle = program ? find_obstacle_in(probes, program) : NULL;
    elf_file_free(program);
    static const char *const obstacles[] = {
        [PROGRAM_STATIC] = "is linked statically, and so loads no library; link it dynamically",
        [PROGRAM_PRIVILEGED] = "is set-uid, set-gid or has capabilities, and so loads no library "
                               "of scorch's; record a plain copy of it",
        [PROGRAM_FOREIGN] = "is built for another processor or C library than scorch",
        [PROGRAM_UNREADABLE] = "can't be read by this user",
    };
    return obstacle ?: obstacles[program_kind_of(path, &probes->library.settings)];
}

static void warn_of_program(struct probes *probes, struct str path, const char *obstacle)
{
    recording_note_unseen(probes->recording);
    warnings_add(&probes->recording->context->warnings, WARNING_LOSS,
                 "some %s are left out: '%.*s' %s", buffer_c_str(&probes->subject),
                 STR_ARGS(str_base_name(path)), obstacle);
}

static void warn_of_missed(struct probes *probes)
{
    for (size_t i = 0; i < MIN(probes->missed.len, (size_t)MAX_NAMED_PROGRAMS); i++) {
        struct str path = profile_string(&probes->recording->profile, probes->missed.items[i]);
        // The kernel says nothing but the name of a program that gains privilege.
        const char *obstacle = str_starts_with(path, "/")
                                   ? find_obstacle(probes, path.ptr)
                                   : "is set-uid, set-gid, has capabilities or is unreadable";
        warn_of_program(probes, path,
                        obstacle
                            ?: "was started as another user, in a container, or by a program "
                               "that is left out itself");
    }
    if (probes->missed.len > MAX_NAMED_PROGRAMS)
        warnings_add(&probes->recording->context->warnings, WARNING_LOSS,
                     "so are those of %zu more", probes->missed.len - MAX_NAMED_PROGRAMS);
}

// ---- Starting and ending.

static struct error *check_request(const struct probes *probes,
                                   const struct record_request *request)
{
    const char *setting = setting_name(probes->chosen.items[0].hooks->setting);
    if (!request->program || !target_is_command(&request->target))
        return error_new("%s works only on a command that scorch starts and records by itself",
                         setting);
    char path[PATH_MAX];
    if (!program_find(request->program[0], getenv("PATH"), path))
        return NULL; // starting it will say so
    const char *obstacle = find_obstacle(probes, path);
    return obstacle
               ? error_new("%s can't record '%s': it %s", setting, request->program[0], obstacle)
               : NULL;
}

struct error *probes_new(const struct record_request *request, struct probes **result)
{
    uint32_t features = 0;
    struct probes *probes = NULL;
    for (const struct probe *const *row = table; request->path && *row; row++) {
        if (!(*row)->is_wanted(request->options))
            continue;
        *result = probes = probes ?: NEW(struct probes, 1);
        VEC_PUSH(&probes->chosen, {*row});
        buffer_printf(&probes->subject, "%s%s", probes->subject.len ? " and " : "",
                      (*row)->subject);
        features |= (*row)->feature;
    }
    if (!probes)
        return NULL;
    TRY(preload_library_open(&probes->library, features, record_request_has_runtimes(request)));
    return check_request(probes, request);
}

void probes_prepare(const struct probes *probes, const char *variable,
                    struct environment *environment)
{
    if (!probes)
        return;
    // It comes first, so that it wraps an allocator that the user preloads.
    const char *others = environment_get(environment, "LD_PRELOAD");
    AUTO_FREE char *value = memory_printf("%s%s%s", probes->library.settings.library_path,
                                          others ? ":" : "", others ?: "");
    environment_set(environment, variable, value);
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    preload_library_close(&probes->library);
    VEC_FREE(&probes->chosen);
    buffer_deinit(&probes->subject);
    VEC_FREE(&probes->processes);
    index_deinit(&probes->index);
    VEC_FREE(&probes->loaded);
    VEC_FREE(&probes->missed);
    VEC_FREE(&probes->plain_stacks);
    free(probes);
}

struct error *probes_attach(struct probes *probes, struct recording *recording,
                            struct decoder *decoder, struct listener *listener)
{
    if (!probes)
        return NULL;
    probes->recording = recording;
    probes->decoder = decoder;
    VEC_EACH (probe, &probes->chosen)
        probe->state = probe->hooks->open(probes->recording, decoder);
    return listener_start(listener, probes->library.channel, decoder_events(decoder),
                          probes->recording->runtimes);
}

void probes_detach(struct probes *probes)
{
    if (!probes || !probes->decoder)
        return;
    VEC_EACH (probe, &probes->chosen)
        probe->hooks->free(probe->state);
    probes->decoder = NULL;
}

// ---- Processes.

// The pointer lasts until the next call.
static struct probed_process *find_process(struct probes *probes, uint32_t pid)
{
    struct index_probe probe = index_probe(&probes->index, hash_integer(pid));
    for (uint32_t id; index_next(&probes->index, &probe, &id);)
        if (probes->processes.items[id].pid == pid)
            return &probes->processes.items[id];
    index_insert(&probes->index, &probe, probes->processes.len);
    VEC_PUSH(&probes->processes, {.pid = pid});
    return &VEC_LAST(&probes->processes);
}

static const char *obstacle_of(const struct probes *probes, const struct probed_process *process)
{
    return find_obstacle(probes, profile_string(&probes->recording->profile, process->path).ptr);
}

static void note_if_missed(struct probes *probes, struct probed_process *process)
{
    enum { PROGRAM_AND_LOADER = 2 }; // the library is the next file to be mapped
    uint32_t program = process->path ?: process->name;
    bool was_awaited = process->awaits_library && !process->has_mapped_library;
    process->awaits_library = false;
    if (!was_awaited || id_list_has(&probes->missed, program))
        return;
    // Or else it was ended before it could load anything.
    if (!process->path || process->file_count > PROGRAM_AND_LOADER || obstacle_of(probes, process))
        VEC_PUSH(&probes->missed, program);
}

static void end_process(struct probes *probes, const struct record_origin *origin, bool is_exec)
{
    struct probed_process *process = find_process(probes, origin->pid);
    // The shell that `system` starts does nothing but start one that has the library.
    if (is_exec && process->awaits_library && process->path && !obstacle_of(probes, process))
        process->awaits_library = false;
    note_if_missed(probes, process);
    VEC_EACH (probe, &probes->chosen)
        if (probe->hooks->end_process)
            probe->hooks->end_process(probe->state, origin->pid, (int64_t)origin->time_ns, is_exec);
}

void probes_take_life(struct probes *probes, enum thread_change change,
                      const struct record_origin *origin)
{
    if (!probes)
        return;
    struct probed_process *process = find_process(probes, origin->pid);
    if (change == THREAD_STARTED && origin->tid == origin->pid)
        *process = (struct probed_process){origin->pid, .thread_count = 1};
    else if (change == THREAD_STARTED)
        process->thread_count++;
    else if (process->thread_count && !--process->thread_count)
        end_process(probes, origin, false);
}

void probes_take_exec(struct probes *probes, const struct record_origin *origin)
{
    if (!probes)
        return;
    end_process(probes, origin, true);
    uint32_t labels = decoder_thread_labels(probes->decoder, origin->pid, origin->tid);
    *find_process(probes, origin->pid) = (struct probed_process){
        origin->pid, .thread_count = 1, .awaits_library = true,
        .name = profile_find_label(&probes->recording->profile, labels, STR(LABEL_COMM))->text};
}

// The kernel maps the program before its loader.
void probes_take_mapping(struct probes *probes, const struct mmap_record *mapping,
                         struct binary *binary)
{
    struct probed_process *process = probes ? find_process(probes, mapping->pid) : NULL;
    if (!process || !process->awaits_library || !str_starts_with(mapping->path, "/"))
        return;
    process->has_mapped_library |= str_starts_with(mapping->path, PRELOAD_MODULE);
    if (!process->file_count++) {
        process->path = profile_intern(&probes->recording->profile, mapping->path);
        process->binary = binary;
    }
}

static void note_loaded(struct probes *probes, uint32_t pid)
{
    struct probed_process *process = find_process(probes, pid);
    process->awaits_library = false;
    if (!process->binary || id_list_has(&probes->loaded, process->path))
        return;
    VEC_PUSH(&probes->loaded, process->path);
    struct str path = profile_string(&probes->recording->profile, process->path);
    const struct elf_file *program = binary_file(process->binary);
    const char *obstacle =
        elf_file_was_overwritten(program) ? NULL : find_obstacle_in(probes, program);
    if (obstacle)
        warn_of_program(probes, path, obstacle);
}

void probes_add_process(struct probes *probes, uint32_t pid, size_t thread_count)
{
    if (probes)
        *find_process(probes, pid) =
            (struct probed_process){pid, (uint32_t)thread_count, .awaits_library = true};
}

void probes_start(struct probes *probes)
{
    if (!probes)
        return;
    VEC_EACH (process, &probes->processes)
        if (process->has_mapped_library)
            note_loaded(probes, process->pid);
        else if (!process->path) // it has ended
            process->awaits_library = false;
    __atomic_store_n(&probes->library.channel->has_begun, true, __ATOMIC_SEQ_CST);
}

// ---- Events.

static bool is_own_location(const struct profile *profile, uint32_t location)
{
    uint32_t module = profile->code.locations.items[location].module;
    return str_starts_with(profile_module_path(profile, module), PRELOAD_MODULE);
}

// They are also in the middle of a stack, where one wrapped function leads to another.
static uint32_t without_own_frames(struct probes *probes, uint32_t stack)
{
    struct profile *profile = &probes->recording->profile;
    id_list *plain = &probes->plain_stacks;
    while (plain->len <= stack) {
        struct stack_node node = profile->stacks.nodes.items[plain->len];
        uint32_t same = (uint32_t)plain->len, parent = same ? plain->items[node.parent] : same;
        if (same && is_own_location(profile, node.item))
            same = parent;
        else if (same && parent != node.parent)
            same = stacks_push(&profile->stacks, parent, node.item);
        VEC_PUSH(plain, same);
    }
    return plain->items[stack];
}

uint32_t probes_hide_wrappers(struct probes *probes, uint32_t stack)
{
    if (!probes || stack == EMPTY_STACK)
        return stack;
    struct profile *profile = &probes->recording->profile;
    uint32_t top = profile->stacks.nodes.items[stack].item;
    uint32_t plain = without_own_frames(probes, stack);
    return is_own_location(profile, top) ? stacks_push(&profile->stacks, plain, top) : plain;
}

void probes_take_event(struct probes *probes, const struct perf_sample *sample, uint32_t stack,
                       uint32_t labels)
{
    struct probe_event event = {
        .origin = sample->origin, .stack = without_own_frames(probes, stack), .labels = labels};
    memcpy(&event.what, sample->raw.ptr + sample->raw.len - sizeof event.what, sizeof event.what);
    if (event.what.kind == PRELOAD_LOADED)
        note_loaded(probes, sample->origin.pid);
    VEC_EACH (probe, &probes->chosen)
        probe->hooks->take(probe->state, &event);
}

void probes_advance(struct probes *probes, int64_t time_ns)
{
    if (!probes)
        return;
    VEC_EACH (probe, &probes->chosen)
        if (probe->hooks->advance)
            probe->hooks->advance(probe->state, time_ns);
}

void probes_finish(struct probes *probes, int64_t end_ns)
{
    if (!probes)
        return;
    VEC_EACH (probe, &probes->chosen)
        probe->hooks->finish(probe->state, end_ns);
    VEC_EACH (process, &probes->processes)
        note_if_missed(probes, process);
    warn_of_missed(probes);
    uint64_t lost = __atomic_load_n(&probes->library.channel->lost, __ATOMIC_RELAXED);
    if (!lost)
        return;
    recording_note_unseen(probes->recording);
    warnings_add(&probes->recording->context->warnings, WARNING_LOSS,
                 "lost %" PRIu64 " event%s of %s, as scorch was stopped or far behind", lost,
                 number_plural(lost), buffer_c_str(&probes->subject));
}
