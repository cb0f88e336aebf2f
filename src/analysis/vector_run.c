#include "analysis/vector_run.h"

void run_fill_from_vector(struct run *run, const struct space *space, const struct vector *vector)
{
    uint32_t metric = run_add_metric(run, str_of(vector->metric ? vector->metric : METRIC_SAMPLES),
                                     str_of(vector->unit ? vector->unit : UNIT_COUNT));
    CLEANUP(id_list_deinit) id_list locations = {0}; // by name
    VEC_RESIZE(&locations, space_name_count(space), 0xff);
    CLEANUP(id_list_deinit) id_list frames = {0};
    VEC_EACH (entry, &vector->entries) {
        if (value_is_zero(entry->value, vector->is_real))
            continue;
        frames.len = 0;
        stacks_append_items(&space->stacks, entry->stack, &frames);
        VEC_EACH (name, &frames) {
            uint32_t *location = &locations.items[*name];
            if (*location == NO_ID)
                *location = run_add_frame_location(
                    run, (struct frame){run_intern(run, space_name(space, *name))});
            *name = *location;
        }
        uint32_t stack = stacks_extend(&run->stacks, EMPTY_STACK, frames.items, frames.len);
        uint32_t row = run_add_sample(run, stack, NO_LABELS, NO_TIME);
        if (vector->is_real)
            run_add_real(run, row, metric, entry->value.real);
        else
            run_add_whole(run, row, metric, entry->value.whole);
    }
}
