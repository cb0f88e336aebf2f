// The JSON of the Firefox Profiler, which has two forms. Firefox itself writes a Gecko profile, in
// which tables are rows with a schema and each process is a nested profile. The viewer and samply
// write a processed profile, in which tables are columns. src/types/gecko-profile.ts and profile.ts
// in the profiler's repository define them.
//
// In both, a sample refers to a stack, and a stack to its parent and a frame. A processed frame
// refers to a function, while a Gecko frame has one string that describes it.
//
// Keys come in any order, and tables have moved from version to version. So file.c and table.c
// first read the whole file into the structs below, code.c converts its stacks and frames, and
// read.c adds its samples. A .jslb file is the same JSON in a binary container; see json/slabs.h.
#pragma once

#include <math.h>

#include "base/intern.h"
#include "formats/format.h"
#include "symbols/module_cache.h"
#include "json/reader.h"

#define OWN_PRODUCT "scorch"

// A category of frames, and the kind of frame that it stands for.
struct firefox_category {
    const char *name, *colour;
    uint32_t flags;
};

// The first is the default. Ends with zeros.
extern const struct firefox_category firefox_categories[];

MUST_CHECK struct error *firefox_write(const struct profile *profile,
                                       const struct write_options *options, struct output *output,
                                       struct context *context);

// The columns that scorch uses, of any table. table.c has their keys.
enum column_name {
    COL_ADDRESS,
    COL_CATEGORY,
    COL_COLUMN,
    COL_CPU_DELTA,
    COL_FILE,
    COL_FLAGS,
    COL_FRAME,
    COL_FUNC,
    COL_IMPLEMENTATION,
    COL_INLINE_DEPTH,
    COL_IS_JS,
    COL_LIB,
    COL_LINE,
    COL_LOCATION,
    COL_NAME,
    COL_ORIGINAL_LOCATION,
    COL_PREFIX,
    COL_PREFIX_OFFSET,
    COL_RESOURCE,
    COL_SOURCE,
    COL_STACK,
    COL_SUBCATEGORY,
    COL_TIME,
    COL_TIME_DELTA,
    COL_TYPE,
    COL_WEIGHT,
    COL_COUNT,
};

// A cell is NaN where the file has null or text, and 0 or 1 for a truth value.
struct column {
    enum column_name name;
    VEC(double) cells;
};

enum weight_type { WEIGHT_SAMPLES, WEIGHT_MILLISECONDS, WEIGHT_BYTES };

// A table of numbers, held by column. All zeros is empty.
struct data_table {
    VEC(struct column) columns;
    enum weight_type weight_type;
};

void data_table_read(struct data_table *table, struct json_reader *json);
void data_table_append(struct data_table *table, enum column_name name, double cell);
void data_table_deinit(struct data_table *table);

// Reads any value as a cell.
double json_read_cell(struct json_reader *json);

// The column is empty if the table lacks it.
const struct column *data_table_column(const struct data_table *table, enum column_name name);

// These give NaN past the column's end.
static inline double column_cell(const struct column *column, size_t row)
{
    return row < column->cells.len ? column->cells.items[row] : NAN;
}

static inline double data_table_cell(const struct data_table *table, enum column_name name,
                                     size_t row)
{
    return column_cell(data_table_column(table, name), row);
}

// A cell as a place in another table: NO_ID for none, which is null or -1. What can't be a place
// gives one that no table has.
static inline uint32_t cell_as_place(double cell)
{
    if (isnan(cell) || cell == -1)
        return NO_ID;
    return cell >= 0 && cell < NO_ID && cell == trunc(cell) ? (uint32_t)cell : NO_ID - 1;
}

static inline uint32_t data_table_place(const struct data_table *table, enum column_name name,
                                        size_t row)
{
    return cell_as_place(data_table_cell(table, name, row));
}

// Text and containers are NaN like null, as some columns may hold them; only the sign differs.
static inline bool cell_is_no_number(double cell)
{
    return isnan(cell) && signbit(cell);
}

// Text in these is held as ids into the file's `strings`.
struct firefox_lib {
    uint64_t start, end, offset; // of its mapping, in Gecko profiles; `start` sorts them
    uint32_t name, path, code_id, breakpad_id;
    uint32_t number; // among all of the file's
};

typedef VEC(struct firefox_lib) lib_list;

enum code_table { STACKS, FRAMES, FUNCS, RESOURCES, SOURCES, SOURCE_LOCATIONS, CODE_TABLE_COUNT };

// From version 71 on, an absent value is 0, and a column of flags tells it from a real one. This
// gives such a table the form that it had before.
void data_table_apply_flags(struct data_table *table, enum code_table kind);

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
    bool is_from_scorch; // so its names are final, and its samples have no unsampled past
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

// The rest of this file declares code.c. A profile gives native code as a library and an address
// from its base, where scorch wants a module and an offset in its file.

// Finds the module and the binary of each library.
struct lib_finder {
    const struct firefox_file *file;
    struct module_cache module_cache;
    struct buffer text;
    id_list modules, flags; // by library and by module; NO_ID until first used
};

void lib_finder_init(struct lib_finder *finder, const struct firefox_file *file,
                     struct profile *profile, const struct symbol_options *options);
void lib_finder_deinit(struct lib_finder *finder);

enum frame_role { AS_LEAF, AS_CALLER, ROLE_COUNT };

// What one of a file's strings is in the profile. Many frames may share a long one, so it is read
// only when it is first used.
struct string_meaning {
    uint32_t whole;
    bool may_be_tidied; // as a symbol; set with `whole`
    bool is_parsed;     // as a Gecko location, into the rest
    uint32_t function, file, module, line;
};

// Converts the stacks of one set of tables, which are a process's or a thread's.
struct code_reader {
    struct lib_finder *finder;
    struct string_meaning *meanings; // by the file's strings
    const struct firefox_meta *meta;
    const struct data_table *tables; // by enum code_table
    const id_list *strings;
    const lib_list *libs;
    const struct data_table *sources; // which were shared before the other tables

    id_list stacks[ROLE_COUNT], locations[ROLE_COUNT]; // of the profile; NO_ID until first used
    id_list chain;
};

// `thread` is NULL for the tables that the process shares. All is borrowed.
struct code_reader code_reader_of(struct lib_finder *finder, struct string_meaning *meanings,
                                  const struct firefox_process *process,
                                  const struct firefox_thread *thread);
void code_reader_deinit(struct code_reader *reader);

// `place` is in the table of stacks, or NO_ID.
MUST_CHECK struct error *code_reader_stack(struct code_reader *reader, uint32_t place,
                                           uint32_t *stack);
