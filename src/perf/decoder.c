#include "perf/decoder.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "perf/sample_counter.h"
#include "perf/throttling.h"
#include "perf/walker.h"
#include "symbols/resolver.h"

// These are newer than some systems' headers.
enum { MISC_DROPPED_BY_FILTER = 1 << 15, KSYMBOL_UNREGISTERED = 1 };

// Records that were copied in one round. The blocks never move, and are used again.
struct record_copies {
    VEC(struct buffer) blocks;
    size_t current;
};

enum { COPY_BLOCK_SIZE = 1 << 20 };

struct decoder {
    struct profile *profile;
    struct decoder_options options;
    struct decoder_editor editor; // its `arg` is NULL if there is none
    struct event_table events;
    struct record_queue queue;
    struct record_copies copies[2]; // of this round and the one before, in turn
    size_t round;

    struct task_table tasks;
    struct module_cache module_cache;
    struct file_table files;
    struct stack_walker walker;
    struct resolver resolver;
    struct sample_counter sample_counter;

    // perf ends a file with each event's own count of the losses that were reported on the way.
    uint64_t lost_from_buffers, lost_by_events;
    uint64_t samples, damaged;
    struct throttling throttling;
};

struct decoder *decoder_new(struct profile *profile, const struct decoder_options *options)
{
    struct decoder *decoder = NEW(struct decoder, 1);
    decoder->profile = profile;
    decoder->options = *options;
    module_cache_init(&decoder->module_cache, profile, options->symbols);
    decoder->module_cache.pool = options->pool;
    files_init(&decoder->files, &decoder->module_cache, options->is_live);
    resolver_init(&decoder->resolver, &decoder->module_cache);
    decoder->resolver.is_awaited = options->is_live;
    walker_init(&decoder->walker, &decoder->files, &decoder->tasks);
    sample_counter_init(&decoder->sample_counter, profile, &decoder->events, options->event_filter);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t i = 0; i < COUNT_OF(decoder->copies); i++) {
        VEC_EACH (block, &decoder->copies[i].blocks)
            buffer_deinit(block);
        VEC_FREE(&decoder->copies[i].blocks);
    }
    sample_counter_deinit(&decoder->sample_counter);
    throttling_deinit(&decoder->throttling);
    resolver_deinit(&decoder->resolver);
    walker_deinit(&decoder->walker);
    files_deinit(&decoder->files);
    module_cache_deinit(&decoder->module_cache);
    tasks_deinit(&decoder->tasks);
    queue_deinit(&decoder->queue);
    events_deinit(&decoder->events);
    free(decoder);
}

void decoder_set_editor(struct decoder *decoder, struct decoder_editor editor)
{
    decoder->editor = editor;
}

static struct binary *open_binary_of(struct decoder *decoder, uint32_t module)
{
    return module == NO_ID ? NULL : module_cache_entry(&decoder->module_cache, module)->binary;
}

uint32_t decoder_frames_now(struct decoder *decoder, uint32_t location)
{
    struct location where = decoder->profile->code.locations.items[location];
    struct binary *binary = open_binary_of(decoder, where.module);
    if (where.frames || !binary || elf_file_was_overwritten(binary_file(binary)))
        return where.frames;
    decoder->resolver.built_ns =
        module_cache_entry(&decoder->module_cache, where.module)->validity.changed_ns;
    return resolver_frames_at(&decoder->resolver, binary, where.address);
}

static void report_process(struct decoder *decoder, enum process_change change, uint32_t pid,
                           uint32_t parent_pid)
{
    if (decoder->editor.arg)
        decoder->editor.on_process(decoder->editor.arg, change, pid, parent_pid);
}

static uint32_t find_stack(struct decoder *decoder, const struct perf_event_attr *attr,
                           const struct perf_sample *sample, const struct address_space *space)
{
    const struct decoder_editor *editor = &decoder->editor;
    if (!editor->arg || !editor->wants(editor->arg, sample->origin.pid))
        return walker_stack(&decoder->walker, attr, sample, space);
    struct unwound_stack *unwound = walker_unwind(
        &decoder->walker, attr, sample, space, &(struct walker_guide){editor->arg, editor->unwind});
    editor->edit(editor->arg, &decoder->walker, attr, sample, space);
    return walker_intern(&decoder->walker, unwound);
}

struct stack_walker *decoder_walker(struct decoder *decoder)
{
    return &decoder->walker;
}

