#include "record/runtimes/hotspot/history.h"

enum {
    // To replace what is running takes a collection or a sweep, and then a class's loading or a
    // compilation. A program that does nothing else needs longer than this.
    QUICKEST_REUSE_NS = 3 * 1000 * 1000,
    // How far a reading holds where no other version is known, and classes stay loaded.
    STEADY_NS = 20 * 1000 * 1000,
};

static uint32_t *find_latest(const struct history *history, uint64_t key, struct index_probe *probe)
{
    *probe = index_probe(&history->index, hash_integer(key));
    for (uint32_t id; index_next(&history->index, probe, &id);)
        if (history->versions.items[history->latest.items[id]].key == key)
            return &history->latest.items[id];
    return NULL;
}

static struct version *latest_version(const struct history *history, uint64_t key)
{
    struct index_probe probe;
    const uint32_t *latest = find_latest(history, key, &probe);
    return latest ? &history->versions.items[*latest] : NULL;
}

bool history_was_read_since(const struct history *history, uint64_t key, int64_t time_ns)
{
    const struct version *version = latest_version(history, key);
    return version && version->read_ns >= time_ns;
}

// A dead slot of a stack can look like a use, so uses don't put a reading off for long.
bool history_note_use(struct history *history, uint64_t key, int64_t time_ns)
{
    struct version *version = latest_version(history, key);
    if (!version ||
        time_ns > MIN(version->last_ns + QUICKEST_REUSE_NS, version->read_ns + STEADY_NS))
        return true;
    version->last_ns = MAX(version->last_ns, time_ns);
    return false;
}

struct version *history_confirm(struct history *history, uint64_t key, uint64_t identity,
                                int64_t now_ns)
{
    struct version *version = latest_version(history, key);
    if (!version || version->identity != identity)
        return NULL;
    version->last_ns = version->read_ns = now_ns;
    return version;
}

void history_note_absence(struct history *history, uint64_t key)
{
    history->has_reuse |= latest_version(history, key) != NULL;
}

struct version *history_add(struct history *history, uint64_t key, uint64_t identity,
                            int64_t now_ns)
{
    struct index_probe probe;
    uint32_t *latest = find_latest(history, key, &probe);
    uint32_t id = (uint32_t)history->versions.len;
    VEC_PUSH(&history->versions, {key, identity, now_ns, now_ns, now_ns, latest ? *latest : NO_ID});
    if (latest) {
        *latest = id;
        history->has_reuse = true;
    } else {
        index_insert(&history->index, &probe, history->latest.len);
        VEC_PUSH(&history->latest, id);
    }
    return &VEC_LAST(&history->versions);
}

static int64_t distance_ns(const struct version *version, int64_t time_ns)
{
    if (time_ns < version->first_ns)
        return version->first_ns - time_ns;
    return time_ns > version->last_ns ? time_ns - version->last_ns : 0;
}

uint32_t history_find(const struct history *history, uint64_t key, int64_t time_ns,
                      bool *is_in_doubt)
{
    const struct version *versions = history->versions.items;
    const struct version *version = latest_version(history, key);
    if (!version)
        return NO_ID;
    int64_t reach_ns =
        version->previous == NO_ID && !history->is_restless ? STEADY_NS : QUICKEST_REUSE_NS;
    // What ran can't be replaced at once, but what was last seen may have been dead already.
    while (version->previous != NO_ID && versions[version->previous].last_ns >= time_ns)
        version = &versions[version->previous];
    *is_in_doubt = history->has_reuse && distance_ns(version, time_ns) > reach_ns;
    return (uint32_t)(version - versions);
}

void history_deinit(struct history *history)
{
    VEC_FREE(&history->versions);
    VEC_FREE(&history->latest);
    index_deinit(&history->index);
}
