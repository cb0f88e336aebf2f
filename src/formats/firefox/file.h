// A Gecko or processed profile as it is written. Keys come in any order, and tables have moved from
// version to version, so all is read before any is used.
#pragma once

#include "base/intern.h"
#include "formats/firefox/table.h"

// Text in these is held as ids into the file's `strings`.
struct firefox_lib {
    uint64_t start, end, offset; // of its mapping, in Gecko profiles; `start` sorts them
    uint32_t name, path, code_id, breakpad_id;
    uint32_t number; // among all of the file's
};

typedef VEC(struct firefox_lib) lib_list;

enum code_table { STACKS, FRAMES, FUNCS, RESOURCES, SOURCES, SOURCE_LOCATIONS, CODE_TABLE_COUNT };

// A thread has its own, or else uses its process's.
struct code_tables {
    struct data_table tables[CODE_TABLE_COUNT];
    id_list strings;
    lib_list libs;
};

enum sample_table_name { SAMPLES, NATIVE_ALLOCATIONS, JS_ALLOCATIONS, SAMPLE_TABLE_COUNT };

struct firefox_thread {
    uint32_t name, process_name;
    double pid, tid; // NaN if unknown
    struct data_table tables[SAMPLE_TABLE_COUNT];
    struct code_tables own;
};

// What a category says of its frames.
struct listed_category {
    uint32_t flags;
    id_list subcategory_flags;
};

// Numbers are NaN if unknown.
struct firefox_meta {
    double gecko_version, processed_version;
    double start_ms, profiling_start_ms, interval_ms;
    uint32_t arguments, time_unit, cpu_unit;
    VEC(struct listed_category) categories;
};

// A processed profile is one of these, whatever the number of its processes.
struct firefox_process {
    bool has_meta;
    struct firefox_meta meta;
    struct code_tables shared;
    VEC(struct firefox_thread) threads; // those that have samples and were read to their end
};

// All zeros is empty.
struct firefox_file {
    struct intern_table strings; // most are of markers, and don't belong in the profile
    struct firefox_process root;
    VEC(struct firefox_process) children;
    uint32_t lib_count;
};

// Failure is left in `json`; what it interrupted is dropped.
void firefox_file_read(struct firefox_file *file, struct json_reader *json);
void firefox_file_deinit(struct firefox_file *file);

static inline struct str firefox_text(const struct firefox_file *file, uint32_t id)
{
    return intern_get(&file->strings, id);
}
