// scorch info: says what the inputs are and hold.

#include "cli/options/load.h"
#include "render/text/survey.h"

struct info_settings {
    struct load_options load;
    bool wants_json;
};

static struct error *info_run(void *settings, struct invocation *invocation)
{
    struct info_settings *info = settings;
    info->load.shows_health = info->load.accepts_system_alone = true;
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_sources(invocation, &info->load, &sources));
    CLEANUP(survey_deinit) struct survey survey = {0};
    TRY(load_survey(&sources, &info->load, &survey, &invocation->context));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (info->wants_json)
        survey_write_json(&survey, &output);
    else
        survey_write_text(&survey, output_use_colour(&output), &output);
    return output_commit(&output);
}

#define FIELD(name) offsetof(struct info_settings, name)

static const struct option_spec info_options[] = {
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {0},
};

static const struct option_group info_group = {"Options", info_options};

const struct command command_info = {
    .name = "info",
    .summary = "say what a file is and holds",
    .usage = "[OPTION...] [FILE...]",
    .description = "Prints the input's format, its metrics with their totals, how many distinct "
                   "stacks and timed events it has, its labels, and what it says of the command "
                   "and the machine. Several inputs are summed.",
    .examples = "scorch info perf.txt\n"
                "scorch info --json --time :1s perf.txt.zst\n",
    .settings_size = sizeof(struct info_settings),
    .options = (const struct option_use[]){{&info_group, 0}, LOAD_OPTION_USES(FIELD(load)), {0}},
    .run = info_run,
};
