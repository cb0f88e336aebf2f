#include "query/project.h"

#include "base/hash.h"
#include "base/id_set.h"
#include "base/memory.h"
#include "base/setting.h"
#include "profile/profile.h"
#include "query/select.h"

// The fast path, for views that keep every frame in its place. Stacks share most of their frames. A
// stack map remembers the result for each *junction*, a prefix at which stacks part or end, so a
// stack costs only the frames that no earlier one had.

struct junction_result {
    uint32_t stack;
    uint32_t root_plus_one; // it holds only under that root; 0 if there is no result yet
};

struct passed_junction {
    uint32_t rank;
    uint32_t names_above; // between it and the leaf
};

// The way from a sample's leaf down to a junction with a result.
struct descent {
    id_list names;
    VEC(struct passed_junction) passed;
};

struct stack_map {
    struct stack_table *spare; // the profile's, if the dictionary may take it over; else NULL
    bool has_one_root;         // stack_map_set_root will be called once
    bool is_identity;          // the dictionary has taken over the profile's stacks
    struct id_set junctions;   // the profile's stacks at which others part, or that have a sample
    struct junction_result *results; // by rank among those
    uint32_t root;
    struct descent descents[STACKS_IN_STEP];
};

// Where no root is added and no two locations merge, as in folded text, the tree keeps its shape.
static bool move_if_same_shape(const struct stack_map *map, struct frame_namer *namer)
{
    const struct profile *profile = namer->profile;
    struct stack_table *to = &namer->dict->stacks;
    if (!map->spare || to->nodes.len > 1 || !map->has_one_root)
        return false;
    AUTO_FREE uint32_t *names = NEW(uint32_t, profile->code.locations.len);
    CLEANUP(id_list_deinit) id_list uses = {0};
    for (uint32_t location = 0; location < profile->code.locations.len; location++) {
        struct frame_name_range range = frame_namer_location(namer, location);
        if (range.count != 1)
            return false;
        names[location] = range.first_name;
        VEC_RESIZE(&uses, stack_dict_name_count(namer->dict), 0);
        if (uses.items[names[location]]++)
            return false;
    }
    stacks_move_renamed(to, map->spare, names);
    return true;
}

static void find_junctions(struct stack_map *map, const struct profile *profile)
{
    const struct stack_node *nodes = profile->stacks.nodes.items;
    id_set_init(&map->junctions, profile->stacks.nodes.len);
    id_set_add(&map->junctions, EMPTY_STACK);
    for (uint32_t stack = 1; stack < profile->stacks.nodes.len; stack++)
        if (nodes[stack].parent != stack - 1)
            id_set_add(&map->junctions, nodes[stack].parent);
    VEC_EACH (stack, &profile->samples.stacks)
        id_set_add(&map->junctions, *stack);
    map->results = NEW(struct junction_result, id_set_number(&map->junctions));
}

// Goes on to samples whose root frames make up the dictionary's stack `root`. What is remembered
// under another root is replaced, so take all the samples of one together.
static void stack_map_set_root(struct stack_map *map, struct frame_namer *namer, uint32_t root)
{
    if (!map->results) {
        if ((map->is_identity = move_if_same_shape(map, namer)))
            return;
        find_junctions(map, namer->profile);
        // Growing by steps would leave holes in the heap.
        VEC_RESERVE(&namer->dict->stacks.nodes, namer->profile->stacks.nodes.len);
    }
    map->root = root;
    map->results[EMPTY_STACK] = (struct junction_result){root, root + 1};
}

// Returns what must be added to the dictionary for `stack`. Its items lie in `descent`.
static struct stack_extension stack_map_descend(const struct stack_map *map,
                                                struct frame_namer *namer, uint32_t stack,
                                                struct descent *descent)
{
    const struct stack_node *nodes = namer->profile->stacks.nodes.items;
    id_list names = descent->names; // a copy can stay in registers
    names.len = descent->passed.len = 0;
    uint32_t rank;
    for (;; stack = nodes[stack].parent) {
        if (id_set_has(&map->junctions, stack)) {
            rank = id_set_rank(&map->junctions, stack);
            if (map->results[rank].root_plus_one == map->root + 1)
                break;
            VEC_PUSH(&descent->passed, {rank, (uint32_t)names.len});
        }
        struct frame_name_range range = frame_namer_location(namer, nodes[stack].item);
        for (uint32_t i = range.count; UNLIKELY(i > 1); i--)
            VEC_PUSH(&names, namer->frames.items[range.first + i - 1].name);
        if (range.count)
            VEC_PUSH(&names, range.first_name);
    }
    descent->names = names;
    ids_reverse(names.items, names.len);
    return (struct stack_extension){map->results[rank].stack, names.items, names.len};
}

