#include "formats/common/json_end.h"

struct error *json_finish_profile(struct json_reader *json, bool has_samples,
                                  struct profile *profile, struct warnings *warnings)
{
    if (!json->is_cut || !has_samples)
        return json_finish(json);
    profile->is_complete = false;
    if (!input_is_cut_short(json->input)) // which is warned of for all formats
        warnings_add(warnings, WARNING_LOSS, "%s; only the samples before the cut were read",
                     json->error->message);
    return NULL;
}
