// Reads the Python frames of a thread as they are now, while it runs on.
//
// The frames form a list, from the thread's state outwards. One call of the interpreter's
// evaluation function runs one or more neighbours in that list, and keeps a structure on the C
// stack. That structure's address is those frames' *anchor*, and says where they belong among the
// native frames.
#pragma once

#include "record/runtimes/python/code.h"

struct python_frame {
    struct python_code code;
    uint64_t address, code_address; // of the frame and its code object
    uint64_t anchor;
    uint64_t offset;     // of the current instruction, in the bytecode
    uint32_t copy_index; // of the bytecode; see struct python_layout
};

// A thread at the time of a sample.
struct sighting {
    uint32_t pid, tid;
    uint64_t time_ns;
    uint64_t stack_pointer; // 0 if unknown
};

struct snapshot {
    struct sighting cause;
    uint64_t time_ns;
    bool is_cut;   // its outermost frames are missing
    bool is_novel; // for its user: no recent snapshot had its innermost function
    size_t count;
    struct python_frame frames[]; // outermost first
};

typedef VEC(struct python_frame) python_frame_list;

struct python_thread {
    uint32_t tid;
    uint64_t state, pthread; // its PyThreadState, or 0, and the id that was in it
    uint64_t seen_ns;
    unsigned misses;          // in a row
    python_frame_list frames; // as last read, innermost first
};

// To start, zero it and call snapshot_reader_init.
struct snapshot_reader {
    struct remote remote;
    struct python_codes codes;
    uint64_t runtime; // the address of _PyRuntime
    VEC(struct python_thread) threads;
    python_frame_list frames;
};

// `code_start` is where the process has mapped the build's code. The reader must not move.
void snapshot_reader_init(struct snapshot_reader *reader, uint32_t pid,
                          const struct python_build *build, uint64_t code_start,
                          struct function_table *functions);
void snapshot_reader_deinit(struct snapshot_reader *reader);

// Returns a snapshot for the caller to free, or NULL if the thread runs no Python code or its
// frames changed too fast to be read.
struct snapshot *snapshot_take(struct snapshot_reader *reader, const struct sighting *sighting);

// Whether to make a costly attempt after this many failures in a row: always at first, then seldom.
static inline bool is_worth_retrying(unsigned failures)
{
    enum { EAGER = 8, PERIOD = 16 };
    return failures < EAGER || failures % PERIOD == 0;
}
