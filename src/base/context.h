// The context of a piece of work: how much input it accepts, how many threads it may use, where it
// reports progress, and the warnings that it has gathered.
//
// The program makes one context from the user's choices, and passes it down by pointer. A context
// belongs to one thread. Work that runs on another thread, or whose warnings need a name before
// them, gets a fork, which is joined when the work is done:
//
//     struct context part = context_fork(context);
//     struct error *err = read_something(path, &part);
//     context_join(context, path, &part);
//
// A function that only warns takes a `struct warnings`, and one that only checks sizes takes a
// `struct limits`.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/error.h"
#include "base/vec.h"

enum limit {
    LIMIT_LINE,     // bytes in a line of text, or in one JSON string
    LIMIT_DEPTH,    // frames in a stack
    LIMIT_NESTING,  // arrays and objects that are open at once
    LIMIT_UNPACKED, // bytes that compressed or shared data expands to
    LIMIT_COUNT,
};

// The defaults are far above what real files need, and low enough that a damaged file is refused
// quickly. Users can raise each.
struct limits {
    uint64_t max[LIMIT_COUNT];
    // Whether data may also pass LIMIT_UNPACKED while it stays in proportion to its source, so that
    // a large file is not refused just for being large.
    bool scales_with_input;
};

extern const struct limits default_limits;

// Returns an error that names the limit and the setting that raises it. The caller adds the place.
MUST_CHECK struct error *limits_error(const struct limits *limits, enum limit limit);

// Fails if `source_size` bytes of input have expanded to too many.
MUST_CHECK struct error *limits_check_unpacked(const struct limits *limits, uint64_t source_size,
                                               uint64_t expanded_size);

// How far long work has come. Any thread may add to it, while another one draws it.
struct progress {
    _Atomic uint64_t done_bytes;
    _Atomic uint64_t total_bytes;                              // 0 if unknown
    void (*watch)(struct progress *progress, bool is_working); // starts and stops the drawing
};

// These two surround a piece of long work. `progress` may be NULL.
static inline void progress_begin(struct progress *progress, uint64_t total_bytes)
{
    if (!progress)
        return;
    progress->done_bytes = 0;
    progress->total_bytes = total_bytes;
    progress->watch(progress, true);
}

static inline void progress_end(struct progress *progress)
{
    if (progress)
        progress->watch(progress, false);
}

// `progress` may be NULL.
static inline void progress_add(struct progress *progress, uint64_t bytes)
{
    if (progress)
        atomic_fetch_add_explicit(&progress->done_bytes, bytes, memory_order_relaxed);
}

enum warning_kind {
    WARNING_LOSS,  // something was skipped, lost or cut short; strict users make this an error
    WARNING_DOUBT, // everything was read, but the result may mislead
    WARNING_NOTE,  // a choice was made for the user, or the result needs care
};

// Something that the user should hear of, although the work went on. Only cli/ prints it.
struct warning {
    enum warning_kind kind;
    char *message; // worded like an error's
};

// A zeroed struct is empty.
struct warnings {
    VEC(struct warning) list;
};

void warnings_add(struct warnings *warnings, enum warning_kind kind, const char *format, ...)
    PRINTF_LIKE(3);

// Empties `from` into `warnings`, putting "where: " before each message unless `where` is NULL.
void warnings_move(struct warnings *warnings, const char *where, struct warnings *from);

// Removes the warnings that `said` holds already, and adds the rest to it. Two count as the same if
// they differ only in a percentage at the start.
void warnings_drop_repeats(struct warnings *warnings, struct warnings *said);

void warnings_deinit(struct warnings *warnings);

struct context {
    const struct limits *limits; // borrowed; they outlive the context and all that is read under it
    unsigned threads;            // at least 1
    struct progress *progress;   // NULL if nobody watches
    struct warnings warnings;
    unsigned denied_access; // what the inputs so far deny, and so outputs must; see io/access.h
};

// The default limits, one thread and no progress. Copy it to get a context of your own.
extern const struct context default_context;

// Returns a context like `parent`, but without warnings. The caller may then lower its threads.
static inline struct context context_fork(const struct context *parent)
{
    return (struct context){parent->limits, parent->threads, parent->progress};
}

// Moves the fork's warnings to `parent`, under `name` unless that is NULL. The fork stays usable.
static inline void context_join(struct context *parent, const char *name, struct context *fork)
{
    warnings_move(&parent->warnings, name, &fork->warnings);
    parent->denied_access |= fork->denied_access;
}

static inline void context_deinit(struct context *context)
{
    warnings_deinit(&context->warnings);
}
