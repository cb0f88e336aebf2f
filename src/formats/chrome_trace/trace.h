// What a file in Google's Trace Event Format holds, gathered by thread. Events come in any order,
// so nothing is added to the profile until all are read.
#pragma once

#include "formats/chrome_trace/durations.h"
#include "formats/v8/cpu_profile.h"

// A pid or tid, which some writers give as a name. It has no padding.
struct trace_id {
    int64_t number;
    uint64_t name; // a string; 0 for a number
};

// An item of "samples".
struct trace_sample {
    uint64_t order; // rises with the time
    int64_t time_ns;
    uint32_t frame, event; // an id in the trace's `stack_frames`, and a string
    double weight;
};

struct trace_thread {
    struct trace_id pid, tid;
    uint32_t name;
    duration_list durations;
    VEC(struct trace_sample) samples;
};

// The event "Profile" that starts one of V8's, a "ProfileChunk" of it, or a whole "CpuProfile".
enum part_kind { PART_START, PART_CHUNK, PART_WHOLE };

struct profile_part {
    enum part_kind kind;
    uint32_t cpu; // shared by the parts of one
    uint32_t thread, order;
    int64_t time_ns;
    struct cpu_profile content;
};

// Set `profile`; the rest starts as zeros.
struct trace {
    struct profile *profile;
    struct intern_table thread_keys, process_keys, profile_keys, frame_keys;
    VEC(struct trace_thread) threads;
    id_list process_names;
    VEC(struct profile_part) parts;
    struct call_tree stack_frames;
    bool has_samples;        // or events that give some
    bool has_weights;        // other than 1, in "samples"
    bool has_several_events; // among those
    uint32_t first_event;    // of those; 0 until one has a name
    size_t untimed;          // events that were skipped for lack of a time or a length
};

void trace_deinit(struct trace *trace);

// Each adds the entry if it is new.
struct trace_thread *trace_thread(struct trace *trace, struct trace_id pid, struct trace_id tid);
uint32_t *trace_process_name(struct trace *trace, struct trace_id pid);

// These read an event, an item of "samples", and the value of "stackFrames".
void trace_read_event(struct trace *trace, struct json_reader *json);
void trace_read_sample(struct trace *trace, struct json_reader *json);
void trace_read_stack_frames(struct trace *trace, struct json_reader *json);

MUST_CHECK struct error *trace_add_to_profile(struct trace *trace, struct warnings *warnings);
