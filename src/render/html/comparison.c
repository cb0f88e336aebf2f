#include "render/html/comparison.h"

#include "compare/blame.h"
#include "compare/gate.h"
#include "compare/locate.h"
#include "query/project.h"
#include "render/source/write.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"

// The source is there for so many causes and as many moves. One name, such as "<lambda>", can stand
// for functions in many files.
enum { MAX_WITH_SOURCE = 50, MAX_FILES_OF_NAME = 4 };

static void put_series(const struct verdict *verdict, const double *observations,
                       struct json_writer *json)
{
    struct design design = verdict->set->design;
    json_begin_object(json, "runs");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        json_begin_array(json, side_words[side]);
        for (size_t run = 0; run < design.runs; run++)
            if (design_side(design, run) == side && !isnan(observations[run]))
                json_put_float(json, NULL, observations[run]);
        json_end_array(json);
    }
    json_end_object(json);
}

static void put_total(const struct verdict *verdict, const char *key,
                      const struct estimate *estimate, const double *observations,
                      struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_put_text(json, "key", key);
    bool is_doubtful = !estimate->is_significant && !isnan(estimate->low);
    json_put_text(json, "doubt", is_doubtful ? prose_doubt(estimate) : "");
    put_series(verdict, observations, json);
    json_end_object(json);
}

static void put_totals(const struct verdict *verdict, struct json_writer *json)
{
    json_begin_array(json, "totals");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (verdict->has_resource[resource])
            put_total(verdict, resource_keys[resource], &verdict->resources[resource],
                      verdict->resource_observations[resource], json);
    if (!verdict->lacks_samples)
        put_total(verdict, "total", &verdict->total, verdict->total_observations, json);
    json_end_array(json);
    json_begin_array(json, "heap");
    for (enum heap_metric metric = 0; verdict_has_heap(verdict) && metric < HEAP_METRIC_COUNT;
         metric++) {
        const struct verdict *part = verdict->heap[metric];
        put_total(part, heap_metrics[metric].name, &part->total, part->total_observations, json);
    }
    json_end_array(json);
    json_begin_array(json, "measures");
    VEC_EACH (measure, &verdict->measures)
        put_total(verdict, measure->kind.name.ptr, &measure->estimate, measure->observations, json);
    json_end_array(json);
}

// Puts what has been written of the prose, and empties that.
static void put_words(const struct prose *prose, const char *key, struct json_writer *json)
{
    json_put_str(json, key, buffer_str(prose->out));
    prose->out->len = 0;
}

static const change_list *causes_of(const struct verdict *verdict)
{
    return verdict->changes.len ? &verdict->changes : &verdict->untested;
}

// The functions whose source the page gets.
struct source_choice {
    struct function_pairs pairs;
    id_list chosen; // places in the pairs' list
};

static void source_choice_deinit(struct source_choice *choice)
{
    function_pairs_deinit(&choice->pairs);
    VEC_FREE(&choice->chosen);
}

// Returns its place.
static uint32_t ids_find_or_add(id_list *ids, uint32_t id)
{
    uint32_t place = 0;
    while (place < ids->len && ids->items[place] != id)
        place++;
    if (place == ids->len)
        VEC_PUSH(ids, id);
    return place;
}

// Adds the places in `chosen` of the functions with a name of the verdict's. Returns whether there
// are any.
static bool choose_sources(struct source_choice *choice, uint32_t function, id_list *places)
{
    const struct function_pairs *pairs = &choice->pairs;
    struct str name = stack_dict_name(&pairs->verdict->set->dict, function);
    size_t count = 0;
    for (uint32_t at = 0; at < pairs->list.len && count < MAX_FILES_OF_NAME; at++) {
        struct function_pair pair = pairs->list.items[at];
        if (!function_pair_has_lines(pair) ||
            (!str_equal(name, function_pair_name(pairs, pair, SIDE_BASE)) &&
             !str_equal(name, function_pair_name(pairs, pair, SIDE_NEW))))
            continue;
        uint32_t place = ids_find_or_add(&choice->chosen, at);
        ids_find_or_add(places, place);
        count++;
    }
    return count;
}

// The line that changed may be in the caller, which now calls more often. For a library's function,
// it is the program's own caller that matters.
static void choose_caller(struct source_choice *choice, const struct change *change,
                          id_list *places)
{
    const struct stack_dict *dict = &choice->pairs.verdict->set->dict;
    uint32_t own = blame_own_caller(dict, change->via, change->function);
    if (own != NO_ID && choose_sources(choice, own, places))
        return;
    CLEANUP(id_list_deinit) id_list path = {0};
    stack_functions(dict, change->via, &path);
    for (size_t depth = 1; depth < path.len; depth++) {
        if (path.items[depth] == change->function) {
            if (!dict->origins.items[path.items[depth - 1]]
                     .is_runtime) // as what starts a thread is
                choose_sources(choice, path.items[depth - 1], places);
            return;
        }
    }
}

// Empties the list.
static void put_places(id_list *places, const char *key, struct json_writer *json)
{
    json_begin_array(json, key);
    VEC_EACH (place, places)
        json_put_integer(json, NULL, *place);
    json_end_array(json);
    places->len = 0;
}

