// scorch store: adds runs to a store, lists them and removes them.

#include "cli/options/store.h"
#include "cli/options/load.h"
#include "render/text/stored_runs.h"
#include "json/writer.h"

struct store_settings {
    struct run_tags tags;
    struct load_options load;
    const char *cluster;
    bool wants_json;
};

// `words` are those after the action's name.
typedef struct error *store_action(const struct store_settings *settings, word_list words,
                                   struct invocation *invocation);

static struct error *add_runs(const struct store_settings *settings, word_list words,
                              struct invocation *invocation)
{
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_named_sources(invocation, words.items, words.len, settings->load.format, &sources));
    CLEANUP(store_filler_deinit) struct store_filler filler = {0};
    TRY(store_sources(invocation, &filler, &sources, &settings->load, &settings->tags));
    if (!settings->wants_json)
        return NULL;
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    addition_write_json(&filler.added, &filler.known, &output);
    return output_commit(&output);
}

static struct error *list_or_remove(const struct store_settings *settings, word_list words,
                                    bool removes, struct invocation *invocation)
{
    if (words.len > 1)
        return error_new("give one query, with commas between its terms, as in %s,%s",
                         words.items[0], words.items[1]);
    CLEANUP(store_query_deinit) struct store_query query = {0};
    TRY(store_query_parse(str_of(words.len ? words.items[0] : ""), &query));
    CLEANUP(store_close) struct store *store = NULL;
    TRY(store_open(invocation->store, STORE_READ, &store));
    // First, so that no run is removed without a word.
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));

    CLEANUP(stored_runs_deinit) struct stored_runs runs = {0};
    struct warnings *warnings = &invocation->context.warnings;
    TRY(removes ? store_remove(store, &query, &runs, warnings) : store_list(store, &query, &runs));
    size_t count = runs.list.len;
    if (removes)
        warnings_add(warnings, WARNING_NOTE, "removed %zu run%s from %s", count,
                     number_plural(count), store_name(store));
    else if (!count && !settings->wants_json)
        warnings_add(warnings, WARNING_NOTE, "%s has no %sruns", store_name(store),
                     store_query_is_empty(&query) ? "" : "such ");
    if (settings->wants_json)
        stored_runs_write_json(&runs, &output);
    else
        stored_runs_write_text(&runs, output_use_colour(&output), &output);
    return output_commit(&output);
}

static struct error *list_runs(const struct store_settings *settings, word_list words,
                               struct invocation *invocation)
{
    return list_or_remove(settings, words, false, invocation);
}

static struct error *remove_runs(const struct store_settings *settings, word_list words,
                                 struct invocation *invocation)
{
    return list_or_remove(settings, words, true, invocation);
}

static struct error *make_tables(const struct store_settings *settings, word_list words,
                                 struct invocation *invocation)
{
    if (words.len)
        return error_new("'init' takes no file; name the store with --store");
    if (settings->cluster && !store_is_server(store_choose(invocation->store)))
        return error_new("--cluster is for ClickHouse; give --store its address");
    CLEANUP(store_close) struct store *store = NULL;
    TRY(store_open(invocation->store, STORE_CREATE, &store));
    if (settings->cluster)
        TRY(store_join_cluster(store, settings->cluster));
    warnings_add(&invocation->context.warnings, WARNING_NOTE, "%s is ready", store_name(store));
    if (!settings->wants_json)
        return NULL;
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    struct json_writer json = {&output.buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "store", store_name(store));
    json_end_object(&json);
    return output_commit(&output);
}

static struct error *store_run(void *untyped, struct invocation *invocation)
{
    static const struct {
        const char *name;
        store_action *run;
    } actions[] = {
        {"add", add_runs}, {"list", list_runs}, {"remove", remove_runs}, {"init", make_tables}};
    const struct store_settings *settings = untyped;
    const word_list *words = &invocation->arguments.inputs;
    for (size_t i = 0; words->len && i < COUNT_OF(actions); i++) {
        if (strcmp(words->items[0], actions[i].name) != 0)
            continue;
        if (actions[i].run != add_runs && (settings->tags.tags.len || settings->tags.has_date))
            return error_new("--tag and --date are for 'add'; a query chooses runs, as in "
                             "benchmark=parse,since=7d");
        if (actions[i].run != make_tables && settings->cluster)
            return error_new("--cluster is for 'init'");
        return actions[i].run(settings, (word_list){words->items + 1, words->len - 1}, invocation);
    }
    return error_new("say what to do: 'scorch store add', 'list', 'remove' or 'init'");
}

static struct error *set_date(const struct option_spec *spec, void *field, const char *text)
{
    struct run_tags *tags = field;
    int64_t last_ns;
    tags->has_date = true;
    return date_parse(str_of(text), &tags->date_ns, &last_ns);
}

#define FIELD(name) offsetof(struct store_settings, name)

static const struct option_spec own_options[] = {
    {"date", "DATE", set_date, FIELD(tags),
     "the runs' date, such as 2026-03-01T12:00Z (default: when they were recorded)"},
    {"cluster", "NAME", option_set_path, FIELD(cluster),
     "for init: the ClickHouse cluster whose shards are to share the runs"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {0},
};

static void store_deinit(void *untyped)
{
    struct store_settings *settings = untyped;
    VEC_FREE(&settings->load.read.symbols.debug_dirs);
    VEC_FREE(&settings->load.read.symbols.source_moves);
}

static const struct option_group own_group = {"Options", own_options, NULL, store_deinit};

const struct command command_store = {
    .name = "store",
    .summary = "keep runs over time, in SQLite or ClickHouse",
    .usage = "add FILE... | list [QUERY] | remove QUERY | init",
    .description =
        "'add' stores each file as a run, with its tags and date; the same file with the same tags "
        "is stored once. 'list' shows the runs that a query chooses, and 'remove' deletes them. "
        "'init' makes an empty store. A query is KEY=VALUE,... over tags, with since= and until= "
        "for dates. Wherever a command takes a folder of runs, it also takes store:QUERY. "
        "ClickHouse's user and password come from SCORCH_STORE_USER, and SCORCH_STORE_PASSWORD or "
        "SCORCH_STORE_PASSWORD_FILE.",
    .examples = "scorch store add --tag benchmark=parse runs/\n"
                "scorch store list benchmark=parse,since=7d\n"
                "scorch compare store:commit=3f2a9c1 --vs store:commit=8be04d7\n"
                "scorch store remove until=90d\n"
                "scorch store init --store https://db1:8443/profiles --cluster fleet\n",
    .usual_options = "store,tag,date,cluster,json",
    .settings_size = sizeof(struct store_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           {&tag_option_group, FIELD(tags)},
                                           {&store_option_group},
                                           {&symbol_option_group, FIELD(load)},
                                           {&reading_option_group, FIELD(load)},
                                           {&limit_option_group},
                                           {0}},
    .run = store_run,
};
