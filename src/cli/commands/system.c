// scorch system: prints system metrics, findings and the recorder's own cost.

#include <inttypes.h>

#include "cli/options/load.h"
#include "render/system/write.h"
#include "system/series.h"

enum { DEFAULT_INSTANCES = 5, MIN_POINTS = 4 };

struct system_settings {
    struct load_options load;
    struct pattern *series;
    unsigned max_instances, max_points;
    bool shows_zero, shows_settings, wants_json, wants_csv;
};

struct loaded {
    struct source_list sources[SIDE_COUNT];
    struct profile profiles[SIDE_COUNT];
    struct system_listing listing;
};

static void loaded_deinit(struct loaded *loaded)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        source_list_deinit(&loaded->sources[side]);
        profile_deinit(&loaded->profiles[side]);
        findings_deinit(&loaded->listing.findings[side]);
    }
    findings_deinit(&loaded->listing.shifts);
    series_pairs_deinit(&loaded->listing.pairs);
    settings_survey_deinit(&loaded->listing.settings);
}

static struct error *keep_profile(struct loader *loader, void *kept, struct profile *profile,
                                  struct warnings *warnings)
{
    const struct system *system = &profile->system;
    if (!system->was_recorded)
        return error_new("it holds no system metrics; 'scorch record' takes them");
    if (profile->needs.time.is_set && !system->tick_count)
        return error_new("no tick is in the range of --time, which counts from the "
                         "start of the run; 'scorch info' gives its length");
    if (system->timeline.ticks_per_slot > 1)
        warnings_add(warnings, WARNING_NOTE,
                     "thinned to one value for %" PRIu64 " ticks: means and extremes are exact, "
                     "percentiles are estimates; a shorter --time shows every tick",
                     system->timeline.ticks_per_slot);
    *(struct profile *)kept = *profile;
    *profile = (struct profile){0};
    return NULL;
}

static struct error *load_side(const struct system_settings *settings, const word_list *words,
                               enum side side, struct invocation *invocation, struct loaded *loaded)
{
    struct source_list *sources = &loaded->sources[side];
    TRY(find_named_sources(invocation, words->items, words->len, settings->load.format, sources));
    if (sources->list.len > 1)
        return error_new("%zu runs can't be summed; give one recording, or two as BASE --vs NEW",
                         sources->list.len);
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, &settings->load, &invocation->context);
    loader.needs = (struct profile_needs){.time = settings->load.view.time, .skips_samples = true};
    loader.needs.system =
        (struct system_needs){SYSTEM_TIMELINE | SYSTEM_SETTINGS, settings->max_points};
    struct profile *profile = &loaded->profiles[side];
    TRY(loader_read(&loader, sources, keep_profile, profile));

    struct system_listing *listing = &loaded->listing;
    listing->names[side] = sources->list.items[0]->name;
    listing->runs[side] = profile;
    listing->systems[side] = &profile->system;
    findings_of_run(&profile->system, &listing->findings[side]);
    return NULL;
}

static struct error *keep_matching(struct pattern *pattern, struct system_listing *listing)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    series_pair_list *pairs = &listing->pairs;
    size_t kept = 0;
    VEC_EACH (pair, pairs) {
        struct series_names names = series_pair_names(listing->systems, pair);
        text.len = 0;
        buffer_printf(&text, "%.*s %.*s%s%.*s", STR_ARGS(names.collector), STR_ARGS(names.name),
                      names.instance.len ? " " : "", STR_ARGS(names.instance));
        bool matches;
        TRY(pattern_match(pattern, buffer_str(&text), &matches));
        if (matches)
            pairs->items[kept++] = *pair;
    }
    pairs->len = kept;
    if (kept)
        return NULL;
    return error_new("no series matches '%s', as in 'disk latency sda'", pattern_source(pattern));
}

static struct error *list_series(const struct system_settings *settings,
                                 struct system_listing *listing)
{
    series_pairs_list(listing->systems, true, &listing->pairs);
    if (settings->series)
        TRY(keep_matching(settings->series, listing));
    size_t count = listing->pairs.len;
    series_pairs_rank(listing->systems, settings->shows_zero, &listing->pairs);
    listing->hidden_count = count - listing->pairs.len;
    listing->max_instances = settings->max_instances;
    listing->shows_settings = settings->shows_settings;
    return NULL;
}

