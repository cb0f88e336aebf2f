// Gives the files of a run that was made in a checkout the paths that they have in the user's
// working tree, so that where a revision was built never shows as a change.
//
// A line of META_ALIASES that starts with a slash is the root of a checkout. It is taken out of
// every path.
#pragma once

#include "profile/profile.h"

// The profile can't be added to afterwards.
void profile_drop_checkout_roots(struct profile *profile);
