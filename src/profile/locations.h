// Where in a program a sample was: modules, frames and the locations that join them.
#pragma once

#include <stdint.h>

#include "base/hash.h"
#include "base/intern.h"
#include "base/vec.h"

struct profile;

// What a pprof file claims to have resolved in a module.
enum module_flag {
    MODULE_HAS_FUNCTIONS = 1 << 0,
    MODULE_HAS_FILES = 1 << 1,
    MODULE_HAS_LINES = 1 << 2,
    MODULE_HAS_INLINING = 1 << 3,
};

// Module 0 is the unknown one.
struct module {
    uint32_t path;
    uint32_t build_id; // in lower-case hexadecimal
    // Where a pprof file says that it was mapped, else zeros. Addresses are offsets in the file.
    uint64_t memory_start, memory_limit, file_offset;
    uint64_t flags; // wide, because padding would be hashed with the rest
};

// Why some of a module's addresses got no names when they were looked up. Stored in .scorch.
enum module_fault { MODULE_VALID, MODULE_MISSING, MODULE_REBUILT, MODULE_LACKS_NAMES };

// The outermost frame of a stack that couldn't be finished: for lack of room, or of a way on.
#define MARK_TRUNCATED "[truncated]"
#define MARK_BROKEN "[broken]"

// These values are stored in .scorch files.
enum frame_flag {
    FRAME_KERNEL = 1 << 0,
    FRAME_INLINED = 1 << 1, // into the frame before it
    FRAME_JIT = 1 << 2,
    FRAME_GC = 1 << 3,
    FRAME_DISPATCH = 1 << 4,
    // The function is a linker's or JIT's symbol, which may carry an argument list and is spelled
    // as stackcollapse-perf.pl spells it. Other names are shown as they are.
    FRAME_SYMBOL = 1 << 5,
    FRAME_FOLDED = 1 << 6, // one of several functions that the linker gave the same code
    FRAME_WAIT = 1 << 7,   // no function, but what the thread below it is blocked on
};

enum frame_language { LANGUAGE_UNKNOWN, LANGUAGE_JAVA };

struct frame {
    uint32_t function, file; // strings
    uint32_t line;           // 0 if unknown
    uint32_t flags;
    uint32_t system_name;        // a string: the function as the linker knows it
    uint32_t start_line, column; // the function's first line, and a place in `line`; 0 if unknown
    uint32_t language;           // an enum frame_language, which decides how a symbol is tidied
};

#define NO_ADDRESS UINT64_MAX

struct location {
    uint32_t module;
    uint32_t frames;  // a list of frames; 0, the empty one, until the address is resolved
    uint64_t address; // within the module where that is known, or NO_ADDRESS
};

// Outermost first: each frame after the first was inlined into the one before it.
struct frame_list {
    const struct frame *items;
    size_t len;
};

struct location_tables {
    VEC(struct module) modules;
    struct index module_index;
    VEC(uint8_t) module_faults; // by module; those past its end are sound
    struct intern_table frame_lists;
    VEC(struct location) locations;
    struct index location_index;
};

void location_tables_init(struct location_tables *tables);
void location_tables_deinit(struct location_tables *tables);

// Each returns the id of an equal entry if there is one.
uint32_t profile_add_module(struct profile *profile, struct module module);
uint32_t profile_add_frames(struct profile *profile, const struct frame *frames, size_t count);
uint32_t profile_add_location(struct profile *profile, struct location location);

// A location of one frame, with no module or address.
uint32_t profile_add_frame_location(struct profile *profile, struct frame frame);

// The location at an address, whether or not it has been given its frames since it was added.
uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address);

// The frames live as long as the profile.
struct frame_list profile_frames(const struct profile *profile, uint32_t frames);

void profile_set_module_fault(struct profile *profile, uint32_t module, enum module_fault fault);
enum module_fault profile_module_fault(const struct profile *profile, uint32_t module);

// FRAME_KERNEL, FRAME_JIT or 0: what the name that perf gives a module says of its code.
uint32_t module_path_flags(struct str path);

// Whether it is of the C or C++ runtime, in which threads start and signal handlers end.
bool module_is_runtime(struct str path);
