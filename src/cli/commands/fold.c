// scorch fold: prints folded stacks.

#include "cli/options/load.h"
#include "cli/options/output_format.h"

static struct error *fold_run(void *settings, struct invocation *invocation)
{
    struct load_options *options = settings;
    options->view.for_joining = options->lists_stacks = true;
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    sources.wants_sum = view_needs_only_sums(&options->view);
    TRY(find_sources(invocation, options, &sources));
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_aggregate(&sources, options, &aggregate, &invocation->context));
    if (aggregate.has_before)
        warnings_add(&invocation->context.warnings, WARNING_NOTE,
                     "the input has two values a line; printing the second (--metric before gives "
                     "the first)");

    return output_format_write_folded(&aggregate.dict, &aggregate.vector, NULL, options->view.sort,
                                      invocation);
}

const struct command command_fold = {
    .name = "fold",
    .summary = "print folded stacks",
    .usage = "[OPTION...] [FILE...]",
    .description = "Prints a line for each distinct stack: its frames from the root to the leaf, "
                   "joined by ';', and then its value. Several inputs are summed. For perf text "
                   "this replaces stackcollapse-perf.pl, and takes the same options.",
    .examples = "perf script | scorch fold > out.folded\n"
                "scorch fold --all --tid perf.txt.gz\n"
                "scorch fold --metric samples --sort value perf.txt | head\n",
    .usual_options = "metric,time,focus,ignore,by,root,reverse,output",
    .settings_size = sizeof(struct load_options),
    .options = (const struct option_use[]){LOAD_OPTION_USES(0), {0}},
    .run = fold_run,
};
