// scorch diff: draws a differential flame graph, or prints folded text with two values.

#include "cli/commands/comparison.h"
#include "cli/options/output_format.h"

struct diff_options {
    bool is_split, is_folded, normalizes, normalizes_names;
};

struct diff_settings {
    struct diff_options diff;
    struct load_options load;
    struct svg_options svg;
};

// As difffolded.pl -n, which rounds down.
static void scale_to_integers(struct vector *vector, const struct vector *like)
{
    VEC_EACH (entry, &vector->entries)
        entry->value.integer = (int64_t)((__int128)entry->value.integer * like->magnitude.integer /
                                         vector->magnitude.integer);
}

static struct error *normalize(struct means *means, bool is_folded)
{
    long double before = vector_norm(&means->before), after = vector_norm(&means->after);
    if (before == 0 || after == 0)
        return error_new("no samples are left on one side, so it has no shares");
    if (!is_folded || means->before.is_float || means->after.is_float)
        return vector_scale(&means->before, after, before);
    scale_to_integers(&means->before, &means->after);
    return NULL;
}

static struct error *diff_run(void *untyped, struct invocation *invocation)
{
    struct diff_settings *settings = untyped;
    const struct diff_options *diff = &settings->diff;
    if (diff->is_folded && diff->is_split)
        return error_new("--split is for a picture; for its two parts as text, use "
                         "'scorch calc' with pos and neg");
    settings->load.view.for_joining = settings->load.lists_stacks = diff->is_folded;
    settings->load.naming.is_exact |= diff->is_folded && !diff->normalizes_names;

    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(find_sides(invocation, &settings->load, &sides));
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    TRY(comparison_load(sides.sources, &settings->load, &runs, NULL, invocation));
    CLEANUP(means_deinit) struct means means = {0};
    TRY(means_init(&means, &runs.set));
    if (diff->normalizes)
        TRY(normalize(&means, diff->is_folded));
    if (diff->is_folded)
        return output_format_write_folded(&runs.set.dict, &means.after, &means.before,
                                          settings->load.view.sort, invocation);

    struct diff_graph graph = {
        .dict = &runs.set.dict, .view = &settings->load.view, .is_split = diff->is_split};
    return diff_picture_draw(graph, &means, &settings->svg, invocation);
}

#define FIELD(name) offsetof(struct diff_options, name)

static const struct option_spec diff_options[] = {
    {"split", NULL, option_set_flag, FIELD(is_split),
     "draw what grew and what shrank as two graphs, on one scale"},
    {"normalize", NULL, option_set_flag, FIELD(normalizes), "scale BASE to the total of NEW",
     .letter = 'n'},
    {"folded", NULL, option_set_flag, FIELD(is_folded),
     "print 'stack before after' with exact names, as difffolded.pl does"},
    {"line-up", NULL, option_set_flag, FIELD(normalizes_names),
     "with --folded, line up names as the picture does"},
    {0},
};

static const struct option_group diff_option_group = {"The difference", diff_options};

#define PART(name) offsetof(struct diff_settings, name)

const struct command command_diff = {
    .name = "diff",
    .summary = "draw a differential flame graph",
    .usage = "[OPTION...] BASE NEW | BASE... --vs NEW...",
    .description = "Draws how NEW differs from BASE: red grew and blue shrank, by a share of the "
                   "whole profile. New and vanished code both show. Each file is one run, and a "
                   "side is the mean of its runs. Nothing is tested; 'scorch compare' says which "
                   "changes are real. On a terminal, the picture goes to diff.svg.",
    .examples = "scorch diff before.folded after.folded -o diff.svg\n"
                "scorch diff --split before/ --vs after/ -o split.svg\n"
                "scorch diff --folded -n -s before.folded after.folded\n",
    .forms = TAKES_VERSUS,
    .usual_options = "split,normalize,folded,line-up,metric,focus,by,title,output",
    .settings_size = sizeof(struct diff_settings),
    .options = (const struct option_use[]){{&diff_option_group, PART(diff)},
                                           {&naming_option_group, PART(load)},
                                           LOAD_OPTION_USES(PART(load)),
                                           {&svg_option_group, PART(svg)},
                                           {0}},
    .run = diff_run,
};
