#include "query/filter.h"

#include "query/project.h"
#include "query/select.h"

struct filtering {
    struct stack_dict dict;
    struct selector selector;
    struct merger *merger;
    bool changes_stacks, names_frames;
    id_list by_frame_name; // locations of the result; NO_ID until first used
    id_list path, depths, locations;
    // Events repeat their stacks, so each is worked out once for each way that labels bear on it.
    struct intern_table pairs;
    id_list stack_by_pair; // of the result; NO_ID where the view drops it
};

static void filtering_deinit(struct filtering *filtering)
{
    selector_deinit(&filtering->selector);
    stack_dict_deinit(&filtering->dict);
    VEC_FREE(&filtering->by_frame_name);
    VEC_FREE(&filtering->path);
    VEC_FREE(&filtering->depths);
    VEC_FREE(&filtering->locations);
    intern_deinit(&filtering->pairs);
    VEC_FREE(&filtering->stack_by_pair);
}

static bool adds_root_frames(const struct filter *filter)
{
    return filter->style != FILTER_AS_IS && filter->view->root;
}

// Other formats can't mark machinery, so it is folded away before they get it.
static bool folds_machinery(const struct filter *filter, const struct profile *profile)
{
    if (filter->style == FILTER_AS_IS || filter->view->shows_machinery)
        return false;
    for (uint32_t list = 1; list < intern_count(&profile->code.frame_lists); list++)
        if (profile_frames(profile, list).items[0].flags & FRAME_MACHINERY)
            return true;
    return false;
}

static bool changes_stacks(const struct filter *filter, const struct profile *profile)
{
    const struct view *view = filter->view;
    return view->hide.len || view->show_from.len || view->fold_recursion ||
           adds_root_frames(filter) || filter->style == FILTER_NAMED ||
           folds_machinery(filter, profile);
}

bool filter_changes_profile(const struct filter *filter, const struct profile *profile)
{
    const struct view *view = filter->view;
    return changes_stacks(filter, profile) || view_drops_samples(view) || view->time.is_set ||
           view->root || filter->metric;
}

// Takes from the path, at `*at`, what is left of the frames of one location.
static uint32_t take_location(struct filtering *filtering, size_t *at)
{
    const struct frame_namer *namer = &filtering->selector.namer;
    const uint32_t *path = filtering->path.items;
    uint32_t location = namer->frames.items[path[*at]].location;
    id_list *depths = &filtering->depths;
    depths->len = 0;
    do {
        uint32_t depth = namer->frames.items[path[*at]].depth;
        if (!depths->len || VEC_LAST(depths) != depth)
            VEC_PUSH(depths, depth);
    } while (++*at < filtering->path.len && path[*at] > path[*at - 1] &&
             namer->frames.items[path[*at]].location == location);

    const struct profile *profile = namer->profile;
    if (depths->len < profile_frames(profile, profile->code.locations.items[location].frames).len)
        return merger_part_of_location(filtering->merger, location, depths);
    return merger_location(filtering->merger, location);
}

static uint32_t add_named_location(struct filtering *filtering, struct frame_name named)
{
    const struct profile *profile = filtering->selector.namer.profile;
    struct profile *result = &filtering->merger->profile;
    struct location location = profile->code.locations.items[named.location];
    struct str module = profile_module_path(profile, location.module);
    struct frame_list frames = profile_frames(profile, location.frames);
    struct frame own =
        frames.len ? frames.items[named.depth] : (struct frame){.flags = module_path_flags(module)};
    struct frame frame = {profile_intern(result, stack_dict_name(&filtering->dict, named.name)),
                          .flags = own.flags & ~(uint32_t)FRAME_SYMBOL};
    if (source_is_known(profile_string(profile, own.file), own.line, module))
        frame.file = profile_intern(result, profile_string(profile, own.file));
    frame.line = own.line;
    frame.start_line = own.start_line;
    frame.column = own.column;
    location.module = filtering->merger->modules.items[location.module];
    location.frames = profile_add_frames(result, &frame, 1);
    return profile_add_location(result, location);
}

static uint32_t take_frame_name(struct filtering *filtering, size_t *at)
{
    const struct frame_namer *namer = &filtering->selector.namer;
    uint32_t id = filtering->path.items[(*at)++];
    if (id >= filtering->by_frame_name.len)
        VEC_RESIZE(&filtering->by_frame_name, namer->frames.len, 0xff);
    uint32_t *location = &filtering->by_frame_name.items[id];
    if (*location == NO_ID)
        *location = add_named_location(filtering, namer->frames.items[id]);
    return *location;
}

