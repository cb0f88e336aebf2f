// scorch compare: says which differences between two sets of runs are real.

#include <unistd.h>

#include "cli/commands/comparison.h"
#include "experiment/sweep_point.h"

// The folders that `ab --keep` has made in one. A zeroed struct is empty.
struct kept_variants {
    size_t count;
    struct source_list sources[MAX_VARIANTS];
};

static void kept_variants_deinit(struct kept_variants *kept)
{
    for (size_t i = 0; i < kept->count; i++)
        source_list_deinit(&kept->sources[i]);
}

static struct error *find_kept(struct invocation *invocation, const struct load_options *options,
                               struct kept_variants *kept)
{
    const struct arguments *arguments = &invocation->arguments;
    while (arguments->inputs.len == 1 && !arguments->has_versus && kept->count < MAX_VARIANTS) {
        AUTO_FREE char *name = variant_name(kept->count);
        AUTO_FREE char *path = memory_printf("%s/%s", arguments->inputs.items[0], name);
        if (access(path, F_OK) < 0)
            break;
        TRY(find_named_sources(invocation, (const char *[]){path}, 1, options->format,
                               &kept->sources[kept->count++]));
    }
    return NULL;
}

static struct error *compare_kept(const struct verdict_settings *settings,
                                  const struct kept_variants *kept, struct invocation *invocation)
{
    CLEANUP(sweep_points_deinit) struct sweep_points sweep = {0};
    sweep_points_load(&sweep, kept->sources, kept->count, &invocation->context);
    const char *labels[MAX_VARIANTS], *revisions[MAX_VARIANTS];
    for (size_t variant = 0; variant < sweep.count; variant++) {
        labels[variant] = sweep.items[variant].label;
        revisions[variant] = sweep.items[variant].revision;
    }
    bool has_revisions = sweep.count && *sweep.items[0].revision;
    struct verdict_frame frame = {has_revisions ? revisions : NULL, .sweep = &sweep};
    return verdicts_deliver_framed(settings, kept->sources, sweep.count ? labels : NULL,
                                   kept->count, frame, invocation);
}

static struct error *compare_run(void *untyped, struct invocation *invocation)
{
    const struct verdict_settings *settings = untyped;
    TRY(verdict_settings_check(settings));
    CLEANUP(kept_variants_deinit) struct kept_variants kept = {0};
    TRY(find_kept(invocation, &settings->load, &kept));
    if (kept.count >= SIDE_COUNT)
        return compare_kept(settings, &kept, invocation);
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(find_sides(invocation, &settings->load, &sides));
    return verdicts_deliver(settings, sides.sources, NULL, SIDE_COUNT, invocation);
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
                "scorch compare before/ --vs after/ -o changes.svg\n"
                "scorch compare runs/    # all that 'scorch ab --keep runs' recorded\n",
    .forms = TAKES_VERSUS,
    .usual_options = "interleaved,normalize,fail-above,json,markdown,metric,focus,by,output",
    .settings_size = sizeof(struct verdict_settings),
    .options = (const struct option_use[]){VERDICT_OPTION_USES(0), {0}},
    .run = compare_run,
};
