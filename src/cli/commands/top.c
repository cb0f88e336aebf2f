// scorch top: lists the heaviest functions, or the callers and callees of some.

#include "render/text/top.h"
#include "cli/options/record.h"

enum { DEFAULT_LIMIT = 20 };

struct top_settings {
    struct load_options load;
    struct record_options record;
    unsigned limit;
    bool wants_json;
    struct pattern *neighbours_of[2]; // by enum neighbour
};

static void tables_deinit(top_table_list *tables)
{
    VEC_EACH (table, tables)
        ranking_deinit(&table->ranking);
    VEC_FREE(tables);
}

static struct error *make_tables(const struct top_settings *top, const struct aggregate *aggregate,
                                 top_table_list *tables)
{
    static const char *const keys[] = {"callers", "callees"};
    static const char *const headings[] = {"caller", "callee"};
    for (enum neighbour side = CALLERS; side <= CALLEES; side++) {
        struct pattern *pattern = top->neighbours_of[side];
        if (!pattern)
            continue;
        VEC_PUSH(tables, {keys[side], headings[side], pattern});
        struct top_table *table = &VEC_LAST(tables);
        TRY(rank_neighbours(&aggregate->dict, &aggregate->vector, pattern, side, &table->ranking,
                            &table->matched));
        if (table->matched.name == NO_ID)
            return error_new("--%s: no function matches '%s'; 'scorch top --limit 0' lists them",
                             keys[side], pattern_source(pattern));
    }
    if (!tables->len) {
        VEC_PUSH(tables, {.heading = merge_by_words[top->load.view.by]});
        rank_functions(&aggregate->dict, &aggregate->vector, &VEC_LAST(tables).ranking);
    }
    VEC_EACH (table, tables)
        ranking_sort(&table->ranking, &aggregate->dict, aggregate->vector.is_float,
                     top->load.has_sort ? top->load.view.sort : SORT_VALUE, table->pattern);
    return NULL;
}

static struct error *top_run(void *settings, struct invocation *invocation)
{
    struct top_settings *top = settings;
    top->load.lists_stacks = top->load.lists_contention = true;
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_or_record_aggregate(invocation, &top->load, &top->record, &aggregate));
    CLEANUP(tables_deinit) top_table_list tables = {0};
    TRY(make_tables(top, &aggregate, &tables));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    struct ranking_source source = {&aggregate.dict, &aggregate.vector, top->limit};
    if (top->wants_json)
        top_write_json(&source, &tables, &aggregate.contention, &output);
    else
        top_write_text(&source, &tables, &aggregate.contention, output_use_colour(&output),
                       &output);
    return output_commit(&output);
}

static void top_init(void *settings)
{
    ((struct top_settings *)settings)->limit = DEFAULT_LIMIT;
}

static void top_deinit(void *settings)
{
    struct top_settings *top = settings;
    pattern_free(top->neighbours_of[CALLERS]);
    pattern_free(top->neighbours_of[CALLEES]);
}

#define FIELD(name) offsetof(struct top_settings, name)

static const struct option_spec top_options[] = {
    {"limit", "N", option_set_count, FIELD(limit), "show N rows (default 20), or all for 0",
     .letter = 'n'},
    {"callers", "RE", option_set_pattern, FIELD(neighbours_of[CALLERS]),
     "list the direct callers of the functions that match"},
    {"callees", "RE", option_set_pattern, FIELD(neighbours_of[CALLEES]),
     "list what the functions that match call directly"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {0},
};

static const struct option_group top_group = {"Options", top_options, top_init, top_deinit};

const struct command command_top = {
    .name = "top",
    .summary = "list the heaviest functions, or their callers and callees",
    .usage = "[OPTION...] [FILE... | -- COMMAND]",
    .description =
        "Lists functions by what they cost themselves (self), with what they cost together with "
        "all that they call (total). For a caller or callee, total is what passes through that "
        "call, and self the part of it spent in the called function itself.",
    .examples = "perf script | scorch top\n"
                "scorch top -- ./server --requests 1000\n"
                "scorch top --callers '^malloc$' perf.txt\n"
                "scorch top --by module --json --limit 0 perf.txt\n",
    .forms = TAKES_PROGRAM,
    .usual_options =
        "limit,callers,callees,json,wall,alloc,locks,metric,time,focus,ignore,by,output",
    .settings_size = sizeof(struct top_settings),
    .options = (const struct option_use[]){{&top_group, 0},
                                           LOAD_OPTION_USES(FIELD(load)),
                                           {&record_option_group, FIELD(record)},
                                           {0}},
    .run = top_run,
};
