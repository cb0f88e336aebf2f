#include "formats/json/ending.h"

struct error *json_finish_profile(struct json_reader *json, bool has_samples, struct run *run,
                                  struct warnings *warnings)
{
    if (!json->is_cut || !has_samples)
        return json_finish(json);
    run->is_complete = false;
    if (!input_is_cut_short(json->input)) // which is warned of for all formats
        warnings_add(warnings, WARNING_LOSS, "%s; only the samples before the cut were read",
                     json->error->message);
    return NULL;
}