struct event_table *decoder_events(struct decoder *decoder)
{
    return &decoder->events;
}

void decoder_set_architecture(struct decoder *decoder, enum architecture architecture)
{
    decoder->walker.architecture = architecture;
}

void decoder_set_kernel_release(struct decoder *decoder, struct str release)
{
    struct intern_table *texts = &decoder->files.texts;
    decoder->module_cache.kernel_identity.release = intern_get(texts, intern_add(texts, release));
}

void decoder_set_build_id(struct decoder *decoder, struct str path, struct str build_id)
{
    files_set_build_id(&decoder->files, path, build_id);
}

void decoder_add_thread(struct decoder *decoder, uint32_t tid, struct str name)
{
    task_rename(tasks_get(&decoder->tasks, tid), profile_intern(decoder->profile, name));
}

void decoder_add_mapping(struct decoder *decoder, const struct mmap_record *mapping)
{
    if (mapping->is_guest)
        return;
    struct task_table *tasks = &decoder->tasks;
    struct mapping range = {mapping->start, mapping->start + MIN(mapping->size, ~mapping->start),
                            mapping->offset,
                            mapping->is_code ? files_add(&decoder->files, mapping) : NO_ID};
    struct task *process = mapping->is_kernel ? NULL : tasks_get(tasks, mapping->pid);
    address_space_map(tasks, process ? &process->space : &tasks->kernel, range);
    if (process)
        process->awaits_mappings = false;
    if (!process || !mapping->is_code)
        return;
    uint32_t module = decoder->files.list.items[range.file].module;
    const struct decoder_observer *observer = &decoder->options.observer;
    if (decoder->editor.arg)
        decoder->editor.on_mapping(decoder->editor.arg, mapping, module,
                                   open_binary_of(decoder, module));
    if (observer->on_mapping)
        observer->on_mapping(observer->arg, mapping, open_binary_of(decoder, module));
}

void decoder_set_command_line(struct decoder *decoder, uint32_t pid, uint32_t command_line)
{
    tasks_get(&decoder->tasks, pid)->command_line = command_line;
}

static uint32_t labels_of(struct decoder *decoder, const struct record_origin *origin)
{
    struct task *thread = tasks_get(&decoder->tasks, origin->tid);
    return sample_counter_labels(&decoder->sample_counter, thread,
                                 tasks_get(&decoder->tasks, origin->pid), origin);
}

uint32_t decoder_thread_labels(struct decoder *decoder, uint32_t pid, uint32_t tid)
{
    return labels_of(decoder, &(struct record_origin){.pid = pid, .tid = tid, .cpu = NO_ID});
}

bool decoder_is_unrecordable(struct decoder *decoder, uint32_t pid)
{
    return tasks_get(&decoder->tasks, pid)->awaits_mappings;
}

uint32_t decoder_walk(struct decoder *decoder, const struct perf_event_attr *attr,
                      const struct perf_sample *sample)
{
    const struct task *process = tasks_get(&decoder->tasks, sample->origin.pid);
    return find_stack(decoder, attr, sample, &process->space);
}

static void hand_on_sample(struct decoder *decoder, const struct perf_sample *sample,
                           uint32_t stack, uint32_t labels)
{
    const struct decoder_observer *observer = &decoder->options.observer;
    if (observer->on_sample)
        observer->on_sample(observer->arg, sample, stack, labels);
    else
        sample_counter_add(&decoder->sample_counter, sample, stack, labels);
}

// Some versions of perf swap the ids in the waits that they write while recording. Only a process's
// id has mappings.
static void repair_ids_of_wait(struct task_table *tasks, struct record_origin *origin)
{
    uint32_t pid = origin->pid, tid = origin->tid;
    if (!tasks_get(tasks, pid)->space.current && tasks_get(tasks, tid)->space.current) {
        origin->pid = tid;
        origin->tid = pid;
    }
}

