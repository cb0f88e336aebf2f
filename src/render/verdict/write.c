#include "render/verdict/write.h"

#include "compare/blame.h"
#include "compare/gate.h"
#include "compare/locate.h"
#include "render/text/table.h"
#include "render/verdict/heap.h"
#include "render/verdict/measures.h"

// Text for a terminal.

static enum text_style outcome_style(enum outcome outcome)
{
    if (outcome == OUTCOME_SLOWER)
        return STYLE_BAD;
    return outcome == OUTCOME_FASTER ? STYLE_GOOD : STYLE_BOLD;
}

static void add_change(const struct prose *prose, const struct change *change, size_t rank,
                       bool has_colour)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *estimate = &change->estimate;
    struct buffer *out = prose->out;
    enum text_style style = estimate->delta > 0 ? STYLE_BAD : STYLE_GOOD;
    buffer_printf(out, "%3zu. ", rank);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    verdict_print_name(verdict, change->function, &name);
    styled_print(out, buffer_str(&name), estimate->is_significant ? style : STYLE_BOLD, has_colour);
    buffer_add_text(out, ": ");
    prose_sized_change(prose, estimate);
    buffer_add_text(out, "\n     ");
    prose_signed_amount(prose, estimate->delta);
    buffer_add_text(out, ", ");
    prose_scope(prose, change);
    buffer_add_text(out, ": ");
    prose_before_and_after(prose, estimate);
    buffer_add_text(out, "\n     via ");
    prose_call_path(prose, change);
    buffer_add_char(out, '\n');
}

static void add_paragraphs(const struct buffer *lines, struct buffer *out)
{
    for (struct str rest = buffer_str(lines); rest.len;)
        paragraph_print(out, str_take_until(&rest, '\n'), 0, 0);
}

static void add_gate(const struct verdict *verdict, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer sentence = {0};
    prose_gate(&(struct prose){verdict, &sentence});
    paragraph_print(out, buffer_str(&sentence), 0, 0);
    buffer_add_char(out, '\n');
}

void changes_print_text(const struct verdict *verdict, const change_list *list, bool has_colour,
                        struct buffer *out)
{
    for (size_t i = 0; i < prose_main_changes(list); i++)
        add_change(&(struct prose){verdict, out}, &list->items[i], i + 1, has_colour);
    buffer_add_char(out, '\n');
    CLEANUP(buffer_deinit) struct buffer minor = {0};
    prose_minor_changes(&(struct prose){verdict, &minor}, list);
    add_paragraphs(&minor, out);
}

void verdict_print_text(const struct verdict *verdict, bool has_colour, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer headline = {0};
    prose_headline(&(struct prose){verdict, &headline});
    styled_print(out, buffer_str(&headline), outcome_style(verdict->outcome), has_colour);
    buffer_add_text(out, "\n\n");
    if (verdict->gate)
        add_gate(verdict, out);

    struct prose prose = {verdict, out};
    prose_measure_table(&prose, has_colour);
    const change_list *list;
    const char *heading = prose_list_heading(&prose, &list);
    if (heading) {
        buffer_printf(out, "%s\n", heading);
        changes_print_text(verdict, list, has_colour, out);
    }
    if (verdict_has_heap(verdict)) {
        buffer_add_text(out, HEAP_HEADING "\n");
        prose_heap(&prose, "  ", "     ");
        buffer_add_char(out, '\n');
    }
    if (count_mere_moves(verdict)) {
        buffer_add_text(out, MOVES_HEADING "\n");
        prose_moves(&prose, "  ");
        buffer_add_char(out, '\n');
    }
    prose_totals(&prose, "");
    buffer_add_char(out, '\n');
    CLEANUP(buffer_deinit) struct buffer remarks = {0};
    prose_remarks(&(struct prose){verdict, &remarks});
    add_paragraphs(&remarks, out);
    out->len--; // no empty line ends it
}

// Markdown.

static void add_row(const struct prose *prose, const struct change *change)
{
    const struct estimate *estimate = &change->estimate;
    struct buffer *out = prose->out;
    buffer_add_text(out, "| ");
    prose_function(prose, change->function);
    buffer_add_text(out, ", ");
    prose_scope(prose, change);
    buffer_add_text(out, " | ");
    prose_share(prose, estimate->delta);
    buffer_add_text(out, " | ");
    if (estimate->is_significant) {
        prose_interval(prose, estimate);
        buffer_add_text(out, verdict_counts(prose->verdict, estimate) ? "" : ", could be drift");
    } else {
        buffer_add_text(out, "untested");
    }
    buffer_add_text(out, " | ");
    prose_before_and_after(prose, estimate);
    buffer_add_text(out, " | ");
    prose_call_path(prose, change);
    buffer_add_text(out, " |\n");
}

