// Google's Trace Event Format, which Chrome, Node, Clang's -ftime-trace, Hermes and py-spy write.
// The document "Trace Event Format" of the Catapult project defines it.
//
// A trace is a JSON array of events, or an object with such an array under "traceEvents". Three
// things in it give stacks: duration events, which nest on a thread; samples, which refer to a
// table of "stackFrames"; and V8's CPU profiles, which are embedded in chunks.
//
// Events may come in any order. So read.c first gathers them by thread in a `struct trace`, and
// trace.c then adds that to the profile.
#pragma once

#include "base/context.h"
#include "formats/v8/v8.h"
#include "profile/profile.h"

enum duration_phase { PHASE_BEGIN, PHASE_END, PHASE_COMPLETE };

struct duration_event {
    int64_t start_ns, end_ns;         // the same, unless it is complete
    int64_t cpu_start_ns, cpu_end_ns; // on the thread's own clock; NO_TIME if unknown
    uint32_t name, location;
    uint32_t order; // in the file
    enum duration_phase phase;
};

typedef VEC(struct duration_event) duration_list;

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
    uint32_t profile_id; // the same for all parts of one V8 profile
    uint32_t thread, order;
    int64_t time_ns;
    struct cpu_profile content;
};

// All that a file holds, gathered by thread.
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

static inline struct trace trace_of(struct profile *profile)
{
    return (struct trace){.profile = profile};
}

void trace_deinit(struct trace *trace);

// Each adds the entry if it is new.
struct trace_thread *trace_thread(struct trace *trace, struct trace_id pid, struct trace_id tid);
uint32_t *trace_process_name(struct trace *trace, struct trace_id pid);

MUST_CHECK struct error *trace_add_to_profile(struct trace *trace, struct warnings *warnings);
