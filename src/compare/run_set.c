#include "compare/run_set.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/memory.h"
#include "compare/line_split.h"
#include "profile/profile.h"

void run_set_init(struct run_set *set)
{
    *set = (struct run_set){.metric = memory_printf(METRIC_SAMPLES),
                            .unit = memory_printf(UNIT_COUNT)};
    stack_dict_init(&set->dict);
}

void run_set_drop_lines(struct run_set *set)
{
    for (enum side side = SIDE_BASE; set->lines && side < SIDE_COUNT; side++)
        line_split_deinit(&set->lines[side]);
    free(set->lines);
    set->lines = NULL;
}

void run_set_deinit(struct run_set *set)
{
    run_set_drop_lines(set);
    stack_dict_deinit(&set->dict);
    free(set->metric);
    free(set->unit);
    VEC_EACH (run, &set->runs) {
        buffer_deinit(&run->bytes);
        scores_deinit(&run->scores);
    }
    VEC_FREE(&set->runs);
    VEC_FREE(&set->columns);
    VEC_FREE(&set->column_of_stack);
    VEC_EACH (run, &set->left_out) {
        free(run->name);
        free(run->reason);
    }
    VEC_FREE(&set->left_out);
}

void run_set_note_left_out(struct run_set *set, enum side side, const char *name,
                           const char *reason)
{
    VEC_PUSH(&set->left_out, {side, memory_printf("%s", name), memory_printf("%s", reason)});
}

static double positive_metadata(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return entry && entry->is_number && entry->number > 0 ? (double)entry->number : 0;
}

struct run_summary run_summarize(const struct profile *profile)
{
    struct run_summary summary = {
        .resources = {[RESOURCE_WALL] = positive_metadata(profile, META_WALL_TIME),
                      [RESOURCE_CPU] = positive_metadata(profile, META_CPU_TIME),
                      [RESOURCE_PEAK_MEMORY] = positive_metadata(profile, META_PEAK_MEMORY)},
        .is_interleaved = positive_metadata(profile, META_INTERLEAVED) > 0,
        .has_fixed_length = positive_metadata(profile, META_FIXED_LENGTH) > 0,
        .output_digest = (int64_t)fmin(positive_metadata(profile, META_OUTPUT_DIGEST), UINT32_MAX),
        .queue_ns = positive_metadata(profile, META_QUEUE_TIME),
        .round = (int64_t)fmin(positive_metadata(profile, META_ROUND), UINT32_MAX),
        .is_duet = positive_metadata(profile, META_DUET) > 0,
        .has_unseen = positive_metadata(profile, META_UNSEEN) > 0,
        .alpha_share = fmin(positive_metadata(profile, META_ALPHA_SHARE) / 1e6, 1),
        .variant_count = (size_t)fmin(positive_metadata(profile, META_VARIANT_COUNT), UINT8_MAX),
    };
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        AUTO_FREE char *key = memory_printf(META_SAMPLE_WEIGHT "%s", heap_metrics[metric].name);
        summary.heap_weights[metric] = positive_metadata(profile, key);
    }
    if (summary.is_duet)
        summary.resources[RESOURCE_WALL] = summary.resources[RESOURCE_CPU];
    summary.has_queue_time =
        !summary.is_duet && profile_find_metadata(profile, STR(META_QUEUE_TIME)) &&
        summary.queue_ns < summary.resources[RESOURCE_WALL] && summary.resources[RESOURCE_CPU] > 0;
    const struct metadata_entry *experiment = profile_find_metadata(profile, STR(META_EXPERIMENT));
    if (experiment && summary.round) {
        struct str name = profile_string(profile, experiment->text);
        summary.experiment = hash_bytes(name.ptr, name.len) ?: 1;
    }
    return summary;
}

bool run_set_has_heap(const struct run_set *set)
{
    VEC_EACH (run, &set->runs)
        if (run->summary.heap_weights[HEAP_ALLOCATED] == 0)
            return false;
    return set->runs.len;
}

enum heap_metric run_set_heap_metric(const struct run_set *set)
{
    return run_set_has_heap(set) ? heap_metric_named(str_of(set->metric)) : HEAP_METRIC_COUNT;
}

void run_set_name_heap_metric(struct run_set *set, enum heap_metric metric)
{
    free(set->metric);
    free(set->unit);
    set->metric = memory_printf("%s", heap_metrics[metric].name);
    set->unit = memory_printf("%s", heap_metrics[metric].unit);
}

