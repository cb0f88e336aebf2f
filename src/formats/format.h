// The registry of profile formats, and reading a source in any of them.
//
// A format is one `struct format`, and one row in the table in format.c. Detection, help, the
// fuzzer and the shared tests all walk that table. A reader only has to fill the profile:
// format_read opens and decompresses the source, finds its format, checks the result against the
// limits, and names the source in messages.
#pragma once

#include "base/context.h"
#include "base/error.h"
#include "io/compress.h"
#include "io/input.h"
#include "io/output.h"
#include "profile/profile.h"
#include "symbols/options.h"

// How to read. What to keep is in the profile's `needs`.
struct read_options {
    const char *event_filter; // the only perf event to keep, or NULL for all
    struct symbol_options symbols;
    bool expands_inlined; // in perf text, from the binaries
};

// How pprof keeps single events: not at all, as a sample each, or in the breakdown extension.
enum pprof_variant { VARIANT_PLAIN, VARIANT_LABEL, VARIANT_BREAKDOWN };

struct write_options {
    enum pprof_variant variant;
    enum compression compression;
    const char *kept_labels; // keys joined by commas that summing keeps, or "all"; may be NULL
};

enum match { MATCH_NONE, MATCH_PLAUSIBLE, MATCH_CERTAIN };

struct format {
    const char *name;
    const char *summary; // a few words, for help
    // Sees at most the first INPUT_HEAD_SIZE bytes, unless they are JSON. May be NULL.
    enum match (*sniff)(struct str head);
    // Paths of keys, as in json/sniff.h, that only this format has; the first that a file shows
    // decides. Ends with NULL, and may be NULL.
    const char *const *json_paths;
    // Fills a new profile. Errors and warnings name the place and the cause, but not the file. May
    // be NULL.
    struct error *(*read)(struct input *input, const struct read_options *options,
                          struct profile *profile, struct context *context);
    // Whether the file came from scorch's recorder, and not from a conversion. May be NULL.
    bool (*is_recording)(struct input *input);
    bool resolves_addresses; // itself, so that they need not be looked up once it has read
    bool lists_stacks;       // each in full, so that a file is as large as its stacks
    bool has_events;         // perf's, among which `event_filter` chooses
    bool has_part_files;     // a file named "data" goes on in "data.0", "data.1" and so on
    bool reports_health;     // its reader warns of poor stacks and missing names itself
    bool has_only_scores;    // it holds the results of benchmarks, and never samples
    const char *if_no_lines; // what to try when frames lack files and lines; may be NULL
    const char *if_empty;    // what to try when an input holds no samples; may be NULL
    // Warns of whatever the format can't hold. May be NULL.
    struct error *(*write)(const struct profile *profile, const struct write_options *options,
                           struct output *output, struct context *context);
    // Whether it is for tools that show names as they are. Then each location of the profile to
    // write has one frame, which is named as scorch would show it.
    bool names_frames;
    bool is_lossless;  // it holds all of a profile, with its default root and system metrics
    bool has_variants; // it heeds the `variant`, `compression` and `kept_labels` of write_options
    bool is_breakdown; // its variant is always VARIANT_BREAKDOWN
    const char *extensions; // of the names of outputs in this format, joined by spaces; may be NULL
};

// Ends with NULL.
extern const struct format *const formats[];

enum format_use { FOR_READING, FOR_WRITING };

static inline bool format_serves(const struct format *format, enum format_use use)
{
    // Folded text has extensions but no `write`, since it is made from a vector.
    return use == FOR_READING ? format->read != NULL : format->write || format->extensions;
}

// Loops with `row` pointing into the table.
#define FORMAT_EACH(row, use)                                    \
    for (const struct format *const *row = formats; *row; row++) \
        if (format_serves(*row, use))

// Of those that scorch reads. Returns NULL if there is none.
const struct format *format_named(const char *name);

// Fills a new profile from the source. A `format` of NULL is found from the content. Errors and
// warnings name the source. The profile may have no samples.
MUST_CHECK struct error *format_read(const struct source *source, const struct format *format,
                                     const struct read_options *options, struct profile *profile,
                                     struct context *context);
