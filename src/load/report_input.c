#include "load/report_input.h"

#include "base/memory.h"
#include "query/filter.h"
#include "query/project.h"

// More steps than a screen has pixels, so that zooming shows something.
enum { MAX_SLOTS = 2048 };

// Each run's system metrics add tens of kilobytes to the page, and an experiment can have hundreds.
enum { MAX_SYSTEMS = 20 };

void report_inputs_init(struct report_inputs *inputs, const struct source_list *sides,
                        size_t side_count, const struct load_options *options)
{
    *inputs = (struct report_inputs){.side_count = side_count};
    for (size_t side = 0; side < side_count; side++) {
        struct report_input *input = &inputs->sides[side];
        *input = (struct report_input){.view = &options->view,
                                       .metric = options->metric,
                                       .side = (enum side)side,
                                       .conditions = &inputs->conditions};
        VEC_EACH (source, &sides[side].list)
            VEC_PUSH(&input->inputs, str_of((*source)->name));
        merger_init(&input->merger, true);
    }
}

void report_inputs_deinit(struct report_inputs *inputs)
{
    for (size_t side = 0; side < inputs->side_count; side++) {
        struct report_input *input = &inputs->sides[side];
        merger_deinit(&input->merger);
        health_deinit(&input->health);
        VEC_EACH (run, &input->systems)
            system_deinit(&run->system);
        VEC_FREE(&input->systems);
        VEC_FREE(&input->inputs);
    }
    conditions_deinit(&inputs->conditions);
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

// A profile with only system metrics has no sample metric, so it takes those of the others.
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

struct error *report_input_add(struct report_input *input, struct profile *profile,
                               struct warnings *warnings)
{
    health_add(&input->health, profile);
    const struct metadata_entry *duration = profile_find_metadata(profile, STR(META_DURATION));
    if (duration)
        input->end_ns = MAX(input->end_ns, duration->number);

    if (profile->samples.metrics.len)
        TRY(profile_choose_metric(profile, input->metric, NULL, &profile->samples.default_metric));
    else
        lend_metric(&input->merger.profile, profile);
    if (input->inputs.len > 1 && profile->samples.event_count)
        label_with_input(profile, input->inputs.items[input->merger.run_count]);
    struct sample_table *sum = &input->merger.profile.samples;
    size_t first_row = sum->stacks.len;
    TRY(filter_profile(profile, &(struct filter){input->view}, &input->merger, warnings));
    count_times_from(sum, first_row, profile->samples.start_ns);
    return NULL;
}

void report_input_take_system(struct report_input *input, struct profile *profile)
{
    conditions_add(input->conditions, input->side, &profile->system);
    if (!profile->system.was_recorded || input->systems.len == MAX_SYSTEMS)
        return;
    VEC_PUSH(&input->systems,
             {profile->system, input->merger.run_count - 1, profile->samples.start_ns});
    profile->system = (struct system){0};
}

static struct error *add_profile(struct loader *loader, void *arg, struct profile *profile,
                                 struct warnings *warnings)
{
    struct report_input *input = arg;
    TRY(report_input_add(input, profile, warnings));
    report_input_take_system(input, profile);
    if (profile_had_samples(profile) && !input->merger.profile.samples.stacks.len)
        loader_note_dropped(loader, profile, NO_ID);
    return NULL;
}

struct error *load_report_inputs(const struct source_list *sources,
                                 const struct load_options *options, struct report_inputs *inputs,
                                 struct context *context)
{
    report_inputs_init(inputs, sources, 1, options);
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, options, context);
    loader.needs = report_input_needs(&options->view);
    loader.avoids_zero_metric = true;
    TRY(loader_read(&loader, sources, add_profile, inputs->sides));
    return loader_check_samples_left(&loader);
}
