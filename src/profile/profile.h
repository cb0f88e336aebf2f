// A profile is everything that one recording or one input file holds.
//
// It is stored as tables, so that what repeats is kept once, and a sample is a few integers:
//
//     sample     a row: a stack, a label set, perhaps a time, and a value for each metric
//     stack      a node in a prefix tree: its caller's stack, and one location (see stacks.h)
//     location   an address in a module, and the frames there; inlining can make them several
//     frame      a function, with its file and line
//     label set  what else is known of a sample, such as its thread or CPU
//
// Beside these are metadata, which describe the profile as a whole, and system metrics over time.
//
// A reader works upwards: it interns strings, then adds frames, locations, a stack, and last the
// sample and its values. Adding something that is already there returns the existing id. One thread
// fills a profile; afterwards, any number may read it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "profile/excerpts.h"
#include "profile/stacks.h"
#include "profile/system/system.h"
#include "profile/tables.h"

// Times count from the start of the profile. The range includes `from_ns`, but not `to_ns`. Elapsed
// time, such as a wait, is cut at both ends. Any other value is in the range if its sample's time
// is.
struct time_range {
    bool is_set;
    int64_t from_ns, to_ns;
};

// What a command will look at. The profile drops the rest as it is filled and sums samples that
// then look alike, so that memory follows the number of distinct stacks and not the size of the
// input.
struct profile_needs {
    bool events;    // each sample on its own, in order, with its time
    bool addresses; // locations that differ only by address kept apart; readers may rely on this
    bool lines;     // files and lines, where they would have to be looked up
    bool all_labels;
    const struct str *labels; // the keys to keep otherwise, beside `comm` and the default root
    size_t label_count;
    struct time_range time;
    struct system_needs system;
    bool skips_samples; // a reader may then count them all as out of range
};

#define PROFILE_NEEDS_EVERYTHING                \
    ((struct profile_needs){.events = true,     \
                            .addresses = true,  \
                            .lines = true,      \
                            .all_labels = true, \
                            .system = {SYSTEM_SETTINGS | SYSTEM_READINGS}})

struct profile {
    struct profile_needs needs;
    const struct limits *limits; // of the context that it was read under
    const char *format;          // the id of the format that it was read from
    const char *if_no_lines;     // how that format can be given files and lines; may be NULL
    bool is_complete;            // false if the input was cut short or damaged
    int64_t written_ns;          // when its file last was, by the calendar; 0 if unknown
    uint32_t default_root;       // the labels shown as root frames: keys joined by commas

    struct intern_table strings;
    struct location_tables code;
    struct stack_table stacks; // of locations
    struct label_tables labels;
    struct sample_table samples;
    metadata_list metadata;
    struct index metadata_index; // by key
    struct system system;
    struct excerpts excerpts;
};

// `needs->labels` is borrowed for as long as the profile is being filled.
void profile_init(struct profile *profile, const struct profile_needs *needs);
void profile_deinit(struct profile *profile);

// Frees the large indexes that only adding samples needs. One added later starts a new row.
void profile_end_filling(struct profile *profile);

static inline uint32_t profile_intern(struct profile *profile, struct str text)
{
    return intern_add(&profile->strings, text);
}

// The text lives as long as the profile, and is followed by a NUL.
static inline struct str profile_string(const struct profile *profile, uint32_t id)
{
    return intern_get(&profile->strings, id);
}

static inline struct str profile_module_path(const struct profile *profile, uint32_t module)
{
    return profile_string(profile, profile->code.modules.items[module].path);
}

static inline bool metric_has_unit(const struct profile *profile, const struct metric *metric,
                                   const char *unit)
{
    return str_is(profile_string(profile, metric->unit), unit);
}

// Whether every id in every table points at something. For tests and fuzzers.
bool profile_is_valid(const struct profile *profile);

// ---- Modules, frames and locations.

// Each returns the id of an equal entry if there is one.
uint32_t profile_add_module(struct profile *profile, struct module module);
uint32_t profile_add_frames(struct profile *profile, const struct frame *frames, size_t count);
uint32_t profile_add_location(struct profile *profile, struct location location);

// A location of one frame, with no module or address.
uint32_t profile_add_frame_location(struct profile *profile, struct frame frame);

// The location at an address, whether or not it has been given its frames since it was added.
uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address);

// The frames live as long as the profile.
struct frame_list profile_frames(const struct profile *profile, uint32_t frames);

void profile_set_module_fault(struct profile *profile, uint32_t module, enum module_fault fault);
enum module_fault profile_module_fault(const struct profile *profile, uint32_t module);

// FRAME_KERNEL, FRAME_JIT or 0: what the name that perf gives a module says of its code.
uint32_t module_path_flags(struct str path);

// 64-bit kernels keep the upper half of the address space for themselves.
static inline bool address_is_of_kernel(uint64_t address)
{
    return address >> 63 && address != NO_ADDRESS;
}

// Those give away where the kernel was loaded, which it hides from ordinary users.
bool profile_has_kernel_addresses(const struct profile *profile);

// Whether it is of the C or C++ runtime, in which threads start and signal handlers end.
bool module_is_runtime(struct str path);

