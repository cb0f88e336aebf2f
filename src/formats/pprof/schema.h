// The field numbers of profile.proto, with those that the breakdown proposal adds
// (github.com/felixge/pprof-breakdown), and the facts that stand for its header.
#pragma once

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
};

// The numeric label that holds an event's time, after the profile's start, in the label variant.
#define TIME_LABEL "time"

#define META_DOC_URL "doc-url"
