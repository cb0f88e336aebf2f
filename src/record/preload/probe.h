// A probe turns some of the preloaded library's events into a profile's samples.
//
// To add one, give it kinds of event in preload/protocol.h, wrap its functions in a file of
// src/preload/, give it a feature and builds in library.h, write the hooks below, and add a row to
// the table in probes.c. The hooks are called on the recorder's thread, in the order in which
// things happened but some time later.
#pragma once

#include "base/setting.h"
#include "perf/decoder.h"
#include "record/options.h"
#include "record/preload/library.h"

struct elf_file;
struct recording;

struct probe_event {
    struct preload_event what; // from the program, and so not to be trusted
    struct record_origin origin;
    uint32_t stack; // without the library's own frames; empty if the event had none
    uint32_t labels;
};

// Only `find_obstacle`, `end_process` and `advance` may be NULL.
struct probe {
    enum preload_feature feature;
    enum setting setting; // that asks for it
    const char *subject;  // as in "its allocations are left out"
    bool (*is_wanted)(const struct record_options *options);
    // Adds its metrics, after those of the kernel's events. Both arguments outlive its state.
    void *(*open)(struct recording *recording, struct decoder *decoder);
    // Gets every event, whatever its kind.
    void (*take)(void *state, const struct probe_event *event);
    // What keeps it from seeing into a program that loads the library, or NULL. The text follows
    // the program's name in a message.
    const char *(*find_obstacle)(const struct elf_file *program);
    // The last thread of a process has ended, or the process has called exec.
    void (*end_process)(void *state, uint32_t pid, int64_t time_ns, bool is_exec);
    // Comes many times a second. All that happened before `time_ns` has been passed on.
    void (*advance)(void *state, int64_t time_ns);
    void (*finish)(void *state, int64_t end_ns);
    void (*free)(void *state);
};

// Says in the profile that the probes missed something, so that no gate passes on it.
void recording_note_unseen(struct recording *recording);
