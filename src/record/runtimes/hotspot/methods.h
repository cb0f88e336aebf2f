// Reads a JVM's methods: their names, source files and tables of lines.
#pragma once

#include "base/memory.h"
#include "record/runtimes/hotspot/history.h"
#include "record/runtimes/hotspot/vm.h"

struct java_method {
    struct str class;           // as the VM has it: "java/util/HashMap$Node"
    struct str name, signature; // "put" and "(II)V"
    struct str source;          // the file's base name; empty if the class doesn't say
    struct str lines;           // compressed
    uint64_t bytecode;          // its address
    uint32_t bytecode_size;
    uint32_t function, file, flags; // of its frames in the profile, once a sample has needed them
};

// All zeros is empty.
struct method_table {
    struct history history;
    VEC(struct java_method) list; // by version
    struct arena texts;
};

// Returns the number of the method whose `Method` was at `address` at that time, or NO_ID.
uint32_t methods_find(struct method_table *methods, const struct vm *vm, uint64_t address,
                      int64_t time_ns, bool *is_in_doubt);

// An unloaded method looks alive until the very moment that another overwrites it. This reads one
// that may be new, however lately its address was in use.
void methods_refresh(struct method_table *methods, const struct vm *vm, uint64_t address,
                     int64_t time_ns);

// The line of the bytecode at this index, or 0.
uint32_t method_line(const struct java_method *method, const struct vm *vm, uint32_t index);

void methods_deinit(struct method_table *methods);
