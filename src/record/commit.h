// Asks git about the commits of the repository that the working directory is in.
#pragma once

#include "profile/profile.h"

// The metadata that place a recording in time. The dates are texts, as date_print gives them.
#define META_DATE "date"
#define META_COMMIT "commit" // git's HEAD
#define META_COMMIT_DATE "commit-date"

struct commit {
    char hash[65]; // empty if there is no such commit, no repository or no git
    int64_t date_ns;
    char subject[200];
};

// This starts a process, so nothing may be waiting for just any child.
void commit_find(const char *revision, struct commit *commit);

// A rebase gives many commits the same date. Among those, this is larger for the later ones. It is
// 0 for a commit that wasn't found.
int64_t commit_rank_in_second(const struct commit *commit);

// HEAD as it was at the first call, which alone has the cost of commit_find.
const struct commit *commit_at_head(void);

// Sets the three entries above, as of now.
void profile_note_commit(struct profile *profile, const struct commit *commit);

struct environment;

// In a partial clone, git would fetch any object that it is asked about and lacks.
void git_forbid_fetching(struct environment *environment);
