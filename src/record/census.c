#include "record/census.h"

#include <inttypes.h>

#include "base/memory.h"
#include "record/proc.h"
#include "symbols/catalog.h"

// All that /proc says of where a thread waits is one function of the kernel.
static uint32_t waiting_place(struct run *run, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/wchan", pid, tid);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (!proc_read(path, &name) || !name.len || char_is_digit(name.items[0]))
        return EMPTY_STACK;
    struct frame frame = {.function = run_intern(run, buffer_str(&name)),
                          .flags = FRAME_SYMBOL | FRAME_KERNEL};
    struct location location = {
        run_add_module(run, (struct module){.path = run_intern(run, STR(MODULE_KERNEL))}),
        run_add_frames(run, &frame, 1), NO_ADDRESS};
    return stacks_push(&run->stacks, EMPTY_STACK, run_add_location(run, location));
}

static void add_waiting(struct waits *waits, const struct record_origin *origin, struct str name)
{
    struct run *run = waits->run;
    struct label labels[] = {
        label_of_text(run_intern(run, STR(LABEL_COMM)), run_intern(run, name)),
        label_of_number(run_intern(run, STR(LABEL_PID)), origin->pid),
        label_of_number(run_intern(run, STR(LABEL_TID)), origin->tid),
    };
    waits_note_switch_stack(waits, origin->tid, waiting_place(run, origin->pid, origin->tid));
    waits_note_change(waits, THREAD_BLOCKED, origin, run_add_labels(run, labels, COUNT_OF(labels)));
}

// Returns false if the thread shows none, as a first thread does once it has exited.
static bool add_mappings(struct decoder *decoder, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/maps", pid, tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read(path, &text);
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct mmap_record mapping;
        if (proc_parse_mapping(str_take_until(&rest, '\n'), &mapping) && mapping.is_code) {
            mapping.pid = pid;
            decoder_add_mapping(decoder, &mapping);
        }
    }
    return text.len;
}

void census_add_process(struct decoder *decoder, struct waits *waits, uint32_t pid, int64_t time_ns)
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
        has_mappings = has_mappings || add_mappings(decoder, pid, *tid);
        struct record_origin origin = {.pid = pid, .tid = *tid, .time_ns = (uint64_t)time_ns};
        if (waits && !strchr("RZX", status.state))
            add_waiting(waits, &origin, status.name);
    }
}
