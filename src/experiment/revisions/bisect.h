// Finds the commit that made a command worse.
//
// It first compares the two ends, and learns from that verdict what to look for (compare/gauge.h).
// It then searches one line of descent (stats/bisection.h). If that leads to a merge, it searches
// the merged branch in the same way, against the commit that the branch began from. So a branch is
// never blamed for lacking a later speed-up, and most branches are never built.
#pragma once

#include "experiment/revisions/trials.h"

struct described_commit {
    struct commit_id id;
    char *subject;
};

// The commits after `good`, up to `bad`, hold that share of the change.
struct rest_of_change {
    struct commit_id good, bad;
    double share;
};

enum bisect_status {
    BISECT_NOT_WORSE,
    BISECT_FOUND,
    BISECT_HIDDEN,      // by commits that don't work
    BISECT_UNCONFIRMED, // no commit is clearly worse than its parent
};

// A zeroed struct is safe to deinit.
struct bisect_answer {
    enum bisect_status status;
    struct commit_id ends[SIDE_COUNT];
    bool has_failed_gate; // between the ends
    // The two commits that `runs` compare: the last good and the first bad one, or else the ends.
    struct commit_id commits[SIDE_COUNT];
    struct source_list runs[SIDE_COUNT];
    VEC(struct described_commit) candidates; // the newest first; if found, that commit alone
    double explained;                        // a share of the change between the ends
    VEC(struct rest_of_change) rests;
    commit_list skipped;
    struct buffer diff; // between the two commits, if found
    size_t run_count;   // that this process made
};

// Hears of each step when it is done, and its error ends the search. The warnings of the trials'
// context then hold the news.
struct bisect_listener {
    struct error *(*call)(void *arg);
    void *arg;
};

// Fails unless there is something to search: `good` must be an earlier commit than `bad`.
MUST_CHECK struct error *bisect_find_ends(const struct repository *repository, const char *good,
                                          const char *bad, struct bisect_answer *answer);

// Completes an answer that has its ends.
MUST_CHECK struct error *bisect_run(struct trials *trials, struct bisect_listener listener,
                                    struct bisect_answer *answer);
void bisect_answer_deinit(struct bisect_answer *answer);