static void add_named_frame(struct filtering *filtering, struct str name)
{
    struct profile *result = &filtering->merger->profile;
    VEC_PUSH(&filtering->locations,
             profile_add_frame_location(result, (struct frame){profile_intern(result, name)}));
}

static uint32_t stack_of_path(struct filtering *filtering, bool with_roots)
{
    struct profile *result = &filtering->merger->profile;
    filtering->locations.len = 0;
    for (size_t at = 0; at < filtering->path.len;) {
        const struct frame_name *frame =
            &filtering->selector.namer.frames.items[filtering->path.items[at]];
        if (frame->location != NO_ID) {
            VEC_PUSH(&filtering->locations,
                     (filtering->names_frames ? take_frame_name : take_location)(filtering, &at));
            continue;
        }
        at++;
        if (with_roots)
            add_named_frame(filtering, stack_dict_name(&filtering->dict, frame->name));
    }
    if (filtering->names_frames && !filtering->locations.len) // other tools would count it as idle
        add_named_frame(filtering, STR(NAME_OF_EMPTY_STACK));
    return stacks_extend(&result->stacks, EMPTY_STACK, filtering->locations.items,
                         filtering->locations.len);
}

// Gives the result's stack for a row, or NO_ID if the view drops it.
static struct error *select_stack(struct filtering *filtering, const struct filter *filter,
                                  size_t row, uint32_t *stack)
{
    const struct sample_table *samples = &filtering->merger->from->samples;
    uint32_t set = samples->label_sets.items[row];
    const struct label_match *labels;
    TRY(selector_labels(&filtering->selector, set, &labels));
    *stack = NO_ID;
    if (!labels->is_kept)
        return NULL;
    const struct view *view = filter->view;
    bool do_roots_matter = labels->roots.count && (adds_root_frames(filter) || view->focus.len ||
                                                   view->ignore.len || view->show_from.len);
    uint32_t pair[] = {samples->stacks.items[row], do_roots_matter ? 1 + set : 0};
    uint32_t at = intern_add_array(&filtering->pairs, pair, COUNT_OF(pair), sizeof *pair) - 1;
    if (at == filtering->stack_by_pair.len) {
        bool is_kept;
        TRY(selector_path(&filtering->selector, row, &is_kept, &filtering->path));
        if (is_kept)
            *stack = filtering->changes_stacks ? stack_of_path(filtering, adds_root_frames(filter))
                                               : merger_stack(filtering->merger, pair[0]);
        VEC_PUSH(&filtering->stack_by_pair, *stack);
    }
    *stack = filtering->stack_by_pair.items[at];
    return NULL;
}

static void set_default_root(struct profile *result, const struct filter *filter)
{
    const struct view *view = filter->view;
    if (adds_root_frames(filter) || view->show_from.len ||
        (view->root && !strcmp(view->root, "none")))
        result->default_root = 0;
    else if (view->root)
        result->default_root = profile_intern(result, str_of(view->root));
}

static bool has_value(const struct profile *profile, uint32_t metric, size_t row)
{
    const struct metric *column = &profile->samples.metrics.items[metric];
    return !value_is_zero(metric_value(column, row), column->is_float);
}

struct error *filter_profile(const struct profile *profile, const struct filter *filter,
                             struct merger *merger, struct warnings *warnings)
{
    uint32_t metric;
    TRY(profile_choose_metric(profile, filter->metric, NULL, &metric));
    TRY(merger_begin(merger, profile, filter->metric ? metric : NO_ID, warnings));
    set_default_root(&merger->profile, filter);
    note_missing_roots(profile, filter->view, warnings);

    CLEANUP(filtering_deinit)
    struct filtering filtering = {.merger = merger, .names_frames = filter->style == FILTER_NAMED};
    stack_dict_init(&filtering.dict);
    selector_init(&filtering.selector, profile, filter->view, &filtering.dict);
    filtering.changes_stacks = changes_stacks(filter, profile);
    bool selects = filtering.changes_stacks || view_drops_samples(filter->view);
    if (!selects && !filter->view->time.is_set)
        merger_add_all_stacks(merger);
    for (size_t row = 0; row < profile->samples.stacks.len; row++) {
        if (filter->metric && !has_value(profile, metric, row))
            continue;
        uint32_t stack;
        if (selects)
            TRY(select_stack(&filtering, filter, row, &stack));
        else
            stack = merger_stack(merger, profile->samples.stacks.items[row]);
        if (stack != NO_ID)
            merger_add_row(merger, row, stack);
    }
    return profile_check_values(&merger->profile);
}
