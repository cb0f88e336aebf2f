// Finishes reading a JSON profile whose samples are still of use if the file was cut short.
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "json/reader.h"

// As json_finish. But if the JSON was cut short and `has_samples`, the profile is marked as
// incomplete, with a warning.
MUST_CHECK static inline struct error *json_finish_profile(struct json_reader *json,
                                                           bool has_samples,
                                                           struct profile *profile,
                                                           struct warnings *warnings)
{
    if (!json_is_cut(json) || !has_samples)
        return json_finish(json);
    profile->is_complete = false;
    if (!input_is_cut_short(json->input)) // which is warned of for all formats
        warnings_add(warnings, WARNING_LOSS, "%s; only the samples before the cut were read",
                     json->error->message);
    return NULL;
}
