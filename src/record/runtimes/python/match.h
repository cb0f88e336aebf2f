// Decides which Python frames a sample had, from snapshots that were taken at other moments.
//
// Even a prompt snapshot comes a thousand calls too late. But the sample's own registers and stack
// hold *evidence* of the very moment: where each call of the evaluation function had its frame, and
// the innermost one's pointer to its next instruction. That pointer gives the function and the
// line. The callers come from the nearest snapshot that has the same function in the same place.
//
// Which register holds the pointer is up to the compiler, so it is learned for each build, by
// seeing which one most often agrees with prompt snapshots.
#pragma once

#include "record/runtimes/python/watcher.h"

// One call of the evaluation function, in a sample.
struct evaluation {
    uint64_t low, high; // its part of the C stack
    size_t frame;       // in the unwound stack
};

enum { MAX_PLACES = REGISTER_COUNT + 160 };

struct evidence {
    uint64_t time_ns;
    VEC(struct evaluation) evaluations; // outermost first
    uint64_t limit;                     // nothing is known of the C stack from here up
    // The innermost evaluation's registers, and then the words of its frame; 0 where unknown.
    uint64_t places[MAX_PLACES];
    size_t place_count;
    bool is_at_rest;        // the thread has most likely stayed as it was
    bool was_waiting;       // it is known to have, until the snapshot that this sample caused
    bool has_native_callee; // that will be seen, and so must be under its true caller
};

// How often each place has pointed into the right function. All zeros knows nothing.
struct place_votes {
    uint32_t counts[MAX_PLACES];
    uint32_t total;
};

// The recent snapshots of one thread, oldest first.
struct trail {
    uint32_t tid;
    snapshot_list snapshots;
};

enum { TRAIL_LENGTH = 256 }; // before a sample, and likewise after it

// The outermost `count` frames of a snapshot.
struct match {
    const struct snapshot *snapshot; // NULL if there are none
    size_t count;
    uint64_t offset;  // of the last one's instruction
    bool is_doubtful; // more frames were there, but it isn't known which
};

// The number of the first snapshot that was taken after that time, which may be past the last.
size_t trail_find(const struct trail *trail, uint64_t time_ns);

struct match trail_match(const struct trail *trail, const struct evidence *evidence,
                         struct place_votes *votes);
