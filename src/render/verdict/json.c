#include "render/verdict/write.h"

static void put_estimate_keys(struct json_writer *json, const struct estimate *estimate)
{
    json_put_float(json, "base", estimate->before);
    json_put_float(json, "new", estimate->after);
    json_put_float(json, "delta", estimate->delta);
    json_begin_array(json, "ci");
    json_put_float(json, NULL, estimate->low);
    json_put_float(json, NULL, estimate->high);
    json_end_array(json);
    json_put_float(json, "p", estimate->p);
    json_put_bool(json, "significant", estimate->is_significant);
    json_put_bool(json, "beyond_drift", estimate->is_significant && estimate->is_beyond_drift);
}

static void put_estimate(struct json_writer *json, const char *key, const struct estimate *estimate)
{
    json_begin_object(json, key);
    put_estimate_keys(json, estimate);
    json_end_object(json);
}

static void put_changes(struct json_writer *json, const char *key, const struct stack_dict *dict,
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
        put_estimate_keys(json, &change->estimate);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_moves(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_array(json, "moved");
    VEC_EACH (move, &verdict->moves) {
        json_begin_object(json, NULL);
        json_put_str(json, "from", stack_dict_name(&verdict->set->dict, move->from));
        json_put_str(json, "to", stack_dict_name(&verdict->set->dict, move->to));
        json_put_float(json, "delta", move->amount);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_resources(struct json_writer *json, const struct verdict *verdict)
{
    json_begin_object(json, "resources");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (verdict->has_resource[resource])
            put_estimate(json, resource_keys[resource], &verdict->resources[resource]);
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
    json_put_integer(json, "features_tested", (int64_t)verdict->features_tested);
    json_put_float(json, "sample_weight", verdict->sample_weight);
    json_put_float(json, "speed_ratio", verdict->speed_ratio > 0 ? verdict->speed_ratio : NAN);
    json_begin_object(json, "interrupt_share");
    json_put_float(json, "base", verdict->interrupt_shares[SIDE_BASE]);
    json_put_float(json, "new", verdict->interrupt_shares[SIDE_NEW]);
    json_end_object(json);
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
    json_put_bool(json, "normalized", verdict->is_normalized);
    json_put_text(json, "verdict", outcome_words[verdict->outcome]);
    put_estimate(json, "total", &verdict->total);
    put_changes(json, "changes", &set->dict, &verdict->changes);
    put_changes(json, "untested", &set->dict, &verdict->untested);
    put_moves(json, verdict);
    put_resources(json, verdict);
    if (verdict->hotelling.stacks)
        put_hotelling(json, &verdict->hotelling);
    if (verdict->features_tested)
        put_details(json, verdict);
}
