// A spool is a folder in which runs wait for their store, as a file each.
//
// A file appears whole, and goes only once the store has its run. If that is sent twice, the store
// keeps one. Several processes may share a spool, and one of them sends at a time.
#pragma once

#include "base/context.h"
#include "store/store.h"

// A zeroed struct is safe to close.
struct spool {
    const char *store_name;
    char *folder;
    uint64_t max_size;
};

// Makes the folder. Each store has its own below `parent`, so that no run goes to another. With
// NULL, that of a file is beside it, and that of a server in the user's folder for state.
MUST_CHECK struct error *spool_open(struct spool *spool, const char *store_name, const char *parent,
                                    uint64_t max_size);

// Removes the folder if it is empty.
void spool_close(struct spool *spool);

// The oldest runs make room if need be, with a warning.
MUST_CHECK struct error *spool_put(const struct spool *spool, const struct parcel *parcel,
                                   struct warnings *warnings);

// Sends all that waits, oldest first, unless another process is doing so. If the store fails, the
// rest goes on waiting, with a warning.
void spool_send(const struct spool *spool, struct warnings *warnings);
