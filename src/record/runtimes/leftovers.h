// Files that recorded processes write only because scorch asked them to, such as perf maps. They
// are removed when the recording is over. Any thread may add to the list.
#pragma once

#include <pthread.h>

#include "base/compiler.h"
#include "base/intern.h"

struct leftovers {
    pthread_mutex_t lock;
    struct intern_table paths;
    int64_t since_ns; // an older file is not theirs
};

void leftovers_init(struct leftovers *leftovers);

// The file need not exist, now or ever.
void leftovers_add(struct leftovers *leftovers, const char *format, ...) PRINTF_LIKE(2);

void leftovers_remove_now(const struct leftovers *leftovers, const char *path);

// Removes them all, and frees the list.
void leftovers_close(struct leftovers *leftovers);
