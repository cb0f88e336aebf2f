#include "perf/records.h"

#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/vec.h"

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static char *default_name(const struct perf_event_attr *attr)
{
    const char *scope = "";
    if (attr->exclude_kernel != attr->exclude_user)
        scope = attr->exclude_kernel ? ":u" : ":k";
    uint32_t kind = (uint32_t)attr->config; // on hybrid CPUs the upper half says which cores
    if (attr->type == PERF_TYPE_HARDWARE && kind < COUNT_OF(hardware_names))
        return memory_printf("%s%s", hardware_names[kind], scope);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
        return memory_printf("%s%s", software_names[kind], scope);
    return memory_printf("event-%u-%#llx%s", attr->type, attr->config, scope);
}

uint32_t events_add(struct event_table *events, struct str attr)
{
    struct perf_event event = {0};
    memcpy(&event.attr, attr.ptr, MIN(attr.len, sizeof event.attr));
    event.name = default_name(&event.attr);
    VEC_PUSH(&events->list, event);
    return (uint32_t)events->list.len - 1;
}

void events_add_id(struct event_table *events, uint32_t event, uint64_t id)
{
    if (events_find(events, id) != NO_ID)
        return;
    struct index_probe probe = index_probe(&events->id_index, hash_integer(id));
    index_insert(&events->id_index, &probe, events->ids.len);
    VEC_PUSH(&events->ids, {id, event});
}

void events_rename(struct event_table *events, uint32_t event, struct str name)
{
    if (event >= events->list.len || !name.len)
        return;
    struct perf_event *named = &events->list.items[event];
    free(named->name);
    named->name = memory_printf("%.*s", STR_ARGS(name));
    named->has_waits_in_raw = str_is(name, OFF_CPU_EVENT) &&
                              named->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
                              (named->attr.sample_type & PERF_SAMPLE_RAW);
}

uint32_t events_find(const struct event_table *events, uint64_t id)
{
    struct index_probe probe = index_probe(&events->id_index, hash_integer(id));
    for (uint32_t at; index_next(&events->id_index, &probe, &at);)
        if (events->ids.items[at].id == id)
            return events->ids.items[at].event;
    return NO_ID;
}

void events_deinit(struct event_table *events)
{
    VEC_EACH (event, &events->list)
        free(event->name);
    VEC_FREE(&events->list);
    VEC_FREE(&events->ids);
    index_deinit(&events->id_index);
}

