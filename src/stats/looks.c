#include "stats/looks.h"

// All looks together spend less than this, so that a run to the time limit keeps the rest, and its
// interval is at most a fifth wider than that of a fixed number of rounds. A rule of thumb.
static const double SPENT_BY_LOOKS = 0.6;

static unsigned next_look(unsigned rounds)
{
    return rounds + (rounds + 1) / 2;
}

// Returns how many looks come before that many rounds, and whether the next one falls on it.
static unsigned count_earlier_looks(unsigned rounds, bool *is_due)
{
    unsigned count = 0, look = FIRST_LOOK;
    for (; look < rounds; look = next_look(look))
        count++;
    *is_due = look == rounds;
    return count;
}

static double spent_by(unsigned looks)
{
    return SPENT_BY_LOOKS * looks / (looks + 2);
}

bool look_is_due(unsigned rounds)
{
    bool is_due;
    count_earlier_looks(rounds, &is_due);
    return is_due;
}

double look_alpha_share(unsigned rounds, bool is_last)
{
    bool is_due;
    unsigned earlier = count_earlier_looks(rounds, &is_due);
    return (is_due && !is_last ? spent_by(earlier + 1) : 1) - spent_by(earlier);
}