// `result` is the dictionary's stack for the leaf at which the descent began.
static void stack_map_remember(struct stack_map *map, const struct stack_table *to,
                               const struct descent *descent, uint32_t result)
{
    uint32_t dropped = 0;
    VEC_EACH (junction, &descent->passed) {
        for (; dropped < junction->names_above; dropped++)
            result = to->nodes.items[result].parent;
        map->results[junction->rank] = (struct junction_result){result, map->root + 1};
    }
}

// Replaces each of the samples' `stacks` by the root with that stack's names on top of it. `count`
// is at most STACKS_IN_STEP.
static void stack_map_apply(struct stack_map *map, struct frame_namer *namer, uint32_t *stacks,
                            size_t count)
{
    if (map->is_identity)
        return;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&namer->profile->stacks.nodes.items[stacks[i]]);
        __builtin_prefetch(&map->results[id_set_rank(&map->junctions, stacks[i])]);
    }
    struct stack_extension extensions[STACKS_IN_STEP];
    for (size_t i = 0; i < count; i++)
        extensions[i] = stack_map_descend(map, namer, stacks[i], &map->descents[i]);
    stacks_extend_in_step(&namer->dict->stacks, extensions, count);
    for (size_t i = 0; i < count; i++) {
        stacks[i] = extensions[i].stack;
        stack_map_remember(map, &namer->dict->stacks, &map->descents[i], stacks[i]);
    }
}

static void stack_map_deinit(struct stack_map *map)
{
    id_set_deinit(&map->junctions);
    free(map->results);
    for (size_t i = 0; i < STACKS_IN_STEP; i++) {
        VEC_FREE(&map->descents[i].names);
        VEC_FREE(&map->descents[i].passed);
    }
}

// Projecting the rows of a profile.

struct projector {
    struct selector selector;
    id_list path;
    struct stack_map map;
    // Events repeat their stacks and labels, so each pair is worked out once.
    VEC(struct projected_row) distinct;
    struct index distinct_index;
};

static void projector_deinit(struct projector *projector)
{
    selector_deinit(&projector->selector);
    VEC_FREE(&projector->path);
    stack_map_deinit(&projector->map);
    VEC_FREE(&projector->distinct);
    index_deinit(&projector->distinct_index);
}

// Leaves the stack NO_ID if the row is dropped.
static struct error *project_frames(struct projector *projector, struct projected_row *result)
{
    struct frame_namer *namer = &projector->selector.namer;
    id_list *path = &projector->path;
    bool is_kept;
    TRY(selector_path(&projector->selector, result->row, &is_kept, path));
    if (!is_kept)
        return NULL;

    const struct frame_name *frames = namer->frames.items;
    while (result->root_depth < path->len &&
           frames[path->items[result->root_depth]].location == NO_ID)
        result->root_depth++;
    VEC_EACH (item, path)
        *item = frames[*item].name;
    if (!path->len)
        VEC_PUSH(path, stack_dict_add_name(namer->dict, STR(NAME_OF_EMPTY_STACK)));
    if (namer->view->reverse) {
        ids_reverse(path->items, path->len);
        result->root_depth = 0;
    }
    result->stack = stacks_extend(&namer->dict->stacks, EMPTY_STACK, path->items, path->len);
    return NULL;
}

static struct error *project_event(struct projector *projector, struct projected_row *result)
{
    const struct sample_table *samples = &projector->selector.namer.profile->samples;
    uint32_t stack = samples->stacks.items[result->row];
    uint32_t labels = samples->label_sets.items[result->row];
    struct index_probe probe = index_probe(&projector->distinct_index, hash_pair(stack, labels));
    for (uint32_t id; index_next(&projector->distinct_index, &probe, &id);) {
        const struct projected_row *known = &projector->distinct.items[id];
        if (samples->stacks.items[known->row] == stack &&
            samples->label_sets.items[known->row] == labels) {
            *result = (struct projected_row){result->row, known->stack, known->root_depth};
            return NULL;
        }
    }
    TRY(project_frames(projector, result));
    index_insert(&projector->distinct_index, &probe, projector->distinct.len);
    VEC_PUSH(&projector->distinct, *result);
    return NULL;
}

