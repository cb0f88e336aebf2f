// A store keeps runs over time: in one SQLite file, or for a fleet in ClickHouse.
//
// Each run has tags, such as `benchmark` and `commit`, and a date. A query chooses runs by those
// (store/query.h). What is kept of a run comes in three sizes, so that a caller pays only for what
// it looks at:
//
//     store_list        its tags, totals and measures                    a few hundred bytes
//     store_functions   its sums for each function                       a few kilobytes
//     its `source`      a profile with every stack, for load/ to read    tens of kilobytes
//
// A run is stored whole or not at all, and adding it again changes nothing. So whoever is unsure
// whether an addition worked can simply repeat it.
#pragma once

#include <inttypes.h>

#include "compare/run_set.h"
#include "io/source.h"
#include "store/functions.h"
#include "store/parcel.h"
#include "store/query.h"

#define STORE_DEFAULT_FILE "scorch.db"
#define STORE_VARIABLE "SCORCH_STORE"
#define RUN_ID_FORMAT "%016" PRIx64

// ---- Opening.

// The engine's library is loaded when a store is first opened. Any thread may use a store.
struct store;

enum store_access {
    STORE_READ,   // or remove from; it must exist
    STORE_CREATE, // makes it if it doesn't
};

// `where` is a file, or http[s]://HOST:PORT/DATABASE. NULL stands for STORE_VARIABLE's value, or
// else the default file. All of a store's errors start with its name.
MUST_CHECK struct error *store_open(const char *where, enum store_access access,
                                    struct store **store);

// Made for CLEANUP. `*store` may be NULL.
void store_close(struct store **store);

// Its file or address, which never holds a password.
const char *store_name(const struct store *store);

// What its file denies, and so outputs must; see io/access.h.
unsigned store_denied_access(const struct store *store);

// Takes these permissions from its file, with a note if it had any. It fails if it may not. Who
// reads from a server is for that to say.
MUST_CHECK struct error *store_deny_access(struct store *store, unsigned denied,
                                           struct warnings *warnings);

// Makes the tables through which one ClickHouse server reaches all the shards of its cluster.
MUST_CHECK struct error *store_join_cluster(struct store *store, const char *cluster);

// What store_open makes of `where`. Check the result before showing it.
const char *store_choose(const char *where);
bool store_is_server(const char *where);

// Finds what is wrong with an address, or with a file that exists, without opening the store.
MUST_CHECK struct error *store_check(const char *where);

// Whether it starts as a store's file does.
bool path_is_store(const char *path);

// ---- Adding.

// `*is_new` is false if the store has the run already.
MUST_CHECK struct error *store_add(struct store *store, const struct parcel *parcel, bool *is_new);

// ---- Listing.

struct stored_measure {
    struct measure_kind kind;
    double mean; // of its repeats in this run
};

// Texts end with a NUL, and are empty where they are unknown.
struct stored_run {
    // To load runs as profiles, push these onto a `struct source_list`'s list. The store and the
    // listing must outlast it.
    struct source source;

    uint64_t id;     // of its file's content and its tags
    int64_t date_ns; // since 1970
    struct tag_set tags;

    struct str commit_subject; // of the commit that TAG_COMMIT names
    int64_t commit_date_ns;    // 0 if unknown

    // The same for runs on the same kind of machine, whatever its host name; 0 if unknown.
    uint64_t machine;
    struct str machine_name; // a few words on it, such as its CPU

    struct str metric, unit; // the default one, which the total and the function sums are of
    double total;
    double sample_count; // 0 if unknown
    bool has_failed;     // it ended with a status other than 0, or its file was cut short
    struct run_summary summary;
    const struct stored_measure *measures;
    size_t measure_count;

    struct stored_place *place; // the store's own
};

// A zeroed struct is empty. It owns all that its runs point to.
struct stored_runs {
    VEC(struct stored_run) list; // in the order in which they were added
    struct store *store;
    struct arena arena;
    struct intern_table texts;
};

// Fills an empty listing. It is no error if nothing matches.
MUST_CHECK struct error *store_list(struct store *store, const struct store_query *query,
                                    struct stored_runs *runs);
void stored_runs_deinit(struct stored_runs *runs);

// Fills an empty listing with the runs that it removes. An empty query is refused.
MUST_CHECK struct error *store_remove(struct store *store, const struct store_query *query,
                                      struct stored_runs *removed, struct warnings *warnings);

// ---- Sums of many runs.

// Like store_list, for a caller that wants only the sum of the runs' stacks, with no labels but
// those of the default root. Where the engine can do the summing, each entry of the listing stands
// for many runs, and has nothing but its `source`. The query must outlast the listing.
MUST_CHECK struct error *store_list_sums(struct store *store, const struct store_query *query,
                                         struct stored_runs *runs);

// Whether it is that of a listing. Such a source holds .scorch, and can be read again.
bool source_is_stored(const struct source *source);

// ---- Sums for each function.

// `run` is an index into the listing. The sums are in no particular order, and last for the call.
// It must not use the store.
typedef struct error *function_sums_consumer(void *arg, size_t run, const struct function_sum *sums,
                                             size_t count);

// Calls `consume` once for each of `count` neighbouring runs of a listing, in order, and adds the
// functions' names to `names`. Memory does not grow with the number of runs.
MUST_CHECK struct error *store_functions(struct store *store, const struct stored_run *runs,
                                         size_t count, struct intern_table *names,
                                         function_sums_consumer *consume, void *arg);