enum {
    WORD = sizeof(uint64_t),
    MAX_BUILD_ID_LENGTH = 20,
    // These are newer than some systems' headers.
    FORMAT_LOST = 1 << 4,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    MISC_MMAP_BUILD_ID = 1 << 14,
    // The fields that end every other record, and those that start a sample, up to its CPU.
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

static uint64_t take_if(struct cursor *in, uint64_t is_present)
{
    return is_present ? cursor_u64le(in) : 0;
}

static struct str take_array(struct cursor *in, uint64_t count, uint64_t item_size)
{
    return cursor_str(in, count <= UINT16_MAX ? count * item_size : UINT64_MAX);
}

// Reads the fields that samples and trailers share. Only a sample's `type` has an address.
static void take_origin(struct cursor *in, uint64_t type, struct record_origin *origin)
{
    origin->pid = origin->tid = origin->cpu = NO_ID;
    if (type & PERF_SAMPLE_TID) {
        origin->pid = cursor_u32le(in);
        origin->tid = cursor_u32le(in);
    }
    origin->time_ns = take_if(in, type & PERF_SAMPLE_TIME);
    take_if(in, type & PERF_SAMPLE_ADDR);
    origin->id = take_if(in, type & PERF_SAMPLE_ID);
    take_if(in, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        origin->cpu = (uint32_t)cursor_u64le(in);
}

// Returns the id and the instruction's address in `origin->id` and `ip`.
static void take_sample_head(struct cursor *in, uint64_t type, struct record_origin *origin,
                             uint64_t *ip)
{
    uint64_t identifier = take_if(in, type & PERF_SAMPLE_IDENTIFIER);
    *ip = take_if(in, type & PERF_SAMPLE_IP);
    take_origin(in, type, origin);
    if (type & PERF_SAMPLE_IDENTIFIER)
        origin->id = identifier;
}

static bool read_origin_as(const struct perf_event_attr *attr, struct record record,
                           struct record_origin *origin)
{
    struct cursor *in = &record.body;
    uint64_t ip;
    if (record.type == PERF_RECORD_SAMPLE) {
        take_sample_head(in, attr->sample_type, origin, &ip);
        return !in->failed;
    }
    uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    cursor_take(in, cursor_left(in) - (size_t)count_bits(type) * WORD);
    take_origin(in, type, origin);
    if (type & PERF_SAMPLE_IDENTIFIER)
        origin->id = cursor_u64le(in);
    return !in->failed;
}

// perf sees to it that the id is at the same place in the records of all events.
static uint32_t find_event(const struct event_table *events, struct record record)
{
    if (events->list.len < 2)
        return events->list.len ? 0 : NO_ID;
    const struct perf_event_attr *first = &events->list.items[0].attr;
    struct record_origin origin = {0};
    if (first->sample_type & PERF_SAMPLE_IDENTIFIER) {
        if (record.type != PERF_RECORD_SAMPLE)
            cursor_take(&record.body, cursor_left(&record.body) - WORD);
        if (record.type == PERF_RECORD_SAMPLE || first->sample_id_all)
            origin.id = cursor_u64le(&record.body);
    } else if (!read_origin_as(first, record, &origin)) {
        return NO_ID;
    }
    // The records that perf makes up have no id.
    uint32_t event = origin.id ? events_find(events, origin.id) : 0;
    return event == NO_ID && record.type != PERF_RECORD_SAMPLE ? 0 : event;
}

bool record_read_origin(const struct event_table *events, struct record record,
                        struct record_origin *origin)
{
    origin->event = find_event(events, record);
    return origin->event != NO_ID &&
           read_origin_as(&events->list.items[origin->event].attr, record, origin);
}

static uint64_t counter_times(uint64_t format)
{
    return count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

// A group's times come once, before its counters; a single counter's come after its value.
static struct str take_counters(struct cursor *in, uint64_t format)
{
    uint64_t words = 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return take_array(in, words + counter_times(format), WORD);
    uint64_t count = cursor_u64le(in);
    take_array(in, counter_times(format), WORD);
    return take_array(in, count, words * WORD);
}

bool sample_next_counter(const struct perf_event_attr *attr, struct str *counters, uint64_t *id,
                         uint64_t *total)
{
    struct cursor in = cursor_of(*counters);
    *total = cursor_u64le(&in);
    if (!(attr->read_format & PERF_FORMAT_GROUP))
        take_array(&in, counter_times(attr->read_format), WORD);
    *id = take_if(&in, attr->read_format & PERF_FORMAT_ID);
    take_if(&in, attr->read_format & FORMAT_LOST);
    *counters = str_skip(*counters, cursor_offset(&in));
    return !in.failed;
}

static struct str take_branch_calls(struct cursor *in, uint64_t type)
{
    uint64_t count = cursor_u64le(in);
    take_if(in, type & BRANCH_HW_INDEX);
    struct str branches = take_array(in, count, sizeof(struct perf_branch_entry));
    if (type & BRANCH_COUNTERS)
        take_array(in, count, WORD);
    return type & PERF_SAMPLE_BRANCH_CALL_STACK ? branches : STR("");
}

static void take_stack(struct cursor *in, struct perf_sample *sample)
{
    struct str copy = cursor_str(in, cursor_u64le(in));
    uint64_t used = take_if(in, copy.len);
    sample->stack = str_first(copy, MIN(used, copy.len));
    sample->is_stack_copy_full = copy.len && used >= copy.len;
}

// A BPF program writes the sample from within another task, so the fields that describe the thread
// that waited are in its raw data. perf reads them in __set_offcpu_sample().
static bool take_wait_from_raw(struct perf_sample *sample)
{
    struct cursor in = cursor_of(sample->raw);
    sample->origin.pid = cursor_u32le(&in);
    sample->origin.tid = cursor_u32le(&in);
    sample->period = cursor_u64le(&in);
    sample->chain = take_array(&in, cursor_u64le(&in), WORD);
    sample->ip = sample->chain.len > WORD ? word_at(sample->chain, 1) : 0;
    sample->mode = PERF_RECORD_MISC_USER;
    sample->registers = sample->stack = STR("");
    return !in.failed;
}

bool record_read_sample(const struct event_table *events, struct record record,
                        struct perf_sample *sample)
{
    *sample = (struct perf_sample){.origin.event = find_event(events, record),
                                   .mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK};
    if (sample->origin.event == NO_ID)
        return false;
    const struct perf_event_attr *attr = &events->list.items[sample->origin.event].attr;
    uint64_t type = attr->sample_type;
    struct cursor *in = &record.body;
    take_sample_head(in, type, &sample->origin, &sample->ip);
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64le(in);
    else
        sample->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->counters = take_counters(in, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = take_array(in, cursor_u64le(in), WORD);
    if (type & PERF_SAMPLE_RAW)
        sample->raw = cursor_str(in, cursor_u32le(in));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branch_calls = take_branch_calls(in, attr->branch_sample_type);
    if ((sample->register_abi = take_if(in, type & PERF_SAMPLE_REGS_USER)))
        sample->registers = take_array(in, count_bits(attr->sample_regs_user), WORD);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(in, sample);
    if (UNLIKELY(events->list.items[sample->origin.event].has_waits_in_raw))
        return !in->failed && take_wait_from_raw(sample);
    return !in->failed;
}

struct str record_take_text(struct cursor *body)
{
    struct str rest = cursor_str(body, cursor_left(body));
    return str_take_until(&rest, '\0');
}

bool record_read_mmap(struct record record, struct mmap_record *mmap)
{
    struct cursor *in = &record.body;
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    *mmap = (struct mmap_record){.pid = (uint32_t)cursor_u64le(in),
                                 .is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA),
                                 .is_kernel = mode == PERF_RECORD_MISC_KERNEL,
                                 .is_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL ||
                                             mode == PERF_RECORD_MISC_GUEST_USER};
    mmap->start = cursor_u64le(in);
    mmap->size = cursor_u64le(in);
    mmap->offset = cursor_u64le(in);
    if (record.type == PERF_RECORD_MMAP2) {
        if (record.misc & MISC_MMAP_BUILD_ID) {
            size_t size = (uint8_t)cursor_u32le(in);
            struct str room = cursor_str(in, MAX_BUILD_ID_LENGTH);
            mmap->build_id = str_first(room, MIN(size, room.len));
        } else {
            mmap->device = cursor_u64le(in);
            mmap->inode = cursor_u64le(in);
            mmap->generation = cursor_u64le(in);
        }
        uint32_t protection = (uint32_t)cursor_u64le(in);
        mmap->is_code = mmap->is_kernel || (protection & PROT_EXEC);
    }
    mmap->path = record_take_text(in);
    return !in->failed;
}

void queue_end_round(struct record_queue *queue, record_user *use, void *arg)
{
    VEC_SORT_BY_KEY(&queue->waiting);
    struct queued_record *records = queue->waiting.items;
    size_t done = 0;
    for (; done < queue->waiting.len && records[done].time_ns <= queue->due_ns; done++) {
        if (done + 2 < queue->waiting.len)
            __builtin_prefetch(records[done + 2].bytes);
        use(arg, records[done].bytes);
    }
    queue->waiting.len -= done;
    if (done)
        memmove(records, records + done, queue->waiting.len * sizeof *records);
    queue->due_ns = queue->latest_ns;
}

void queue_deinit(struct record_queue *queue)
{
    VEC_FREE(&queue->waiting);
}