static void projector_set_root(struct projector *projector, const struct label_match *labels)
{
    struct frame_namer *namer = &projector->selector.namer;
    uint32_t root = EMPTY_STACK;
    for (uint32_t i = 0; i < labels->roots.count; i++)
        root = stacks_push(&namer->dict->stacks, root,
                           namer->frames.items[labels->roots.first + i].name);
    stack_map_set_root(&projector->map, namer, root);
}

// Maps a few rows together, up to the first that has no frames. Returns how many.
static size_t project_mapped(struct projector *projector, const uint32_t *rows, size_t count,
                             uint32_t root_depth, struct projected_row *results)
{
    struct frame_namer *namer = &projector->selector.namer;
    const uint32_t *stack_of_row = namer->profile->samples.stacks.items;
    uint32_t stacks[STACKS_IN_STEP];
    size_t taken = 0;
    for (; taken < MIN(count, (size_t)STACKS_IN_STEP); taken++) {
        __builtin_prefetch(&stack_of_row[rows[MIN(taken + STACKS_IN_STEP, count - 1)]]);
        if ((stacks[taken] = stack_of_row[rows[taken]]) == EMPTY_STACK)
            break;
    }
    stack_map_apply(&projector->map, namer, stacks, taken);
    for (size_t i = 0; i < taken; i++)
        results[rows[i]] = (struct projected_row){rows[i], stacks[i], root_depth};
    return taken;
}

// `rows` have the same labels. `results` is by row.
static struct error *project_group(struct projector *projector, const uint32_t *rows, size_t count,
                                   struct projected_row *results)
{
    struct frame_namer *namer = &projector->selector.namer;
    const struct profile *profile = namer->profile;
    const struct label_match *labels;
    TRY(selector_labels(&projector->selector, profile->samples.label_sets.items[*rows], &labels));
    bool is_mapped = labels->is_kept && view_keeps_stacks_whole(namer->view);
    if (is_mapped)
        projector_set_root(projector, labels);
    for (size_t i = 0; i < count;) {
        if (is_mapped && profile->samples.stacks.items[rows[i]] != EMPTY_STACK) {
            i += project_mapped(projector, rows + i, count - i, labels->roots.count, results);
            continue;
        }
        uint32_t row = rows[i++];
        results[row] = (struct projected_row){.row = row, .stack = NO_ID};
        if (labels->is_kept)
            TRY((profile->needs.events ? project_event : project_frames)(projector, &results[row]));
    }
    return NULL;
}

// Rows with the same labels are taken together, since they have the same roots and so share callers
// in the dictionary.
static struct error *project_rows(struct projector *projector, struct projected_row *results)
{
    const id_list *sets = &projector->selector.namer.profile->samples.label_sets;
    size_t set_count = projector->selector.by_label_set.len;
    AUTO_FREE uint32_t *places = NEW(uint32_t, set_count + 1); // of each group's next row
    VEC_EACH (set, sets)
        places[*set + 1]++;
    for (size_t set = 0; set < set_count; set++) {
        projector->map.has_one_root |= places[set + 1] == sets->len;
        places[set + 1] += places[set];
    }
    AUTO_FREE uint32_t *rows = NEW(uint32_t, sets->len);
    for (uint32_t row = 0; row < sets->len; row++)
        rows[places[sets->items[row]]++] = row;
    for (size_t set = 0, start = 0; set < set_count; start = places[set++])
        if (start < places[set])
            TRY(project_group(projector, rows + start, places[set] - start, results));
    return NULL;
}

static int compare_times(const void *a, const void *b, void *arg)
{
    const int64_t *times_ns = arg;
    uint32_t first = ((const struct projected_row *)a)->row;
    uint32_t second = ((const struct projected_row *)b)->row;
    return times_ns[first] != times_ns[second] ? COMPARE(times_ns[first], times_ns[second])
                                               : COMPARE(first, second);
}

static uint32_t outermost_name(const struct stack_dict *dict, uint32_t stack, uint32_t *depth)
{
    const struct stack_node *nodes = dict->stacks.nodes.items;
    for (*depth = 1; nodes[stack].parent != EMPTY_STACK; ++*depth)
        stack = nodes[stack].parent;
    return nodes[stack].item;
}

