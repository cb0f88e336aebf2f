#include "store/replies.h"

#include "store/coding.h"

static struct error *check_reply(const struct cursor *in)
{
    return in->failed ? error_new("the server's reply is damaged at byte %zu", cursor_offset(in))
                      : NULL;
}

struct error *reply_read_runs(struct str reply, struct stored_runs *runs)
{
    for (struct cursor in = cursor_of(reply); cursor_left(&in);) {
        uint64_t attempt = cursor_u64le(&in), id = cursor_u64le(&in), date = cursor_u64le(&in);
        struct str facts = take_text(&in);
        TRY(check_reply(&in));
        TRY(stored_runs_add(runs, attempt, id, (int64_t)date, facts));
    }
    return NULL;
}

struct error *reply_read_shapes(struct str reply, const struct store_query *query,
                                struct stored_runs *runs)
{
    struct cursor in = cursor_of(reply);
    bool can_sum = true;
    while (cursor_left(&in)) {
        struct stored_place place = {.query = query, .shape = take_text(&in)};
        double magnitude = take_double(&in);
        place.samples_lost = (int64_t)cursor_u64le(&in);
        can_sum &= place.shape.len && magnitude < 0x1p62; // ClickHouse's sums wrap without a word
        stored_runs_add_sum(runs, place);
    }
    if (!can_sum)
        runs->list.len = 0;
    return check_reply(&in);
}

struct error *reply_read_sums(struct str reply, struct rows *rows)
{
    struct cursor in = cursor_of(reply);
    while (cursor_left(&in)) {
        rows_add_stack(rows, cursor_u64le(&in));
        size_t count = take_count(&in);
        in.failed |= rows->stacks.len > 1 && count != rows->metric_count;
        rows->metric_count = count;
        while (count-- && !in.failed)
            VEC_PUSH(&rows->amounts, cursor_u64le(&in));
    }
    return check_reply(&in);
}

struct error *reply_read_pieces(struct str reply, struct pieces *pieces)
{
    struct cursor in = cursor_of(reply);
    while (cursor_left(&in))
        pieces_add(pieces, take_text(&in));
    return check_reply(&in);
}

struct error *reply_read_hashes(struct str reply, const struct pieces *pieces, bool *is_known)
{
    struct cursor in = cursor_of(reply);
    while (cursor_left(&in)) {
        size_t place = pieces_place_of(pieces, cursor_u64le(&in));
        if (place < pieces->bytes.len)
            is_known[place] = true;
        else
            in.failed = true;
    }
    return check_reply(&in);
}

struct error *reply_read_blobs(struct str reply, const uint64_t *attempts, size_t count,
                               struct str *blobs)
{
    memset(blobs, 0, count * sizeof *blobs);
    struct cursor in = cursor_of(reply);
    while (cursor_left(&in)) {
        uint64_t attempt = cursor_u64le(&in);
        struct str blob = take_text(&in);
        for (size_t i = 0; i < count; i++)
            if (attempts[i] == attempt)
                blobs[i] = blob;
    }
    TRY(check_reply(&in));
    for (size_t i = 0; i < count; i++)
        if (!blobs[i].len)
            return error_new(RUN_IS_GONE);
    return NULL;
}
