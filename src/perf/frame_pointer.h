// Finds the frame pointer of a thread whose sample lacks it.
//
// /proc shows only the stack pointer and the program counter of a thread that waits. That is enough
// to get out of the C library, but on x86 a function that keeps a frame pointer describes its frame
// in terms of it. The function's own instructions say how far below it they move the stack pointer.
#pragma once

#include "perf/location_cache.h"

// The frame pointer of the unwinder's frame, which is at `location`; 0 if it can't be known.
uint64_t frame_pointer_recover(struct location_cache *cache, const struct address_space *space,
                               uint32_t location, const struct unwinder *unwinder);
