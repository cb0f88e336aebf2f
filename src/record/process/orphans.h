// Keeps track of the processes that outlive their parents, as a daemon does.
//
// While a command runs, the recorder is a subreaper (see prctl(2)): an orphan among the command's
// descendants becomes the recorder's child, and not init's. So the recorder learns each one's CPU
// time when it ends, and can tell at no cost that a command has left nothing behind.
//
// Once the command has ended, the recorder looks at the remaining orphans now and then, to see
// whether they still work. A server or a build's helper soon falls idle, and is left alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/vec.h"

enum { LEFTOVER_NAMES_SIZE = 96 };

// What a command left behind. The names are for a message, as in "'cc1', 'sh' and others".
struct leftovers {
    int64_t cpu_ns;                       // that they used after the command's end
    char busy_names[LEFTOVER_NAMES_SIZE]; // empty unless that was more than it takes to settle
    // Those that were still there at the last look.
    char remaining_names[LEFTOVER_NAMES_SIZE];
    bool are_still_busy;
};

struct cpu_usage {
    int64_t total_ns, kernel_ns;
    int64_t peak_bytes; // of the largest process
};

struct cpu_usage cpu_usage_of(const struct rusage *usage);

// A zeroed one adopts nothing, and is safe to deinit. One thread at a time may use it.
struct orphans {
    bool are_adopted;
    id_list elders;         // descendants from before the command, which are none of its doing
    struct cpu_usage ended; // by the orphans that have been reaped
    struct cpu_usage usage; // by all of them, as of the last look
    int64_t first_cpu_ns;   // as of the first look
    int64_t busy_cpu_ns;    // as of the last look that found them busy
    int64_t busy_ns;        // the time of that look; 0 before the first
    char suspects[LEFTOVER_NAMES_SIZE]; // the last that were seen running
    struct leftovers leftovers;
};

// Call this before the command is started.
void orphans_adopt(struct orphans *orphans);

// Reaps `pid` if it is a child of the recorder that has ended. It must not be the command.
bool orphans_reap(struct orphans *orphans, uint32_t pid);

// Counts the children that ended before the command did, but that it never waited for. Call it once
// the command is reaped.
void orphans_reap_ended(struct orphans *orphans);

// Looks at what is left after `command` has ended. Returns whether that is worth another look,
// which is so until they have all ended, or have been idle for a moment.
bool orphans_look(struct orphans *orphans, uint32_t command);

void orphans_deinit(struct orphans *orphans);