static struct error *check_size(const struct system_settings *settings,
                                const struct system_listing *listing, const struct limits *limits)
{
    if (!settings->wants_json && !settings->wants_csv)
        return NULL;
    struct expansion size = system_data_expansion(listing, settings->wants_csv);
    return error_at(listing->names[SIDE_BASE],
                    error_at("its series at every tick, unless --series or --points keeps fewer",
                             limits_check_unpacked(limits, size.shared, size.written_out)));
}

static struct error *check_usage(const struct system_settings *settings,
                                 const struct arguments *arguments)
{
    if (settings->wants_json && settings->wants_csv)
        return error_new("choose one of --json and --csv");
    if (settings->max_points < MIN_POINTS)
        return error_new("--points must be at least %d", MIN_POINTS);
    if (arguments->has_versus && (!arguments->inputs.len || !arguments->versus.len))
        return error_new("name a recording on each side of --vs");
    return NULL;
}

static struct error *system_run(void *untyped, struct invocation *invocation)
{
    const struct system_settings *settings = untyped;
    const struct arguments *arguments = &invocation->arguments;
    TRY(check_usage(settings, arguments));
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    struct system_listing *listing = &loaded.listing;
    TRY(load_side(settings, &arguments->inputs, SIDE_BASE, invocation, &loaded));
    if (arguments->has_versus) {
        TRY(load_side(settings, &arguments->versus, SIDE_NEW, invocation, &loaded));
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            settings_survey_add(&listing->settings, side, listing->systems[side]);
        settings_survey_end(&listing->settings);
        findings_between(listing->systems, &listing->settings, &listing->shifts);
    }
    TRY(list_series(settings, listing));
    TRY(check_size(settings, listing, invocation->context.limits));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (settings->wants_json)
        system_write_json(listing, &output);
    else if (settings->wants_csv)
        system_write_csv(listing, &output);
    else
        system_write_text(listing, output_use_colour(&output), &output);
    return output_commit(&output);
}

static void system_settings_init(void *untyped)
{
    struct system_settings *settings = untyped;
    settings->max_instances = DEFAULT_INSTANCES;
    settings->max_points = DEFAULT_MAX_SLOTS;
    settings->load.accepts_system_alone = settings->load.shows_health = true;
}

static void system_settings_deinit(void *settings)
{
    pattern_free(((struct system_settings *)settings)->series);
}

#define FIELD(name) offsetof(struct system_settings, name)

static const struct option_spec system_options[] = {
    {"time", "FROM:TO", option_set_time_range, FIELD(load.view.time),
     "keep a range from the start of each run, such as 10s:1m"},
    {"series", "RE", option_set_pattern, FIELD(series),
     "keep the series whose 'collector name instance' matches"},
    {"show-zero", NULL, option_set_flag, FIELD(shows_zero), "also show series that are all zero"},
    {"limit", "N", option_set_count, FIELD(max_instances),
     "in text, show the N most used CPUs, processes and so on (default 5), or all for 0",
     .letter = 'n'},
    {"settings", NULL, option_set_flag, FIELD(shows_settings),
     "in text, list every setting, or with --vs all that differ"},
    {"points", "N", option_set_positive, FIELD(max_points),
     "thin a long run to at most N values a series (default 4096)"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {"csv", NULL, option_set_flag, FIELD(wants_csv), "print a row for each value"},
    {0},
};

static const struct option_group system_group = {"Options", system_options, system_settings_init,
                                                 system_settings_deinit};

const struct command command_system = {
    .name = "system",
    .summary = "print system metrics, findings and the recorder's own cost",
    .usage = "[OPTION...] [FILE] [--vs FILE]",
    .description = "Says what the machine did during a recording: first the findings, such as a "
                   "saturated disk, then each series with its mean, percentiles and a sparkline. "
                   "With --vs, two runs stand side by side, with the settings that differ.",
    .examples = "scorch system profile.scorch\n"
                "scorch system before.scorch --vs after.scorch --time 10s:\n"
                "scorch system --series '^disk latency' --csv\n",
    .forms = TAKES_VERSUS,
    .settings_size = sizeof(struct system_settings),
    .options = (const struct option_use[]){{&system_group, 0},
                                           {&reading_option_group, FIELD(load)},
                                           {&store_option_group},
                                           {&limit_option_group},
                                           {0}},
    .run = system_run,
};