static void put_moves(struct source_choice *choice, struct json_writer *json)
{
    const move_list *moves = &choice->pairs.verdict->moves;
    CLEANUP(id_list_deinit) id_list places = {0};
    json_begin_array(json, "moves");
    size_t count = count_mere_moves(choice->pairs.verdict);
    for (size_t i = 0; i < count; i++) {
        if (i < MAX_WITH_SOURCE) {
            choose_sources(choice, moves->items[i].from, &places);
            choose_sources(choice, moves->items[i].to, &places);
        }
        put_places(&places, NULL, json);
    }
    json_end_array(json);
}

static void put_sources(const struct source_choice *choice, struct report_files *files,
                        struct json_writer *json)
{
    json_begin_array(json, "sources");
    VEC_EACH (at, &choice->chosen) {
        CLEANUP(source_diff_deinit) struct source_diff diff = {0};
        source_diff_make(&diff, &choice->pairs, choice->pairs.list.items[*at], !files);
        source_diff_put_json(&diff, json);
        for (const struct diff_side *side = diff.sides; files && side < diff.sides + SIDE_COUNT;
             side++) {
            if (side->has_text)
                intern_add(&files->embedded, side->path);
            else
                report_files_leave_out(files, side->path, side->state);
        }
    }
    json_end_array(json);
}

// A side's profile keeps the names that the verdict has normalized, such as those of clones. Fills
// `names`, by the verdict's name, with one of `dict`: that of the heaviest function to become it.
static struct error *find_recorded_names(const struct verdict *verdict,
                                         const struct report_input *side, struct stack_dict *dict,
                                         uint32_t *names)
{
    const struct profile *profile = &side->merger.profile;
    if (!causes_of(verdict)->len || !profile->samples.stacks.len)
        return NULL;
    struct view view = {0};
    if (side->view->by == BY_FILE || side->view->by == BY_MODULE)
        view = (struct view){.by = side->view->by, .names = side->view->names};
    CLEANUP(warnings_deinit) struct warnings repeated = {0};
    CLEANUP(projection_deinit) struct projection projection = {0};
    CLEANUP(vector_deinit) struct vector vector = {0};
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    TRY(project_profile(profile, &view, dict, &repeated, &projection));
    TRY(projection_add_to(&projection, profile, profile->samples.default_metric, NO_ID, &vector));
    rank_functions(dict, &vector, &ranking);
    ranking_sort(&ranking, dict, vector.is_float, SORT_VALUE, true);

    const struct intern_table *compared = &verdict->set->dict.names;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (row, &ranking.rows) {
        text.len = 0;
        buffer_add(&text, stack_dict_name(dict, row->name));
        if (intern_find(compared, buffer_str(&text)) == NO_ID)
            name_canonicalize(&text, NOISE_OF_BUILDS | NOISE_OF_LINES);
        uint32_t name = intern_find(compared, buffer_str(&text));
        if (name != NO_ID && !names[name])
            names[name] = row->name;
    }
    return NULL;
}

static struct error *put_recorded_names(const struct verdict *verdict,
                                        const struct report_input *sides, struct json_writer *json)
{
    json_begin_object(json, "recordedNames");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        CLEANUP(stack_dict_deinit) struct stack_dict dict;
        stack_dict_init(&dict);
        AUTO_FREE uint32_t *names = NEW(uint32_t, stack_dict_name_count(&verdict->set->dict));
        TRY(find_recorded_names(verdict, &sides[side], &dict, names));
        json_begin_array(json, side_words[side]);
        VEC_EACH (change, causes_of(verdict))
            json_put_str(json, NULL, stack_dict_name(&dict, names[change->function]));
        json_end_array(json);
    }
    json_end_object(json);
    return NULL;
}

static void put_causes(const struct prose *prose, struct source_choice *choice,
                       struct json_writer *json)
{
    CLEANUP(id_list_deinit) id_list places = {0};
    const struct verdict *verdict = prose->verdict;
    json_begin_array(json, "causes");
    VEC_EACH (change, causes_of(verdict)) {
        json_begin_object(json, NULL);
        json_put_str(json, "function", stack_dict_name(&verdict->set->dict, change->function));
        prose_scope(prose, change);
        put_words(prose, "scope", json);
        prose_call_path(prose, change);
        put_words(prose, "path", json);
        put_series(verdict, change->observations, json);
        bool gets_source = change - causes_of(verdict)->items < MAX_WITH_SOURCE;
        if (gets_source)
            choose_sources(choice, change->function, &places);
        put_places(&places, "sources", json);
        if (gets_source)
            choose_caller(choice, change, &places);
        put_places(&places, "callers", json);
        json_end_object(json);
    }
    json_end_array(json);
}

