#include "profile/profile.h"

void profile_init(struct profile *profile, const struct profile_needs *needs)
{
    *profile = (struct profile){.needs = *needs,
                                .limits = &default_limits,
                                .is_complete = true,
                                .system.needs = needs->system};
    location_tables_init(&profile->code);
    stacks_init(&profile->stacks);
    sample_table_init(&profile->samples);
}

void profile_deinit(struct profile *profile)
{
    intern_deinit(&profile->strings);
    location_tables_deinit(&profile->code);
    stacks_deinit(&profile->stacks);
    label_tables_deinit(&profile->labels);
    sample_table_deinit(&profile->samples);
    VEC_FREE(&profile->metadata);
    index_deinit(&profile->metadata_index);
    system_deinit(&profile->system);
    *profile = (struct profile){0};
}

void profile_end_filling(struct profile *profile)
{
    lazy_index_deinit(&profile->samples.row_index);
    index_deinit(&profile->stacks.branches);
    profile->stacks.is_unindexed = true;
    system_end_filling(&profile->system);
}

static bool are_strings(const struct profile *profile, uint32_t first, uint32_t second)
{
    return MAX(first, second) < intern_count(&profile->strings);
}

static bool code_is_valid(const struct profile *profile)
{
    const struct location_tables *code = &profile->code;
    bool valid = true;
    VEC_EACH (module, &code->modules)
        valid &= are_strings(profile, module->path, module->build_id);
    for (uint32_t list = 0; list < intern_count(&code->frame_lists); list++) {
        struct frame_list frames = profile_frames(profile, list);
        for (size_t i = 0; i < frames.len; i++)
            valid &= are_strings(profile, frames.items[i].function, frames.items[i].file) &&
                     are_strings(profile, frames.items[i].system_name, 0);
    }
    VEC_EACH (location, &code->locations)
        valid &= location->module < code->modules.len &&
                 location->frames < intern_count(&code->frame_lists);
    for (size_t id = 1; id < profile->stacks.nodes.len; id++)
        valid &= profile->stacks.nodes.items[id].parent < id &&
                 profile->stacks.nodes.items[id].item < code->locations.len;
    return valid;
}

static bool labels_are_valid(const struct profile *profile)
{
    bool valid = true;
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        struct label_set labels = profile_labels(profile, set);
        for (size_t i = 0; i < labels.len; i++)
            valid &= are_strings(profile, labels.items[i].key, labels.items[i].text) &&
                     are_strings(profile, labels.items[i].unit, 0);
    }
    return valid;
}

static bool samples_are_valid(const struct profile *profile)
{
    const struct sample_table *samples = &profile->samples;
    size_t rows = samples->stacks.len;
    if (samples->label_sets.len != rows ||
        samples->times_ns.len != (profile->needs.events ? rows : 0))
        return false;
    bool valid = !samples->metrics.len || samples->default_metric < samples->metrics.len;
    for (size_t row = 0; row < rows; row++)
        valid &= samples->stacks.items[row] < profile->stacks.nodes.len &&
                 samples->label_sets.items[row] < intern_count(&profile->labels.sets);
    VEC_EACH (metric, &samples->metrics)
        valid &= are_strings(profile, metric->name, metric->unit) && metric->values.len <= rows &&
                 (metric->counter == NO_ID || metric->counter < samples->metrics.len);
    return valid;
}

bool profile_is_valid(const struct profile *profile)
{
    bool valid = are_strings(profile, profile->default_root, 0);
    VEC_EACH (fact, &profile->metadata)
        valid &= are_strings(profile, fact->key, fact->text) && are_strings(profile, fact->unit, 0);
    return valid && code_is_valid(profile) && labels_are_valid(profile) &&
           samples_are_valid(profile) && system_is_valid(&profile->system);
}