static bool decode_sample(struct decoder *decoder, struct record record)
{
    struct perf_sample sample;
    if (!record_read_sample(&decoder->events, record, &sample))
        return false;
    if (UNLIKELY(decoder->events.list.items[sample.origin.event].has_waits_in_raw))
        repair_ids_of_wait(&decoder->tasks, &sample.origin);
    struct task *thread = tasks_get(&decoder->tasks, sample.origin.tid);
    struct task *process = tasks_get(&decoder->tasks, sample.origin.pid);
    struct address_space *space = &process->space;
    if (space->stale && sample.mode == PERF_RECORD_MISC_USER)
        address_space_drop_stale(&decoder->tasks, space);

    const struct perf_event_attr *attr = &decoder->events.list.items[sample.origin.event].attr;
    uint32_t stack = find_stack(decoder, attr, &sample, space);
    uint32_t labels =
        sample_counter_labels(&decoder->sample_counter, thread, process, &sample.origin);
    decoder->samples++;
    if (UNLIKELY(decoder->throttling.pause_count))
        throttling_note_sample(&decoder->throttling, &sample, stack, labels);
    hand_on_sample(decoder, &sample, stack, labels);
    return true;
}

static void hand_on_pause(struct decoder *decoder, const struct latest_sample *hidden)
{
    struct perf_sample sample = {hidden->origin, .period = hidden->period, .is_estimate = true};
    hand_on_sample(decoder, &sample, hidden->stack, hidden->labels);
}

static bool decode_throttling(struct decoder *decoder, struct record record)
{
    struct record_origin origin;
    if (!record_read_origin(&decoder->events, record, &origin))
        return false;
    cursor_take(&record.body, 2 * sizeof(uint64_t)); // the time and the event's id
    uint64_t stream = cursor_u64le(&record.body);
    if (record.body.failed)
        return false;
    struct latest_sample hidden;
    if (record.type == PERF_RECORD_THROTTLE)
        throttling_pause(&decoder->throttling, &origin, stream);
    else if (throttling_resume(&decoder->throttling, &decoder->events, stream, origin.time_ns,
                               &hidden))
        hand_on_pause(decoder, &hidden);
    return true;
}

static void end_pause_at_switch(struct decoder *decoder, struct record record)
{
    struct record_origin origin;
    struct latest_sample hidden;
    if (decoder->throttling.pause_count && (record.misc & PERF_RECORD_MISC_SWITCH_OUT) &&
        record_read_origin(&decoder->events, record, &origin) &&
        throttling_leave(&decoder->throttling, &decoder->events, origin.tid, origin.time_ns,
                         &hidden))
        hand_on_pause(decoder, &hidden);
}

// `ids` is the thread's pid and tid, where the record names one other than its maker.
static void report_thread(struct decoder *decoder, struct record record, enum thread_change change,
                          const uint32_t *ids)
{
    const struct decoder_observer *observer = &decoder->options.observer;
    struct record_origin origin;
    bool is_of_life = ids && observer->on_life;
    if (!(observer->on_thread || is_of_life) ||
        !record_read_origin(&decoder->events, record, &origin))
        return;
    if (ids) {
        origin.pid = ids[0];
        origin.tid = ids[1];
    }
    if (is_of_life)
        observer->on_life(observer->arg, change, &origin);
    if (observer->on_thread)
        observer->on_thread(observer->arg, change, &origin, labels_of(decoder, &origin));
}

static bool decode_fork_or_exit(struct decoder *decoder, struct record record)
{
    struct cursor in = record.body;
    uint32_t pid = cursor_u32le(&in), parent_pid = cursor_u32le(&in);
    uint32_t tid = cursor_u32le(&in), parent_tid = cursor_u32le(&in);
    if (in.failed)
        return false;
    struct task_table *tasks = &decoder->tasks;
    if (record.type == PERF_RECORD_FORK) {
        task_rename(tasks_get(tasks, tid), tasks_get(tasks, parent_tid)->name);
        // perf makes up a fork for each process that it finds running, and lists its mappings.
        bool is_made_up = record.misc & PERF_RECORD_MISC_FORK_EXEC;
        if (pid == tid && pid != parent_pid) {
            struct task *process = tasks_get(tasks, pid), *parent = tasks_get(tasks, parent_pid);
            address_space_inherit(&process->space, is_made_up ? NULL : &parent->space);
            process->command_line = parent->command_line;
            process->awaits_mappings = false;
            report_process(decoder, PROCESS_FORKED, pid, parent_pid);
        }
    } else if (pid == tid) {
        report_process(decoder, PROCESS_EXITED, pid, parent_pid);
    }
    report_thread(decoder, record, record.type == PERF_RECORD_FORK ? THREAD_STARTED : THREAD_EXITED,
                  (uint32_t[]){pid, tid});
    return true;
}

