#include "analysis/extract.h"

#include "analysis/project.h"
#include "analysis/select.h"

struct extractor {
    struct space space;
    struct selector selector;
    struct merger *merger;
    bool spells;
    id_list by_spelled_frame; // locations of the result; NO_ID until first used
    id_list path, depths, locations;
    // Events repeat their stacks, so each is worked out once for each way that labels bear on it.
    struct intern_table pairs;
    id_list stack_by_pair; // of the result; NO_ID where the view drops it
};

static void extractor_deinit(struct extractor *extractor)
{
    selector_deinit(&extractor->selector);
    space_deinit(&extractor->space);
    VEC_FREE(&extractor->by_spelled_frame);
    VEC_FREE(&extractor->path);
    VEC_FREE(&extractor->depths);
    VEC_FREE(&extractor->locations);
    intern_deinit(&extractor->pairs);
    VEC_FREE(&extractor->stack_by_pair);
}

static bool adds_root_frames(const struct extraction *extraction)
{
    return extraction->style != EXTRACT_AS_IS && extraction->view->root;
}

static bool changes_stacks(const struct extraction *extraction)
{
    const struct view *view = extraction->view;
    return view->hide.len || view->show_from.len || view->fold_recursion ||
           adds_root_frames(extraction) || extraction->style == EXTRACT_SPELLED;
}

bool extraction_changes_runs(const struct extraction *extraction)
{
    const struct view *view = extraction->view;
    return changes_stacks(extraction) || view_drops_samples(view) || view->time.is_set ||
           view->root || extraction->metric;
}

// Takes from the path, at `*at`, what is left of the frames of one location.
static uint32_t take_location(struct extractor *extractor, size_t *at)
{
    const struct speller *speller = &extractor->selector.speller;
    const uint32_t *path = extractor->path.items;
    uint32_t location = speller->frames.items[path[*at]].location;
    id_list *depths = &extractor->depths;
    depths->len = 0;
    do {
        uint32_t depth = speller->frames.items[path[*at]].depth;
        if (!depths->len || VEC_LAST(depths) != depth)
            VEC_PUSH(depths, depth);
    } while (++*at < extractor->path.len && path[*at] > path[*at - 1] &&
             speller->frames.items[path[*at]].location == location);

    const struct run *run = speller->run;
    if (depths->len < run_frames(run, run->code.locations.items[location].frames).len)
        return merger_part_of_location(extractor->merger, location, depths);
    return merger_location(extractor->merger, location);
}

static uint32_t add_spelled_location(struct extractor *extractor, struct spelled_frame spelled)
{
    const struct run *run = extractor->selector.speller.run;
    struct run *result = &extractor->merger->run;
    struct location location = run->code.locations.items[spelled.location];
    struct str module = run_string(run, run->code.modules.items[location.module].path);
    struct frame_list frames = run_frames(run, location.frames);
    struct frame own = frames.len ? frames.items[spelled.depth]
                                  : (struct frame){.flags = module_path_flags(module)};
    struct frame frame = {run_intern(result, space_name(&extractor->space, spelled.name)),
                          .flags = own.flags & ~(uint32_t)FRAME_SYMBOL};
    if (source_is_known(run_string(run, own.file), own.line, module))
        frame.file = run_intern(result, run_string(run, own.file));
    frame.line = own.line;
    frame.start_line = own.start_line;
    frame.column = own.column;
    location.module = extractor->merger->modules.items[location.module];
    location.frames = run_add_frames(result, &frame, 1);
    return run_add_location(result, location);
}

static uint32_t take_spelled_frame(struct extractor *extractor, size_t *at)
{
    const struct speller *speller = &extractor->selector.speller;
    uint32_t id = extractor->path.items[(*at)++];
    if (id >= extractor->by_spelled_frame.len)
        VEC_RESIZE(&extractor->by_spelled_frame, speller->frames.len, 0xff);
    uint32_t *location = &extractor->by_spelled_frame.items[id];
    if (*location == NO_ID)
        *location = add_spelled_location(extractor, speller->frames.items[id]);
    return *location;
}

static void add_named_frame(struct extractor *extractor, struct str name)
{
    struct run *result = &extractor->merger->run;
    VEC_PUSH(&extractor->locations,
             run_add_frame_location(result, (struct frame){run_intern(result, name)}));
}

