// Notes how long a Node's perf map is, every few milliseconds while it grows.
//
// V8 soon puts new code where it has freed some, and the map's lines have no times. The recorder's
// thread reads the map too seldom to tell which of two functions a sample was in.
#pragma once

#include <pthread.h>

#include "symbols/jit/process.h"

struct growing_map {
    uint32_t pid;
    uint64_t looked_ns;
    off_t size;
    VEC(struct jit_map_size) sizes; // that have yet to be handed over
};

// To start, initialize the lock and zero the rest.
struct map_growth {
    pthread_mutex_t lock;
    VEC(struct growing_map) maps;
};

void map_growth_add(struct map_growth *growth, uint32_t pid);
void map_growth_remove(struct map_growth *growth, uint32_t pid);

// For the drainer's thread. Returns whether that process has a map, and it has grown.
bool map_growth_look(struct map_growth *growth, uint32_t pid);

void map_growth_hand_over(struct map_growth *growth, uint32_t pid, struct jit_process *jit);
