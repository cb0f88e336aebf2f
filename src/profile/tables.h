// The tables that a profile is made of. profile.h says how they fit together, and has the functions
// that fill and search them.
//
// Entries refer to each other by 32-bit ids, which are indexes into these tables. A field that
// holds text is an id in the profile's `strings`, where 0 is the empty text and means "unknown".
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/hash.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/vec.h"

// ---- Modules, frames and locations.

// What a pprof file claims to have resolved in a module.
enum module_flag {
    MODULE_HAS_FUNCTIONS = 1 << 0,
    MODULE_HAS_FILES = 1 << 1,
    MODULE_HAS_LINES = 1 << 2,
    MODULE_HAS_INLINING = 1 << 3,
};

// A binary, such as a program, a library or the kernel. Module 0 is the unknown one.
struct module {
    uint32_t path;
    uint32_t build_id; // in lower-case hexadecimal
    // Where a pprof file says that it was mapped, else zeros. Addresses are offsets in the file.
    uint64_t memory_start, memory_limit, file_offset;
    uint64_t flags; // wide, because padding would be hashed with the rest
};

// Why some of a module's addresses got no names when they were looked up. Stored in .scorch.
enum module_fault { MODULE_VALID, MODULE_MISSING, MODULE_REBUILT, MODULE_LACKS_NAMES };

// The outermost frame of a stack that couldn't be finished: the copy or the depth ran out, or the
// caller couldn't be found.
#define MARK_TRUNCATED "[truncated]"
#define MARK_BROKEN "[broken]"

// Stands where a language's frames changed before they could be read, so that some may be missing.
#define MARK_DOUBTFUL "[doubtful]"

// The only frame of CPU time that was measured but not sampled: in the kernel, or anywhere.
#define MARK_KERNEL "[kernel]"
#define MARK_UNSAMPLED "[unsampled]"

// These values are stored in .scorch files.
enum frame_flag {
    FRAME_KERNEL = 1 << 0,
    FRAME_INLINED = 1 << 1, // into the frame before it
    FRAME_JIT = 1 << 2,
    FRAME_GC = 1 << 3,
    FRAME_DISPATCH = 1 << 4,
    // The function is a linker's or JIT's symbol, which may carry an argument list and is tidied
    // as stackcollapse-perf.pl does it. Other names are shown as they are.
    FRAME_SYMBOL = 1 << 5,
    FRAME_FOLDED = 1 << 6,    // one of several functions that the linker gave the same code
    FRAME_WAIT = 1 << 7,      // not a function, but what the thread is blocked on
    FRAME_UNSAMPLED = 1 << 8, // not a function, but time that has no samples and so no count
    FRAME_MACHINERY = 1 << 9, // an interpreter's own code, which views fold away by default
    FRAME_LIBRARY = 1 << 10,  // in the library that comes with a language, and so not the user's
};

// These are stored too.
enum frame_language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_JAVA,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_DOTNET,
};

struct frame {
    uint32_t function, file; // strings
    uint32_t line;           // 0 if unknown
    uint32_t flags;
    uint32_t system_name;        // a string: the function as the linker knows it
    uint32_t start_line, column; // the function's first line, and a place in `line`; 0 if unknown
    uint32_t language;           // an enum frame_language, which decides how a symbol is tidied
};

#define NO_ADDRESS UINT64_MAX

struct location {
    uint32_t module;
    uint32_t frames;  // a list of frames; 0, the empty one, until the address is resolved
    uint64_t address; // within the module where that is known, or NO_ADDRESS
};

// The frames of a location, outermost first. Each frame after the first was inlined into the one
// before it.
struct frame_list {
    const struct frame *items;
    size_t len;
};

struct location_tables {
    VEC(struct module) modules;
    struct index module_index;
    VEC(uint8_t) module_faults; // by module; those past its end are valid
    struct intern_table frame_lists;
    VEC(struct location) locations;
    struct index location_index;
};

// ---- Labels.

// The keys that all formats share. The three ids are numbers.
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_CPU "cpu"
#define LABEL_STATE "state"
#define LABEL_CMDLINE "cmdline" // of the process, with its secrets masked

struct label {
    uint32_t key;
    uint32_t text; // of a text label
    int64_t number;
    uint32_t unit;      // of a number, if it has one
    uint32_t is_number; // not a bool, because padding would be interned with the rest
};

// The labels of a sample, in the order of their keys' ids. A key may repeat.
struct label_set {
    const struct label *items;
    size_t len;
};

enum { NO_LABELS = 0 };

struct label_key {
    uint32_t key;
    bool is_needed;
};

struct label_tables {
    struct intern_table sets;
    VEC(struct label_key) keys; // all that the input has, in the order met
    struct index key_index;
    VEC(struct label) scratch;
};

static inline struct label label_of_text(uint32_t key, uint32_t text)
{
    return (struct label){.key = key, .text = text};
}