void changes_print_markdown(const struct verdict *verdict, const change_list *list,
                            struct buffer *out)
{
    struct prose prose = {verdict, out, .is_markdown = true};
    buffer_printf(out,
                  "| function | of the total | %g%% interval | before → after | via |\n"
                  "|---|--:|---|---|---|\n",
                  prose_confidence(&prose));
    struct prose cells = {verdict, out, .is_markdown = true, .is_in_table = true};
    for (size_t i = 0; i < prose_main_changes(list); i++)
        add_row(&cells, &list->items[i]);
    buffer_add_char(out, '\n');
    prose_minor_changes(&prose, list);
}

void verdict_print_markdown(const struct verdict *verdict, struct buffer *out)
{
    struct prose prose = {verdict, out, .is_markdown = true};
    buffer_add_text(out, "### ");
    prose_headline(&prose);
    buffer_add_text(out, "\n\n");
    if (verdict->gate) {
        prose_gate(&prose);
        buffer_add_text(out, "\n\n");
    }
    prose_measure_table(&prose, false);

    const change_list *list;
    const char *heading = prose_list_heading(&prose, &list);
    if (heading) {
        buffer_printf(out, "**%s**\n\n", heading);
        changes_print_markdown(verdict, list, out);
    }
    if (verdict_has_heap(verdict)) {
        buffer_add_text(out, "**" HEAP_HEADING "**\n\n");
        prose_heap(&prose, "- ", "  - ");
        buffer_add_text(out, count_mere_moves(verdict) ? "\n" : "\n**Totals**\n\n");
    }
    if (count_mere_moves(verdict)) {
        buffer_add_text(out, "**" MOVES_HEADING "**\n\n");
        prose_moves(&prose, "- ");
        buffer_add_text(out, "\n**Totals**\n\n");
    }
    prose_totals(&prose, "- ");
    buffer_add_char(out, '\n');
    prose_remarks(&prose);
    out->len--; // no empty line ends it
}

// JSON.

static void put_amounts(struct json_writer *json, const struct estimate *estimate)
{
    json_put_float(json, "base", estimate->before);
    json_put_float(json, "new", estimate->after);
    json_put_float(json, "delta", estimate->delta);
    json_begin_array(json, "ci");
    json_put_float(json, NULL, estimate->low);
    json_put_float(json, NULL, estimate->high);
    json_end_array(json);
}

static void put_estimate_keys(struct json_writer *json, const struct estimate *estimate)
{
    put_amounts(json, estimate);
    json_put_float(json, "p", estimate->p);
    json_put_bool(json, "significant", estimate->is_significant);
    json_put_bool(json, "beyond_drift", estimate->is_significant && estimate->is_beyond_drift);
}

static void put_run_counts(struct json_writer *json, const char *key,
                           const size_t counts[SIDE_COUNT])
{
    json_begin_object(json, key);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        json_put_integer(json, side_words[side], (int64_t)counts[side]);
    json_end_object(json);
}

static void put_outliers(struct json_writer *json, const struct estimate *estimate)
{
    put_run_counts(json, "outliers", estimate->outliers);
    put_run_counts(json, "high_runs", estimate->high_runs);
}

static void put_estimate(struct json_writer *json, const char *key, const struct estimate *estimate)
{
    json_begin_object(json, key);
    put_estimate_keys(json, estimate);
    put_outliers(json, estimate);
    json_end_object(json);
}

static void put_sides(struct json_writer *json, const char *key, double base, double new)
{
    json_begin_object(json, key);
    json_put_float(json, "base", base);
    json_put_float(json, "new", new);
    json_end_object(json);
}

static void put_extents(struct json_writer *json, struct design design, const double *observations)
{
    struct extent base = observations_extent(design, observations, SIDE_BASE);
    struct extent new = observations_extent(design, observations, SIDE_NEW);
    put_sides(json, "median", base.median, new.median);
    put_sides(json, "min", base.least, new.least);
    put_sides(json, "max", base.most, new.most);
}