// ---- Labels.

// Returns the id of the set of those `labels` that the profile needs. Set the default root first.
uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count);

// The labels live as long as the profile.
struct label_set profile_labels(const struct profile *profile, uint32_t set);

// The part of a set that has this key.
struct label_set labels_with_key(struct label_set labels, uint32_t key);

// Returns the set's first label with this key, or NULL.
const struct label *profile_find_label(const struct profile *profile, uint32_t set, struct str key);

// Whether any sample of the input had this key, needed or not.
bool profile_has_label_key(const struct profile *profile, struct str key);

// Adds the label's value as text.
void label_print(const struct profile *profile, const struct label *label, struct buffer *buffer);

// ---- Samples and metrics.

// Returns the new metric's id. A metric may be added after samples were.
uint32_t profile_add_metric(struct profile *profile, struct str name, struct str unit);

// Gives a profile without metrics the two of a differential one: "before" and "after".
void profile_make_differential(struct profile *profile);

// For the formats that store a profile's metrics but have no place for `before_metric`. It is set
// if the first two metrics and the default are just as profile_make_differential leaves them.
void profile_restore_differential(struct profile *profile);

// Turns a metric's values into floats.
void profile_make_metric_float(struct profile *profile, uint32_t metric);

// Returns the row to which the sample's values are to be added, or NO_ID if its time is outside
// the range that the profile needs. `time_ns` may be NO_TIME. Add its values before the next
// sample, even to NO_ID: a wait that began before the range may last into it.
uint32_t profile_add_sample(struct profile *profile, uint32_t stack, uint32_t labels,
                            int64_t time_ns);

// For a sample without a time whose place in the order doesn't matter: it shares its row with like
// ones even if the profile keeps events.
uint32_t profile_add_summed_sample(struct profile *profile, uint32_t stack, uint32_t labels);

// The same, except that it returns NO_ID if the profile needs a time range. Readers use this one.
uint32_t profile_add_untimed_sample(struct profile *profile, uint32_t stack, uint32_t labels);

// If profile_ignores_times, a reader may sum events itself, and then only says here that it had
// them.
void profile_count_events(struct profile *profile, uint64_t count, int64_t first_ns,
                          int64_t last_ns);
bool profile_ignores_times(const struct profile *profile);

// Says that a sample will be added soon, so that the wait for memory can overlap other work.
void profile_expect_sample(const struct profile *profile, uint32_t stack, uint32_t labels);

// `row` may be NO_ID. A float turns its metric into one of floats.
void profile_add_integer(struct profile *profile, uint32_t row, uint32_t metric, int64_t amount);
void profile_add_float(struct profile *profile, uint32_t row, uint32_t metric, double amount);
void profile_add_number(struct profile *profile, uint32_t row, uint32_t metric,
                        double amount); // either

// Forgets the rows and the series' readings, once they are written to a file. The tables stay.
void profile_drop_samples(struct profile *profile);

// Fills `rows` with every row, in order of time. Those without a time come first, and ties keep
// their order.
void profile_rows_by_time(const struct profile *profile, id_list *rows);

// Fails if a metric's values add up to more than can be held, or so many metrics have values in so
// few rows that their columns pass the limit. Otherwise no sum of values overflows.
MUST_CHECK struct error *profile_check_values(const struct profile *profile);

// Finds a metric by its exact name, or else the first that is also called `name`; NO_ID if none.
uint32_t profile_find_metric(const struct profile *profile, struct str name);

// What a metric is also called: a perf event without its modifiers, and "cpu" for the clocks.
struct str metric_common_name(struct str name);

// What a metric measures. The text is borrowed.
struct metric_kind {
    struct str name, unit;
    bool is_event;       // another metric counts its samples
    bool counts_samples; // each value is just its number of samples
};

struct metric_kind profile_metric_kind(const struct profile *profile, uint32_t metric);

// Whether a metric that nothing else counts is itself a count of samples.
bool metric_name_counts_samples(struct str name);

// Whether a time of this name passes only while a thread waits, as "off-cpu" and JFR's "lock" do.
bool metric_name_is_of_waiting(struct str name);

// The one rule for summing, comparing and merging inputs. Fails unless `*metric` can be added to
// `earlier`, a metric of the inputs before this profile. If the user didn't ask for `*metric`, the
// profile's metric of the same name may take its place.
MUST_CHECK struct error *profile_match_metric(const struct profile *profile,
                                              struct metric_kind earlier, bool was_asked_for,
                                              uint32_t *metric);

// ---- Metadata.

// These replace an entry with the same key. Secrets in a command or in comments are masked.
void profile_set_text_metadata(struct profile *profile, struct str key, struct str text);
void profile_set_number_metadata(struct profile *profile, struct str key, int64_t number,
                                 struct str unit);

// Whether its stacks were put together from the costs of calls.
bool profile_has_estimated_stacks(const struct profile *profile);

// Returns NULL if there is none. The pointer lasts until metadata is next set.
const struct metadata_entry *profile_find_metadata(const struct profile *profile, struct str key);

// Empty if there is none.
struct str profile_text_metadata(const struct profile *profile, const char *key);