// By metric of allocations, but for the verdict's own.
static struct error *put_heap_causes(const struct verdict *verdict, struct report_files *files,
                                     struct json_writer *json)
{
    json_begin_object(json, "heapCauses");
    for (enum heap_metric metric = 0; verdict_has_heap(verdict) && metric < HEAP_METRIC_COUNT;
         metric++) {
        const struct verdict *part = verdict->heap[metric];
        if (part == verdict || !causes_of(part)->len)
            continue;
        CLEANUP(source_choice_deinit) struct source_choice choice = {0};
        TRY(function_pairs_init(&choice.pairs, part));
        CLEANUP(buffer_deinit) struct buffer text = {0};
        json_begin_object(json, heap_metrics[metric].name);
        put_causes(&(struct prose){part, &text}, &choice, json);
        put_sources(&choice, files, json);
        json_end_object(json);
    }
    json_end_object(json);
    return NULL;
}

static void put_prose(const struct verdict *verdict, struct source_choice *choice,
                      struct json_writer *json)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct prose prose = {verdict, &text};
    prose_headline(&prose);
    put_words(&prose, "headline", json);
    if (verdict->gate)
        prose_gate_reasons(&prose);
    put_words(&prose, "gate", json);
    json_begin_array(json, "checks");
    for (size_t i = 0; verdict->gate && i < verdict->gate->check_count; i++) {
        prose_gate_check(&prose, &verdict->gate->checks[i]);
        put_words(&prose, NULL, json);
    }
    json_end_array(json);
    json_put_float(json, "confidence", prose_confidence(&prose));
    put_causes(&prose, choice, json);
    prose_remarks(&prose);
    json_begin_array(json, "remarks");
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct str line = str_take_until(&rest, '\n');
        if (line.len)
            json_put_str(json, NULL, line);
    }
    json_end_array(json);
}

// By stack: the mean of a side's runs. Shares are compared at the base's size.
static void find_means(const struct verdict *verdict, enum side side, value_list *means)
{
    const struct run_set *set = verdict->set;
    long double sums[SIDE_COUNT] = {0};
    VEC_EACH (column, &set->columns) {
        sums[SIDE_BASE] += column->sums[SIDE_BASE];
        sums[SIDE_NEW] += column->sums[SIDE_NEW];
    }
    long double runs = design_side_runs(set->design, side);
    if (verdict->is_normalized && sums[SIDE_BASE] > 0 && sums[side] > 0)
        runs = design_side_runs(set->design, SIDE_BASE) * sums[side] / sums[SIDE_BASE];
    VEC_RESIZE(means, set->dict.stacks.nodes.len, 0);
    VEC_EACH (column, &set->columns)
        means->items[column->stack].floating = (double)(column->sums[side] / runs);
}

// A frame shows a change only if it went that change's way itself.
static void find_marks(const struct verdict *verdict, const value_list *before,
                       const value_list *after, id_list *shown)
{
    const struct stack_node *nodes = verdict->set->dict.stacks.nodes.items;
    AUTO_FREE uint32_t *marks = verdict_mark_stacks(verdict);
    AUTO_FREE double *below = NEW(double, before->len);
    VEC_RESIZE(shown, before->len, 0);
    for (size_t stack = before->len; --stack > EMPTY_STACK;) {
        double own = after->items[stack].floating - before->items[stack].floating;
        below[nodes[stack].parent] += own + below[stack];
        if (!marks[stack])
            continue;
        const struct change *change = &verdict->changes.items[marks[stack] - 1];
        double delta = change->kind == FEATURE_INCLUSIVE ? own + below[stack] : own;
        if (delta * change->estimate.delta > 0)
            shown->items[stack] = marks[stack];
    }
}

static void put_graph(const struct verdict *verdict, struct report_data *data)
{
    const struct stack_dict *dict = &verdict->set->dict;
    struct json_writer *json = &data->json;
    json_begin_array(json, "names");
    for (uint32_t name = 0; name < stack_dict_name_count(dict); name++)
        json_put_str(json, NULL, stack_dict_name(dict, name));
    json_end_array(json);
    report_put_stacks(&dict->stacks, "name", data);

    CLEANUP(value_list_deinit) value_list before = {0};
    CLEANUP(value_list_deinit) value_list after = {0};
    CLEANUP(id_list_deinit) id_list shown = {0};
    find_means(verdict, SIDE_BASE, &before);
    find_means(verdict, SIDE_NEW, &after);
    find_marks(verdict, &before, &after, &shown);
    report_data_put_values(data, "base", &before, true);
    report_data_put_values(data, "new", &after, true);
    report_data_put_ids(data, "change", &shown);
}

struct error *report_comparison_put(const struct verdict *verdict, const struct report_input *sides,
                                    struct report_files *files, struct report_data *data)
{
    CLEANUP(source_choice_deinit) struct source_choice choice = {0};
    TRY(function_pairs_init(&choice.pairs, verdict));
    struct json_writer *json = &data->json;
    json_begin_object(json, "comparison");
    json_begin_object(json, "verdict");
    verdict_put_json(verdict, json);
    json_end_object(json);
    put_prose(verdict, &choice, json);
    put_moves(&choice, json);
    put_sources(&choice, files, json);
    TRY(put_heap_causes(verdict, files, json));
    TRY(put_recorded_names(verdict, sides, json));
    put_totals(verdict, json);
    put_graph(verdict, data);
    json_end_object(json);
    return NULL;
}
