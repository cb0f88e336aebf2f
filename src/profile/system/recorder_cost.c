#include "profile/system/recorder_cost.h"

#include "profile/samples.h"
#include "profile/system/system.h"

// The instance of each of these is the collector that was timed.
static const struct {
    const char *time, *failures, *longest;
} names[PHASE_COUNT] = {
    [PHASE_COLLECT] = {"collect", "collect-failures", "collect-longest"},
    [PHASE_WRITE] = {"write", "write-failures", "write-longest"},
};

static const struct series_spec time_spec = {SERIES_RATIO, UNIT_NANOSECONDS, GOOD_LOW,
                                             "Time that one call took"};
static const struct series_spec failure_spec = {SERIES_GAUGE, UNIT_COUNT, GOOD_LOW,
                                                "Calls that failed since the tick before"};
static const struct series_spec longest_spec = {SERIES_GAUGE, UNIT_NANOSECONDS, GOOD_LOW,
                                                "The longest call, where a tick had several"};

static uint32_t meter_series(struct system *system, const struct cost_meter *meter,
                             const char *name, const struct series_spec *spec)
{
    return system_series(system, COLLECTOR_RECORDER, str_of(name), str_of(meter->collector), spec);
}

static struct cost_meter *find_meter(struct system *system, const char *collector,
                                     enum cost_phase phase)
{
    VEC_EACH (meter, &system->meters)
        if (meter->phase == phase && !strcmp(meter->collector, collector))
            return meter;
    struct cost_meter meter = {collector, phase};
    meter.time_series = meter_series(system, &meter, names[phase].time, &time_spec);
    meter.failure_series = meter_series(system, &meter, names[phase].failures, &failure_spec);
    system_put_ratio(system, meter.time_series, 0, 0);
    VEC_PUSH(&system->meters, meter);
    return &VEC_LAST(&system->meters);
}

void system_add_cost(struct system *system, const char *collector, enum cost_phase phase,
                     int64_t spent_ns, bool has_failed)
{
    struct cost_meter *meter = find_meter(system, collector, phase);
    meter->calls++;
    meter->tick_calls++;
    meter->failures += has_failed;
    meter->total_ns += (uint64_t)spent_ns;
    meter->tick_max_ns = MAX(meter->tick_max_ns, (uint64_t)spent_ns);
}

void recorder_cost_put(struct system *system)
{
    VEC_EACH (meter, &system->meters) {
        system_put_ratio(system, meter->time_series, meter->total_ns, meter->calls);
        system_put(system, meter->failure_series, meter->failures);
        if (meter->tick_calls > 1)
            system_put(system,
                       meter_series(system, meter, names[meter->phase].longest, &longest_spec),
                       meter->tick_max_ns);
        meter->failures = meter->tick_calls = meter->tick_max_ns = 0;
    }
}

static struct totals totals_of(const struct system *system, const char *name, struct str collector)
{
    uint32_t id = system_find_series(system, STR(COLLECTOR_RECORDER), str_of(name), collector);
    return id < system->timeline.tracks.len ? system->timeline.tracks.items[id].totals
                                            : (struct totals){0};
}

static int64_t whole(double number)
{
    return number > 0 ? (int64_t)MIN(number, 0x1p62) : 0;
}

void system_list_costs(const struct system *system, cost_list *costs)
{
    for (uint32_t id = 0; id < system->series.len; id++) {
        const struct measure *measure = system_measure_of(system, id);
        if (!str_is(system_text(system, measure->collector), COLLECTOR_RECORDER))
            continue;
        struct str collector = system_text(system, system->series.items[id].instance);
        for (enum cost_phase phase = 0; phase < PHASE_COUNT; phase++) {
            if (!str_is(system_text(system, measure->name), names[phase].time))
                continue;
            struct totals time = totals_of(system, names[phase].time, collector);
            double longest = totals_of(system, names[phase].longest, collector).high;
            if (time.weight > 0)
                VEC_PUSH(costs, {collector, names[phase].time, whole(time.weight),
                                 whole(totals_of(system, names[phase].failures, collector).sum),
                                 whole(time.sum), whole(MAX(time.high, longest))});
        }
    }
}
