// scorch compare: says which differences between two sets of runs are real.

#include "cli/commands/comparison.h"

static struct error *compare_run(void *untyped, struct invocation *invocation)
{
    const struct verdict_settings *settings = untyped;
    TRY(verdict_settings_check(settings));
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(find_sides(invocation, &settings->load, &sides));
    return verdict_deliver(settings, sides.sources, NULL, invocation);
}

const struct command command_compare = {
    .name = "compare",
    .summary = "say which differences between two sets of runs are real",
    .usage = "[OPTION...] BASE... --vs NEW...",
    .description =
        "Tests whether NEW is slower or faster than BASE, and names the functions that "
        "changed. Each file, in a folder too, is one run, or holds the results of a benchmark "
        "suite or of hyperfine. Record at least five runs a "
        "side, taking turns. With -o FILE.svg it also draws a flame graph in which only "
        "significant changes have colour, and with -o FILE.html it writes a report.",
    .examples = "scorch compare --interleaved before/ --vs after/\n"
                "scorch compare --markdown --fail-above 2 main-*.folded --vs branch-*.folded\n"
                "scorch compare before/ --vs after/ -o changes.svg\n",
    .forms = TAKES_VERSUS,
    .settings_size = sizeof(struct verdict_settings),
    .options = (const struct option_use[]){VERDICT_OPTION_USES(0), {0}},
    .run = compare_run,
};
