#include "store/store.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/access.h"
#include "io/output.h"
#include "store/engine.h"
#include "store/facts.h"

struct store {
    char *name;
    const struct engine *engine;
    void *state;
    pthread_mutex_t lock;
    mode_t denied_access; // by its file, and so by what is made of its runs
};

struct error *store_check_version(int64_t version)
{
    if (version > STORE_SCHEMA_VERSION)
        return error_new("the store has version %" PRId64 ", and this scorch knows only %d; "
                         "upgrade scorch",
                         version, STORE_SCHEMA_VERSION);
    return version < 1 ? error_new("the store's version is damaged") : NULL;
}

// ---- Opening.

const char *store_choose(const char *where)
{
    const char *variable = getenv(STORE_VARIABLE);
    return where ?: variable && *variable ? variable : STORE_DEFAULT_FILE;
}

bool store_is_server(const char *where)
{
    return strstr(where, "://");
}

static const struct engine *engine_for(const char *where)
{
    return store_is_server(where) ? &engine_clickhouse : &engine_sqlite;
}

struct error *store_check(const char *where)
{
    where = store_choose(where);
    return engine_for(where)->check(where);
}

struct error *store_open(const char *where, enum store_access access, struct store **store)
{
    where = store_choose(where);
    TRY(store_check(where));
    struct store *opened = NEW(struct store, 1);
    opened->name = memory_printf("%s", where);
    opened->engine = engine_for(where);
    pthread_mutex_init(&opened->lock, NULL);
    struct error *err = opened->engine->open(where, access, &opened->state);
    struct stat status;
    if (err)
        store_close(&opened);
    else if (stat(where, &status) == 0)
        opened->denied_access = access_denied_by(&status);
    *store = opened;
    return error_at(where, err);
}

void store_close(struct store **store)
{
    if (!*store)
        return;
    if ((*store)->state)
        (*store)->engine->close((*store)->state);
    pthread_mutex_destroy(&(*store)->lock);
    free((*store)->name);
    free(*store);
    *store = NULL;
}

unsigned store_denied_access(const struct store *store)
{
    return store->denied_access;
}

struct error *store_deny_access(struct store *store, unsigned denied, struct warnings *warnings)
{
    struct stat status;
    if (!denied || store_is_server(store->name) || stat(store->name, &status) < 0)
        return NULL;
    if (status.st_gid != getegid())
        denied |= S_IRWXG;
    if (!(status.st_mode & denied))
        return NULL;
    // By its name, since closing a descriptor of the file would drop SQLite's locks.
    if (chmod(store->name, status.st_mode & ACCESSPERMS & ~denied) < 0)
        return error_new("it is private, and others can read %s; to share it, use chmod first",
                         store->name);
    store->denied_access |= denied;
    warnings_add(warnings, WARNING_NOTE,
                 "made %s private, as a run in it is; to share it again, use chmod", store->name);
    return NULL;
}

const char *store_name(const struct store *store)
{
    return store->name;
}

// Calls the engine under the lock.
#define ASK(store, function, ...)        \
    (pthread_mutex_lock(&(store)->lock), \
     end_call(store, (store)->engine->function((store)->state, __VA_ARGS__)))

static struct error *end_call(struct store *store, struct error *err)
{
    pthread_mutex_unlock(&store->lock);
    return error_at(store->name, err);
}

struct error *store_join_cluster(struct store *store, const char *cluster)
{
    if (!store->engine->join_cluster)
        return error_new("%s: only ClickHouse has clusters", store->name);
    return ASK(store, join_cluster, cluster);
}

struct error *store_add(struct store *store, const struct parcel *parcel, bool *is_new)
{
    CLEANUP(stored_runs_deinit) struct stored_runs own = {0};
    TRY(facts_decode(buffer_str(&parcel->facts), &own));
    return ASK(store, add, parcel, own.list.items[0].tags, is_new);
}

// ---- Listing.

static struct error *open_run(const struct source *source, int *fd)
{
    const struct stored_run *run = (const struct stored_run *)source;
    struct store *store = run->place->store;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    TRY(ASK(store, read_profile, run->place, &bytes));
    *fd = memfd_create("run", MFD_CLOEXEC);
    if (*fd < 0 || !fd_write_all(*fd, buffer_str(&bytes)) || lseek(*fd, 0, SEEK_SET) < 0) {
        struct error *err = error_from_errno("can't make room for the run");
        if (*fd >= 0)
            close(*fd);
        return err;
    }
    access_deny(*fd, store->denied_access);
    // A binary that is newer than its profile isn't trusted to name that one's addresses.
    struct timespec date = {.tv_sec = run->date_ns / SECOND_NS};
    futimens(*fd, (struct timespec[]){date, date});
    return NULL;
}

bool source_is_stored(const struct source *source)
{
    return source->open == open_run;
}

static void place_last_run(struct stored_runs *runs, struct stored_place place, const char *name)
{
    struct stored_run *run = &VEC_LAST(&runs->list);
    run->place = memcpy(ARENA_NEW(&runs->arena, struct stored_place, 1), &place, sizeof place);
    if (runs->list.len > 1)
        run[-1].place->next = run->place;
    run->source = (struct source){arena_copy(&runs->arena, str_of(name)).ptr, open_run, .fd = -1};
}

struct error *stored_runs_add(struct stored_runs *runs, uint64_t key, uint64_t id, int64_t date_ns,
                              struct str facts)
{
    AUTO_FREE char *name = memory_printf(STORE_PREFIX "id=" RUN_ID_FORMAT, id);
    TRY(error_at(name, facts_decode(facts, runs)));
    VEC_LAST(&runs->list).id = id;
    VEC_LAST(&runs->list).date_ns = date_ns;
    place_last_run(runs, (struct stored_place){runs->store, key}, name);
    return NULL;
}

void stored_runs_add_sum(struct stored_runs *runs, struct stored_place place)
{
    place.store = runs->store;
    place.shape = arena_copy(&runs->arena, place.shape);
    VEC_PUSH(&runs->list, {0});
    place_last_run(runs, place, "the sum of the stored runs");
}

void stored_runs_deinit(struct stored_runs *runs)
{
    VEC_FREE(&runs->list);
    arena_deinit(&runs->arena);
    intern_deinit(&runs->texts);
}

struct error *store_list(struct store *store, const struct store_query *query,
                         struct stored_runs *runs)
{
    runs->store = store;
    return ASK(store, list, query, runs);
}

struct error *store_list_sums(struct store *store, const struct store_query *query,
                              struct stored_runs *runs)
{
    runs->store = store;
    if (store->engine->list_sums)
        TRY(ASK(store, list_sums, query, runs));
    return runs->list.len ? NULL : store_list(store, query, runs);
}

struct error *store_remove(struct store *store, const struct store_query *query,
                           struct stored_runs *removed, struct warnings *warnings)
{
    if (store_query_is_empty(query))
        return error_new("an empty query would remove every run; say which, as in until=90d");
    TRY(store_list(store, query, removed));
    return ASK(store, remove, removed, warnings);
}

struct error *store_functions(struct store *store, const struct stored_run *runs, size_t count,
                              struct intern_table *names, function_sums_consumer *consume,
                              void *arg)
{
    return count ? ASK(store, read_functions, runs, count, names, consume, arg) : NULL;
}
