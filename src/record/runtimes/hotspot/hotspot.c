#include "record/runtimes/hotspot/hotspot.h"

#include <pthread.h>
#include <unistd.h>

#include "record/process/proc.h"
#include "record/runtimes/hotspot/names.h"
#include "symbols/elf/symbol_table.h"

#ifdef __x86_64__
enum { KNOWS_FRAMES = true };
#else
enum { KNOWS_FRAMES = false };
#endif

enum { MAX_ANCESTORS = 64, LONGEST_WAIT_NS = 2 * 1000 * 1000 };

struct jvm {
    struct remote remote;
    uint64_t library_start; // tells it from an earlier process with the same id
    struct vm vm;
    struct code_table code;
    struct source_roots sources;
    bool has_run_java;
    bool is_ready; // as the recorder's thread last saw it, which may then read `vm` unlocked
};

struct hotspot {
    struct runtime_host *host;
    pthread_mutex_t lock; // for the list, and all that is in it
    VEC(struct jvm *) jvms;
    java_frame_list frames;
};

static void *hotspot_open(struct runtime_host *host)
{
    struct hotspot *hotspot = NEW(struct hotspot, 1);
    *hotspot = (struct hotspot){host, PTHREAD_MUTEX_INITIALIZER};
    return hotspot;
}

static bool is_libjvm(const struct mmap_record *mapping)
{
    struct str name = str_base_name(mapping->path);
    return mapping->is_code && (str_is(name, "libjvm.so") || str_is(name, "libjvm.so (deleted)"));
}

// Gives the process's latest if `library_start` is 0.
static struct jvm *find_jvm(const struct hotspot *hotspot, uint32_t pid, uint64_t library_start)
{
    for (size_t i = hotspot->jvms.len; i-- > 0;) {
        struct jvm *jvm = hotspot->jvms.items[i];
        if (jvm->remote.pid == pid && (!library_start || jvm->library_start == library_start))
            return jvm;
    }
    return NULL;
}

// `file` may be NULL, and then nothing is added.
static struct jvm *find_or_add_jvm(struct hotspot *hotspot, const struct mmap_record *mapping,
                                   const struct elf_file *file)
{
    struct jvm *jvm = find_jvm(hotspot, mapping->pid, mapping->start);
    uint64_t address;
    if (jvm || !file || elf_file_was_overwritten(file) ||
        !elf_code_address(file, mapping->offset, &address))
        return jvm;
    jvm = NEW(struct jvm, 1);
    *jvm = (struct jvm){{mapping->pid}, mapping->start};
    source_roots_init(&jvm->sources, mapping->pid);
    vm_init(&jvm->vm, &jvm->remote, file, mapping->start - address);
    if (!KNOWS_FRAMES || file->header.e_machine != EM_X86_64)
        jvm->vm.state = VM_UNKNOWN;
    VEC_PUSH(&hotspot->jvms, jvm);
    return jvm;
}

static void free_jvm(struct jvm *jvm)
{
    code_deinit(&jvm->code);
    source_roots_deinit(&jvm->sources);
    free(jvm);
}

// What a server compiles as it warms up is still in use when it is recorded.
static bool hotspot_preview_server(void *state, const struct mmap_record *mapping)
{
    if (!is_libjvm(mapping))
        return false;
    struct elf_file *file =
        find_jvm(state, mapping->pid, mapping->start) ? NULL : runtime_open_mapped(mapping);
    struct jvm *jvm = find_or_add_jvm(state, mapping, file);
    elf_file_free(file);
    if (jvm && jvm->vm.state == VM_STARTING) {
        vm_catch_up(&jvm->vm);
        if (jvm->vm.state == VM_READY)
            vm_ask_for_inlining_records(&jvm->vm);
    }
    return false;
}

// ---- On the drainer's thread.

