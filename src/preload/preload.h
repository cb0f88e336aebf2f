// The library that scorch preloads into the programs that it records.
//
// It runs inside other people's programs, perhaps before any constructor, in a signal handler or
// after vfork. So it allocates nothing, takes no lock, leaves errno alone and never waits without a
// limit. It uses nothing from the rest of scorch. A file that wraps some of the C library's
// functions calls the real ones as it must, and raises events through the functions here. Even
// a wrapper that does nothing costs time, so there is a build for each choice of what to record.
#pragma once

#include <stdbool.h>

#include "preload/kernel.h"
#include "preload/protocol.h"

#pragma GCC visibility push(hidden)

#define EXPORTED __attribute__((visibility("default")))

// Any other model allocates when a thread first uses a variable.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern struct preload_settings preload_settings;

// Returns NULL unless this process is being recorded.
struct preload_channel *preload_channel(void);

// The function that a call would have reached without this library, or NULL. This takes the dynamic
// loader's lock, and allocates if there is none, so look early and keep the result.
void *preload_find_next(const char *name);

// Set while the C library works for this one, so that what it does is not taken for the program's.
extern THREAD_LOCAL bool preload_is_at_work;

// The clock of the recording.
uint64_t preload_now_ns(void);

enum preload_stack {
    WITHOUT_STACK,
    WITH_STACK, // about a microsecond; Python's frames are those of samples nearby
    // In a Python process, also pauses the thread until scorch has read its frames.
    WITH_EXACT_STACK,
};

// Whether WITH_EXACT_STACK pauses, which takes tens of microseconds.
bool preload_pauses(void);

// Sends an event of the calling thread. Its stack ends in the function that called this library.
void preload_raise(struct preload_event event, enum preload_stack stack);

// For an event that is raised after its moment: takes that moment's place in the order of events.
uint64_t preload_stamp(void);
void preload_raise_at(uint64_t stamp, struct preload_event event, enum preload_stack stack);

#pragma GCC visibility pop
