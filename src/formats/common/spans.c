#include "formats/common/spans.h"

static void add_interval(struct span_track *track, int64_t from, __int128_t to)
{
    struct profile *profile = track->profile;
    uint32_t row =
        profile_add_sample(profile, track->stack, track->labels, track->is_timed ? from : NO_TIME);
    if (to - from > INT64_MAX)
        profile->samples.metrics.items[track->metric].has_overflowed = true;
    else
        profile_add_integer(profile, row, track->metric, (int64_t)(to - from));
}

static void advance(struct span_track *track, int64_t at)
{
    if (track->has_begun && at <= track->now)
        return;
    if (track->stack != EMPTY_STACK)
        add_interval(track, track->now, at);
    track->has_begun = true;
    track->now = at;
}

void spans_open(struct span_track *track, int64_t at, uint32_t location)
{
    advance(track, at);
    track->stack = stacks_push(&track->profile->stacks, track->stack, location);
}

void spans_close(struct span_track *track, int64_t at)
{
    advance(track, at);
    if (track->stack != EMPTY_STACK)
        track->stack = track->profile->stacks.nodes.items[track->stack].parent;
}

uint32_t spans_innermost(const struct span_track *track)
{
    return track->stack == EMPTY_STACK ? NO_ID
                                       : track->profile->stacks.nodes.items[track->stack].item;
}
