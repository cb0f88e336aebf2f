// Remembers what was at an address of a JVM, and when.
//
// A JVM frees compiled code and unloads classes, and then uses their memory again. A sample is
// older than any reading of that memory, and may be decoded after the process has gone. So each
// thing that is seen at an address is a *version*, with the first and last times that it was seen,
// and a sample gets the version of its own time.
#pragma once

#include "base/hash.h"

struct version {
    uint64_t key, identity;
    int64_t first_ns, last_ns;
    int64_t read_ns;   // when its memory was last read
    uint32_t previous; // with the same key, or NO_ID
};

// All zeros is empty. Versions are numbered from 0, so callers keep their content in a parallel
// list.
struct history {
    VEC(struct version) versions;
    id_list latest; // for each key
    struct index index;
    bool has_reuse;   // some version has gone
    bool is_restless; // classes get unloaded, which is the quickest way for that to happen
};

bool history_was_read_since(const struct history *history, uint64_t key, int64_t time_ns);

// Notes that the address was in use at `time_ns`. Returns whether the memory must be read to know
// what was there. It need not be while the uses follow each other too closely for a replacement.
bool history_note_use(struct history *history, uint64_t key, int64_t time_ns);

// If the latest version has this identity, notes that it is still there and returns it. Else NULL.
struct version *history_confirm(struct history *history, uint64_t key, uint64_t identity,
                                int64_t now_ns);

// The process is still there, but what was at the address is not.
void history_note_absence(struct history *history, uint64_t key);

// The caller may move the new version's first time back, if it knows better.
struct version *history_add(struct history *history, uint64_t key, uint64_t identity,
                            int64_t now_ns);

// Returns the first version that was seen after `time_ns`, else the last, or NO_ID if there is
// none. It is in doubt if it was not seen at about that time, in a process that is known to reuse
// addresses.
uint32_t history_find(const struct history *history, uint64_t key, int64_t time_ns,
                      bool *is_in_doubt);

void history_deinit(struct history *history);
