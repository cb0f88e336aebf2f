#include "record/preload/listener.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/sampling/capabilities.h"
#include "record/sampling/drainer.h"

#define EVENT_ID (UINT64_MAX - 1) // the kernel counts up from 1, and waiting threads have the last

enum {
    WORD = sizeof(uint64_t),
    MAX_BACKLOG_SIZE = 64 << 20, // beyond this the slots are left to fill, and losses are counted
};

// A sample of the made-up event, as far as its stack.
struct sample_head {
    struct perf_event_header header;
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t raw_size, padding; // the raw data start with the second of these
    struct preload_event event;
    uint64_t register_abi;
};

static void add_word(struct buffer *records, uint64_t word)
{
    buffer_add(records, (struct str){(const char *)&word, sizeof word});
}

// The program can write anything into the slot at any time, so each size is read once and bounded.
static void add_record(struct buffer *records, const struct preload_slot *slot)
{
    size_t used = MIN(__atomic_load_n(&slot->stack_size, __ATOMIC_RELAXED), sizeof slot->stack);
    used -= used % WORD;
    // As in the kernel's records, room to spare shows that the stack was not cut.
    size_t room = used + (used && used < sizeof slot->stack ? WORD : 0);
    size_t size =
        sizeof(struct sample_head) + WORD + (used ? sizeof slot->registers + room + WORD : 0);
    struct sample_head head = {
        .header = {PERF_RECORD_SAMPLE, used ? PERF_RECORD_MISC_USER : 0, (uint16_t)size},
        .id = EVENT_ID,
        .pid = slot->pid,
        .tid = slot->tid,
        .time_ns = MIN(slot->time_ns, (uint64_t)clock_now_ns()),
        .raw_size = sizeof head.padding + sizeof head.event,
        .event = slot->event,
        .register_abi = used ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE,
    };
    buffer_add(records, (struct str){(const char *)&head, sizeof head});
    if (used)
        buffer_add(records, (struct str){(const char *)slot->registers, sizeof slot->registers});
    add_word(records, room);
    if (used) {
        buffer_add(records, (struct str){(const char *)slot->stack, room});
        add_word(records, used);
    }
}

static void empty_slots(struct listener *listener)
{
    struct preload_channel *channel = listener->channel;
    struct buffer *records = &listener->records;
    for (size_t i = 0; i < PRELOAD_SLOT_COUNT && records->len < MAX_BACKLOG_SIZE; i++) {
        uint32_t state = __atomic_load_n(&channel->states[i], __ATOMIC_SEQ_CST);
        if (state % SLOT_PHASE_COUNT != SLOT_READY)
            continue;
        size_t start = records->len;
        add_record(records, &channel->slots[i]);
        bool is_paused = channel->slots[i].is_paused;
        if (is_paused)
            runtimes_preview_wait(listener->runtimes, listener->events,
                                  record_at(records->items + start));
        __atomic_store_n(&channel->states[i], state - SLOT_READY + SLOT_PHASE_COUNT,
                         __ATOMIC_RELEASE);
        if (is_paused)
            syscall(SYS_futex, &channel->states[i], FUTEX_WAKE, INT32_MAX);
        __atomic_store_n(&channel->is_stalled, false, __ATOMIC_RELAXED);
    }
}

static void *listen_for_events(void *argument)
{
    struct listener *listener = argument;
    uint32_t *doorbell = &listener->channel->doorbell;
    thread_ask_to_run_promptly();
    for (;;) {
        __atomic_store_n(doorbell, 0, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&listener->is_stopping, __ATOMIC_SEQ_CST))
            return NULL;
        pthread_mutex_lock(&listener->lock);
        empty_slots(listener);
        pthread_mutex_unlock(&listener->lock);
        // A process may be killed between ringing and waking this thread.
        struct timespec limit = {.tv_nsec = 100 * MILLISECOND_NS};
        syscall(SYS_futex, doorbell, FUTEX_WAIT, 0, &limit);
    }
}

struct error *listener_start(struct listener *listener, struct preload_channel *channel,
                             struct event_table *events, struct runtimes *runtimes)
{
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = PRELOAD_REGISTERS;
    attr.sample_stack_user = PRELOAD_STACK_SIZE;
    *listener = (struct listener){
        .channel = channel,
        .events = events,
        .event = events_add(events, (struct str){(const char *)&attr, sizeof attr}),
        .runtimes = runtimes,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    events_add_id(events, listener->event, EVENT_ID);
    if ((errno = pthread_create(&listener->thread, NULL, listen_for_events, listener)))
        return error_from_errno("can't start a thread");
    listener->is_running = true;
    return NULL;
}

void listener_drain(struct listener *listener, struct buffer *records)
{
    if (!listener->is_running)
        return;
    pthread_mutex_lock(&listener->lock);
    empty_slots(listener);
    buffer_add(records, buffer_str(&listener->records));
    listener->records.len = 0;
    pthread_mutex_unlock(&listener->lock);
}

void listener_stop(struct listener *listener)
{
    if (!listener->is_running)
        return;
    __atomic_store_n(&listener->channel->is_closed, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&listener->is_stopping, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&listener->channel->doorbell, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &listener->channel->doorbell, FUTEX_WAKE, 1);
    pthread_join(listener->thread, NULL);
    listener->is_running = false;
    buffer_deinit(&listener->records);
}
