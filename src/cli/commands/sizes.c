// scorch sizes: tabulates what each way of storing a profile costs.

#include "render/text/sizes.h"
#include "base/memory.h"
#include "cli/options/load.h"

struct sizes_settings {
    struct load_options load;
    bool wants_csv;
};

static struct error *measure_file(const struct source *source, const struct load_options *options,
                                  struct measured_file *file, struct context *context)
{
    CLEANUP(merger_deinit) struct merger merger = {0};
    TRY(load_merged(&(struct source_list){{&source, 1}}, options, FILTER_AS_IS, &merger, context));
    *file = (struct measured_file){source->name, merger.profile.samples.event_count};
    if (!file->events)
        warnings_add(
            &context->warnings, WARNING_NOTE,
            "%s: no sample has a time, so there are no events for the variants to differ in",
            file->name);
    return error_at(file->name, storage_sizes_measure(&merger.profile, context, &file->sizes));
}

static struct error *sizes_run(void *arg, struct invocation *invocation)
{
    struct sizes_settings *settings = arg;
    const struct view *view = &settings->load.view;
    if (view->by != BY_FUNCTION || view->names != NAMES_SHORT || view->merge_threads ||
        settings->load.has_sort)
        warnings_add(&invocation->context.warnings, WARNING_NOTE,
                     "these formats store frames as they are, whatever --by, --names, "
                     "--merge-threads and --sort say");
    settings->load.lists_stacks = true;
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_sources(invocation, &settings->load, &sources));
    size_t count = sources.list.len;
    AUTO_FREE struct measured_file *files = NEW(struct measured_file, count);
    for (size_t i = 0; i < count; i++)
        TRY(measure_file(sources.list.items[i], &settings->load, &files[i], &invocation->context));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (settings->wants_csv)
        sizes_write_csv(files, count, &output);
    else
        sizes_write_text(files, count, output_use_colour(&output), &output);
    return output_commit(&output);
}

#define FIELD(name) offsetof(struct sizes_settings, name)

static const struct option_spec sizes_options[] = {
    {"csv", NULL, option_set_flag, FIELD(wants_csv),
     "print comma-separated values: a row for each file and compression"},
    {0},
};

static const struct option_group sizes_option_group = {"Options", sizes_options};

const struct command command_sizes = {
    .name = "sizes",
    .summary = "tabulate what each way of storing a profile costs",
    .usage = "[OPTION...] [FILE...]",
    .description = "Writes each input, in memory, as the three variants of pprof under each "
                   "compression and as .scorch, and prints the sizes. plain sums the events; "
                   "label, breakdown and scorch keep the time and labels of each. .scorch packs "
                   "itself, so its size is the same in every row.",
    .examples = "scorch sizes run.scorch\n"
                "scorch sizes --csv profiles/ > sizes.csv\n",
    .settings_size = sizeof(struct sizes_settings),
    .options = (const struct option_use[]){{&sizes_option_group, 0},
                                           STACKLESS_OPTION_USES(FIELD(load)),
                                           {0}},
    .run = sizes_run,
};
