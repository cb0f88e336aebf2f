// What store.c asks of a database. It makes one call at a time, and adds the store's name to
// errors.
#pragma once

#include "store/store.h"

// A release that changes the tables raises this, and still reads the older ones.
enum { STORE_SCHEMA_VERSION = 1 };

// Where a listed run, or a sum of runs, is to be found.
struct stored_place {
    struct store *store;
    uint64_t key;                    // the engine's own, for one run
    const struct stored_place *next; // in the listing, and so likely to be read soon; or NULL

    // For a sum.
    const struct store_query *query;
    struct str shape; // see store/rows.h
    int64_t samples_lost;
};

struct engine {
    struct error *(*check)(const char *where); // for store_check; it names the store itself
    // Whatever it leaves in `*state` is closed, after an error too.
    struct error *(*open)(const char *where, enum store_access access, void **state);
    void (*close)(void *state);
    struct error *(*join_cluster)(void *state, const char *cluster); // may be NULL
    struct error *(*add)(void *state, const struct parcel *parcel, struct tag_set tags,
                         bool *is_new);
    // Calls stored_runs_add for each run, in the order of their addition.
    struct error *(*list)(void *state, const struct store_query *query, struct stored_runs *runs);
    struct error *(*remove)(void *state, const struct stored_runs *runs, struct warnings *warnings);
    struct error *(*read_profile)(void *state, const struct stored_place *place,
                                  struct buffer *out);
    struct error *(*read_functions)(void *state, const struct stored_run *runs, size_t count,
                                    struct intern_table *names, function_sums_consumer *consume,
                                    void *arg);
    // Calls stored_runs_add_sum for each shape, or never if the runs can't be summed. May be NULL.
    struct error *(*list_sums)(void *state, const struct store_query *query,
                               struct stored_runs *runs);
};

extern const struct engine engine_sqlite, engine_clickhouse;

MUST_CHECK struct error *stored_runs_add(struct stored_runs *runs, uint64_t key, uint64_t id,
                                         int64_t date_ns, struct str facts);
void stored_runs_add_sum(struct stored_runs *runs, struct stored_place place);

MUST_CHECK struct error *store_check_version(int64_t version);

#define RUN_IS_GONE "the run was removed while it was being read"
