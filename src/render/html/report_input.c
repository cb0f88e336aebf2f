#include "render/html/report_input.h"

#include "base/memory.h"
#include "query/filter.h"
#include "query/project.h"

// More steps than a screen has pixels, so that zooming shows something.
enum { MAX_SLOTS = 2048 };

void report_input_start(struct report_input *report_input)
{
    merger_init(&report_input->merger, true);
}

void report_input_deinit(struct report_input *report_input)
{
    merger_deinit(&report_input->merger);
    health_deinit(&report_input->health);
    system_deinit(&report_input->system);
    VEC_FREE(&report_input->inputs);
}

struct profile_needs report_input_needs(const struct view *view)
{
    struct profile_needs needs = PROFILE_NEEDS_EVERYTHING;
    needs.addresses = view->by == BY_ADDRESS || view->unknown_addresses;
    needs.time = view->time;
    needs.system = (struct system_needs){SYSTEM_SETTINGS | SYSTEM_TIMELINE, MAX_SLOTS};
    return needs;
}

static void count_times_from(struct sample_table *samples, size_t first_row, int64_t start_ns)
{
    for (size_t row = first_row; row < samples->times_ns.len; row++) {
        int64_t *time_ns = &samples->times_ns.items[row];
        if (*time_ns != NO_TIME && __builtin_sub_overflow(*time_ns, start_ns, time_ns))
            *time_ns = NO_TIME;
    }
}

static uint32_t with_label(struct profile *profile, uint32_t set, struct label extra)
{
    struct label_set own = profile_labels(profile, set);
    AUTO_FREE struct label *labels = NEW(struct label, own.len + 1);
    for (size_t i = 0; i < own.len; i++)
        labels[i] = own.items[i];
    labels[own.len] = extra;
    return profile_add_labels(profile, labels, own.len + 1);
}

// The inputs' events share one clock, and this label tells them apart again.
static void label_with_input(struct profile *profile, struct str name)
{
    struct label input =
        label_of_text(profile_intern(profile, STR(LABEL_INPUT)), profile_intern(profile, name));
    CLEANUP(id_list_deinit) id_list labelled = {0};
    VEC_RESIZE(&labelled, intern_count(&profile->labels.sets), 0xff);
    VEC_EACH (set, &profile->samples.label_sets) {
        if (labelled.items[*set] == NO_ID)
            labelled.items[*set] = with_label(profile, *set, input);
        *set = labelled.items[*set];
    }
}

// A run of system metrics alone has none, and must go with whatever the others measure.
static void lend_metric(const struct profile *sum, struct profile *profile)
{
    if (!sum->samples.metrics.len) {
        profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
        return;
    }
    VEC_EACH (metric, &sum->samples.metrics) {
        profile_add_metric(profile, profile_string(sum, metric->name),
                           profile_string(sum, metric->unit));
        VEC_LAST(&profile->samples.metrics).counter = metric->counter;
    }
    profile->samples.default_metric = sum->samples.default_metric;
}

struct error *report_input_add(struct report_input *report_input, struct profile *profile,
                               struct warnings *warnings)
{
    health_add(&report_input->health, profile);
    const struct metadata_entry *duration = profile_find_metadata(profile, STR(META_DURATION));
    if (duration)
        report_input->end_ns = MAX(report_input->end_ns, duration->number);

    if (profile->samples.metrics.len)
        TRY(profile_choose_metric(profile, report_input->metric, NULL,
                                  &profile->samples.default_metric));
    else
        lend_metric(&report_input->merger.profile, profile);
    if (report_input->inputs.len > 1 && profile->samples.event_count)
        label_with_input(profile, report_input->inputs.items[report_input->merger.run_count]);
    struct sample_table *sum = &report_input->merger.profile.samples;
    size_t first_row = sum->stacks.len;
    TRY(filter_profile(profile, &(struct filter){report_input->view}, &report_input->merger,
                       warnings));
    count_times_from(sum, first_row, profile->samples.start_ns);
    return NULL;
}

void report_input_take_system(struct report_input *report_input, struct profile *profile)
{
    conditions_add(report_input->conditions, report_input->side, &profile->system);
    if (report_input->system.was_recorded || !profile->system.was_recorded)
        return;
    system_deinit(&report_input->system);
    report_input->system = profile->system;
    report_input->system_input = report_input->merger.run_count - 1;
    report_input->system_start_ns = profile->samples.start_ns;
    profile->system = (struct system){0};
}
