#include "query/vector.h"

#include "base/hash.h"
#include "base/memory.h"
#include "profile/metric_kind.h"

void vector_deinit(struct vector *vector)
{
    free(vector->metric);
    free(vector->unit);
    VEC_FREE(&vector->entries);
    lazy_index_deinit(&vector->by_stack);
    *vector = (struct vector){0};
}

void vector_describe(struct vector *vector, struct str metric, struct str unit)
{
    char *old_metric = vector->metric, *old_unit = vector->unit; // the new text may lie in them
    vector->metric = memory_printf("%.*s", STR_ARGS(metric));
    vector->unit = memory_printf("%.*s", STR_ARGS(unit));
    free(old_metric);
    free(old_unit);
}

void vector_make_float(struct vector *vector)
{
    if (vector->is_float)
        return;
    vector->is_float = true;
    vector->magnitude.real = (double)vector->magnitude.integer;
    VEC_EACH (entry, &vector->entries)
        entry->value.real = (double)entry->value.integer;
}

void vector_expect(const struct vector *vector, uint32_t stack)
{
    index_prefetch(&vector->by_stack.index, hash_integer(stack));
}

struct vector_entry *vector_find(struct vector *vector, uint32_t stack)
{
    if (!lazy_index_prepare(&vector->by_stack, stack))
        return NULL;
    struct index_probe probe = index_probe(&vector->by_stack.index, hash_integer(stack));
    for (uint32_t id; index_next(&vector->by_stack.index, &probe, &id);)
        if (vector->entries.items[id].stack == stack)
            return &vector->entries.items[id];
    return NULL;
}

static void entry_add(struct vector_entry *sum, const struct vector_entry *entry, bool is_float)
{
    value_add(&sum->value, entry->value, is_float);
    sum->count = (int64_t)((uint64_t)sum->count + (uint64_t)entry->count);
}

struct error *vector_add(struct vector *vector, struct vector_entry entry)
{
    if (!value_add_magnitude(&vector->magnitude, entry.value, vector->is_float))
        return error_new(ERROR_BAD_INPUT, "the values add up to more than 64 bits hold");

    struct vector_entry *known = NULL;
    if (!vector->is_chart) {
        if (!(known = vector_find(vector, entry.stack)))
            lazy_index_add(&vector->by_stack, entry.stack, hash_integer(entry.stack),
                           vector->entries.len);
    } else if (vector->entries.len && VEC_LAST(&vector->entries).stack == entry.stack) {
        known = &VEC_LAST(&vector->entries);
    }
    if (known)
        entry_add(known, &entry, vector->is_float);
    else
        VEC_PUSH(&vector->entries, entry);
    return NULL;
}

struct vector_entry vector_total(const struct vector *vector)
{
    struct vector_entry total = {0};
    VEC_EACH (entry, &vector->entries)
        entry_add(&total, entry, vector->is_float);
    return total;
}

bool vector_counts_samples(const struct vector *vector)
{
    if (strcmp(vector->unit, UNIT_COUNT) != 0)
        return false;
    if (!vector->has_counts)
        return metric_name_counts_samples(str_of(vector->metric));
    VEC_EACH (entry, &vector->entries)
        if (value_as_float(entry->value, vector->is_float) != (double)entry->count)
            return false;
    return true;
}
