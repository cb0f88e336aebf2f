// CPython's code objects, which give a frame its function, its file and its lines.
//
// A code object may be freed, and its address used for another. What was read of one is therefore
// kept as a *function*, which belongs to no process and lasts as long as the recording.
#pragma once

#include "record/runtimes/python/build.h"

struct line_start {
    uint64_t offset; // in the bytecode
    uint32_t line;
};

struct python_function {
    struct str name, file;
    uint32_t first_line;
    const struct line_start *lines; // ascending
    size_t line_count;
    // The rest belongs to the recorder's thread.
    uint32_t name_id, file_id, flags; // as in the profile, once `name_id` is not 0
    uint64_t last_snapshot;           // that had it, counting from 1
};

// All zeros is empty.
struct function_table {
    struct intern_table keys;
    VEC(struct python_function *) list; // by key, from 1
    struct arena arena;
};

void function_table_deinit(struct function_table *table);

// The line of the instruction at `offset`, or of the nearest before it that has one.
uint32_t python_function_line(const struct python_function *function, uint64_t offset);

typedef VEC(struct line_start) line_start_list;

struct python_code {
    struct python_function *function;
    uint64_t start, end; // of its bytecode, in the process
};

struct known_code {
    uint64_t address;
    uint64_t digest; // of the members that never change
    struct python_code code;
};

// The code objects of one process. Set the first three members of a zeroed reader.
struct python_codes {
    struct remote *remote;
    const struct python_build *build;
    struct function_table *functions;
    uint64_t code_type; // the address of PyCode_Type, once it has been seen
    VEC(struct known_code) known;
    struct index index;
};

// Fails if there is no whole code object at `address`.
bool python_codes_get(struct python_codes *reader, uint64_t address, struct python_code *code);

// Moves what that gave to one thread's own copy of the bytecode. The original has the index 0.
bool python_codes_find_copy(const struct python_codes *reader, uint64_t address, uint32_t index,
                            struct python_code *code);

void python_codes_deinit(struct python_codes *reader);

// A member of a structure that was copied to `bytes`.
static inline uint64_t word_member(const char *bytes, size_t offset)
{
    return word_at((struct str){bytes + offset, sizeof(uint64_t)}, 0);
}

static inline int32_t int_member(const char *bytes, size_t offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}
