// The end of a JSON profile of which a part is still of use.
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "json/reader.h"

// As json_finish. But if the JSON was cut short and `has_samples`, the profile is marked as
// incomplete, with a warning.
MUST_CHECK struct error *json_finish_profile(struct json_reader *json, bool has_samples,
                                             struct profile *profile, struct warnings *warnings);
