// The machine as collectors see it, with helpers to parse what they read.
//
// Collectors reach /proc and /sys only through a host, which puts a root folder before each path.
// Tests can therefore run them on stored copies of other machines. The host also reuses one buffer
// for all reads, and notices when a file can't be opened because too many are open.
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

// The text of a file that is slow to read, and when it was read. All zeros is empty.
struct recent_text {
    struct buffer text;
    int64_t read_ns;
};

struct host {
    const char *root;      // of every path; "" for this machine
    id_list recorded;      // borrowed: the processes that were asked for; none for the machine
    bool is_command;       // `recorded` is the command, which has yet to call exec
    bool samples_hardware; // the sampler needs the hardware counters
    // The run is timed for a comparison. Hardware counters are saved and restored at each context
    // switch, which in a virtual machine means traps to the hypervisor.
    bool spares_hardware;
    size_t sampled_events;           // at most; each takes a file for each thread on each CPU
    struct recent_text *slab_caches; // shared with the recordings before and after; or NULL
    // Stands in for the SIOCETHTOOL call, where it isn't NULL. Returns whether it succeeded.
    bool (*ask_ethtool)(const struct host *host, const char *interface, void *request);

    char path[PATH_MAX];
    struct buffer text;
    bool lacks_files; // something could not be opened, as too many files are
};

static inline struct host host_of(const char *root, id_list recorded, bool is_command)
{
    return (struct host){.root = root, .recorded = recorded, .is_command = is_command};
}

void host_deinit(struct host *host);

// These take a path as printf does. What they give lasts until the next call of any of them.
const char *host_path(struct host *host, const char *format, ...) PRINTF_LIKE(2);
bool host_has(struct host *host, const char *format, ...) PRINTF_LIKE(2);
MUST_CHECK struct error *host_read(struct host *host, struct str *text, const char *format, ...)
    PRINTF_LIKE(3);

// As open(2) does. For another call that opens something, host_note_failure sets `lacks_files`.
int host_open(struct host *host, int flags, const char *format, ...) PRINTF_LIKE(3);
void host_note_failure(struct host *host, int cause);

// For a file that need not be there: gives it trimmed, or no text.
struct str host_read_optional(struct host *host, const char *format, ...) PRINTF_LIKE(2);

// A folder's entries, in bytewise order. All zeros is empty.
struct listing {
    VEC(char *) names;
};

MUST_CHECK struct error *host_list(struct host *host, struct listing *listing, const char *format,
                                   ...) PRINTF_LIKE(3);
void listing_deinit(struct listing *listing);

// Removes a decimal number, and the white space before it, from the start of `rest`.
bool text_take_count(struct str *rest, uint64_t *count);

// Removes as many as there are, up to `max`, and says how many that was.
size_t text_take_counts(struct str *rest, uint64_t *counts, size_t max);

// The number after the word `key`, at the start of any line.
bool text_find_count(struct str text, const char *key, uint64_t *count);

// Whether `name` fits one of the shell patterns, which are separated by spaces.
bool text_matches(const char *name, const char *patterns);
