// Google's Trace Event Format: an array of events, or an object that holds one.

#include "formats/chrome_trace/trace.h"
#include "formats/common/json_end.h"
#include "formats/format.h"

// Returns whether the input ended between two events.
static bool read_events(struct trace *trace, struct json_reader *json)
{
    bool is_inside = false;
    JSON_EACH_ITEM (json) {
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
    CLEANUP(trace_deinit) struct trace trace = {profile};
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
