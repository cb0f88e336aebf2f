// pprof's format, which Go's runtime and many other profilers write. It is one protobuf message,
// usually gzipped, and proto/profile.proto in github.com/google/pprof defines it.
//
// A sample has a value for each sample type, labels, and a list of locations with the leaf first. A
// location refers to a mapping and to functions by id, and all text is an index into one table of
// strings. Values are integers, so scorch writes fractions in a finer unit: 0.4 of "count" is 400
// of "count/1000".
//
// Samples have no time, so scorch knows three variants. The plain one sums events. The label
// variant has a sample for each event, with its time as a label. The breakdown variant, a proposal
// at github.com/felixge/pprof-breakdown, lists the times and values of events within their sample.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "formats/format.h"

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DROP_FRAMES,
    PROFILE_KEEP_FRAMES,
    PROFILE_TIME,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
    PROFILE_DOC_URL_OR_TICK_UNIT, // pprof and the proposal both took 15
    PROFILE_LABEL_SET,
    PROFILE_FIELD_COUNT,
};

enum value_type_field { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT, VALUE_TYPE_FIELD_COUNT };
enum sample_field { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL, SAMPLE_BREAKDOWN };
enum breakdown_field { BREAKDOWN_TICKS = 1, BREAKDOWN_VALUE, BREAKDOWN_LABEL_SET };
enum label_field { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELD_COUNT };
enum label_set_field { LABEL_SET_ID = 1, LABEL_SET_LABEL };

enum mapping_field {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_FIRST_FLAG, // four, in the order of enum module_flag
    MAPPING_FIELD_COUNT = MAPPING_FIRST_FLAG + 4,
};

enum location_field {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE,
    LOCATION_IS_FOLDED,
    LOCATION_FIELD_COUNT,
};

enum line_field { LINE_FUNCTION = 1, LINE_NUMBER, LINE_COLUMN, LINE_FIELD_COUNT };

enum function_field {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
    FUNCTION_START_LINE,
    FUNCTION_FIELD_COUNT,
    FUNCTION_NAMING = 1000, // scorch's own, which other tools ignore: an enum pprof_naming
};

// How a function's name is to be shown; see FRAME_SYMBOL. pprof has no place for this, so the
// reader goes by the name, and the writer states it only where that would change what is shown.
enum pprof_naming { NAMING_UNSTATED, NAMING_AS_IS, NAMING_SYMBOL, NAMING_JAVA_SYMBOL };

bool pprof_looks_like_symbol(const struct profile *profile, const struct frame *frame);

// The numeric label that holds an event's time, after the profile's start, in the label variant.
#define TIME_LABEL "time"

#define META_DOC_URL "doc-url"

// A breakdown whose events state no values divides the sample's value equally among them. The
// shares add up to `total`, because the first events get one more each.
static inline int64_t equal_share(int64_t total, size_t count, size_t event)
{
    int64_t rest = total % (int64_t)count;
    return total / (int64_t)count + ((int64_t)event < rest) - ((int64_t)event < -rest);
}

// The names of the variants, by value, ending with NULL.
extern const char *const pprof_variant_words[];

// Adds the profile to `out`, not compressed, and warns of what it doesn't hold.
MUST_CHECK struct error *pprof_encode(const struct profile *profile,
                                      const struct write_options *options, struct buffer *out,
                                      struct context *context);