void changes_put_json(struct json_writer *json, const char *key, const struct stack_dict *dict,
                      const change_list *changes)
{
    static const char *const kinds[] = {
        [FEATURE_SELF] = "self", [FEATURE_INCLUSIVE] = "inclusive", [FEATURE_STACK] = "stack"};
    CLEANUP(buffer_deinit) struct buffer via = {0};
    json_begin_array(json, key);
    VEC_EACH (change, changes) {
        via.len = 0;
        stack_dict_print_stack(dict, change->via, &via);
        json_begin_object(json, NULL);
        json_put_text(json, "kind", kinds[change->kind]);
        json_put_str(json, "name",
                     change->kind == FEATURE_STACK ? buffer_str(&via)
                                                   : stack_dict_name(dict, change->function));
        json_put_str(json, "via", buffer_str(&via));
        uint32_t caller = blame_own_caller(dict, change->via, change->function);
        if (caller != NO_ID)
            json_put_str(json, "caller", stack_dict_name(dict, caller));
        put_estimate_keys(json, &change->estimate);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_moves(struct json_writer *json, const char *key, const struct verdict *verdict,
                      size_t first, size_t end)
{
    json_begin_array(json, key);
    for (size_t i = first; i < end; i++) {
        const struct move *move = &verdict->moves.items[i];
        json_begin_object(json, NULL);
        json_put_text(json, "kind", move_words[move->kind]);
        json_put_str(json, "from", stack_dict_name(&verdict->set->dict, move->from));
        json_put_str(json, "to", stack_dict_name(&verdict->set->dict, move->to));
        json_put_float(json, "delta", move->amount);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_left_out(struct json_writer *json, const struct run_set *set)
{
    json_begin_array(json, "left_out");
    VEC_EACH (run, &set->left_out) {
        json_begin_object(json, NULL);
        json_put_text(json, "side", side_words[run->side]);
        json_put_text(json, "file", run->name);
        json_put_text(json, "reason", run->reason);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_bool(json, "kernel_left_out", set->omits_kernel);
}

static void put_resources(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_object(json, "resources");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (!verdict->has_resource[resource])
            continue;
        json_begin_object(json, resource_keys[resource]);
        put_estimate_keys(json, &verdict->resources[resource]);
        put_outliers(json, &verdict->resources[resource]);
        put_extents(json, verdict->set->design, verdict->resource_observations[resource]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_rounds(struct json_writer *json, const char *key, const struct estimate *estimate,
                       size_t rounds)
{
    json_begin_object(json, key);
    json_put_integer(json, "rounds", (int64_t)rounds);
    put_amounts(json, estimate);
    json_end_object(json);
}

static void put_duets(struct json_writer *json, const struct duet_check *check)
{
    json_begin_object(json, "duet");
    json_put_text(json, "stands", check->plain_stands ? "plain" : "duet");
    put_rounds(json, "duet", &check->duet, check->duet_rounds);
    put_rounds(json, "plain", &check->plain, check->plain_rounds);
    json_end_object(json);
}

static void put_measures(struct json_writer *json, const struct verdict *verdict)
{
    json_put_bool(json, "fixed_length", verdict->length == LENGTH_FIXED);
    json_put_bool(json, "same_work", verdict->set->is_per_work);
    json_begin_array(json, "measures");
    VEC_EACH (measure, &verdict->measures) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", measure->kind.name);
        json_put_str(json, "unit", measure->kind.unit);
        json_put_text(json, "better", measure->kind.is_higher_better ? "higher" : "lower");
        put_estimate_keys(json, &measure->estimate);
        put_outliers(json, &measure->estimate);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "unmatched_measures");
    VEC_EACH (measure, &verdict->unmatched_measures) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", measure->kind.name);
        json_put_text(json, "side", side_words[measure->runs[SIDE_BASE] ? SIDE_BASE : SIDE_NEW]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_heap(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_object(json, "heap");
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        const struct verdict *part = verdict->heap[metric];
        json_begin_object(json, heap_metrics[metric].name);
        json_put_text(json, "unit", heap_metrics[metric].unit);
        put_estimate_keys(json, &part->total);
        put_outliers(json, &part->total);
        changes_put_json(json, "changes", &part->set->dict, &part->changes);
        changes_put_json(json, "untested", &part->set->dict, &part->untested);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_queueing(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_object(json, "queue_time");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        json_put_float(json, side_words[side], verdict->queue_ns[side]);
    json_put_bool(json, "left_out", verdict->queueing == QUEUEING_LEFT_OUT);
    json_end_object(json);
}

static void put_gate(struct json_writer *json, const struct gate *gate)
{
    json_begin_object(json, "gate");
    json_put_text(json, "result", gate_result_words[gate->result]);
    json_begin_array(json, "checks");
    for (size_t i = 0; i < gate->check_count; i++) {
        const struct gate_check *check = &gate->checks[i];
        json_begin_object(json, NULL);
        json_put_text(json, "name", gate_check_key(check));
        json_put_float(json, "limit", check->limit_percent);
        json_put_text(json, "result", gate_result_words[check->result]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_hotelling(struct json_writer *json, const struct hotelling_test *test)
{
    json_begin_object(json, "hotelling");
    json_put_float(json, "t2", test->t_squared);
    json_put_float(json, "f", test->f);
    json_begin_array(json, "df");
    json_put_integer(json, NULL, (int64_t)test->stacks);
    json_put_integer(json, NULL, (int64_t)test->df);
    json_end_array(json);
    json_put_float(json, "p", test->p);
    json_end_object(json);
}

static void put_details(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_object(json, "details");
    json_put_bool(json, "approximate", verdict->is_approximate);
    if (verdict->total_has_background)
        json_put_bool(json, "total_includes_wall", true);
    json_put_integer(json, "features_tested", (int64_t)verdict->features_tested);
    json_put_float(json, "sample_weight", verdict->sample_weight);
    json_put_float(json, "speed_ratio", verdict->speed_ratio > 0 ? verdict->speed_ratio : NAN);
    put_sides(json, "interrupt_share", verdict->interrupt_shares[SIDE_BASE],
              verdict->interrupt_shares[SIDE_NEW]);
    json_begin_object(json, "detectable");
    json_put_float(json, "typical", verdict->typical_min_detectable_effect);
    json_put_float(json, "noisiest", verdict->worst_min_detectable_effect);
    json_end_object(json);
    json_end_object(json);
}

void verdict_put_json(const struct verdict *verdict, struct json_writer *json)
{
    const struct run_set *set = verdict->set;
    json_put_text(json, "method", method_words[verdict->method]);
    json_put_float(json, "alpha", verdict->alpha);
    if (set->design.alpha_share > 0)
        json_put_float(json, "alpha_share", set->design.alpha_share);
    if (set->dict.has_estimated_stacks)
        json_put_bool(json, "estimated_stacks", true);
    json_put_text(json, "metric", set->metric);
    json_put_text(json, "unit", set->unit);
    json_begin_object(json, "runs");
    json_put_integer(json, "base", (int64_t)design_side_runs(set->design, SIDE_BASE));
    json_put_integer(json, "new", (int64_t)design_side_runs(set->design, SIDE_NEW));
    json_end_object(json);
    if (verdict->commands) {
        json_begin_object(json, "commands");
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            json_put_text(json, side_words[side], verdict->commands[side]);
        json_end_object(json);
    }
    json_put_bool(json, "interleaved", verdict->is_interleaved);
    json_put_bool(json, "paired", set->design.pairs > 0);
    json_put_bool(json, "normalized", verdict->is_normalized);
    json_put_text(json, "verdict", outcome_words[verdict->outcome]);
    if (verdict->gate)
        put_gate(json, verdict->gate);
    put_estimate(json, "total", &verdict->total);
    changes_put_json(json, "changes", &set->dict, &verdict->changes);
    changes_put_json(json, "untested", &set->dict, &verdict->untested);
    size_t mere_moves = count_mere_moves(verdict);
    put_moves(json, "moved", verdict, 0, mere_moves);
    put_moves(json, "replaced", verdict, mere_moves, verdict->moves.len);
    if (verdict->features_tested && verdict->unplaced.before + verdict->unplaced.after > 0)
        put_estimate(json, "unplaced", &verdict->unplaced);
    put_resources(json, verdict);
    put_measures(json, verdict);
    if (verdict_has_heap(verdict))
        put_heap(json, verdict);
    if (verdict->duets.duet_rounds)
        put_duets(json, &verdict->duets);
    put_left_out(json, set);
    if (verdict->queueing != QUEUEING_UNKNOWN)
        put_queueing(json, verdict);
    if (verdict->hotelling.stacks)
        put_hotelling(json, &verdict->hotelling);
    if (verdict->features_tested)
        put_details(json, verdict);
}
