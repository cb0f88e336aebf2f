#include "analysis/inventory.h"

static uint32_t copy_string(struct inventory *inventory, const struct run *run, uint32_t id)
{
    return intern_add(&inventory->strings, run_string(run, id));
}

static struct inventory_metric *find_or_add_metric(struct inventory *inventory, uint32_t name,
                                                   uint32_t unit)
{
    VEC_EACH (metric, &inventory->metrics)
        if (metric->name == name && metric->unit == unit)
            return metric;
    VEC_PUSH(&inventory->metrics, {.name = name, .unit = unit});
    return &VEC_LAST(&inventory->metrics);
}

static struct error *add_metric(struct inventory *inventory, const struct run *run,
                                const struct projection *projection, const struct metric *column)
{
    union value sum = {0};
    VEC_EACH (row, &projection->rows)
        value_add(&sum, metric_value(column, row->row), column->is_real);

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

static void add_label_keys(struct inventory *inventory, const struct run *run)
{
    size_t from_earlier_runs = inventory->label_keys.len;
    VEC_EACH (label, &run->labels.keys) {
        uint32_t key = copy_string(inventory, run, label->key);
        size_t place = 0;
        while (place < from_earlier_runs && inventory->label_keys.items[place] != key)
            place++;
        if (place == from_earlier_runs)
            VEC_PUSH(&inventory->label_keys, key);
    }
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
    add_label_keys(inventory, run);
    VEC_EACH (column, &run->samples.metrics)
        TRY(add_metric(inventory, run, projection, column));
    return NULL;
}

void inventory_deinit(struct inventory *inventory)
{
    intern_deinit(&inventory->strings);
    VEC_FREE(&inventory->metrics);
    VEC_FREE(&inventory->label_keys);
    VEC_FREE(&inventory->facts);
}
