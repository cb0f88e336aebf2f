// Reads the names of code that was compiled at run time, and so is in no file.
//
// A JIT compiler lists that code in /tmp/perf-PID.map, in lines of "START SIZE NAME", as perf's
// jit-interface.txt describes. A running program keeps adding lines, so an address that has no name
// now may have one later.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An address, and the name that is found for it.
struct jit_query {
    uint64_t address;
    const char *name;
};

struct jit_map;

// Takes over `fd`.
struct jit_map *jit_map_new(int fd);
void jit_map_free(struct jit_map *map);

// Whether the code is Python's trampolines, which only call the interpreter.
bool jit_map_is_pythons(struct jit_map *map);

// Reads what has been added to the file, and answers `queries`, which ascend. Where code has been
// replaced the last name wins, as the file has no times. Names live as long as the map.
void jit_map_find(struct jit_map *map, struct jit_query *queries, size_t count);