static bool is_unsampled(const struct stack_dict *dict, const struct projected_row *row)
{
    if (row->stack == EMPTY_STACK)
        return false;
    struct str name = stack_dict_name(dict, dict->stacks.nodes.items[row->stack].item);
    if (!str_is(name, MARK_KERNEL) && !str_is(name, MARK_UNSAMPLED))
        return false;
    uint32_t depth;
    outermost_name(dict, row->stack, &depth);
    return depth == row->root_depth + 1;
}

static bool have_one_root(const struct stack_dict *dict, uint32_t a, uint32_t b)
{
    uint32_t depth;
    return outermost_name(dict, a, &depth) == outermost_name(dict, b, &depth);
}

// Time without samples is spread thinly among the samples, where it would cut every box of a chart
// into slivers. So it is put off until its thread's box ends, unless it fills a long pause.
static void gather_unsampled(struct projection *projection, const struct stack_dict *dict,
                             const struct sample_table *samples)
{
    enum { LONG_PAUSE_NS = 100 * 1000 * 1000 };
    struct projected_row *rows = projection->rows.items, *end = rows + projection->rows.len;
    struct projected_row *out = rows, last = {.stack = NO_ID};
    CLEANUP(projection_deinit) struct projection held = {0};
    size_t put_off = 0; // of the held rows; the others have come since the last sample
    for (struct projected_row *row = rows; row < end; row++) {
        if (is_unsampled(dict, row)) {
            VEC_PUSH(&held.rows, *row);
            continue;
        }
        if (held.rows.len && (last.stack == NO_ID || !have_one_root(dict, last.stack, row->stack)))
            put_off = 0;
        else if (held.rows.len && (uint64_t)samples_time(samples, row->row) -
                                          (uint64_t)samples_time(samples, last.row) <
                                      LONG_PAUSE_NS)
            put_off = held.rows.len;
        for (size_t i = put_off; i < held.rows.len; i++)
            *out++ = held.rows.items[i];
        held.rows.len = put_off;
        *out++ = last = *row;
    }
    VEC_EACH (row, &held.rows)
        *out++ = *row;
}

void note_missing_roots(const struct profile *profile, const struct view *view,
                        struct warnings *warnings)
{
    for (struct str keys = str_of(view->root ? view->root : ""); keys.len;) {
        struct str key = str_take_until(&keys, ',');
        if (!str_is(key, "none") && !profile_has_label_key(profile, key))
            warnings_add(warnings, WARNING_NOTE,
                         "there is no label '%.*s' for %s; 'scorch info' lists the labels",
                         STR_ARGS(key), setting_name(SETTING_ROOT));
    }
}

static void note_what_is_missing(const struct frame_namer *namer, struct warnings *warnings)
{
    static const char *const details[] = {[BY_LINE] = "line numbers",
                                          [BY_FILE] = "source files",
                                          [BY_MODULE] = "modules",
                                          [BY_ADDRESS] = "addresses"};
    const struct view *view = namer->view;
    const char *advice = view->by <= BY_FILE ? namer->profile->if_no_lines : NULL;
    if (view->by != BY_FUNCTION && !namer->found_detail)
        warnings_add(warnings, WARNING_NOTE, "there are no %s for %s %s to go by%s%s",
                     details[view->by], setting_name(SETTING_BY), merge_by_words[view->by],
                     advice ? "; " : "", advice ? advice : "");
    note_missing_roots(namer->profile, view, warnings);
}

// `spare_stacks` is the profile's stack table if the dictionary may take that over, or else NULL.
static struct error *project(const struct profile *profile, struct stack_table *spare_stacks,
                             const struct view *view, struct stack_dict *dict,
                             struct warnings *warnings, struct projection *projection)
{
    CLEANUP(projector_deinit) struct projector projector = {.map.spare = spare_stacks};
    selector_init(&projector.selector, profile, view, dict);
    if (profile_has_estimated_stacks(profile) && !dict->has_estimated_stacks) {
        dict->has_estimated_stacks = true;
        warnings_add(warnings, WARNING_NOTE, ESTIMATED_STACKS_NOTE);
    }
    const struct sample_table *samples = &profile->samples;
    VEC_RESERVE(&projection->rows, samples->stacks.len);
    struct projected_row *rows = projection->rows.items;
    TRY(project_rows(&projector, rows));
    bool is_in_order = true;
    for (size_t row = 0; row < samples->stacks.len; row++) {
        if (rows[row].stack != NO_ID)
            rows[projection->rows.len++] = rows[row];
        is_in_order &= !row || samples_time(samples, row - 1) <= samples_time(samples, row);
    }
    if (spare_stacks)
        stacks_deinit(spare_stacks);
    if (!projection->rows.len)
        return NULL;
    if (!is_in_order)
        qsort_r(projection->rows.items, projection->rows.len, sizeof *projection->rows.items,
                compare_times, samples->times_ns.items);
    if (view->is_chart)
        gather_unsampled(projection, dict, samples);
    note_what_is_missing(&projector.selector.namer, warnings);
    return NULL;
}

