// Reads the JSON of a trace into a `struct trace`.
//
// An event's keys may come in any order, and its "args" may hold anything, so a value there is used
// only if it has the expected type.

#include "base/number.h"
#include "formats/chrome_trace/trace.h"
#include "formats/common/json_end.h"
#include "formats/format.h"

enum { MICROSECOND_DECIMALS = 3 };

// Within this distance from zero, adding or subtracting times and lengths can't overflow.
static const int64_t farthest_time_ns = INT64_MAX / 4;

struct event {
    char phase;
    uint32_t name, category;
    struct trace_id pid, tid, id;
    int64_t time_ns, length_ns, cpu_time_ns, cpu_length_ns; // NO_TIME if absent
    struct trace_id stack_frame;
    double weight; // of a sample

    // From "args".
    uint32_t given_name, file, line;
    bool is_summary;
    struct cpu_profile v8;
};

static void event_deinit(struct event *event)
{
    cpu_profile_deinit(&event->v8);
}

static uint32_t read_text(struct json_reader *json, struct profile *profile)
{
    return profile_intern(profile, json_read_text(json));
}

static struct trace_id id_of_text(struct str text, struct profile *profile)
{
    int64_t number;
    return number_parse_int(text, &number)
               ? (struct trace_id){number}
               : (struct trace_id){.name = profile_intern(profile, text)};
}

// An id is a number or a name. A number that doesn't fit in 64 bits is treated as a name.
static struct trace_id read_id(struct json_reader *json, struct profile *profile)
{
    if (json_peek(json) == JSON_NUMBER)
        return id_of_text(json_read_number_text(json), profile);
    return json_peek(json) == JSON_STRING ? id_of_text(json_read_string(json), profile)
                                          : (struct trace_id){0};
}

static int64_t read_time(struct json_reader *json)
{
    if (json_take_null(json))
        return NO_TIME;
    double time_ns = 0;
    int64_t whole_ns = NO_TIME;
    if (json_peek(json) != JSON_STRING) {
        whole_ns = json_read_scaled(json, MICROSECOND_DECIMALS);
    } else if (!number_parse_float(json_read_string(json), &time_ns)) { // as Hermes writes them
        json_fail(json, "a time is not a number");
    } else if (fabs(time_ns *= 1000) < (double)farthest_time_ns) {
        whole_ns = llround(time_ns);
    }
    if (whole_ns < -farthest_time_ns || whole_ns > farthest_time_ns)
        json_fail(json, "a time is too large to be in microseconds");
    return json->failed ? NO_TIME : whole_ns;
}

// Hermes writes these as text too. Events other than samples may use the key as they like.
static void read_weight(struct json_reader *json, double *weight)
{
    if (!json_take_null(json) && !json_try_float(json, weight))
        *weight = NAN;
}

static void read_data(struct event *event, struct json_reader *json, struct profile *profile)
{
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "cpuProfile")) {
            if (json_peek(json) == JSON_OBJECT)
                JSON_EACH_KEY (json, profile_key)
                    cpu_profile_read_member(&event->v8, json, profile_key, profile);
        } else if (str_is(key, "timeDeltas")) {
            if (json_peek(json) == JSON_ARRAY)
                cpu_profile_read_member(&event->v8, json, STR("timeDeltas"), profile);
        } else if (str_is(key, "lines") && profile->needs.lines && json_peek(json) == JSON_ARRAY) {
            JSON_EACH_ITEM (json)
                VEC_PUSH(&event->v8.samples.lines, json_read_position(json));
        }
    }
}

static void read_args(struct event *event, struct json_reader *json, struct profile *profile)
{
    if (json_peek(json) != JSON_OBJECT)
        return;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name"))
            event->given_name = read_text(json, profile);
        else if (str_is(key, "filename") || str_is(key, "url") || str_is(key, "detail"))
            event->file = read_text(json, profile); // from py-spy, Hermes and Clang
        else if (str_is(key, "line"))
            event->line = json_read_position(json);
        else if (str_is(key, "avg ms"))
            event->is_summary = true;
        else if (str_is(key, "data") && json_peek(json) == JSON_OBJECT)
            read_data(event, json, profile);
    }
}

