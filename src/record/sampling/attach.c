#include "record/sampling/attach.h"

#include <inttypes.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/options.h"
#include "record/process/proc.h"
#include "symbols/module_cache.h"

// The bits of asm/perf_regs.h for the stack pointer and the program counter, in that order.
#ifdef __aarch64__
#define SHOWN_REGISTERS (UINT64_C(3) << 31)
#else
#define SHOWN_REGISTERS (UINT64_C(3) << 7)
#endif

static bool read_thread_file(const struct record_origin *thread, const char *name,
                             struct buffer *text)
{
    AUTO_FREE char *path =
        memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/%s", thread->pid, thread->tid, name);
    return proc_read(path, text) && text->len;
}

static bool take_last_address(struct str *line, uint64_t *address)
{
    struct str word = str_take_last_word(line);
    return str_starts_with(word, "0x") && number_parse_hex(str_skip(word, 2), address) && *address;
}

// Whoever may debug a thread that waits can see two of its registers, and read its stack, without
// stopping it. That is enough to unwind code that doesn't rely on its frame pointer.
static uint32_t user_stack(struct decoder *decoder, const struct record_origin *thread)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!read_thread_file(thread, "syscall", &text))
        return EMPTY_STACK;
    struct str line = buffer_str(&text);
    uint64_t registers[2];
    if (!take_last_address(&line, &registers[1]) || !take_last_address(&line, &registers[0]))
        return EMPTY_STACK;
    AUTO_FREE char *copy = NEW(char, LARGEST_STACK_COPY);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec from = {(void *)registers[0], LARGEST_STACK_COPY}, to = {copy, LARGEST_STACK_COPY};
    ssize_t size = process_vm_readv((pid_t)thread->tid, &to, 1, &from, 1, 0);
    if (size <= 0)
        return EMPTY_STACK;
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_STACK_USER,
                                   .sample_regs_user = SHOWN_REGISTERS};
    struct perf_sample sample = {.origin = *thread,
                                 .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                 .registers = {(const char *)registers, sizeof registers},
                                 .stack = {copy, (size_t)size},
                                 .is_stack_copy_full = size == LARGEST_STACK_COPY};
    return decoder_walk(decoder, &attr, &sample);
}

// Puts the kernel's function in which the thread waits on top of `stack`.
static uint32_t add_waiting_place(struct profile *profile, const struct record_origin *thread,
                                  uint32_t stack)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (!read_thread_file(thread, "wchan", &name) || char_is_digit(name.items[0]))
        return stack;
    struct frame frame = {.function = profile_intern(profile, buffer_str(&name)),
                          .flags = FRAME_SYMBOL | FRAME_KERNEL};
    struct location location = {
        profile_add_module(profile,
                           (struct module){.path = profile_intern(profile, STR(MODULE_KERNEL))}),
        profile_add_frames(profile, &frame, 1), NO_ADDRESS};
    return stacks_push(&profile->stacks, stack, profile_add_location(profile, location));
}

static void add_waiting(struct decoder *decoder, struct off_cpu *off_cpu,
                        const struct record_origin *origin, struct str name)
{
    struct profile *profile = off_cpu->profile;
    struct label labels[] = {
        label_of_text(profile_intern(profile, STR(LABEL_COMM)), profile_intern(profile, name)),
        label_of_number(profile_intern(profile, STR(LABEL_PID)), origin->pid),
        label_of_number(profile_intern(profile, STR(LABEL_TID)), origin->tid),
    };
    uint32_t stack = add_waiting_place(profile, origin, user_stack(decoder, origin));
    off_cpu_note_switch_stack(off_cpu, origin->tid, stack);
    off_cpu_note_change(off_cpu, THREAD_BLOCKED, origin,
                        profile_add_labels(profile, labels, COUNT_OF(labels)));
}

// Returns false if the thread shows none, as a first thread does once it has exited.
static bool add_mappings(struct decoder *decoder, const struct record_origin *thread)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!read_thread_file(thread, "maps", &text))
        return false;
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct mmap_record mapping;
        if (proc_parse_mapping(str_take_until(&rest, '\n'), &mapping) && mapping.is_code) {
            mapping.pid = thread->pid;
            decoder_add_mapping(decoder, &mapping);
        }
    }
    return true;
}

void attach_add_process(struct decoder *decoder, struct off_cpu *off_cpu, uint32_t pid,
                        int64_t time_ns)
{
    CLEANUP(id_list_deinit) id_list tids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_list_threads(pid, &tids);
    bool has_mappings = false;
    VEC_EACH (tid, &tids) {
        struct thread_status status;
        if (!proc_read_thread(pid, *tid, &text, &status))
            continue;
        decoder_add_thread(decoder, *tid, status.name);
        struct record_origin origin = {.pid = pid, .tid = *tid, .time_ns = (uint64_t)time_ns};
        has_mappings = has_mappings || add_mappings(decoder, &origin);
        if (off_cpu && !strchr("RZX", status.state))
            add_waiting(decoder, off_cpu, &origin, status.name);
    }
}