static uint32_t stack_of_path(struct extractor *extractor, bool with_roots)
{
    struct run *result = &extractor->merger->run;
    extractor->locations.len = 0;
    for (size_t at = 0; at < extractor->path.len;) {
        const struct spelled_frame *frame =
            &extractor->selector.speller.frames.items[extractor->path.items[at]];
        if (frame->location != NO_ID) {
            VEC_PUSH(&extractor->locations,
                     (extractor->spells ? take_spelled_frame : take_location)(extractor, &at));
            continue;
        }
        at++;
        if (with_roots)
            add_named_frame(extractor, space_name(&extractor->space, frame->name));
    }
    if (extractor->spells && !extractor->locations.len) // other tools would count it as idle
        add_named_frame(extractor, STR(NAME_OF_EMPTY_STACK));
    return stacks_extend(&result->stacks, EMPTY_STACK, extractor->locations.items,
                         extractor->locations.len);
}

// Gives the result's stack for a row, or NO_ID if the view drops it.
static struct error *select_stack(struct extractor *extractor, const struct extraction *extraction,
                                  size_t row, uint32_t *stack)
{
    const struct sample_table *samples = &extractor->merger->from->samples;
    uint32_t set = samples->label_sets.items[row];
    const struct label_verdict *labels;
    TRY(selector_labels(&extractor->selector, set, &labels));
    *stack = NO_ID;
    if (!labels->is_kept)
        return NULL;
    const struct view *view = extraction->view;
    bool do_roots_matter =
        labels->roots.count && (adds_root_frames(extraction) || view->focus.len ||
                                view->ignore.len || view->show_from.len);
    uint32_t pair[] = {samples->stacks.items[row], do_roots_matter ? 2 + set : labels->is_java};
    uint32_t at = intern_add_array(&extractor->pairs, pair, COUNT_OF(pair), sizeof *pair) - 1;
    if (at == extractor->stack_by_pair.len) {
        bool is_kept;
        TRY(selector_path(&extractor->selector, row, &is_kept, &extractor->path));
        if (is_kept)
            *stack = changes_stacks(extraction)
                         ? stack_of_path(extractor, adds_root_frames(extraction))
                         : merger_stack(extractor->merger, pair[0]);
        VEC_PUSH(&extractor->stack_by_pair, *stack);
    }
    *stack = extractor->stack_by_pair.items[at];
    return NULL;
}

static void set_default_root(struct run *result, const struct extraction *extraction)
{
    const struct view *view = extraction->view;
    if (adds_root_frames(extraction) || view->show_from.len ||
        (view->root && !strcmp(view->root, "none")))
        result->default_root = 0;
    else if (view->root)
        result->default_root = run_intern(result, str_of(view->root));
}

static bool has_value(const struct run *run, uint32_t metric, size_t row)
{
    const struct metric *column = &run->samples.metrics.items[metric];
    return !value_is_zero(metric_value(column, row), column->is_real);
}

struct error *extract_run(const struct run *run, const struct extraction *extraction,
                          struct merger *merger, struct warnings *warnings)
{
    uint32_t metric;
    TRY(run_choose_metric(run, extraction->metric, NULL, &metric));
    TRY(merger_begin(merger, run, extraction->metric ? metric : NO_ID, warnings));
    set_default_root(&merger->run, extraction);
    note_missing_roots(run, extraction->view, warnings);

    CLEANUP(extractor_deinit)
    struct extractor extractor = {.merger = merger, .spells = extraction->style == EXTRACT_SPELLED};
    space_init(&extractor.space);
    selector_init(&extractor.selector, run, extraction->view, &extractor.space);
    bool selects = changes_stacks(extraction) || view_drops_samples(extraction->view);
    if (!selects && !extraction->view->time.is_set)
        merger_add_all_stacks(merger);
    for (size_t row = 0; row < run->samples.stacks.len; row++) {
        if (extraction->metric && !has_value(run, metric, row))
            continue;
        uint32_t stack;
        if (selects)
            TRY(select_stack(&extractor, extraction, row, &stack));
        else
            stack = merger_stack(merger, run->samples.stacks.items[row]);
        if (stack != NO_ID)
            merger_add_row(merger, row, stack);
    }
    return run_check_values(&merger->run);
}
