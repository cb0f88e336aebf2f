#include "cli/load_merged.h"

#include "base/memory.h"
#include "query/select.h"

struct merging {
    struct filter filter;
    struct merger *merger;
    char *why_empty; // of the first run that added nothing
};

static struct error *merge_profile(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct merging *merging = arg;
    const struct filter *filter = &merging->filter;
    struct profile *result = &merging->merger->profile;
    bool is_alone = !merging->merger->sums;
    bool has_samples = profile->samples.stacks.len;
    if (is_alone && (!filter_changes_profiles(filter) ||
                     (!has_samples && profile->system.readings.ticks.len))) {
        struct profile empty = *result;
        *result = *profile;
        *profile = empty;
        return NULL;
    }
    if (!profile->samples.metrics.len && profile->system.was_recorded)
        return error_new("no tick of its system metrics is in the range of --time");
    TRY(filter_profile(profile, filter, merging->merger, warnings));
    if (is_alone) {
        result->system = profile->system;
        profile->system = (struct system){0};
    } else {
        result->system.was_recorded |= profile->system.was_recorded;
    }
    if (!result->samples.stacks.len && !merging->why_empty) {
        bool is_zero = profile->samples.stacks.len && !view_drops_samples(filter->view);
        merging->why_empty = load_explain_emptiness(
            profile, filter->view,
            is_zero && filter->metric ? profile_find_metric(profile, str_of(filter->metric))
                                      : NO_ID);
    }
    return NULL;
}

struct error *load_merged(struct invocation *invocation, const struct load_options *options,
                          const struct path_list *paths, enum filter_style style,
                          struct merger *merger)
{
    merger_init(merger, paths->list.len > 1);
    struct profile_needs needs = PROFILE_NEEDS_EVERYTHING;
    needs.time = options->view.time;
    if (!options->accepts_system_alone)
        needs.system = (struct system_needs){0};
    struct merging merging = {{&options->view, options->metric, style}, merger};
    struct error *err = load_profiles(invocation, options, paths, &needs, merge_profile, &merging);
    AUTO_FREE char *why_empty = merging.why_empty;
    if (!err && !merger->profile.samples.stacks.len &&
        (why_empty || !options->accepts_system_alone))
        return load_nothing_left_error(paths, why_empty);
    return err;
}
