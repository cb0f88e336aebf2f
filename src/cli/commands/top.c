// scorch top: lists the heaviest functions, or the callers and callees of some.

#include "cli/options/record.h"
#include "render/text/ranking_table.h"
#include "render/text/table.h"

enum { DEFAULT_LIMIT = 20 };

struct top_settings {
    struct load_options load;
    struct record_options record;
    unsigned limit;
    bool wants_json;
    struct pattern *neighbours_of[2]; // by enum neighbour
};

// One table of the output.
struct listing {
    const char *key, *heading;
    struct pattern *pattern; // NULL when all functions are listed
    struct ranking ranking;
    struct ranking_row matched;
};

typedef VEC(struct listing) listing_list;

static void listings_deinit(listing_list *listings)
{
    VEC_EACH (listing, listings)
        ranking_deinit(&listing->ranking);
    VEC_FREE(listings);
}

static struct error *make_listings(const struct top_settings *top,
                                   const struct aggregate *aggregate, listing_list *listings)
{
    static const char *const keys[] = {"callers", "callees"};
    static const char *const headings[] = {"caller", "callee"};
    for (enum neighbour side = CALLERS; side <= CALLEES; side++) {
        struct pattern *pattern = top->neighbours_of[side];
        if (!pattern)
            continue;
        VEC_PUSH(listings, {keys[side], headings[side], pattern});
        struct listing *listing = &VEC_LAST(listings);
        TRY(rank_neighbours(&aggregate->dict, &aggregate->vector, pattern, side, &listing->ranking,
                            &listing->matched));
        if (listing->matched.name == NO_ID)
            return error_new("--%s: no function matches '%s'; 'scorch top --limit 0' lists them",
                             keys[side], pattern_source(pattern));
    }
    if (!listings->len) {
        VEC_PUSH(listings, {.heading = merge_by_words[top->load.view.by]});
        rank_functions(&aggregate->dict, &aggregate->vector, &VEC_LAST(listings).ranking);
    }
    VEC_EACH (listing, listings)
        ranking_sort(&listing->ranking, &aggregate->dict, aggregate->vector.is_float,
                     top->load.has_sort ? top->load.view.sort : SORT_VALUE, listing->pattern);
    return NULL;
}

static void write_json(const struct ranking_source *source, const listing_list *listings,
                       struct output *output)
{
    const struct vector *vector = source->vector;
    struct vector_entry total = vector_total(vector);
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "metric", vector->metric);
    json_put_text(&json, "unit", vector->unit);
    json_put_value(&json, "total", total.value, vector->is_float);
    if (vector->has_counts)
        json_put_integer(&json, "samples", total.count);
    if (source->dict->has_estimated_stacks)
        json_put_bool(&json, "estimated_stacks", true);
    ranking_put_json(source, &listings->items[0].ranking, "rows", &json);
    VEC_EACH (listing, listings) {
        if (!listing->pattern)
            continue;
        json_begin_object(&json, listing->key);
        json_put_value(&json, "self", listing->matched.self, vector->is_float);
        json_put_value(&json, "total", listing->matched.total, vector->is_float);
        ranking_put_json(source, &listing->ranking, "rows", &json);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void write_text(const struct ranking_source *source, const listing_list *listings,
                       struct output *output)
{
    bool has_colour = output_use_colour(output);
    struct vector_entry total = vector_total(source->vector);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    ranking_print_sum(&line, source->vector, total.value, total.count);
    styled_print(&output->buffer, buffer_str(&line), STYLE_PLAIN, has_colour);
    buffer_add_char(&output->buffer, '\n');
    if (source->dict->has_estimated_stacks)
        buffer_add_text(&output->buffer, ESTIMATED_STACKS_NOTICE "\n");

    VEC_EACH (listing, listings) {
        buffer_add_char(&output->buffer, '\n');
        if (listing->pattern) {
            line.len = 0;
            buffer_printf(&line, "%s of '%s', which takes ", listing->key,
                          pattern_source(listing->pattern));
            ranking_print_sum(&line, source->vector, listing->matched.total,
                              listing->matched.total_count);
            buffer_add_text(&line, listing->ranking.rows.len ? ":" : ": none");
            styled_print(&output->buffer, buffer_str(&line), STYLE_PLAIN, has_colour);
            buffer_add_char(&output->buffer, '\n');
        }
        if (listing->ranking.rows.len)
            ranking_write_table(source, &listing->ranking, listing->heading, has_colour, output);
    }
}

static struct error *top_run(void *settings, struct invocation *invocation)
{
    struct top_settings *top = settings;
    top->load.lists_stacks = true;
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_or_record_aggregate(invocation, &top->load, &top->record, &aggregate));
    CLEANUP(listings_deinit) listing_list listings = {0};
    TRY(make_listings(top, &aggregate, &listings));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    struct ranking_source source = {&aggregate.dict, &aggregate.vector, top->limit};
    (top->wants_json ? write_json : write_text)(&source, &listings, &output);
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
    .settings_size = sizeof(struct top_settings),
    .options = (const struct option_use[]){{&top_group, 0},
                                           LOAD_OPTION_USES(FIELD(load)),
                                           {&record_option_group, FIELD(record)},
                                           {0}},
    .run = top_run,
};
