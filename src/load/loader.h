// Reads sources into profiles.
//
// A loader reads several sources at once, and hands each profile in turn to a function that takes
// from it what it needs. The profile is then freed, so memory doesn't grow with the number of
// inputs. load_merged is one such use, and load/vectors.h has the others.
//
// There is one rule for empty input. A source without samples is an error, unless it holds
// something else that the options accept. The view may drop all the samples of some sources, but if
// it drops those of every source, that is an error too, which says what dropped them.
#pragma once

#include "load/sources.h"
#include "profile/merge.h"
#include "query/filter.h"
#include "query/normalize.h"
#include "query/vector.h"
#include "symbols/source/shelf.h"

// A zeroed struct reads any format, and keeps every sample of its default metric.
struct load_options {
    const struct format *format; // NULL to find it from the content
    const char *metric;          // NULL for each input's default
    struct read_options read;
    struct view view;
    struct naming_options naming; // for run sets
    bool has_sort;                // the view's order was chosen, and is not just the default
    bool shows_health;            // the caller reports poor stacks, so the loader needn't warn
    bool accepts_wall_time_alone; // a profile that states its wall time or scores needs no samples
    bool accepts_system_alone;    // nor does one with system metrics
    bool lists_stacks;            // the caller visits every stack in full, and not just the tree
    bool lists_contention;        // the caller shows who made whom wait for locks
    bool splits_lines;            // a run set gets its lines, as it always does for a report
    bool shares_lines;            // likewise, with only the source that a report may hold
    struct source_shelf *shelf;   // gets what each profile says of its source files; may be NULL
    // Lets the caller add notes on the first profile that becomes a vector. May be NULL.
    void (*inspect_first)(const struct profile *profile, const struct load_options *options,
                          uint32_t metric, struct warnings *warnings);
};

// A zeroed struct is safe to deinit.
struct loader {
    const struct load_options *options;
    struct context *context;
    struct profile_needs needs; // what the view needs; callers may change it before they read
    str_list label_keys;        // which `needs` borrows
    // For a caller that shows one input alone: if its default metric is all zero, another is taken.
    bool avoids_zero_metric;

    const char *first_name; // of all the sources so far
    size_t source_count, sources_with_samples;
    VEC(char *) drop_reasons; // one for each source whose samples were all dropped

    // For vectors.
    size_t vector_count;
    struct vector model; // has the metric and unit of the first vector that had any entries
    bool has_noted_events;
};

// The loader borrows the options and the context.
void loader_init(struct loader *loader, const struct load_options *options,
                 struct context *context);
void loader_deinit(struct loader *loader);

// Gets the profiles in the order of their sources, one at a time, on any thread. It may take parts
// of the profile for itself. The loader puts the source's name before its errors and warnings.
typedef struct error *profile_consumer(struct loader *loader, void *arg, struct profile *profile,
                                       struct warnings *warnings);

// May be called several times. The sources must last as long as the loader is used.
MUST_CHECK struct error *loader_read(struct loader *loader, const struct source_list *sources,
                                     profile_consumer *consume, void *arg);

// Whether the source had any samples, counting those that were outside the view's time range.
static inline bool profile_had_samples(const struct profile *profile)
{
    return profile->samples.stacks.len || profile->samples.out_of_range;
}

// A consumer calls this if the view left nothing of its profile. `zero_metric` is NO_ID, unless the
// view kept samples that all have the value 0 for that metric.
void loader_note_dropped(struct loader *loader, const struct profile *profile,
                         uint32_t zero_metric);

// Fails with ERROR_NO_SAMPLES if the view has dropped the samples of every source so far.
MUST_CHECK struct error *loader_check_samples_left(const struct loader *loader);

// Merges what the view keeps of the sources, in full detail, into a zeroed merger's profile. System
// metrics are kept if the options accept them alone, which they may only for a single source.
MUST_CHECK struct error *load_merged(const struct source_list *sources,
                                     const struct load_options *options, enum filter_style style,
                                     struct merger *merger, struct context *context);
