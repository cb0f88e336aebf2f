#include "render/html/traces.h"

#include "base/memory.h"
#include "base/vec.h"

// By stack: its place in an order in which each is followed at once by all that extend it.
static uint32_t *depth_first_places(const struct stack_table *stacks)
{
    const struct stack_node *nodes = stacks->nodes.items;
    AUTO_FREE uint32_t *descendants = NEW(uint32_t, stacks->nodes.len);
    uint32_t *places = NEW(uint32_t, stacks->nodes.len);
    for (size_t stack = stacks->nodes.len; --stack > EMPTY_STACK;) {
        places[stack] = descendants[nodes[stack].parent] + 1; // for now, counted from its parent's
        descendants[nodes[stack].parent] += descendants[stack] + 1;
    }
    for (size_t stack = EMPTY_STACK + 1; stack < stacks->nodes.len; stack++)
        places[stack] += places[nodes[stack].parent];
    return places;
}

struct keyed_row {
    uint64_t key; // its root, and then its stack's place
    uint32_t row;
};

// Gives one for each of the profile's rows.
static struct keyed_row *sort_rows(struct report_code *code)
{
    const struct profile *profile = code->profile;
    const struct sample_table *samples = &profile->samples;
    size_t set_count = intern_count(&profile->labels.sets);
    AUTO_FREE struct keyed_row *by_set = NEW(struct keyed_row, set_count);
    for (uint32_t set = 0; set < set_count; set++)
        by_set[set] = (struct keyed_row){(uint64_t)report_code_root(code, set) << 32};

    AUTO_FREE uint32_t *places = depth_first_places(&profile->stacks);
    struct keyed_row *rows = NEW(struct keyed_row, samples->stacks.len);
    for (uint32_t row = 0; row < samples->stacks.len; row++) {
        rows[row] = by_set[samples->label_sets.items[row]];
        rows[row].key |= places[samples->stacks.items[row]];
        rows[row].row = row;
    }
    sort_by_key(rows, samples->stacks.len, sizeof *rows);
    return rows;
}

void report_traces_make(struct report_traces *traces, struct report_code *code)
{
    const id_list *profile_stacks = &code->profile->samples.stacks;
    AUTO_FREE struct keyed_row *rows = sort_rows(code);
    CLEANUP(id_list_deinit) id_list latest = {0}; // by the page's stack: its latest trace
    VEC_RESIZE(&traces->of_row, profile_stacks->len, 0);
    for (const struct keyed_row *at = rows; at < rows + profile_stacks->len; at++) {
        uint32_t root = (uint32_t)(at->key >> 32);
        uint32_t stack = report_code_stack(code, profile_stacks->items[at->row]);
        VEC_RESIZE(&latest, code->stacks.nodes.len, 0xff);
        uint32_t *trace = &latest.items[stack];
        if (*trace == NO_ID || traces->roots.items[*trace] != root) {
            *trace = (uint32_t)traces->stacks.len;
            VEC_PUSH(&traces->roots, root);
            VEC_PUSH(&traces->stacks, stack);
        }
        traces->of_row.items[at->row] = *trace;
    }
}

void report_traces_deinit(struct report_traces *traces)
{
    VEC_FREE(&traces->roots);
    VEC_FREE(&traces->stacks);
    VEC_FREE(&traces->of_row);
}

void report_traces_put(const struct report_traces *traces, struct report_data *data)
{
    json_begin_object(&data->json, "traces");
    json_put_integer(&data->json, "count", (int64_t)traces->stacks.len);
    report_data_put_near_ids(data, "root", &traces->roots);
    report_data_put_near_ids(data, "stack", &traces->stacks);
    json_end_object(&data->json);
}
