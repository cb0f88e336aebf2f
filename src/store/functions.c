// The sums are stored as their size and a zstd frame. That holds their count, and then a column
// each for the names, the self costs and the totals.

#include "store/functions.h"

#include <math.h>

#include "io/compress.h"
#include "store/coding.h"

enum { LEVEL = 6, FRACTION_FOLLOWS = 1 };

void function_sums_deinit(function_sum_list *sums)
{
    VEC_FREE(sums);
}

// Nearly all amounts are integers, and those are stored doubled, as varints.
static void put_amount(struct buffer *out, double amount)
{
    if (fabs(amount) < 0x1p53 && amount == trunc(amount)) {
        buffer_add_varint(out, zigzag((int64_t)amount) << 1);
    } else {
        buffer_add_varint(out, FRACTION_FOLLOWS);
        put_double(out, amount);
    }
}

static double take_amount(struct cursor *in)
{
    uint64_t code = cursor_varint(in);
    double amount =
        code == FRACTION_FOLLOWS ? take_double(in) : (double)(int64_t)unzigzag(code >> 1);
    in->failed |= !isfinite(amount);
    return amount;
}

static int compare_names(const void *a, const void *b)
{
    return COMPARE(((const struct function_sum *)a)->name, ((const struct function_sum *)b)->name);
}

void function_sums_encode(function_sum_list *sums, const struct intern_table *names,
                          struct buffer *out)
{
    if (sums->len)
        qsort(sums->items, sums->len, sizeof *sums->items, compare_names);
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    buffer_add_varint(&plain, sums->len);
    uint32_t previous = 0;
    VEC_EACH (sum, sums) {
        if (names)
            put_text(&plain, intern_get(names, sum->name));
        else
            buffer_add_varint(&plain, sum->name - previous);
        previous = sum->name;
    }
    VEC_EACH (sum, sums)
        put_amount(&plain, sum->self);
    VEC_EACH (sum, sums)
        put_amount(&plain, sum->total);
    buffer_add_varint(out, plain.len);
    CLEANUP(zstd_encoder_deinit) struct zstd_encoder encoder = {0};
    zstd_encode(&encoder, LEVEL, buffer_str(&plain), &(number_list){0}, out);
}

static bool unpack(struct str bytes, struct buffer *plain)
{
    struct cursor in = cursor_of(bytes);
    uint64_t size = cursor_varint(&in);
    struct error *err = limits_check_unpacked(&default_limits, bytes.len, size);
    error_free(err);
    if (err || in.failed)
        return false;
    VEC_RESERVE(plain, size);
    plain->len = size;
    CLEANUP(zstd_decoder_deinit) struct zstd_decoder decoder = {0};
    return !zstd_decode(&decoder, cursor_str(&in, cursor_left(&in)), plain->items, size);
}

struct error *function_sums_decode(struct str bytes, struct intern_table *names,
                                   function_sum_list *sums)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    struct cursor in = cursor_of(unpack(bytes, &plain) ? buffer_str(&plain) : STR(""));
    sums->len = 0;
    uint32_t name = 0;
    for (size_t left = take_count(&in); left && !in.failed; left--) {
        name = names ? intern_add(names, take_text(&in)) : name + (uint32_t)cursor_varint(&in);
        VEC_PUSH(sums, {name});
    }
    VEC_EACH (sum, sums)
        sum->self = take_amount(&in);
    VEC_EACH (sum, sums)
        sum->total = take_amount(&in);
    return in.failed ? error_new("a run's sums for each function are damaged") : NULL;
}
