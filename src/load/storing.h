// Reads sources, and packs each as a run for a store.
#pragma once

#include "load/loader.h"
#include "store/store.h"

// What the user says of runs that are to be stored. A zeroed struct says nothing.
struct run_tags {
    tag_list tags; // without TAG_COMMIT, that is the HEAD where each run was recorded, if any
    bool has_date; // or else that is the time of recording, or when the file was written
    int64_t date_ns;
};

// Gets each run in turn, on any thread.
typedef struct error *parcel_consumer(void *arg, const struct parcel *parcel);

// `options` says how to read; of its view, only the range of time counts. Metadata stay as they
// are.
MUST_CHECK struct error *load_parcels(const struct source_list *sources,
                                      const struct load_options *options,
                                      const struct run_tags *given, parcel_consumer *consume,
                                      void *arg, struct context *context);

// A zeroed struct but for `where` is ready. The store is opened, or made, for the first run.
struct store_filler {
    const char *where;
    struct store *store;
    struct context *context;  // the store comes to deny the access that its inputs do
    number_list added, known; // the ids of the runs; the second were there already
};

parcel_consumer store_filler_add; // `arg` is a struct store_filler
void store_filler_deinit(struct store_filler *filler);