static struct compared_stack *find_or_add_column(struct run_set *set, uint32_t stack,
                                                 uint32_t root_depth)
{
    if (stack >= set->column_of_stack.len)
        VEC_RESIZE(&set->column_of_stack, set->dict.stacks.nodes.len, 0xff);
    uint32_t *column = &set->column_of_stack.items[stack];
    if (*column == NO_ID) {
        *column = (uint32_t)set->columns.len;
        VEC_PUSH(&set->columns, {stack, root_depth});
    }
    return &set->columns.items[*column];
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (a) {
        uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

static void describe(struct run_set *set, const struct vector *vector)
{
    if (value_is_zero(vector->magnitude, vector->is_float))
        return;
    if (!set->columns.len) {
        free(set->metric);
        free(set->unit);
        set->metric = memory_printf("%s", vector->metric);
        set->unit = memory_printf("%s", vector->unit);
    }
    set->is_float |= vector->is_float;
    set->lacks_counts |= !vector->has_counts;
    set->sample_count += (double)vector_total(vector).count;
    VEC_EACH (entry, &vector->entries)
        set->sampled_sum += entry->count ? value_as_float(entry->value, vector->is_float) : 0;
}

struct error *run_set_add(struct run_set *set, enum side side, const struct vector *vector,
                          struct run_summary summary)
{
    VEC_EACH (entry, &vector->entries)
        if (value_as_float(entry->value, vector->is_float) < 0)
            return error_new("holds a negative value, which no run can have");
    describe(set, vector);

    struct packed_run run = {.is_float = vector->is_float, .summary = summary};
    for (size_t i = 0; !run.is_float && run.divisor != 1 && i < vector->entries.len; i++)
        run.divisor =
            greatest_common_divisor(run.divisor, (uint64_t)vector->entries.items[i].value.integer);
    VEC_EACH (entry, &vector->entries) {
        union value value = entry->value;
        if (value_is_zero(value, run.is_float))
            continue;
        find_or_add_column(set, entry->stack, entry->root_depth)->sums[side] +=
            run.is_float ? (long double)value.floating : (long double)value.integer;
        buffer_add_varint(&run.bytes, entry->stack);
        // A float is stored as its bits.
        buffer_add_varint(&run.bytes, (uint64_t)value.integer / MAX(run.divisor, 1));
    }
    set->divisor = greatest_common_divisor(set->divisor, run.divisor);
    run.bytes.cap = run.bytes.len + 1;
    run.bytes.items = memory_resize(run.bytes.items, run.bytes.cap, 1);

    VEC_PUSH(&set->runs, run);
    set->design.runs++;
    set->design.base_runs += side == SIDE_BASE;
    return NULL;
}

void run_set_unpack(const struct run_set *set, size_t run, cell_list *cells)
{
    const struct packed_run *packed = &set->runs.items[run];
    struct cursor in = cursor_of(buffer_str(&packed->bytes));
    cells->len = 0;
    while (cursor_left(&in)) {
        uint32_t column = set->column_of_stack.items[cursor_varint(&in)];
        union value value = {.integer = (int64_t)(cursor_varint(&in) * MAX(packed->divisor, 1))};
        VEC_PUSH(cells, {column, value_as_float(value, packed->is_float)});
    }
}

void run_set_scale(struct run_set *set, size_t run, const double *factors)
{
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    run_set_unpack(set, run, &cells);
    struct packed_run *packed = &set->runs.items[run];
    CLEANUP(buffer_deinit) struct buffer old = packed->bytes;
    packed->bytes = (struct buffer){0};
    struct cursor in = cursor_of(buffer_str(&old));
    VEC_EACH (cell, &cells) {
        union value value = {.floating = cell->value * factors[cell->column]};
        set->columns.items[cell->column].sums[design_side(set->design, run)] +=
            value.floating - cell->value;
        buffer_add_varint(&packed->bytes, cursor_varint(&in));
        buffer_add_varint(&packed->bytes, (uint64_t)value.integer);
        cursor_varint(&in);
    }
    packed->is_float = set->is_float = true;
    packed->divisor = 0;
}

void cell_list_deinit(cell_list *cells)
{
    VEC_FREE(cells);
}

struct run_set_whole run_set_narrow(struct run_set *set, const bool *chosen)
{
    struct run_set_whole whole = {set->design, set->runs.items, set->columns.items};
    set->design = (struct design){.alpha_share = whole.design.alpha_share};
    set->runs.items = NEW(struct packed_run, whole.design.runs);
    set->columns.items = NEW(struct compared_stack, set->columns.len);
    for (size_t i = 0; i < set->columns.len; i++) {
        struct compared_stack *column = &set->columns.items[i];
        *column = whole.columns[i];
        column->sums[SIDE_BASE] = column->sums[SIDE_NEW] = 0;
    }
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < whole.design.runs; run++) {
        if (!chosen[run])
            continue;
        enum side side = design_side(whole.design, run);
        set->runs.items[set->design.runs] = whole.runs[run];
        run_set_unpack(set, set->design.runs++, &cells);
        set->design.base_runs += side == SIDE_BASE;
        VEC_EACH (cell, &cells)
            set->columns.items[cell->column].sums[side] += cell->value;
    }
    set->runs.len = set->design.runs;
    return whole;
}

void run_set_restore(struct run_set *set, struct run_set_whole whole)
{
    free(set->runs.items);
    free(set->columns.items);
    set->design = whole.design;
    set->runs.items = whole.runs;
    set->runs.len = whole.design.runs;
    set->columns.items = whole.columns;
}

void run_set_keep(struct run_set *set, const bool *chosen)
{
    struct run_set_whole whole = run_set_narrow(set, chosen);
    set->runs.cap = whole.design.runs;
    set->columns.cap = set->columns.len;
    for (size_t run = 0; run < whole.design.runs; run++)
        if (!chosen[run]) {
            buffer_deinit(&whole.runs[run].bytes);
            scores_deinit(&whole.runs[run].scores);
        }
    free(whole.runs);
    free(whole.columns);
}

void run_set_normalize(struct run_set *set, struct warnings *warnings)
{
    stacks_normalize(&set->dict, &set->columns, warnings);
    AUTO_FREE struct compared_stack *old = set->columns.items;
    size_t old_count = set->columns.len;
    CLEANUP(id_list_deinit) id_list old_of_stack = set->column_of_stack;
    memset(&set->columns, 0, sizeof set->columns);
    set->column_of_stack = (id_list){0};
    VEC_RESIZE(&set->column_of_stack, set->dict.stacks.nodes.len, 0xff);

    AUTO_FREE uint32_t *successors = NEW(uint32_t, old_count);
    for (size_t i = 0; i < old_count; i++) {
        struct compared_stack *column = find_or_add_column(set, old[i].stack, old[i].root_depth);
        column->sums[SIDE_BASE] += old[i].sums[SIDE_BASE];
        column->sums[SIDE_NEW] += old[i].sums[SIDE_NEW];
        successors[i] = set->column_of_stack.items[old[i].stack];
    }
    // The packed runs still name the stacks that they were read with.
    for (size_t stack = 0; stack < old_of_stack.len; stack++)
        if (old_of_stack.items[stack] != NO_ID)
            set->column_of_stack.items[stack] = successors[old_of_stack.items[stack]];
}

struct error *run_set_mean(const struct run_set *set, enum side side, struct vector *mean)
{
    size_t runs = design_side_runs(set->design, side);
    vector_describe(mean, str_of(set->metric), str_of(set->unit));
    mean->is_float =
        runs > 1 || set->runs.items[side == SIDE_BASE ? 0 : set->runs.len - 1].is_float;
    VEC_EACH (column, &set->columns) {
        struct vector_entry entry = {column->stack, column->root_depth};
        if (mean->is_float)
            entry.value.floating = (double)(column->sums[side] / runs);
        else
            entry.value.integer = (int64_t)column->sums[side];
        TRY(vector_add(mean, entry));
    }
    return NULL;
}

struct column_survey *run_set_survey(const struct run_set *set)
{
    struct column_survey *surveys = NEW(struct column_survey, set->columns.len);
    AUTO_FREE double *values = NEW(double, set->columns.len);
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < set->runs.len; run++) {
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            values[cell->column] += cell->value;
        VEC_EACH (cell, &cells) {
            struct column_survey *survey = &surveys[cell->column];
            double value = values[cell->column];
            if (value == 0)
                continue;
            values[cell->column] = 0;
            survey->runs[design_side(set->design, run)]++;
            survey->least = survey->most > 0 ? MIN(survey->least, value) : value;
            survey->most = MAX(survey->most, value);
        }
    }
    return surveys;
}
