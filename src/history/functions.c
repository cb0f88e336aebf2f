#include "history/functions.h"

#include <math.h>

#include "compare/counts.h"

// Each one that is followed costs time, and a part of alpha.
enum { MAX_FUNCTIONS = 300 };

// To be followed, a function must have this many samples, and MIN_SHARE, in some run.
enum { MIN_SAMPLES = 5 };

// A run that doesn't say how many samples it has is taken to have this many.
static const double ASSUMED_SAMPLES = 1e4;

struct function_key {
    uint32_t series, name, is_inclusive;
};

struct candidate {
    struct function_key key;
    double peak_share;
    uint32_t quantity; // in its series, or NO_ID
};

struct run_home {
    uint32_t series, run; // the first is NO_ID for a run whose samples are not used
};

// The store is read twice, first to choose the functions, so that the rest take no memory.
struct gatherer {
    series_list *all;
    struct run_home *homes; // by the listing's run
    struct intern_table keys;
    VEC(struct candidate) candidates; // by key, less one
    id_list is_candidate;             // by name, in any series; saves most searches for a key
};

static void gatherer_deinit(struct gatherer *gatherer)
{
    free(gatherer->homes);
    intern_deinit(&gatherer->keys);
    VEC_FREE(&gatherer->candidates);
    VEC_FREE(&gatherer->is_candidate);
}

static struct str key_bytes(const struct function_key *key)
{
    return (struct str){(const char *)key, sizeof *key};
}

static double samples_of(const struct stored_run *run)
{
    return run->sample_count > 0 ? run->sample_count : ASSUMED_SAMPLES;
}

static void propose(struct gatherer *gatherer, struct function_key key, double share)
{
    uint32_t id = intern_add(&gatherer->keys, key_bytes(&key));
    if (id > gatherer->candidates.len)
        VEC_PUSH(&gatherer->candidates, {key, .quantity = NO_ID});
    struct candidate *candidate = &gatherer->candidates.items[id - 1];
    candidate->peak_share = fmax(candidate->peak_share, share);
    VEC_RESIZE(&gatherer->is_candidate, MAX(gatherer->is_candidate.len, key.name + 1), 0);
    gatherer->is_candidate.items[key.name] = true;
}

static struct error *find_candidates(void *arg, size_t listed, const struct function_sum *sums,
                                     size_t count)
{
    struct gatherer *gatherer = arg;
    struct run_home home = gatherer->homes[listed];
    if (home.series == NO_ID)
        return NULL;
    const struct stored_run *run = gatherer->all->items[home.series].runs.items[home.run];
    double least = run->total * fmax(MIN_SHARE, MIN_SAMPLES / samples_of(run));
    for (const struct function_sum *sum = sums; sum < sums + count; sum++) {
        if (sum->self >= least)
            propose(gatherer, (struct function_key){home.series, sum->name},
                    sum->self / run->total);
        // Otherwise it would repeat the function's own share, or the total.
        if (sum->total - sum->self >= least && run->total - sum->total >= least)
            propose(gatherer, (struct function_key){home.series, sum->name, true},
                    sum->total / run->total);
    }
    return NULL;
}

static int by_falling_share(const void *a, const void *b)
{
    const struct candidate *first = *(struct candidate *const *)a;
    const struct candidate *second = *(struct candidate *const *)b;
    // A deep stack has many heavy callers, which must not crowd out the functions that do the work.
    double shares[] = {first->key.is_inclusive ? pow(first->peak_share, 1.5) : first->peak_share,
                       second->key.is_inclusive ? pow(second->peak_share, 1.5)
                                                : second->peak_share};
    return COMPARE(shares[1], shares[0]) ?: COMPARE(first, second);
}

static void add_quantity(struct history_series *series, struct candidate *candidate,
                         const struct intern_table *names)
{
    candidate->quantity = (uint32_t)series->quantities.len;
    struct measure_kind about = {intern_get(names, candidate->key.name), STR("")};
    struct quantity *function = series_add_quantity(series, QUANTITY_FUNCTION, about);
    function->is_inclusive = candidate->key.is_inclusive;
    // The total grows with the function, so a large share moves less than the function does.
    function->least_step = MIN_SHARE * fmax(1 - candidate->peak_share, 0.1);
    const struct quantity *total = series_total(series);
    for (size_t run = 0; run < series->runs.len; run++)
        if (!isnan(total->values[run])) {
            function->values[run] = 0;
            function->resolution = 1 / samples_of(series->runs.items[run]);
        }
}

static void choose(struct gatherer *gatherer, const struct intern_table *names)
{
    size_t count = gatherer->candidates.len;
    AUTO_FREE struct candidate **ranking = NEW(struct candidate *, count);
    AUTO_FREE size_t *chosen = NEW(size_t, gatherer->all->len); // by series
    for (size_t i = 0; i < count; i++)
        ranking[i] = &gatherer->candidates.items[i];
    qsort(ranking, count, sizeof(struct candidate *), by_falling_share);
    for (size_t i = 0; i < count; i++)
        if (chosen[ranking[i]->key.series]++ < MAX_FUNCTIONS)
            add_quantity(&gatherer->all->items[ranking[i]->key.series], ranking[i], names);
}

static struct error *take_shares(void *arg, size_t listed, const struct function_sum *sums,
                                 size_t count)
{
    struct gatherer *gatherer = arg;
    struct run_home home = gatherer->homes[listed];
    if (home.series == NO_ID)
        return NULL;
    struct history_series *series = &gatherer->all->items[home.series];
    for (const struct function_sum *sum = sums; sum < sums + count; sum++) {
        if (sum->name >= gatherer->is_candidate.len || !gatherer->is_candidate.items[sum->name])
            continue;
        for (uint32_t is_inclusive = 0; is_inclusive < 2; is_inclusive++) {
            struct function_key key = {home.series, sum->name, is_inclusive};
            uint32_t id = intern_find(&gatherer->keys, key_bytes(&key));
            uint32_t place = id == NO_ID ? NO_ID : gatherer->candidates.items[id - 1].quantity;
            if (place != NO_ID)
                series->quantities.items[place].values[home.run] =
                    fmax(is_inclusive ? sum->total : sum->self, 0) /
                    series->runs.items[home.run]->total;
        }
    }
    return NULL;
}

struct error *series_list_add_functions(series_list *all, struct store *store,
                                        const struct stored_runs *runs, struct intern_table *names)
{
    CLEANUP(gatherer_deinit) struct gatherer gatherer = {all, NEW(struct run_home, runs->list.len)};
    memset(gatherer.homes, 0xff, runs->list.len * sizeof *gatherer.homes);
    for (uint32_t i = 0; i < all->len; i++) {
        const struct quantity *total = series_total(&all->items[i]);
        for (uint32_t run = 0; total && run < all->items[i].runs.len; run++)
            if (!isnan(total->values[run]))
                gatherer.homes[all->items[i].runs.items[run] - runs->list.items] =
                    (struct run_home){i, run};
    }
    TRY(store_functions(store, runs->list.items, runs->list.len, names, find_candidates,
                        &gatherer));
    choose(&gatherer, names);
    return store_functions(store, runs->list.items, runs->list.len, names, take_shares, &gatherer);
}
