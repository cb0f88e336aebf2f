#include "model/run.h"

void run_init(struct run *run, const struct run_needs *needs)
{
    *run = (struct run){.needs = *needs, .is_complete = true, .system.needs = needs->system};
    location_tables_init(&run->code);
    stacks_init(&run->stacks);
    sample_table_init(&run->samples);
}

void run_deinit(struct run *run)
{
    intern_deinit(&run->strings);
    location_tables_deinit(&run->code);
    stacks_deinit(&run->stacks);
    label_tables_deinit(&run->labels);
    sample_table_deinit(&run->samples);
    VEC_FREE(&run->facts);
    index_deinit(&run->fact_index);
    system_deinit(&run->system);
    *run = (struct run){0};
}

void run_end_filling(struct run *run)
{
    lazy_index_deinit(&run->samples.row_index);
    index_deinit(&run->stacks.branches);
    run->stacks.is_unindexed = true;
    system_end_filling(&run->system);
}

static bool are_strings(const struct run *run, uint32_t first, uint32_t second)
{
    return MAX(first, second) < intern_count(&run->strings);
}

static bool code_is_valid(const struct run *run)
{
    const struct location_tables *code = &run->code;
    bool valid = true;
    VEC_EACH (module, &code->modules)
        valid &= are_strings(run, module->path, module->build_id);
    for (uint32_t list = 0; list < intern_count(&code->frame_lists); list++) {
        struct frame_list frames = run_frames(run, list);
        for (size_t i = 0; i < frames.len; i++)
            valid &= are_strings(run, frames.items[i].function, frames.items[i].file) &&
                     are_strings(run, frames.items[i].system_name, 0);
    }
    VEC_EACH (location, &code->locations)
        valid &= location->module < code->modules.len &&
                 location->frames < intern_count(&code->frame_lists);
    for (size_t id = 1; id < run->stacks.nodes.len; id++)
        valid &= run->stacks.nodes.items[id].parent < id &&
                 run->stacks.nodes.items[id].item < code->locations.len;
    return valid;
}

static bool labels_are_valid(const struct run *run)
{
    bool valid = true;
    for (uint32_t set = 0; set < intern_count(&run->labels.sets); set++) {
        struct label_set labels = run_labels(run, set);
        for (size_t i = 0; i < labels.len; i++)
            valid &= are_strings(run, labels.items[i].key, labels.items[i].text) &&
                     are_strings(run, labels.items[i].unit, 0);
    }
    return valid;
}

static bool samples_are_valid(const struct run *run)
{
    const struct sample_table *samples = &run->samples;
    size_t rows = samples->stacks.len;
    if (samples->label_sets.len != rows || samples->times_ns.len != (run->needs.events ? rows : 0))
        return false;
    bool valid = !samples->metrics.len || samples->default_metric < samples->metrics.len;
    for (size_t row = 0; row < rows; row++)
        valid &= samples->stacks.items[row] < run->stacks.nodes.len &&
                 samples->label_sets.items[row] < intern_count(&run->labels.sets);
    VEC_EACH (metric, &samples->metrics)
        valid &= are_strings(run, metric->name, metric->unit) && metric->values.len <= rows &&
                 (metric->counter == NO_ID || metric->counter < samples->metrics.len);
    return valid;
}

bool run_is_valid(const struct run *run)
{
    bool valid = are_strings(run, run->default_root, 0);
    VEC_EACH (fact, &run->facts)
        valid &= are_strings(run, fact->key, fact->text) && are_strings(run, fact->unit, 0);
    return valid && code_is_valid(run) && labels_are_valid(run) && samples_are_valid(run) &&
           system_is_valid(&run->system);
}
