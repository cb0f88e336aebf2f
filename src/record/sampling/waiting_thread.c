#include "record/sampling/waiting_thread.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/process/proc.h"
#include "record/runtimes/remote.h"
#include "record/sampling/capabilities.h"

// The bits of asm/perf_regs.h for the stack pointer and the program counter, in that order.
#ifdef __aarch64__
#define SHOWN_REGISTERS (UINT64_C(3) << 31)
#else
#define SHOWN_REGISTERS (UINT64_C(3) << 7)
#endif

#define EVENT_ID UINT64_MAX // the kernel counts its own from 1

enum { COPY_SIZE = 65280 }; // a record has less than 64 KiB

// The record up to the copy of the stack. After the copy comes its size once more.
struct sample_head {
    struct perf_event_header header;
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t raw_size;
    struct wait_cause cause;
    uint64_t register_abi, stack_pointer, pc;
    uint64_t copy_room;
};

_Static_assert((sizeof(uint32_t) + sizeof(struct wait_cause)) % sizeof(uint64_t) == 0,
               "the raw data must end on a whole word");

uint32_t waiting_thread_add_event(struct event_table *events)
{
    struct perf_event_attr attr =
        event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = SHOWN_REGISTERS;
    attr.sample_stack_user = COPY_SIZE;
    uint32_t event = events_add(events, (struct str){(const char *)&attr, sizeof attr});
    events_add_id(events, event, EVENT_ID);
    return event;
}

static bool read_thread_file(const struct record_origin *thread, const char *name,
                             struct buffer *text)
{
    AUTO_FREE char *path =
        memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/%s", thread->pid, thread->tid, name);
    return proc_read(path, text);
}

static uint64_t number_of(struct str word)
{
    uint64_t number;
    return str_starts_with(word, "0x") && number_parse_hex(str_skip(word, 2), &number) ? number : 0;
}

// The line is "running", or the call's number, its arguments if any, and the two registers.
static bool parse_system_call(struct str line, struct sample_head *head)
{
    int64_t number;
    if (!number_parse_int(str_take_word(&line), &number))
        return false;
    head->cause.system_call = number;
    head->pc = number_of(str_take_last_word(&line));
    head->stack_pointer = number_of(str_take_last_word(&line));
    for (size_t i = 0; i < COUNT_OF(head->cause.arguments); i++)
        head->cause.arguments[i] = number_of(str_take_word(&line));
    return true;
}

bool waiting_thread_sample(const struct record_origin *thread, struct buffer *records)
{
    struct sample_head head = {.id = EVENT_ID,
                               .pid = thread->pid,
                               .tid = thread->tid,
                               .time_ns = thread->time_ns,
                               .raw_size = sizeof head.cause,
                               .cause = {UNKNOWN_SYSTEM_CALL},
                               .register_abi = PERF_SAMPLE_REGS_ABI_64};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (read_thread_file(thread, "syscall", &text) ? !parse_system_call(buffer_str(&text), &head)
                                                   : errno != EPERM && errno != EACCES)
        return false;
    if (read_thread_file(thread, "wchan", &text) && text.len && !char_is_digit(text.items[0]))
        memcpy(head.cause.channel, text.items, MIN(text.len, sizeof head.cause.channel - 1));

    VEC_RESERVE(records, UINT16_MAX);
    char *record = records->items + records->len, *copy = record + sizeof head;
    struct remote remote = {thread->tid};
    uint64_t used = head.pc ? remote_read_some(&remote, head.stack_pointer, copy, COPY_SIZE) : 0;
    // Room to spare shows that the copy wasn't full.
    head.copy_room = MIN((used / sizeof used + 1) * sizeof used, (uint64_t)COPY_SIZE);
    head.header = (struct perf_event_header){
        PERF_RECORD_SAMPLE, .size = (uint16_t)(sizeof head + head.copy_room + sizeof used)};
    memcpy(record, &head, sizeof head);
    memcpy(copy + head.copy_room, &used, sizeof used);
    records->len += head.header.size;
    return true;
}

struct wait_cause waiting_thread_cause(const struct perf_sample *sample)
{
    struct wait_cause cause;
    memcpy(&cause, sample->raw.ptr, sizeof cause);
    return cause;
}