static void decode_exec(struct decoder *decoder, struct record record, struct task *process)
{
    address_space_exec(&decoder->tasks, &process->space);
    process->awaits_mappings = true;
    report_process(decoder, PROCESS_EXECED, process->tid, NO_ID);
    const struct decoder_observer *observer = &decoder->options.observer;
    struct record_origin origin;
    if (!record_read_origin(&decoder->events, record, &origin))
        return;
    process->space.exec_ns = origin.time_ns;
    if (observer->on_exec)
        process->command_line = observer->on_exec(observer->arg, &origin);
}

static bool decode_comm(struct decoder *decoder, struct record record)
{
    struct cursor in = record.body;
    uint32_t pid = cursor_u32le(&in), tid = cursor_u32le(&in);
    struct str name = record_take_text(&in);
    if (in.failed)
        return false;
    decoder_add_thread(decoder, tid, name);
    if (record.misc & PERF_RECORD_MISC_COMM_EXEC)
        decode_exec(decoder, record, tasks_get(&decoder->tasks, pid));
    return true;
}

static bool read_mapping(struct decoder *decoder, struct record record, struct mmap_record *mapping)
{
    struct record_origin origin;
    if (!record_read_mmap(record, mapping))
        return false;
    if (record_read_origin(&decoder->events, record, &origin))
        mapping->time_ns = origin.time_ns;
    return true;
}

static bool decode_mmap(struct decoder *decoder, struct record record)
{
    struct mmap_record mapping;
    if (!read_mapping(decoder, record, &mapping))
        return false;
    decoder_add_mapping(decoder, &mapping);
    return true;
}

static bool decode_kernel_symbol(struct decoder *decoder, struct cursor in)
{
    struct mapping range = {.start = cursor_u64le(&in), .file = NO_ID};
    range.end = range.start + cursor_u32le(&in);
    uint32_t flags = cursor_u32le(&in) >> 16;
    struct str name = record_take_text(&in);
    if (in.failed)
        return false;
    if (!(flags & KSYMBOL_UNREGISTERED))
        range.file = files_add_kernel(&decoder->files, FILE_KERNEL_FUNCTION, name);
    address_space_map(&decoder->tasks, &decoder->tasks.kernel, range);
    return true;
}

static enum thread_change switch_kind(struct record record)
{
    if (!(record.misc & PERF_RECORD_MISC_SWITCH_OUT))
        return THREAD_SWITCHED_IN;
    return record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;
}

static bool decode_loss(struct cursor *in, uint64_t *total)
{
    uint64_t count = cursor_u64le(in);
    *total += MIN(count, (uint64_t)INT64_MAX - *total);
    return !in->failed;
}

