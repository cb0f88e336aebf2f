// The kernel's perf records: how to parse them, and how to put them in order. The layouts are those
// of perf_event_open(2).
//
// A record doesn't describe itself. Its fields are chosen by the attributes of the event that wrote
// it, so parsing needs the recording's table of events, and the id in the record says which row
// applies. Parsed records borrow from the bytes, which need not be aligned.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/str.h"
#include "base/vec.h"

// The event of `perf record --off-cpu`, whose periods are the nanoseconds that threads waited.
#define OFF_CPU_EVENT "offcpu-time"

struct perf_event {
    struct perf_event_attr attr;
    char *name;
    bool has_waits_in_raw; // as `perf record --off-cpu` writes them since Linux 6.16
};

// Each event has an id for every CPU or thread that it was opened on.
struct event_id {
    uint64_t id;
    uint32_t event;
};

// All zeros is empty.
struct event_table {
    VEC(struct perf_event) list;
    VEC(struct event_id) ids;
    struct index id_index;
};

// `attr` is a struct perf_event_attr of any version. Returns the event's number. Until it is
// renamed it has the name that perf would give it.
uint32_t events_add(struct event_table *events, struct str attr);

void events_add_id(struct event_table *events, uint32_t event, uint64_t id);
void events_rename(struct event_table *events, uint32_t event, struct str name);

// Returns the event's number, or NO_ID.
uint32_t events_find(const struct event_table *events, uint64_t id);

void events_deinit(struct event_table *events);

enum { RECORD_HEADER_SIZE = sizeof(struct perf_event_header) };

struct record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

// `bytes` starts with a whole record, whose size is at least that of its header.
static inline struct record record_at(const char *bytes)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    return (struct record){
        header.type, header.misc,
        cursor_of((struct str){bytes + sizeof header, header.size - sizeof header})};
}

// The size that the record at the start of `bytes` claims; a header's if even that is cut short.
static inline size_t record_size(struct str bytes)
{
    struct perf_event_header header = {.size = sizeof header};
    if (bytes.len >= sizeof header)
        memcpy(&header, bytes.ptr, sizeof header);
    return header.size;
}

// Who made a record, and when. What the recording leaves out is 0, or NO_ID for the ids.
struct record_origin {
    uint32_t event;
    uint32_t pid, tid, cpu;
    uint64_t time_ns;
    uint64_t id;
};

// Works on every kind of record. Returns false if it is damaged or of no known event.
bool record_read_origin(const struct event_table *events, struct record record,
                        struct record_origin *origin);

struct perf_sample {
    struct record_origin origin;
    uint16_t mode; // PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL...
    uint64_t ip, period;
    struct str counters;     // for sample_next_counter
    struct str chain;        // addresses, innermost first, with PERF_CONTEXT_* marks among them
    struct str branch_calls; // struct perf_branch_entry, if the CPU kept a call stack
    struct str raw;          // a tracepoint's fields
    uint64_t register_abi;   // PERF_SAMPLE_REGS_ABI_*
    struct str registers;    // those in the event's sample_regs_user
    struct str stack;        // what was copied of the user stack
    bool is_stack_copy_full; // there may have been more
    bool is_estimate;        // it was not taken, but stands for a pause; see throttling.h
};

bool record_read_sample(const struct event_table *events, struct record record,
                        struct perf_sample *sample);

// Takes the next of the running totals that a sample gives for the events of its group.
bool sample_next_counter(const struct perf_event_attr *attr, struct str *counters, uint64_t *id,
                         uint64_t *total);

struct mmap_record {
    uint32_t pid;
    uint64_t time_ns; // for the caller to set; 0 if it is mapped now
    uint64_t start, size, offset;
    uint64_t device, inode, generation; // 0 if unknown
    struct str build_id;                // bytes, in place of those three
    struct str path;
    bool is_code, is_kernel, is_guest;
};

// For PERF_RECORD_MMAP and PERF_RECORD_MMAP2.
bool record_read_mmap(struct record record, struct mmap_record *mmap);

// Takes the rest of `body`, and returns the text up to its first NUL.
struct str record_take_text(struct cursor *body);

static inline uint64_t word_at(struct str words, size_t index)
{
    uint64_t word;
    memcpy(&word, words.ptr + index * sizeof word, sizeof word);
    return word;
}

struct queued_record {
    uint64_t time_ns;
    const char *bytes;
};

// Puts the records of several CPUs in order of time. A round is one pass over all the CPUs'
// buffers. A record may be older than some in the round before it, but not than those in the round
// before that, so each waits for one round at most. All zeros is empty.
struct record_queue {
    VEC(struct queued_record) waiting;
    uint64_t latest_ns, due_ns; // the latest time so far, and as of the last round's end
};

typedef void record_user(void *arg, const char *bytes);

static inline void queue_add(struct record_queue *queue, uint64_t time_ns, const char *bytes)
{
    VEC_PUSH(&queue->waiting, {time_ns, bytes});
    queue->latest_ns = MAX(queue->latest_ns, time_ns);
}

// Hands on the records that are due, which include all that came before the last round's end.
void queue_end_round(struct record_queue *queue, record_user *use, void *arg);

void queue_deinit(struct record_queue *queue);
