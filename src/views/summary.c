#include "views/summary.h"

#include "base/memory.h"

static uint32_t copy_string(struct inventory *inventory, const struct profile *profile, uint32_t id)
{
    return intern_add(&inventory->strings, profile_string(profile, id));
}

static struct inventory_metric *find_or_add_metric(struct inventory *inventory, uint32_t name,
                                                   uint32_t unit)
{
    uint32_t key[] = {name, unit};
    uint32_t at = intern_add_array(&inventory->metric_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (at == inventory->metrics.len)
        VEC_PUSH(&inventory->metrics, {.name = name, .unit = unit});
    return &inventory->metrics.items[at];
}

// `is_kept` is by row.
static struct error *add_metric(struct inventory *inventory, const struct profile *profile,
                                const bool *is_kept, const struct metric *column)
{
    union value sum = {0};
    for (size_t row = 0; row < column->values.len; row++)
        if (is_kept[row])
            value_add(&sum, column->values.items[row], column->is_float);

    uint32_t name = copy_string(inventory, profile, column->name);
    struct inventory_metric *metric =
        find_or_add_metric(inventory, name, copy_string(inventory, profile, column->unit));
    if (metric->is_float || column->is_float) {
        metric->total.floating =
            value_as_float(metric->total, metric->is_float) + value_as_float(sum, column->is_float);
        metric->is_float = true;
    } else if (__builtin_add_overflow(metric->total.integer, sum.integer, &metric->total.integer)) {
        return error_new("the values add up to more than 64 bits hold");
    }
    return NULL;
}

static void add_events(struct inventory *inventory, const struct profile *profile,
                       const struct projection *projection)
{
    const struct sample_table *samples = &profile->samples;
    uint64_t count = samples->event_count;
    int64_t first_ns = samples->first_ns;
    int64_t last_ns = samples->last_ns;
    bool is_filtered = projection->rows.len < samples->stacks.len;
    if (is_filtered) {
        count = 0;
        VEC_EACH (row, &projection->rows) {
            last_ns = samples->times_ns.items[row->row];
            if (last_ns != NO_TIME && !count++)
                first_ns = last_ns;
        }
    }
    inventory->event_count += count;

    const struct metadata_entry *stated = profile_find_metadata(profile, STR(META_DURATION));
    uint64_t duration_ns = count ? (uint64_t)last_ns - (uint64_t)first_ns : 0;
    if (stated && !is_filtered && !profile->needs.time.is_set)
        duration_ns = (uint64_t)stated->number;
    if (__builtin_add_overflow(inventory->duration_ns, duration_ns, &inventory->duration_ns))
        inventory->duration_ns = INT64_MAX;
}

static void set_metadata(struct inventory *inventory, const struct profile *profile)
{
    VEC_EACH (entry, &profile->metadata) {
        struct metadata_entry copy = *entry;
        copy.key = copy_string(inventory, profile, entry->key);
        copy.text = copy_string(inventory, profile, entry->text);
        copy.unit = copy_string(inventory, profile, entry->unit);
        VEC_PUSH(&inventory->metadata, copy);
    }
}

struct error *inventory_add(struct inventory *inventory, const struct profile *profile,
                            const struct projection *projection)
{
    bool is_first = !inventory->run_count++;
    inventory->format =
        is_first || !strcmp(inventory->format, profile->format) ? profile->format : "mixed";
    inventory->is_incomplete |= !profile->is_complete;
    inventory->metadata.len = 0;
    if (is_first)
        set_metadata(inventory, profile);
    add_events(inventory, profile, projection);
    VEC_EACH (label, &profile->labels.keys)
        intern_add(&inventory->label_keys, profile_string(profile, label->key));

    AUTO_FREE bool *is_kept = NEW(bool, profile->samples.stacks.len);
    VEC_EACH (row, &projection->rows)
        is_kept[row->row] = true;
    VEC_EACH (column, &profile->samples.metrics)
        TRY(add_metric(inventory, profile, is_kept, column));
    return NULL;
}

void inventory_deinit(struct inventory *inventory)
{
    intern_deinit(&inventory->strings);
    VEC_FREE(&inventory->metrics);
    intern_deinit(&inventory->metric_keys);
    intern_deinit(&inventory->label_keys);
    VEC_FREE(&inventory->metadata);
}
