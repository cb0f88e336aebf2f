// The events that a callgrind file defines as sums of others.
#pragma once

#include "profile/profile.h"

// Adds them as metrics, once the profile has its samples. `definitions` has the values of "event:"
// headers, one a line, such as "Cycles = Ir + 10 I1mr : estimated cycles". As in KCachegrind, one
// that uses an event that wasn't recorded is left out.
MUST_CHECK struct error *callgrind_derive_events(struct profile *profile, struct str definitions);
