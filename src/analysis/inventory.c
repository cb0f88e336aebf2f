#include "analysis/inventory.h"

#include "base/memory.h"

static uint32_t copy_string(struct inventory *inventory, const struct run *run, uint32_t id)
{
    return intern_add(&inventory->strings, run_string(run, id));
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
static struct error *add_metric(struct inventory *inventory, const struct run *run,
                                const bool *is_kept, const struct metric *column)
{
    union value sum = {0};
    for (size_t row = 0; row < column->values.len; row++)
        if (is_kept[row])
            value_add(&sum, column->values.items[row], column->is_real);

    uint32_t name = copy_string(inventory, run, column->name);
    struct inventory_metric *metric =
        find_or_add_metric(inventory, name, copy_string(inventory, run, column->unit));
    if (metric->is_real || column->is_real) {
        metric->total.real =
            value_as_real(metric->total, metric->is_real) + value_as_real(sum, column->is_real);
        metric->is_real = true;
    } else if (__builtin_add_overflow(metric->total.whole, sum.whole, &metric->total.whole)) {
        return error_new(ERROR_BAD_INPUT, "the values add up to more than 64 bits hold");
    }
    return NULL;
}

static void add_events(struct inventory *inventory, const struct run *run,
                       const struct projection *projection)
{
    const struct sample_table *samples = &run->samples;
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

    const struct fact *stated = run_find_fact(run, STR(FACT_DURATION));
    uint64_t duration_ns = count ? (uint64_t)last_ns - (uint64_t)first_ns : 0;
    if (stated && !is_filtered && !run->needs.time.is_set)
        duration_ns = (uint64_t)stated->number;
    if (__builtin_add_overflow(inventory->duration_ns, duration_ns, &inventory->duration_ns))
        inventory->duration_ns = INT64_MAX;
}

static void set_facts(struct inventory *inventory, const struct run *run)
{
    VEC_EACH (fact, &run->facts) {
        struct fact copy = *fact;
        copy.key = copy_string(inventory, run, fact->key);
        copy.text = copy_string(inventory, run, fact->text);
        copy.unit = copy_string(inventory, run, fact->unit);
        VEC_PUSH(&inventory->facts, copy);
    }
}

struct error *inventory_add(struct inventory *inventory, const struct run *run,
                            const struct projection *projection)
{
    bool is_first = !inventory->run_count++;
    inventory->format = is_first || !strcmp(inventory->format, run->format) ? run->format : "mixed";
    inventory->is_incomplete |= !run->is_complete;
    inventory->facts.len = 0;
    if (is_first)
        set_facts(inventory, run);
    add_events(inventory, run, projection);
    VEC_EACH (label, &run->labels.keys)
        intern_add(&inventory->label_keys, run_string(run, label->key));

    AUTO_FREE bool *is_kept = NEW(bool, run->samples.stacks.len);
    VEC_EACH (row, &projection->rows)
        is_kept[row->row] = true;
    VEC_EACH (column, &run->samples.metrics)
        TRY(add_metric(inventory, run, is_kept, column));
    return NULL;
}

void inventory_deinit(struct inventory *inventory)
{
    intern_deinit(&inventory->strings);
    VEC_FREE(&inventory->metrics);
    intern_deinit(&inventory->metric_keys);
    intern_deinit(&inventory->label_keys);
    VEC_FREE(&inventory->facts);
}