static bool hotspot_preview_mapping(void *state, const struct mmap_record *mapping)
{
    struct hotspot *hotspot = state;
    if (!is_libjvm(mapping))
        return false;
    struct elf_file *file = runtime_open_mapped(mapping);
    pthread_mutex_lock(&hotspot->lock);
    find_or_add_jvm(hotspot, mapping, file);
    pthread_mutex_unlock(&hotspot->lock);
    elf_file_free(file);
    return true;
}

static bool was_started_here(uint32_t pid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct thread_status status = {.parent = pid};
    for (int i = 0; i < MAX_ANCESTORS; i++) {
        if (!proc_read_thread(status.parent, status.parent, &text, &status))
            return false;
        if (status.parent == (uint32_t)getpid())
            return true;
    }
    return false;
}

// The recorder's thread may have lost its CPU with the lock held, and the rings can't wait for it.
static bool lock_soon(struct hotspot *hotspot)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += LONGEST_WAIT_NS;
    limit.tv_sec += limit.tv_nsec / SECOND_NS;
    limit.tv_nsec %= SECOND_NS;
    return !pthread_mutex_timedlock(&hotspot->lock, &limit);
}

static void read_ahead(struct jvm *jvm, const struct perf_event_attr *attr,
                       const struct perf_sample *sample)
{
    struct unwinder unwinder = {.architecture = ARCH_X86_64, .stack = sample->stack};
    if (!walker_load_registers(attr, sample, &unwinder))
        return;
    frames_read_ahead(
        &(struct java_walk){&jvm->vm, &jvm->code, (int64_t)sample->origin.time_ns, &unwinder});
    // By now the VM has read its options. One that scorch didn't start is left as it is.
    if (!jvm->has_run_java && jvm->code.methods.list.len) {
        jvm->has_run_java = true;
        if (was_started_here(jvm->remote.pid))
            vm_ask_for_inlining_records(&jvm->vm);
    }
}

static bool hotspot_preview_sample(void *state, const struct perf_event_attr *attr,
                                   const struct perf_sample *sample)
{
    struct hotspot *hotspot = state;
    if (!sample->stack.len)
        return false;
    if (!lock_soon(hotspot))
        return true;
    struct jvm *jvm = find_jvm(hotspot, sample->origin.pid, 0);
    if (jvm)
        vm_catch_up(&jvm->vm);
    bool is_of_use = jvm && jvm->vm.state != VM_UNKNOWN && jvm->remote.state == REMOTE_READABLE;
    if (is_of_use && jvm->vm.state == VM_READY)
        read_ahead(jvm, attr, sample);
    pthread_mutex_unlock(&hotspot->lock);
    return is_of_use;
}

// ---- On the recorder's thread.

static void *hotspot_notice(void *state, void *process, const struct runtime_mapping *mapping)
{
    struct hotspot *hotspot = state;
    if (process || !is_libjvm(mapping->record))
        return process;
    pthread_mutex_lock(&hotspot->lock);
    struct jvm *jvm = find_or_add_jvm(hotspot, mapping->record,
                                      mapping->binary ? binary_file(mapping->binary) : NULL);
    pthread_mutex_unlock(&hotspot->lock);
    return jvm;
}

static void explain_missing_frames(struct runtime_host *host, const struct jvm *jvm)
{
    runtime_note_refusal(host, &jvm->remote, "Java");
    if (jvm->vm.state == VM_UNKNOWN)
        runtime_note(host, "Java frames are missing, as scorch reads only HotSpot 17 to 25, "
                           "on x86-64; for this JVM, give scorch a recording from JFR");
}

static bool is_ready(struct hotspot *hotspot, struct jvm *jvm)
{
    if (!jvm->is_ready) {
        pthread_mutex_lock(&hotspot->lock);
        vm_catch_up(&jvm->vm);
        jvm->is_ready = jvm->vm.state == VM_READY;
        explain_missing_frames(hotspot->host, jvm);
        pthread_mutex_unlock(&hotspot->lock);
    }
    return jvm->is_ready;
}