// Returns false if the record is damaged. Kinds that say nothing of samples are passed over.
static bool decode(struct decoder *decoder, struct record record)
{
    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        return decode_sample(decoder, record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_mmap(decoder, record);
    case PERF_RECORD_COMM:
        return decode_comm(decoder, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return decode_fork_or_exit(decoder, record);
    case PERF_RECORD_KSYMBOL:
        return decode_kernel_symbol(decoder, record.body);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        end_pause_at_switch(decoder, record);
        report_thread(decoder, record, switch_kind(record), NULL);
        return true;
    case PERF_RECORD_LOST:
        cursor_u64le(&record.body); // the event's id
        return decode_loss(&record.body, &decoder->lost_from_buffers);
    case PERF_RECORD_LOST_SAMPLES:
        return (record.misc & MISC_DROPPED_BY_FILTER) ||
               decode_loss(&record.body, &decoder->lost_by_events);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return decode_throttling(decoder, record);
    default:
        return true;
    }
}

static void decode_queued(void *arg, const char *bytes)
{
    struct decoder *decoder = arg;
    decoder->damaged += !decode(decoder, record_at(bytes));
}

static const char *copy_record(struct record_copies *copies, struct str bytes)
{
    if (copies->current < copies->blocks.len &&
        copies->blocks.items[copies->current].len + bytes.len > COPY_BLOCK_SIZE)
        copies->current++;
    if (copies->current == copies->blocks.len) {
        VEC_PUSH(&copies->blocks, {0});
        VEC_RESERVE(&VEC_LAST(&copies->blocks), COPY_BLOCK_SIZE);
    }
    struct buffer *block = &copies->blocks.items[copies->current];
    buffer_add(block, bytes);
    return block->items + block->len - bytes.len;
}

// A short-lived process would be gone by the time that its mapping's turn came.
static void open_mapped_file(struct decoder *decoder, struct record record)
{
    struct mmap_record mapping;
    if (record.type == PERF_RECORD_MMAP2 && read_mapping(decoder, record, &mapping) &&
        mapping.is_code)
        files_add(&decoder->files, &mapping);
}

void decoder_add_record(struct decoder *decoder, struct str bytes, bool is_lasting)
{
    struct record record = record_at(bytes.ptr);
    struct record_origin origin;
    if (!record_read_origin(&decoder->events, record, &origin)) {
        decoder->damaged++;
        return;
    }
    if (decoder->options.is_live)
        open_mapped_file(decoder, record);
    // Records without a time can only be taken as they come.
    if (!origin.time_ns || origin.time_ns == UINT64_MAX)
        decode_queued(decoder, bytes.ptr);
    else
        queue_add(&decoder->queue, origin.time_ns,
                  is_lasting ? bytes.ptr
                             : copy_record(&decoder->copies[decoder->round % 2], bytes));
}

void decoder_end_round(struct decoder *decoder)
{
    queue_end_round(&decoder->queue, decode_queued, decoder);
    struct record_copies *copies = &decoder->copies[++decoder->round % 2];
    VEC_EACH (block, &copies->blocks)
        block->len = 0;
    copies->current = 0;
}

void decoder_flush(struct decoder *decoder)
{
    decoder_end_round(decoder);
    decoder_end_round(decoder);
}

static void note_call_graph(struct decoder *decoder)
{
    uint64_t fields = 0;
    VEC_EACH (event, &decoder->events.list)
        if ((event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) || event->has_waits_in_raw)
            fields |= event->attr.sample_type | PERF_SAMPLE_CALLCHAIN;
    if (fields & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN))
        profile_set_text_metadata(decoder->profile, STR(META_CALL_GRAPH),
                                  fields & PERF_SAMPLE_STACK_USER ? STR(CALL_GRAPH_DWARF)
                                                                  : STR(CALL_GRAPH_FRAME_POINTERS));
}

static void note_truncation(struct decoder *decoder)
{
    const uint64_t *counts = decoder->walker.truncations;
    enum truncation commonest = 0;
    for (enum truncation cause = 0; cause < TRUNCATION_COUNT; cause++)
        if (counts[cause] > counts[commonest])
            commonest = cause;
    if (counts[commonest])
        profile_set_text_metadata(decoder->profile, STR(META_TRUNCATED_BY),
                                  str_of(truncation_name(commonest)));
}

// The first event that measures something is the default metric.
static void note_kernel_time(struct decoder *decoder)
{
    VEC_EACH (event, &decoder->events.list) {
        const struct perf_event_attr *attr = &event->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue;
        profile_set_text_metadata(decoder->profile, STR(META_KERNEL_TIME),
                                  attr->exclude_kernel ? STR(KERNEL_TIME_NOT_SAMPLED)
                                                       : STR(KERNEL_TIME_SAMPLED));
        return;
    }
}

void decoder_resolve(struct decoder *decoder)
{
    resolver_run(&decoder->resolver);
    uint64_t lost = MAX(decoder->lost_from_buffers, decoder->lost_by_events);
    profile_set_number_metadata(decoder->profile, STR(META_SAMPLES_LOST), (int64_t)lost,
                                STR(UNIT_COUNT));
    note_call_graph(decoder);
    note_truncation(decoder);
    note_kernel_time(decoder);
    if (decoder->throttling.pause_count)
        profile_set_number_metadata(decoder->profile, STR(META_THROTTLED),
                                    (int64_t)decoder->throttling.pause_count, STR(UNIT_COUNT));
}

struct error *decoder_finish(struct decoder *decoder, struct warnings *warnings)
{
    decoder_flush(decoder);
    decoder->resolver.is_last_run = true;
    decoder_resolve(decoder);
    module_cache_warn_of_missing_files(&decoder->module_cache, warnings);
    throttling_warn(&decoder->throttling, decoder->samples, warnings);
    if (decoder->damaged) {
        decoder->profile->is_complete = false;
        warnings_add(warnings, WARNING_LOSS, "skipped %" PRIu64 " damaged record%s",
                     decoder->damaged, number_plural(decoder->damaged));
    }
    return event_metrics_check(&decoder->sample_counter.metrics);
}

bool decoder_has_losses(const struct decoder *decoder)
{
    return decoder->lost_from_buffers || decoder->lost_by_events;
}