static void read_event(struct event *event, struct json_reader *json, struct profile *profile)
{
    event->time_ns = event->length_ns = event->cpu_time_ns = event->cpu_length_ns = NO_TIME;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "ph")) {
            struct str phase = json_read_string(json);
            event->phase = (char)(phase.len == 1 ? phase.ptr[0] : 0);
        } else if (str_is(key, "name")) {
            event->name = read_text(json, profile);
        } else if (str_is(key, "cat")) {
            event->category = read_text(json, profile);
        } else if (str_is(key, "pid")) {
            event->pid = read_id(json, profile);
        } else if (str_is(key, "tid")) {
            event->tid = read_id(json, profile);
        } else if (str_is(key, "id")) {
            event->id = read_id(json, profile);
        } else if (str_is(key, "sf")) {
            event->stack_frame = read_id(json, profile);
        } else if (str_is(key, "ts")) {
            event->time_ns = read_time(json);
        } else if (str_is(key, "dur")) {
            event->length_ns = read_time(json);
        } else if (str_is(key, "tts")) {
            event->cpu_time_ns = read_time(json);
        } else if (str_is(key, "tdur")) {
            event->cpu_length_ns = read_time(json);
        } else if (str_is(key, "args")) {
            read_args(event, json, profile);
        } else if (str_is(key, "weight")) {
            read_weight(json, &event->weight);
        }
    }
}

static uint32_t add_location(const struct event *event, struct profile *profile)
{
    struct frame frame = {event->name ?: profile_intern(profile, STR("(unnamed)")), event->file,
                          event->line};
    uint32_t module = profile_add_module(profile, (struct module){.path = event->category});
    return profile_add_location(
        profile, (struct location){module, profile_add_frames(profile, &frame, 1), NO_ADDRESS});
}

static void add_duration(struct trace *trace, const struct event *event, enum duration_phase phase)
{
    struct profile *profile = trace->profile;
    // Clang repeats the sum for each name on a thread of its own.
    if (event->is_summary && str_starts_with(profile_string(profile, event->name), "Total "))
        return;
    struct duration_event duration = {
        .start_ns = event->time_ns,
        .end_ns = event->time_ns,
        .cpu_start_ns = event->cpu_time_ns,
        .cpu_end_ns = event->cpu_time_ns,
        .name = event->name,
        .phase = phase,
    };
    int64_t length_ns = event->length_ns != NO_TIME ? event->length_ns : event->cpu_length_ns;
    if (event->time_ns == NO_TIME || (phase == PHASE_COMPLETE && length_ns < 0)) {
        trace->untimed++;
        return;
    }
    if (phase == PHASE_COMPLETE) {
        duration.end_ns += length_ns;
        duration.cpu_start_ns = 0;
        duration.cpu_end_ns = event->cpu_length_ns;
    }
    if (phase != PHASE_END)
        duration.location = add_location(event, profile);
    duration_list *durations = &trace_thread(trace, event->pid, event->tid)->durations;
    duration.order = (uint32_t)durations->len;
    VEC_PUSH(durations, duration);
    trace->has_samples = true;
}

// Chunks come from the profiler's own thread, so they belong together by process and id.
static void add_profile_part(struct trace *trace, struct event *event, enum part_kind kind)
{
    const struct trace_thread *thread = trace_thread(trace, event->pid, event->tid);
    struct profile_part part = {
        .kind = kind,
        .thread = (uint32_t)(thread - trace->threads.items),
        .order = (uint32_t)trace->parts.len,
        .time_ns = event->time_ns == NO_TIME ? 0 : event->time_ns,
        .content = event->v8,
    };
    struct trace_id key[] = {event->pid, event->id, {kind == PART_WHOLE ? part.order : -1LL}};
    part.profile_id = intern_add_array(&trace->profile_keys, key, COUNT_OF(key), sizeof *key);
    event->v8 = (struct cpu_profile){0};
    VEC_PUSH(&trace->parts, part);
    trace->has_samples |= part.content.samples.nodes.len > 0;
}

