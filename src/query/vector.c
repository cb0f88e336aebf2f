#include "query/vector.h"

#include "base/hash.h"
#include "base/memory.h"
#include "profile/profile.h"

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
    vector->magnitude.floating = (double)vector->magnitude.integer;
    VEC_EACH (entry, &vector->entries)
        entry->value.floating = (double)entry->value.integer;
}

void vector_expect(const struct vector *vector, uint32_t stack)
{
    index_prefetch(&vector->by_stack.index, hash_integer(stack));
}

// Returns NULL for a stack that isn't there. The pointer lasts until the next addition.
static struct vector_entry *vector_find(struct vector *vector, uint32_t stack)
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
        return error_new("the values add up to more than 64 bits hold");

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

// Arithmetic.

// A difference this small beside its terms is the error of rounding them.
static const double ROUNDING = 1e-14;

static long double value_of(const struct vector *vector, const struct vector_entry *entry)
{
    return vector->is_float ? (long double)entry->value.floating
                            : (long double)entry->value.integer;
}

bool number_is_integer(long double number, int64_t *integer)
{
    if (!(fabsl(number) < 0x1p63L) || number != truncl(number))
        return false;
    *integer = (int64_t)number;
    return true;
}

long double vector_norm(const struct vector *vector)
{
    long double norm = 0;
    VEC_EACH (entry, &vector->entries)
        norm += fabsl(value_of(vector, entry));
    return norm;
}

// Forgets what cancelled out, so that it doesn't count towards an overflow.
static void recount_magnitude(struct vector *vector)
{
    vector->has_counts = false;
    vector->magnitude = (union value){0};
    VEC_EACH (entry, &vector->entries)
        value_add_magnitude(&vector->magnitude, entry->value, vector->is_float);
}

static struct error *add_signed(struct vector *vector, const struct vector *other, int sign)
{
    if (!vector->unit && other->unit)
        vector_describe(vector, str_of(other->metric), str_of(other->unit));
    if (other->is_float)
        vector_make_float(vector);
    VEC_EACH (entry, &other->entries) {
        struct vector_entry term = {entry->stack, entry->root_depth};
        if (vector->is_float) {
            term.value.floating = sign * value_as_float(entry->value, other->is_float);
            const struct vector_entry *known = vector_find(vector, entry->stack);
            if (known && fabs(known->value.floating + term.value.floating) <
                             ROUNDING * fabs(term.value.floating))
                term.value.floating = -known->value.floating;
        } else {
            term.value.integer = sign * entry->value.integer;
        }
        TRY(vector_add(vector, term));
    }
    recount_magnitude(vector);
    return NULL;
}

struct error *vector_plus(struct vector *vector, const struct vector *other)
{
    return add_signed(vector, other, 1);
}

struct error *vector_minus(struct vector *vector, const struct vector *other)
{
    return add_signed(vector, other, -1);
}

static bool stays_integer(const struct vector *vector, long double numerator,
                          long double denominator)
{
    int64_t times, over, product;
    if (vector->is_float || !number_is_integer(numerator, &times) ||
        !number_is_integer(denominator, &over) ||
        __builtin_mul_overflow(vector->magnitude.integer, llabs(times), &product))
        return false;
    VEC_EACH (entry, &vector->entries)
        if (entry->value.integer * times % over)
            return false;
    return true;
}

struct error *vector_scale(struct vector *vector, long double numerator, long double denominator)
{
    if (!isfinite((double)(vector_norm(vector) * numerator / denominator)))
        return error_new("the values become too large to hold");
    if (!stays_integer(vector, numerator, denominator))
        vector_make_float(vector);
    VEC_EACH (entry, &vector->entries) {
        if (vector->is_float)
            entry->value.floating = (double)(entry->value.floating * numerator / denominator);
        else
            entry->value.integer = entry->value.integer * (int64_t)numerator / (int64_t)denominator;
    }
    recount_magnitude(vector);
    return NULL;
}

void vector_keep_part(struct vector *vector, enum vector_part part)
{
    VEC_EACH (entry, &vector->entries) {
        if (vector->is_float)
            entry->value.floating = fmax((int)part * entry->value.floating, 0);
        else
            entry->value.integer = MAX(part * entry->value.integer, 0);
    }
    recount_magnitude(vector);
}