static inline struct label label_of_number(uint32_t key, int64_t number)
{
    return (struct label){.key = key, .number = number, .is_number = true};
}

// ---- Samples and metrics.

// Readers convert to these where they can. Any other unit is the input's own word.
#define UNIT_COUNT "count"
#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"

#define METRIC_SAMPLES "samples"

#define NO_TIME INT64_MIN

// A column of values, such as CPU time or allocated bytes.
struct metric {
    uint32_t name, unit; // strings
    uint32_t counter;    // the metric that counts this one's samples, or NO_ID
    bool is_elapsed;     // a value is time on the clock, which passes from its sample's time on
    bool is_float;
    bool has_overflowed;
    union value magnitude;   // the sum of absolute values
    VEC(union value) values; // by row; rows past its end are 0
};

// A sample whose values are being added.
struct ranged_sample {
    uint32_t stack, labels;
    uint32_t row; // NO_ID while no part of it is in the time range
    int64_t time_ns;
};

// Samples are stored as columns, so that a profile without times has no room for them.
struct sample_table {
    id_list stacks, label_sets;  // by row
    VEC(int64_t) times_ns;       // by row, if the profile keeps events; NO_TIME where there is none
    struct lazy_index row_index; // of rows by stack and label set, if it sums them
    VEC(struct metric) metrics;
    uint32_t default_metric;
    uint32_t before_metric; // what a differential profile compares the default with, or else NO_ID
    uint64_t value_count;   // that were added, zeros included
    bool is_too_sparse;     // so values are no longer added; see profile_check_values

    int64_t start_ns;            // set by the reader, or else the time of the first event
    int64_t first_ns, last_ns;   // the earliest and latest event that was kept
    uint64_t event_count;        // samples kept that had a time
    uint64_t out_of_range;       // events that the time range left out
    bool dropped_untimed;        // whether it left out a sample for having no time
    struct ranged_sample latest; // kept only under a time range
};

static inline int64_t samples_time(const struct sample_table *table, size_t row)
{
    return table->times_ns.len ? table->times_ns.items[row] : NO_TIME;
}

static inline union value metric_value(const struct metric *metric, size_t row)
{
    return row < metric->values.len ? metric->values.items[row] : (union value){0};
}

// ---- Metadata.

#define META_COMMAND "command"
#define META_DURATION "duration"       // nanoseconds, where the input states how long it covers
#define META_WALL_TIME "wall-time"     // nanoseconds that a recorded command took
#define META_CPU_TIME "cpu-time"       // nanoseconds that it ran, in user space and the kernel
#define META_QUEUE_TIME "queue-time"   // nanoseconds that it waited for a CPU that others held
#define META_PEAK_MEMORY "peak-memory" // bytes that it held at most
#define META_EXIT_STATUS "exit-status" // as a shell gives it
#define META_INTERLEAVED "interleaved" // 1 if it was recorded in turns with another command
#define META_ALIASES "aliases"         // what the two are called; see query/normalize.h
#define META_EXPERIMENT "experiment" // a text that the runs of one experiment share, and no others
#define META_VARIANT "variant"       // which of the experiment's commands ran, from 1
#define META_ROUND "round"           // from 1; a round has one run of each variant
#define META_DUET "duet"             // 1 if it shared one CPU with the other runs of its round
#define META_ALPHA_SHARE "alpha-share" // millionths, for a test that ends here; see stats/looks.h
#define META_VARIANT_COUNT "variants"  // how many the experiment had, if more than two
#define META_KERNEL_TIME "kernel-time" // whether samples could be taken there: one of the next two
#define KERNEL_TIME_SAMPLED "sampled"
#define KERNEL_TIME_NOT_SAMPLED "not sampled"
#define META_SAMPLES_LOST "samples-lost"
#define META_THROTTLED "times-throttled" // by the kernel, for sampling too often
#define META_CALL_GRAPH "call-graph"     // how stacks were found: one of the next four
#define CALL_GRAPH_DWARF "dwarf"
#define CALL_GRAPH_FRAME_POINTERS "fp"
#define CALL_GRAPH_JVM "jvm"
#define CALL_GRAPH_ESTIMATED "estimated" // from the costs of calls; only own costs were measured
#define META_PERIOD "period"             // between samples, in the unit of what is sampled
#define META_PERIOD_TYPE "period-type"   // what is sampled, such as "cpu"
#define META_COMMENTS "comments"         // one a line
// pprof's patterns for frames that are left out. Its reader has applied them.
#define META_DROP_FRAMES "drop-frames"
#define META_KEEP_FRAMES "keep-frames"

// Tops the stack of a thread that could run, but has no CPU.
#define QUEUED_FRAME "[waiting for a CPU]"

struct metadata_entry {
    uint32_t key;
    uint32_t text; // unless it is a number
    int64_t number;
    uint32_t unit; // of a number
    bool is_number;
};

typedef VEC(struct metadata_entry) metadata_list;
