// scorch convert: merges and filters profiles, and writes them in another format.

#include "cli/options/load.h"
#include "cli/options/output_format.h"
#include "formats/common/export.h"
#include "query/select.h"

struct convert_settings {
    struct load_options load;
    struct output_format output_format;
};

static void note_what_folding_loses(const struct profile *profile,
                                    const struct load_options *options, uint32_t metric,
                                    struct warnings *warnings)
{
    struct omissions omissions = omissions_of(profile);
    if (profile->samples.event_count)
        omissions_add(&omissions, "times");
    if (!options->metric)
        omissions_add_metrics(&omissions, metric, profile->samples.before_metric);
    const char *root = options->view.root;
    omissions_add_labels(&omissions,
                         root ? str_of(root) : profile_string(profile, profile->default_root));
    if (profile->system.was_recorded)
        omissions_add(&omissions, "system metrics");
    omissions_end(&omissions, "folded text", warnings);
}

static struct error *convert_to_folded(struct load_options *options, struct invocation *invocation)
{
    options->view.for_joining = options->lists_stacks = true;
    options->inspect_first = note_what_folding_loses;
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    sources.wants_sum = view_needs_only_sums(&options->view);
    TRY(find_sources(invocation, options, &sources));
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_aggregate(&sources, options, &aggregate, &invocation->context));
    if (aggregate.vector.is_float && aggregate.vector.magnitude.floating >= 0x1p63)
        return error_new("the values of '%s' are too large for folded text",
                         aggregate.vector.metric);
    return output_format_write_folded(&aggregate.dict, &aggregate.vector,
                                      aggregate.has_before ? &aggregate.before : NULL,
                                      options->view.sort, invocation);
}

// scorch and pprof keep frames as they are, and leave their naming to whoever reads them. No
// format but folded text has its threads as frames, or its stacks upside down.
static const char *refused_option(const struct view *view, const struct format *format)
{
    const struct {
        const char *name;
        bool is_given, names_code;
    } options[] = {
        {"by", view->by != BY_FUNCTION, true},
        {"names", view->names != NAMES_SHORT, true},
        {"merge-threads", view->merge_threads},
        {"reverse", view->reverse},
        {"pid", view->with_pid},
        {"tid", view->with_tid},
        {"kernel", view->mark_kernel, true},
        {"jit", view->mark_jit, true},
        {"addrs", view->unknown_addresses, true},
        {"srcline", view->source_lines, true},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].is_given && !(options[i].names_code && format->names_frames))
            return options[i].name;
    return NULL;
}

static enum filter_style style_for(const struct format *format)
{
    if (format->names_frames)
        return FILTER_NAMED;
    return format->is_lossless ? FILTER_AS_IS : FILTER_WITH_ROOTS;
}

static struct error *convert_run(void *arg, struct invocation *invocation)
{
    struct convert_settings *settings = arg;
    struct output_format *output_format = &settings->output_format;
    TRY(output_format_choose(output_format, invocation->common.output));
    if (output_format_is_folded(output_format))
        return convert_to_folded(&settings->load, invocation);
    const char *option = refused_option(&settings->load.view, output_format->format);
    if (option)
        return error_new("--%s is for folded text; give it to the command that reads the %s file",
                         option, output_format->format->name);

    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_sources(invocation, &settings->load, &sources));
    CLEANUP(merger_deinit) struct merger merger = {0};
    bool is_own = output_format->format->is_lossless;
    settings->load.accepts_system_alone = is_own && sources.list.len == 1;
    settings->load.lists_stacks = !is_own || view_drops_samples(&settings->load.view);
    TRY(load_merged(&sources, &settings->load, style_for(output_format->format), &merger,
                    &invocation->context));
    if (merger.profile.system.was_recorded && !settings->load.accepts_system_alone)
        warnings_add(&invocation->context.warnings, WARNING_NOTE,
                     "%s leaves out the system metrics",
                     is_own ? "merging several runs" : output_format->format->name);
    return output_format_write(output_format, &merger.profile, invocation);
}

const struct command command_convert = {
    .name = "convert",
    .summary = "merge and filter profiles, and write another format",
    .usage = "[OPTION...] [FILE...] -o OUT",
    .description =
        "Merges the inputs, keeps what the options choose, and writes the format that "
        "OUT's name ends in, such as .scorch, .pprof, .pb.gz, .folded, .speedscope.json, "
        ".firefox.json, .csv or .jsonl. .scorch keeps everything, in the least space; "
        "what another format can't hold is named in a note. If anything fails, an "
        "existing OUT stays as it was.",
    .examples = "scorch convert perf.txt -o run.scorch\n"
                "scorch convert profiles/ -o merged.pb.gz\n"
                "scorch convert run.scorch --time 2s:3s --variant label -o slow.pprof\n"
                "scorch convert run.scorch -o run.speedscope.json\n"
                "scorch convert run.scorch --by line -o samples.csv\n",
    .usual_options = "to,variant,compress,keep-labels,metric,time,focus,output",
    .settings_size = sizeof(struct convert_settings),
    .options =
        (const struct option_use[]){
            {&output_format_option_group, offsetof(struct convert_settings, output_format)},
            LOAD_OPTION_USES(offsetof(struct convert_settings, load)),
            {0}},
    .run = convert_run,
};
