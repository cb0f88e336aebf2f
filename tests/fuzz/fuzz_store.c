// Takes the input for each kind of reply from ClickHouse, and for each blob of a store.

#include "fuzz.h"
#include "io/compress.h"
#include "store/coding.h"
#include "store/facts.h"
#include "store/replies.h"

static void try_listings(struct str bytes)
{
    CLEANUP(stored_runs_deinit) struct stored_runs alone = {0}, runs = {0}, sums = {0};
    error_free(facts_decode(bytes, &alone));
    error_free(reply_read_runs(bytes, &runs));
    VEC_EACH (run, &runs.list)
        REQUIRE(isfinite(run->total) && !run->unit.ptr[run->unit.len]);
    error_free(reply_read_shapes(bytes, &(struct store_query){0}, &sums));
    struct str blobs[2];
    error_free(reply_read_blobs(bytes, (uint64_t[]){0, 1}, COUNT_OF(blobs), blobs));
}

static void try_function_sums(struct str bytes)
{
    CLEANUP(intern_deinit) struct intern_table names = {0};
    CLEANUP(function_sums_deinit) function_sum_list sums = {0};
    error_free(function_sums_decode(bytes, NULL, &sums));
    struct error *err = function_sums_decode(bytes, &names, &sums);
    error_free(err);
    for (size_t i = 0; !err && i < sums.len; i++)
        REQUIRE(sums.items[i].name < intern_count(&names) && isfinite(sums.items[i].total));
}

// Mutations would hardly ever get through the compression.
static void try_unpacked_function_sums(struct str plain)
{
    static struct zstd_encoder encoder;
    CLEANUP(buffer_deinit) struct buffer packed = {0};
    buffer_add_varint(&packed, plain.len);
    zstd_encode(&encoder, 1, plain, &(number_list){0}, &packed);
    try_function_sums(buffer_str(&packed));
}

static void try_sum(struct str shape, struct str sums, struct str pieces)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    CLEANUP(buffer_deinit) struct buffer file = {0};
    buffer_add(&rows.shape, shape);
    struct error *err = reply_read_sums(sums, &rows) ?: reply_read_pieces(pieces, &rows.pieces);
    pieces_want_locations(&rows.pieces);
    error_free(err ?: rows_to_profile(&rows, &file));
    AUTO_FREE bool *is_known = NEW(bool, rows.pieces.bytes.len);
    error_free(reply_read_hashes(sums, &rows.pieces, is_known));
}

// Pieces are found by their hashes, so the damage must come before the hashing.
static void try_damaged_pieces(const struct rows *whole, struct str damage)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    CLEANUP(buffer_deinit) struct buffer piece = {0}, file = {0};
    buffer_add(&rows.shape, buffer_str(&whole->shape));
    buffer_printf(&piece, "L");
    buffer_add(&piece, str_first(damage, damage.len / 2));
    uint64_t location = pieces_add(&rows.pieces, buffer_str(&piece));
    piece.len = 0;
    buffer_printf(&piece, "S\1");
    put_u64(&piece, location);
    buffer_add(&piece, str_skip(damage, damage.len / 2));
    rows_add_stack(&rows, pieces_add(&rows.pieces, buffer_str(&piece)));
    VEC_RESIZE(&rows.amounts, whole->metric_count, 1);
    error_free(rows_to_profile(&rows, &file));
}

static const struct rows *example_rows(void)
{
    static struct rows rows;
    if (rows.shape.len)
        return &rows;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &PARCEL_NEEDS);
    profile_add_metric(&profile, STR("cpu"), STR(UNIT_NANOSECONDS));
    profile_add_integer(&profile, profile_add_summed_sample(&profile, EMPTY_STACK, NO_LABELS), 0,
                        1);
    CLEANUP(parcel_deinit) struct parcel parcel = {0};
    REQUIRE(!parcel_pack(&profile, &(struct run_heading){0}, &parcel));
    REQUIRE(!rows_from_profile(buffer_str(&parcel.profile), &rows) && rows.shape.len);
    return &rows;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {size ? (const char *)data : "", size};
    try_listings(bytes);
    try_function_sums(bytes);
    try_unpacked_function_sums(bytes);
    try_damaged_pieces(example_rows(), bytes);
    try_sum(buffer_str(&example_rows()->shape), bytes, bytes);
    try_sum(bytes, STR(""), STR(""));
    CLEANUP(rows_deinit) struct rows rows = {0};
    error_free(rows_from_profile(bytes, &rows));
    CLEANUP(store_query_deinit) struct store_query query = {0};
    error_free(store_query_parse(bytes, &query));
    return 0;
}
