// The tables of a .scorch file, and the tags of the columns in each type of chunk. These numbers
// are stored in files, so add to a list only at its end.
#pragma once

// The most frames of a location, labels of a set, and metrics.
enum { LONGEST_LIST = 65535 };

// Those that other entries refer to by id. In each, entry 0 is the empty one and is not stored.
enum scorch_table {
    TABLE_STRINGS,
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_LOCATIONS,
    TABLE_NODES,
    TABLE_STACKS,
    TABLE_LABEL_SETS,
    TABLE_COUNT,
};

enum tables_column {
    COLUMN_FIRST_IDS = 1, // by table
    COLUMN_STRING_SIZE,
    COLUMN_STRING_TEXT,
    COLUMN_STRING_HEX,

    COLUMN_MODULE_PATH,
    COLUMN_MODULE_BUILD_ID,
    COLUMN_MODULE_START,
    COLUMN_MODULE_LIMIT,
    COLUMN_MODULE_OFFSET,
    COLUMN_MODULE_FLAGS,
    COLUMN_FAULT_MODULE,
    COLUMN_FAULT_KIND,

    COLUMN_FUNCTION_NAME,
    COLUMN_FUNCTION_SYSTEM_NAME,
    COLUMN_FUNCTION_FILE,
    COLUMN_FUNCTION_START_LINE,

    COLUMN_LOCATION_MODULE,
    COLUMN_LOCATION_ADDRESS,
    COLUMN_LOCATION_FRAMES,
    COLUMN_SYMBOL_LOCATION,
    COLUMN_SYMBOL_FRAMES,

    COLUMN_FRAME_FUNCTION,
    COLUMN_FRAME_LINE,
    COLUMN_FRAME_COLUMN,
    COLUMN_FRAME_FLAGS,

    COLUMN_STACK_PARENT,
    COLUMN_STACK_NODES,
    COLUMN_NODE_CHOICE,
    COLUMN_NODE_LOCATION,

    COLUMN_SET_LABELS,
    COLUMN_LABEL_KEY, // and the columns of a pair
    COLUMN_METADATA_KEY = COLUMN_LABEL_KEY + 5,

    COLUMN_METRIC_NAME = COLUMN_METADATA_KEY + 5,
    COLUMN_METRIC_UNIT,
    COLUMN_METRIC_COUNTER,
    COLUMN_METRIC_IS_FLOAT,

    COLUMN_PROFILE_START,
    COLUMN_PROFILE_DEFAULT_METRIC,
    COLUMN_PROFILE_DEFAULT_ROOT,
    COLUMN_PROFILE_IS_INCOMPLETE,

    TABLES_COLUMN_COUNT,
};

// Labels and metadata are pairs of a key and a value. These are added to the tag of the key.
enum pair_column { PAIR_KEY, PAIR_IS_NUMBER, PAIR_TEXT, PAIR_NUMBER, PAIR_UNIT };

enum samples_column {
    COLUMN_SAMPLE_STACK = 1,
    COLUMN_SAMPLE_LABELS,
    COLUMN_SAMPLE_TIME,
    COLUMN_SAMPLE_VALUE, // once for each metric
};

enum index_column {
    COLUMN_INDEX_OFFSET = 1,
    COLUMN_INDEX_TYPE,
    COLUMN_INDEX_FIRST_TIME,
    COLUMN_INDEX_LAST_TIME,
};

// In the chunks of system metrics, every column holds varints, or texts with a varint for a size.
enum series_column {
    COLUMN_SERIES_HEAD = 1, // the first measure's id, the first series' id, the interval
    COLUMN_MEASURE_COLLECTOR,
    COLUMN_MEASURE_NAME,
    COLUMN_MEASURE_UNIT,
    COLUMN_MEASURE_HELP,
    COLUMN_MEASURE_KIND,
    COLUMN_MEASURE_GOOD,
    COLUMN_MEASURE_SCALE,
    COLUMN_SERIES_MEASURE,
    COLUMN_SERIES_INSTANCE,
    COLUMN_UNAVAILABLE_SERIES,
    COLUMN_UNAVAILABLE_REASON,
    COLUMN_LOG_TIME,
    COLUMN_LOG_COLLECTOR,
    COLUMN_LOG_TEXT,
    SERIES_COLUMN_COUNT, // the next two lists are shorter
};

enum ticks_column {
    COLUMN_TICKS_FIRST = 1,
    COLUMN_TICK_STEP,
    COLUMN_TICK_SPAN,
    COLUMN_TICK_ENTRY_COUNT,
    COLUMN_TICK_ENTRIES,
    COLUMN_TICK_NUMBERS,
};

enum settings_column { COLUMN_SETTINGS_COLLECTOR = 1, COLUMN_SETTING_NAME, COLUMN_SETTING_VALUE };

// These too hold varints or texts.
enum excerpts_column {
    COLUMN_EXCERPT_PATH = 1,
    COLUMN_EXCERPT_DIGEST,
    COLUMN_EXCERPT_LINE,
    COLUMN_EXCERPT_TEXT,
    EXCERPTS_COLUMN_COUNT,
};

#define LARGEST_SCALE 1e18 // of a measure, so that no sum of values is infinite

// A frame's language is stored above its flags.
enum { LANGUAGE_SHIFT = 24 };