static bool hotspot_unwind(void *state, void *process, const struct perf_sample *sample,
                           struct unwinder *unwinder, struct unwound_stack *stack)
{
    struct hotspot *hotspot = state;
    struct jvm *jvm = process;
    bool is_innermost = stack->frames.len == stack->kernel_frames;
    if (!(is_innermost ? is_ready(hotspot, jvm) : jvm->is_ready) ||
        !vm_heap_of(&jvm->vm, unwinder->pc))
        return false;
    pthread_mutex_lock(&hotspot->lock);
    struct java_walk walk = {&jvm->vm, &jvm->code, (int64_t)sample->origin.time_ns, unwinder};
    hotspot->frames.len = 0;
    stack->end = frames_unwind(&walk, &hotspot->frames);
    struct java_namer namer = {hotspot->host, &jvm->code, &jvm->sources};
    VEC_EACH (frame, &hotspot->frames)
        names_add_frame(&namer, frame, stack);
    pthread_mutex_unlock(&hotspot->lock);
    return true;
}

static bool is_in_vm_or_launcher(const struct profile *profile, uint32_t location)
{
    uint32_t module = profile->code.locations.items[location].module;
    struct str name = str_base_name(profile_module_path(profile, module));
    return str_is(name, "libjvm.so") || str_is(name, "libjli.so");
}

// Where the copy ends, the walker follows the kernel's chain of frame pointers. In generated code
// that passes over compiled methods.
static void cut_chain(const struct jvm *jvm, struct unwound_stack *stack)
{
    for (size_t i = stack->kernel_frames; stack->copy_address && i < stack->frames.len; i++) {
        const struct unwound_frame *frame = &stack->frames.items[i];
        if (!frame->stack_pointer && vm_heap_of(&jvm->vm, frame->address)) {
            stack->frames.len = i;
            stack->end = STACK_TRUNCATED;
        }
    }
}

// The VM's functions through which a Java method was called are machinery. Those that are at work
// for one, such as the allocator, are not.
static void hotspot_edit(void *state, void *process, const struct runtime_sample *sample)
{
    struct runtime_host *host = ((struct hotspot *)state)->host;
    const struct jvm *jvm = process;
    if (!jvm->is_ready)
        return;
    cut_chain(jvm, sample->stack);
    bool is_calling_java = false;
    for (size_t i = 0; i < sample->stack->frames.len; i++) {
        struct unwound_frame *frame = &sample->stack->frames.items[i];
        if (is_calling_java && is_in_vm_or_launcher(host->profile, frame->location))
            runtime_fold(host, frame);
        else
            is_calling_java = frame->address == jvm->vm.call_stub_return;
    }
}

static void hotspot_forget(void *state, void *process)
{
    struct hotspot *hotspot = state;
    pthread_mutex_lock(&hotspot->lock);
    size_t kept = 0;
    VEC_EACH (jvm, &hotspot->jvms)
        if (*jvm != process)
            hotspot->jvms.items[kept++] = *jvm;
    hotspot->jvms.len = kept;
    pthread_mutex_unlock(&hotspot->lock);
    free_jvm(process);
}

static void hotspot_close(void *state)
{
    struct hotspot *hotspot = state;
    VEC_EACH (jvm, &hotspot->jvms)
        free_jvm(*jvm);
    VEC_FREE(&hotspot->jvms);
    VEC_FREE(&hotspot->frames);
    free(hotspot);
}

const struct runtime runtime_hotspot = {
    .name = "hotspot",
    .open = hotspot_open,
    .preview_server = hotspot_preview_server,
    .preview_mapping = hotspot_preview_mapping,
    .preview_sample = hotspot_preview_sample,
    .notice = hotspot_notice,
    .unwind = hotspot_unwind,
    .edit = hotspot_edit,
    .forget = hotspot_forget,
    .close = hotspot_close,
};
