// The settings that a message can point the user to.
//
// Code below cli/ knows that a depth limit exists, but not that the command line calls it
// "--max-depth". A message that gives advice asks for the name:
//
//     error_new("the stack is too deep; %s raises the limit", setting_name(SETTING_MAX_DEPTH));
//
// A table of messages holds each as a `struct advice`. The front end supplies the names: for the
// command line they are in cli/options/setting_names.c.
#pragma once

enum setting {
    SETTING_ALLOC,
    SETTING_BUILD,
    SETTING_BY,
    SETTING_CALL_GRAPH,
    SETTING_COPY,
    SETTING_DEBUG_DIR,
    SETTING_DUET,
    SETTING_DURATION,
    SETTING_EVENT,
    SETTING_EVENT_FILTER,
    SETTING_EXACT_NAMES,
    SETTING_FLAMECHART,
    SETTING_FOCUS,
    SETTING_FOLD_RECURSION,
    SETTING_FORMAT,
    SETTING_FREQUENCY,
    SETTING_HEIGHT,
    SETTING_HELP,
    SETTING_HIDE,
    SETTING_IGNORE,
    SETTING_INTERLEAVED,
    SETTING_INTERVAL,
    SETTING_JSON,
    SETTING_KEEP_LABELS,
    SETTING_LABEL,
    SETTING_LIMIT,
    SETTING_LOAD,
    SETTING_LOCKS,
    SETTING_MAX_DEPTH,
    SETTING_MAX_EVENTS,
    SETTING_MAX_LINE,
    SETTING_MAX_NESTING,
    SETTING_MAX_UNPACKED,
    SETTING_MEASURE,
    SETTING_MERGE_THREADS,
    SETTING_METRIC,
    SETTING_MINWIDTH,
    SETTING_NAMES,
    SETTING_NO_SOURCE,
    SETTING_PREPARE,
    SETTING_READY,
    SETTING_READY_TIMEOUT,
    SETTING_REVERSE,
    SETTING_ROOT,
    SETTING_SETTINGS,
    SETTING_SHOW_FROM,
    SETTING_SHOW_ZERO,
    SETTING_SKIP,
    SETTING_SORT,
    SETTING_SOURCE_MAP,
    SETTING_SPOOL,
    SETTING_SPOOL_SIZE,
    SETTING_SYMFS,
    SETTING_TIME,
    SETTING_VARIANT,
    SETTING_WALL,
    SETTING_COUNT,
};

// Borrows a table of SETTING_COUNT names. Call it before starting any thread.
void setting_use_names(const char *const *names);

// Returns "a setting" in a program that has supplied no names, such as a unit test.
const char *setting_name(enum setting setting);

// A constant message in which each "%s" stands for the name of the next of its settings.
struct advice {
    const char *text;
    enum setting settings[4];
};

// Returns the message with the names filled in, for the caller to free.
char *advice_text(const struct advice *advice);
