#include "record/runtimes/python/match.h"

#include "record/clock.h"

#define NEAR_NS (5 * MILLISECOND_NS) // between a sample and another whose snapshot may serve it
#define AT_ONCE_NS 100000            // as soon as an idle machine wakes the watcher

enum {
    NEIGHBOURS = 4, // on either side, that may stand in for a sample
    MAX_VOTES = 1 << 16,
};

size_t trail_find(const struct trail *trail, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = trail->snapshots.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (trail->snapshots.items[middle]->time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The snapshots around a sample.
struct search {
    const struct evidence *evidence;
    const snapshot_list *snapshots;
    size_t next; // the first after it
};

// Counts outwards from the sample, after and before in turn. Returns NULL where there is none.
static const struct snapshot *nearby(const struct search *search, size_t rank)
{
    size_t index = rank % 2 ? search->next - 1 - rank / 2 : search->next + rank / 2;
    return index < search->snapshots->len ? search->snapshots->items[index] : NULL;
}

// Whether it was taken before the thread's next sample.
static bool is_prompt(const struct snapshot *snapshot, const struct evidence *evidence)
{
    return snapshot && snapshot->cause.time_ns == evidence->time_ns;
}

static bool has_anchor(const struct evaluation *evaluation, const struct python_frame *frame)
{
    return frame->anchor >= evaluation->low && frame->anchor < evaluation->high;
}

// How much of a snapshot agrees with the sample's C stack.
struct fit {
    size_t count;     // of its outermost frames
    size_t innermost; // the first of those that the innermost evaluation runs; `count` if none
};

static struct fit fit_of(const struct snapshot *snapshot, const struct evidence *evidence)
{
    size_t at = 0, first = 0;
    while (at < snapshot->count && snapshot->frames[at].anchor >= evidence->limit)
        at++;
    VEC_EACH (evaluation, &evidence->evaluations) {
        for (first = at; at < snapshot->count && has_anchor(evaluation, &snapshot->frames[at]);)
            at++;
        if (at == first)
            break;
    }
    return (struct fit){at, first};
}

static bool fits_wholly(const struct snapshot *snapshot, const struct evidence *evidence)
{
    struct fit fit = fit_of(snapshot, evidence);
    return !evidence->evaluations.len ||
           (fit.innermost < fit.count && fit.count == snapshot->count);
}

static struct match all_of(const struct snapshot *snapshot)
{
    return (struct match){snapshot, snapshot->count, snapshot->frames[snapshot->count - 1].offset};
}

// ---- By the instruction pointer.

// The start itself is left out, as some versions keep that in a register too.
static bool points_into(uint64_t pointer, const struct python_frame *frame)
{
    return pointer > frame->code.start && pointer <= frame->code.end;
}

static void vote(struct place_votes *votes, const struct evidence *evidence,
                 const struct python_frame *frame)
{
    if (votes->total == MAX_VOTES)
        return;
    votes->total++;
    for (size_t i = 0; i < evidence->place_count; i++)
        votes->counts[i] += points_into(evidence->places[i], frame);
}

// Returns REGISTER_COUNT if none has a vote.
static size_t best_register(const struct place_votes *votes)
{
    size_t best = REGISTER_COUNT;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (votes->counts[i] > (best == REGISTER_COUNT ? 0 : votes->counts[best]))
            best = i;
    return best;
}

static bool is_among(const uint64_t *places, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (places[i] == address)
            return true;
    return false;
}

// The evaluation function also keeps the address of its frame. That depends on the sizes of all the
// callers' frames, so it mostly tells one way of reaching a function from another. A pointer that
// may be left over from another function counts only if that address is in a register.
static struct match match_pointer(const struct search *search, uint64_t pointer, bool may_be_stale)
{
    const struct evidence *evidence = search->evidence;
    const struct evaluation *innermost = &VEC_LAST(&evidence->evaluations);
    size_t place_count = may_be_stale ? REGISTER_COUNT : evidence->place_count;
    size_t reach = may_be_stale ? NEIGHBOURS : TRAIL_LENGTH;
    struct match second_best = {0};
    for (size_t rank = 0; rank < 2 * reach; rank++) {
        const struct snapshot *snapshot = nearby(search, rank);
        size_t count = snapshot ? snapshot->count : 0;
        for (; count && snapshot->frames[count - 1].anchor < innermost->high; count--) {
            const struct python_frame *frame = &snapshot->frames[count - 1];
            if (!has_anchor(innermost, frame) || !points_into(pointer, frame) ||
                fit_of(snapshot, evidence).count < count)
                continue;
            struct match match = {snapshot, count,
                                  may_be_stale ? frame->offset : pointer - 1 - frame->code.start};
            if (is_among(evidence->places, place_count, frame->address))
                return match;
            if (!may_be_stale && !second_best.snapshot)
                second_best = match;
        }
    }
    return second_best;
}

// For some of its instructions, the evaluation function moves the pointer out of its register.
static struct match match_places(const struct search *search, const struct place_votes *votes)
{
    const struct evidence *evidence = search->evidence;
    size_t usual = best_register(votes);
    struct match match = match_pointer(search, evidence->places[usual], false);
    for (size_t i = 0; i < evidence->place_count && !match.snapshot; i++)
        if (votes->counts[i] && i != usual)
            match = match_pointer(search, evidence->places[i], true);
    return match;
}

// ---- Without it.

static bool is_same_frame(const struct python_frame *a, const struct python_frame *b)
{
    return a->address == b->address && a->code.function == b->code.function;
}

// The number of outermost frames that both have. Each but the last is at the same instruction.
static size_t count_shared(const struct snapshot *a, const struct snapshot *b)
{
    size_t count = 0;
    while (count < MIN(a->count, b->count) && is_same_frame(&a->frames[count], &b->frames[count]) &&
           (!count || a->frames[count - 1].offset == b->frames[count - 1].offset))
        count++;
    return count;
}

// Whether the watcher passed over many samples before it took the next snapshot, which must exist.
static bool was_away(const struct search *search)
{
    const struct snapshot *before = nearby(search, 1);
    return !before || before->time_ns + NEAR_NS < nearby(search, 0)->cause.time_ns;
}

// A function that is too brief to be in any snapshot has no known callers. Snapshots catch such
// functions as often as samples do, so a nearby one that did is a fair sample in its place. That
// doesn't hold where the watcher was away, and missed long functions too.
static const struct snapshot *find_stand_in(const struct search *search)
{
    if (!is_prompt(nearby(search, 0), search->evidence) && was_away(search))
        return NULL;
    for (size_t rank = 0; rank < 2 * (size_t)NEIGHBOURS; rank++) {
        const struct snapshot *snapshot = nearby(search, rank);
        if (snapshot && snapshot->is_novel)
            return snapshot;
    }
    return nearby(search, 0);
}

// What was there both before and after the sample was there in between. It may have called
// another function meanwhile, which is likely if the sample's pointer is into none that is known.
static struct match match_surroundings(const struct search *search, bool may_have_called)
{
    const struct snapshot *after = nearby(search, 0), *before = nearby(search, 1);
    const struct snapshot *snapshot = after ?: before;
    if (!snapshot)
        return (struct match){.is_doubtful = true};
    size_t shared = after && before ? count_shared(after, before) : 1;
    size_t count = MIN(shared, fit_of(snapshot, search->evidence).count);
    bool has_stayed = after && before && shared == after->count && shared == before->count &&
                      (!was_away(search) ||
                       (!may_have_called && all_of(after).offset == all_of(before).offset)) &&
                      fits_wholly(after, search->evidence);
    return (struct match){snapshot, count, count ? snapshot->frames[count - 1].offset : 0,
                          !has_stayed};
}

struct match trail_match(const struct trail *trail, const struct evidence *evidence,
                         struct place_votes *votes)
{
    struct search search = {evidence, &trail->snapshots, trail_find(trail, evidence->time_ns)};
    const struct snapshot *after = nearby(&search, 0);
    bool fits = after && fits_wholly(after, evidence);
    if (fits && evidence->was_waiting && is_prompt(after, evidence))
        return all_of(after);
    bool has_pointer = evidence->evaluations.len; // not if the C stack wasn't copied far enough
    if (has_pointer && fits)
        vote(votes, evidence, &after->frames[after->count - 1]);
    has_pointer = has_pointer && best_register(votes) < REGISTER_COUNT;
    struct match match = has_pointer ? match_places(&search, votes) : (struct match){0};
    if (match.snapshot)
        return match;
    if (after && !evidence->has_native_callee &&
        after->cause.time_ns < evidence->time_ns + NEAR_NS) {
        const struct snapshot *stand_in = has_pointer ? find_stand_in(&search) : after;
        if (stand_in)
            return all_of(stand_in);
    }
    if (fits && is_prompt(after, evidence) &&
        (evidence->is_at_rest || (!has_pointer && after->time_ns < evidence->time_ns + AT_ONCE_NS)))
        return all_of(after);
    return match_surroundings(&search, has_pointer && !evidence->is_at_rest);
}