struct error *project_profile(const struct profile *profile, const struct view *view,
                              struct stack_dict *dict, struct warnings *warnings,
                              struct projection *projection)
{
    return project(profile, NULL, view, dict, warnings, projection);
}

struct error *project_profile_taking_stacks(struct profile *profile, const struct view *view,
                                            struct stack_dict *dict, struct warnings *warnings,
                                            struct projection *projection)
{
    return project(profile, &profile->stacks, view, dict, warnings, projection);
}

void projection_deinit(struct projection *projection)
{
    VEC_FREE(&projection->rows);
}

static struct metric_kind kind_of_vector(const struct vector *vector)
{
    bool is_samples = !strcmp(vector->metric, METRIC_SAMPLES);
    return (struct metric_kind){str_of(vector->metric), str_of(vector->unit),
                                .is_event = vector->has_counts && !is_samples,
                                .counts_samples = is_samples || vector_counts_samples(vector)};
}

static struct error *unknown_metric_error(const struct profile *profile, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    VEC_EACH (metric, &profile->samples.metrics)
        buffer_printf(&names, "%s%s", names.len ? ", " : "",
                      profile_string(profile, metric->name).ptr);
    return error_new("no metric is called '%s'; the input has %s", name, buffer_c_str(&names));
}

struct error *profile_choose_metric(const struct profile *profile, const char *name,
                                    const struct vector *like, uint32_t *metric)
{
    if (!profile->samples.metrics.len)
        return error_new("no samples");
    *metric = name ? profile_find_metric(profile, str_of(name)) : profile->samples.default_metric;
    if (*metric == NO_ID)
        return unknown_metric_error(profile, name);
    if (!like || !like->metric)
        return NULL;
    return profile_match_metric(profile, kind_of_vector(like), name != NULL, metric);
}

static bool is_zero_at(const struct profile *profile, uint32_t metric, uint32_t row)
{
    if (metric == NO_ID)
        return true;
    const struct metric *column = &profile->samples.metrics.items[metric];
    return value_is_zero(metric_value(column, row), column->is_float);
}

struct error *projection_add_to(const struct projection *projection, const struct profile *profile,
                                uint32_t metric, uint32_t partner, struct vector *vector)
{
    const struct metric *column = &profile->samples.metrics.items[metric];
    const struct metric *counter =
        column->counter == NO_ID ? NULL : &profile->samples.metrics.items[column->counter];
    if (!counter && vector->has_counts && profile_metric_kind(profile, metric).counts_samples)
        counter = column; // folded text, added to perf's samples
    if (counter && counter->is_float)
        counter = NULL;
    vector->has_counts = counter && (vector->has_counts || !vector->metric);
    if (!vector->metric)
        vector_describe(vector, profile_string(profile, column->name),
                        profile_string(profile, column->unit));
    if (column->is_float)
        vector_make_float(vector);

    enum { LOOK_AHEAD = 8 };
    VEC_EACH (row, &projection->rows) {
        if (&VEC_LAST(&projection->rows) - row >= LOOK_AHEAD)
            vector_expect(vector, row[LOOK_AHEAD].stack);
        if (is_zero_at(profile, metric, row->row) && is_zero_at(profile, partner, row->row))
            continue;
        struct vector_entry entry = {row->stack, row->root_depth, metric_value(column, row->row)};
        if (vector->is_float)
            entry.value.floating = value_as_float(entry.value, column->is_float);
        if (counter)
            entry.count = metric_value(counter, row->row).integer;
        TRY(vector_add(vector, entry));
    }
    return NULL;
}

// The way back from a vector.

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
            profile_add_float(profile, row, metric, entry->value.floating);
        else
            profile_add_integer(profile, row, metric, entry->value.integer);
    }
}
