#include "render/report/gather.h"

#include "analysis/extract.h"
#include "analysis/project.h"
#include "base/memory.h"

// More steps than a screen has pixels, so that zooming shows something.
enum { MOST_SLOTS = 2048 };

void gathering_start(struct gathering *gathering)
{
    merger_init(&gathering->merger, true);
}

void gathering_deinit(struct gathering *gathering)
{
    merger_deinit(&gathering->merger);
    health_deinit(&gathering->health);
    system_deinit(&gathering->system);
    VEC_FREE(&gathering->inputs);
}

struct run_needs gathering_needs(const struct view *view)
{
    struct run_needs needs = RUN_NEEDS_EVERYTHING;
    needs.addresses = view->by == BY_ADDRESS || view->unknown_addresses;
    needs.time = view->time;
    needs.system = (struct system_needs){SYSTEM_SETTINGS | SYSTEM_HISTORY, MOST_SLOTS};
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

static uint32_t with_label(struct run *run, uint32_t set, struct label extra)
{
    struct label_set own = run_labels(run, set);
    AUTO_FREE struct label *labels = NEW(struct label, own.len + 1);
    for (size_t i = 0; i < own.len; i++)
        labels[i] = own.items[i];
    labels[own.len] = extra;
    return run_add_labels(run, labels, own.len + 1);
}

// The inputs' events share one clock, and this label tells them apart again.
static void label_with_input(struct run *run, struct str name)
{
    struct label input = label_of_text(run_intern(run, STR(LABEL_INPUT)), run_intern(run, name));
    CLEANUP(id_list_deinit) id_list labelled = {0};
    VEC_RESIZE(&labelled, intern_count(&run->labels.sets), 0xff);
    VEC_EACH (set, &run->samples.label_sets) {
        if (labelled.items[*set] == NO_ID)
            labelled.items[*set] = with_label(run, *set, input);
        *set = labelled.items[*set];
    }
}

// A run of system metrics alone has none, and must go with whatever the others measure.
static void lend_metric(const struct run *sum, struct run *run)
{
    if (!sum->samples.metrics.len) {
        run_add_metric(run, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
        return;
    }
    VEC_EACH (metric, &sum->samples.metrics) {
        run_add_metric(run, run_string(sum, metric->name), run_string(sum, metric->unit));
        VEC_LAST(&run->samples.metrics).counter = metric->counter;
    }
    run->samples.default_metric = sum->samples.default_metric;
}

struct error *gathering_add(struct gathering *gathering, struct run *run, struct warnings *warnings)
{
    health_add(&gathering->health, run);
    const struct fact *duration = run_find_fact(run, STR(FACT_DURATION));
    if (duration)
        gathering->end_ns = MAX(gathering->end_ns, duration->number);

    if (run->samples.metrics.len)
        TRY(run_choose_metric(run, gathering->metric, NULL, &run->samples.default_metric));
    else
        lend_metric(&gathering->merger.run, run);
    if (gathering->inputs.len > 1 && run->samples.event_count)
        label_with_input(run, gathering->inputs.items[gathering->merger.run_count]);
    struct sample_table *sum = &gathering->merger.run.samples;
    size_t first_row = sum->stacks.len;
    TRY(extract_run(run, &(struct extraction){gathering->view}, &gathering->merger, warnings));
    count_times_from(sum, first_row, run->samples.start_ns);
    return NULL;
}

void gathering_take_system(struct gathering *gathering, struct run *run)
{
    conditions_add(gathering->conditions, gathering->side, &run->system);
    if (gathering->system.was_recorded || !run->system.was_recorded)
        return;
    system_deinit(&gathering->system);
    gathering->system = run->system;
    gathering->system_input = gathering->merger.run_count - 1;
    gathering->system_start_ns = run->samples.start_ns;
    run->system = (struct system){0};
}
