#include "query/vector_profile.h"

void profile_fill_from_vector(struct profile *profile, const struct stack_dict *dict,
                              const struct vector *vector)
{
    uint32_t metric =
        profile_add_metric(profile, str_of(vector->metric ? vector->metric : METRIC_SAMPLES),
                           str_of(vector->unit ? vector->unit : UNIT_COUNT));
    CLEANUP(id_list_deinit) id_list locations = {0}; // by name
    VEC_RESIZE(&locations, stack_dict_name_count(dict), 0xff);
    CLEANUP(id_list_deinit) id_list frames = {0};
    VEC_EACH (entry, &vector->entries) {
        if (value_is_zero(entry->value, vector->is_float))
            continue;
        frames.len = 0;
        stacks_append_items(&dict->stacks, entry->stack, &frames);
        VEC_EACH (name, &frames) {
            uint32_t *location = &locations.items[*name];
            if (*location == NO_ID)
                *location = profile_add_frame_location(
                    profile, (struct frame){profile_intern(profile, stack_dict_name(dict, *name))});
            *name = *location;
        }
        uint32_t stack = stacks_extend(&profile->stacks, EMPTY_STACK, frames.items, frames.len);
        uint32_t row = profile_add_sample(profile, stack, NO_LABELS, NO_TIME);
        if (vector->is_float)
            profile_add_float(profile, row, metric, entry->value.real);
        else
            profile_add_integer(profile, row, metric, entry->value.integer);
    }
}