static void trace_read_event(struct trace *trace, struct json_reader *json)
{
    CLEANUP(event_deinit) struct event event = {0};
    read_event(&event, json, trace->profile);
    if (json->failed)
        return;
    struct str name = profile_string(trace->profile, event.name);
    if (str_is(name, "CpuProfile") && event.v8.has_whole_tree)
        add_profile_part(trace, &event, PART_WHOLE);
    else if (event.phase == 'X')
        add_duration(trace, &event, PHASE_COMPLETE);
    else if (event.phase == 'B' || event.phase == 'E')
        add_duration(trace, &event, event.phase == 'B' ? PHASE_BEGIN : PHASE_END);
    else if (event.phase == 'P' && str_is(name, "Profile"))
        add_profile_part(trace, &event, PART_START);
    else if (event.phase == 'P' && str_is(name, "ProfileChunk"))
        add_profile_part(trace, &event, PART_CHUNK);
    else if (event.phase == 'M' && str_is(name, "thread_name"))
        trace_thread(trace, event.pid, event.tid)->name = event.given_name;
    else if (event.phase == 'M' && str_is(name, "process_name"))
        *trace_process_name(trace, event.pid) = event.given_name;
}

static uint32_t frame_number(struct trace *trace, struct trace_id id)
{
    return intern_add_array(&trace->frame_keys, &id, 1, sizeof id);
}

static void trace_read_sample(struct trace *trace, struct json_reader *json)
{
    CLEANUP(event_deinit) struct event event = {.weight = 1};
    read_event(&event, json, trace->profile);
    if (isnan(event.weight))
        json_fail(json, "a sample's weight is not a number");
    if (json->failed)
        return;
    if (event.time_ns == NO_TIME) {
        trace->untimed++;
        return;
    }
    trace->has_weights |= event.weight != 1;
    trace->first_event = trace->first_event ?: event.name;
    trace->has_several_events |= event.name && event.name != trace->first_event;
    VEC_PUSH(&trace_thread(trace, event.pid, event.tid)->samples,
             {(uint64_t)(event.time_ns + farthest_time_ns), event.time_ns,
              frame_number(trace, event.stack_frame), event.name, event.weight});
}

static void trace_read_stack_frames(struct trace *trace, struct json_reader *json)
{
    JSON_EACH_KEY (json, id) {
        struct call_node node = NEW_CALL_NODE;
        node.id = frame_number(trace, id_of_text(id, trace->profile));
        JSON_EACH_KEY (json, key) {
            if (str_is(key, "name"))
                node.function = read_text(json, trace->profile);
            else if (str_is(key, "parent") && !json_take_null(json))
                node.parent_id = frame_number(trace, read_id(json, trace->profile));
        }
        if (!json->failed)
            VEC_PUSH(&trace->stack_frames.nodes, node);
    }
}

// Returns whether the input ended between two events. Many tracers put a comma after each event.
static bool read_events(struct trace *trace, struct json_reader *json)
{
    bool is_inside = false;
    for (json_enter_array(json); json_next_item_loosely(json);) {
        if (json_peek(json) != JSON_NONE) {
            trace_read_event(trace, json);
            is_inside = json->failed;
        }
    }
    return json_is_cut(json) && !is_inside;
}

static void read_object(struct trace *trace, struct json_reader *json)
{
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "traceEvents")) {
            read_events(trace, json);
        } else if (str_is(key, "samples")) {
            if (json_peek(json) == JSON_ARRAY)
                JSON_EACH_ITEM (json)
                    trace_read_sample(trace, json);
        } else if (str_is(key, "stackFrames") && json_peek(json) == JSON_OBJECT) {
            trace_read_stack_frames(trace, json);
        }
    }
}

static struct error *chrome_trace_read(struct input *input, const struct read_options *options,
                                       struct profile *profile, struct context *context)
{
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init(&json, input);
    CLEANUP(trace_deinit) struct trace trace = trace_of(profile);
    // A bare array may be left open, so that a tracer that is stopped leaves a whole file.
    bool is_left_open = false;
    if (json_peek(&json) == JSON_ARRAY)
        is_left_open = read_events(&trace, &json);
    else
        read_object(&trace, &json);
    if (!is_left_open)
        TRY(json_finish_profile(&json, trace.has_samples, profile, &context->warnings));
    return trace_add_to_profile(&trace, &context->warnings);
}

const struct format format_chrome_trace = {
    .name = "chrome-trace",
    .summary = "trace events: durations, and V8's samples from Chrome's Performance panel",
    .json_paths = (const char *const[]){"traceEvents", "[].ph", "stackFrames", NULL},
    .read = chrome_trace_read,
    .if_empty = "a trace needs events of the phases B and E, or X, or V8's samples",
};
