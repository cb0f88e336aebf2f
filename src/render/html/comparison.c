#include "render/html/comparison.h"

#include "base/memory.h"
#include "render/html/code.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"

static void put_series(const struct verdict *verdict, const double *observations,
                       struct json_writer *json)
{
    struct design design = verdict->set->design;
    json_begin_object(json, "runs");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        json_begin_array(json, side_words[side]);
        for (size_t run = 0; run < design.runs; run++)
            if (design_side(design, run) == side)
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
    const struct run_set *set = verdict->set;
    AUTO_FREE double *observations = NEW(double, set->runs.len);
    json_begin_array(json, "totals");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        for (size_t run = 0; run < set->runs.len; run++)
            observations[run] = set->runs.items[run].summary.resources[resource];
        if (verdict->has_resource[resource])
            put_total(verdict, resource_keys[resource], &verdict->resources[resource], observations,
                      json);
    }
    if (!verdict->lacks_samples)
        put_total(verdict, "total", &verdict->total, verdict->total_observations, json);
    json_end_array(json);
}

// Puts what has been written of the prose, and empties that.
static void put_words(const struct prose *prose, const char *key, struct json_writer *json)
{
    json_put_str(json, key, buffer_str(prose->out));
    prose->out->len = 0;
}

static void put_causes(const struct prose *prose, struct json_writer *json)
{
    const struct verdict *verdict = prose->verdict;
    json_begin_array(json, "causes");
    VEC_EACH (change, verdict->changes.len ? &verdict->changes : &verdict->untested) {
        json_begin_object(json, NULL);
        json_put_str(json, "function", stack_dict_name(&verdict->set->dict, change->function));
        prose_scope(prose, change);
        put_words(prose, "scope", json);
        prose_call_path(prose, change);
        put_words(prose, "path", json);
        put_series(verdict, change->observations, json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_prose(const struct verdict *verdict, struct json_writer *json)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct prose prose = {verdict, &text};
    prose_headline(&prose);
    put_words(&prose, "headline", json);
    json_put_float(json, "confidence", prose_confidence(&prose));
    put_causes(&prose, json);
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

void report_comparison_put(const struct verdict *verdict, struct report_data *data)
{
    struct json_writer *json = &data->json;
    json_begin_object(json, "comparison");
    json_begin_object(json, "verdict");
    verdict_put_json(verdict, json);
    json_end_object(json);
    put_prose(verdict, json);
    put_totals(verdict, json);
    put_graph(verdict, data);
    json_end_object(json);
}
