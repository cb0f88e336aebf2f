#include "query/algebra.h"

// A difference this small beside its terms is the error of rounding them.
static const double ROUNDING = 1e-14;

static long double value_of(const struct vector *vector, const struct vector_entry *entry)
{
    return vector->is_float ? (long double)entry->value.real : (long double)entry->value.integer;
}

bool number_is_integer(long double number, int64_t *whole)
{
    if (!(fabsl(number) < 0x1p63L) || number != truncl(number))
        return false;
    *whole = (int64_t)number;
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
            term.value.real = sign * value_as_float(entry->value, other->is_float);
            const struct vector_entry *known = vector_find(vector, entry->stack);
            if (known &&
                fabs(known->value.real + term.value.real) < ROUNDING * fabs(term.value.real))
                term.value.real = -known->value.real;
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
        return error_new(ERROR_BAD_INPUT, "the values become too large to hold");
    if (!stays_integer(vector, numerator, denominator))
        vector_make_float(vector);
    VEC_EACH (entry, &vector->entries) {
        if (vector->is_float)
            entry->value.real = (double)(entry->value.real * numerator / denominator);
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
            entry->value.real = fmax((int)part * entry->value.real, 0);
        else
            entry->value.integer = MAX(part * entry->value.integer, 0);
    }
    recount_magnitude(vector);
}
