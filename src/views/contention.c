#include "views/contention.h"

#include "profile/locks.h"

static const char *const keys[] = {LABEL_LOCK, LABEL_HOLDER, LABEL_WAITER};

void contention_add_needs(str_list *needed)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        VEC_PUSH(needed, str_of(keys[i]));
}

static void add_row(struct contention *contention, const struct profile *profile, uint32_t labels,
                    double time_ns)
{
    uint32_t names[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct label *label = profile_find_label(profile, labels, str_of(keys[i]));
        if (!label)
            return;
        names[i] = intern_add(&contention->names, profile_string(profile, label->text));
    }
    uint32_t id = intern_add_array(&contention->keys, names, COUNT_OF(names), sizeof *names) - 1;
    if (id == contention->rows.len)
        VEC_PUSH(&contention->rows, {names[0], names[1], names[2]});
    contention->rows.items[id].time_ns += time_ns;
    contention->total_ns += time_ns;
}

void contention_add(struct contention *contention, const struct profile *profile,
                    const struct projection *projection, uint32_t metric)
{
    if (metric != profile_find_metric(profile, STR(METRIC_LOCK_BLAME)))
        metric = profile_find_metric(profile, STR(METRIC_LOCK_WAIT));
    if (metric == NO_ID)
        return;
    const struct metric *times = &profile->samples.metrics.items[metric];
    VEC_EACH (kept, &projection->rows) {
        double time_ns = value_as_float(metric_value(times, kept->row), times->is_float);
        if (time_ns > 0)
            add_row(contention, profile, profile->samples.label_sets.items[kept->row], time_ns);
    }
}

static int compare_rows(const void *first, const void *second)
{
    const struct contention_row *a = first, *b = second;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->lock, b->lock) ?: COMPARE(a->holder, b->holder) ?: COMPARE(a->waiter, b->waiter);
}

void contention_sort(struct contention *contention)
{
    if (contention->rows.len)
        qsort(contention->rows.items, contention->rows.len, sizeof *contention->rows.items,
              compare_rows);
}

void contention_deinit(struct contention *contention)
{
    intern_deinit(&contention->names);
    intern_deinit(&contention->keys);
    VEC_FREE(&contention->rows);
}
