#include "profile/system/system.h"

#include "base/hash.h"
#include "profile/profile.h"

void system_deinit(struct system *system)
{
    intern_deinit(&system->strings);
    VEC_FREE(&system->measures);
    VEC_FREE(&system->series);
    VEC_FREE(&system->refusals);
    VEC_FREE(&system->settings);
    VEC_FREE(&system->log);
    timeline_deinit(&system->timeline);
    tick_log_deinit(&system->readings);
    index_deinit(&system->measure_index);
    index_deinit(&system->series_index);
    VEC_FREE(&system->meters);
    VEC_FREE(&system->awaited);
    VEC_FREE(&system->news);
    *system = (struct system){0};
}

static uint32_t find_measure(const struct system *system, uint32_t collector, uint32_t name,
                             struct index_probe *probe)
{
    *probe = index_probe(&system->measure_index, hash_pair(collector, name));
    for (uint32_t id; index_next(&system->measure_index, probe, &id);)
        if (system->measures.items[id].collector == collector &&
            system->measures.items[id].name == name)
            return id;
    return NO_ID;
}

static uint32_t find_series(const struct system *system, uint32_t measure, uint32_t instance,
                            struct index_probe *probe)
{
    *probe = index_probe(&system->series_index, hash_pair(measure, instance));
    for (uint32_t id; index_next(&system->series_index, probe, &id);)
        if (system->series.items[id].measure == measure &&
            system->series.items[id].instance == instance)
            return id;
    return NO_ID;
}

uint32_t system_find_series(const struct system *system, struct str collector, struct str name,
                            struct str instance)
{
    const struct intern_table *strings = &system->strings;
    struct index_probe probe;
    uint32_t measure =
        find_measure(system, intern_find(strings, collector), intern_find(strings, name), &probe);
    return find_series(system, measure, intern_find(strings, instance), &probe);
}

uint32_t system_add_measure(struct system *system, struct measure measure)
{
    struct index_probe probe;
    uint32_t id = find_measure(system, measure.collector, measure.name, &probe);
    if (id != NO_ID)
        return id;
    index_insert(&system->measure_index, &probe, system->measures.len);
    // A CPU's shares are ratios too, but their divisor is time itself.
    measure.is_weighted =
        measure.kind == SERIES_RATIO && !str_is(system_text(system, measure.collector), "cpu");
    VEC_PUSH(&system->measures, measure);
    return (uint32_t)system->measures.len - 1;
}

uint32_t system_add_series(struct system *system, uint32_t measure, uint32_t instance)
{
    struct index_probe probe;
    uint32_t id = find_series(system, measure, instance, &probe);
    if (id != NO_ID)
        return id;
    system->was_recorded = true;
    index_insert(&system->series_index, &probe, system->series.len);
    VEC_PUSH(&system->series, {.measure = measure, .instance = instance});
    return (uint32_t)system->series.len - 1;
}

uint32_t system_series(struct system *system, const char *collector, struct str name,
                       struct str instance, const struct series_spec *spec)
{
    struct intern_table *strings = &system->strings;
    struct measure wanted = {.kind = spec->kind, .good = spec->good};
    wanted.collector = intern_add(strings, str_of(collector));
    wanted.name = intern_add(strings, name);
    struct index_probe probe;
    uint32_t measure = find_measure(system, wanted.collector, wanted.name, &probe);
    if (measure == NO_ID) {
        wanted.unit = intern_add(strings, str_of(spec->unit));
        wanted.help = intern_add(strings, str_of(spec->help ? spec->help : ""));
        wanted.scale = spec->scale != 0 ? spec->scale : 1;
        measure = system_add_measure(system, wanted);
    }
    uint32_t id = system_add_series(system, measure, intern_add(strings, instance));
    system->series.items[id].is_32_bits = spec->is_32_bits;
    system->series.items[id].holds = spec->holds;
    return id;
}

void system_set_unavailable(struct system *system, uint32_t series, struct str why)
{
    uint32_t reason = intern_add(&system->strings, why);
    if (system->series.items[series].unavailable != reason)
        VEC_PUSH(&system->refusals, series);
    system->series.items[series].unavailable = reason;
}

static void add_to_news(struct system *system, uint32_t id)
{
    if (!system->series.items[id].has_news)
        VEC_PUSH(&system->news, id);
    system->series.items[id].has_news = true;
}

void system_set_reading(struct system *system, uint32_t series, struct reading reading)
{
    struct reading *now = &system->series.items[series].now;
    if (reading.is_present == now->is_present && reading.amount == now->amount &&
        reading.divisor == now->divisor)
        return;
    *now = reading;
    add_to_news(system, series);
}

// Returns false if the counter was reset.
static bool add_rise(uint64_t *sum, uint64_t last, uint64_t reading, bool is_32_bits)
{
    bool is_narrow = is_32_bits && MAX(last, reading) <= UINT32_MAX;
    uint64_t max = is_narrow ? UINT32_MAX : UINT64_MAX;
    uint64_t rise = (reading - last) & max;
    *sum += rise;
    return reading >= last || rise <= max / 4;
}

void system_put_ratio(struct system *system, uint32_t series, uint64_t counter, uint64_t divisor)
{
    struct series *own = &system->series.items[series];
    struct reading reading = {true, counter};
    if (system_measure_of(system, series)->kind != SERIES_GAUGE) {
        reading = own->now;
        reading.is_present =
            own->has_last &&
            add_rise(&reading.amount, own->last_amount, counter, own->is_32_bits) &&
            add_rise(&reading.divisor, own->last_divisor, divisor, own->is_32_bits);
    }
    system_set_reading(system, series, reading.is_present ? reading : (struct reading){0});
    own->last_amount = counter;
    own->last_divisor = divisor;
    own->has_last = true;
    own->put_tick = (uint32_t)system->tick_count;
    if (!own->is_awaited && !(own->holds && reading.is_present)) {
        own->is_awaited = true;
        VEC_PUSH(&system->awaited, series);
    }
}

void system_put(struct system *system, uint32_t series, uint64_t reading)
{
    system_put_ratio(system, series, reading, 0);
}

void system_end_series(struct system *system, uint32_t series)
{
    system->series.items[series].has_last = false;
    system_set_reading(system, series, (struct reading){0});
}

static void settle_awaited(struct system *system)
{
    size_t kept = 0;
    VEC_EACH (id, &system->awaited) {
        struct series *series = &system->series.items[*id];
        series->is_awaited = series->put_tick == (uint32_t)system->tick_count;
        if (series->is_awaited)
            system->awaited.items[kept++] = *id;
        else if (!series->holds)
            system_end_series(system, *id);
        else if (series->has_last && !series->now.is_present) // it has a base, and hasn't risen
            system_set_reading(system, *id, (struct reading){.is_present = true});
    }
    system->awaited.len = kept;
}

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

static void put_costs(struct system *system)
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

static int64_t to_integer(double number)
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
                VEC_PUSH(costs,
                         {collector, names[phase].time, to_integer(time.weight),
                          to_integer(totals_of(system, names[phase].failures, collector).sum),
                          to_integer(time.sum), to_integer(MAX(time.high, longest))});
        }
    }
}

void system_end_tick(struct system *system, int64_t time_ns)
{
    put_costs(system);
    settle_awaited(system);
    int64_t span_ns = system->tick_count ? time_ns - system->last_tick.time_ns : 0;
    system_add_tick(system, (struct tick){time_ns, MAX(span_ns, 0)});
}

static void log_tick(struct system *system, struct tick tick)
{
    if (tick_log_wants_all(&system->readings, system->series.len))
        for (uint32_t id = 0; id < system->series.len; id++)
            if (system->series.items[id].now.is_present)
                add_to_news(system, id);
    VEC_EACH (id, &system->news)
        tick_log_add(&system->readings, *id, system->series.items[*id].now);
    tick_log_end_tick(&system->readings, tick);
}

void system_add_tick(struct system *system, struct tick tick)
{
    bool wants_timeline = system->needs.parts & SYSTEM_TIMELINE;
    if (system->needs.parts & SYSTEM_READINGS)
        log_tick(system, tick);
    if (wants_timeline)
        timeline_begin_tick(&system->timeline, tick, system->needs.max_slots);
    VEC_EACH (id, &system->news) {
        struct series *series = &system->series.items[*id];
        const struct measure *measure = &system->measures.items[series->measure];
        if (wants_timeline)
            timeline_add(&system->timeline, *id, measure, series->now);
        if (measure->kind != SERIES_GAUGE)
            series->now.amount = series->now.divisor = 0;
        series->has_news = false;
    }
    system->news.len = 0;
    system->last_tick = tick;
    system->tick_count++;
    system->was_recorded = true;
}

static void cap_track(struct track *track, float max)
{
    track->totals.low = MIN(track->totals.low, max);
    track->totals.high = MIN(track->totals.high, max);
    VEC_EACH (point, &track->points) { // a gap is NaN, and stays so
        point->value = point->value > max ? max : point->value;
        point->low = point->low > max ? max : point->low;
        point->high = point->high > max ? max : point->high;
        point->sample = point->sample > max ? max : point->sample;
    }
}

void system_end_filling(struct system *system)
{
    if (!(system->needs.parts & SYSTEM_TIMELINE))
        return;
    timeline_finish(&system->timeline, system->series.len);
    // The kernel counts busy time in steps, and a source is read a moment before its tick, so a
    // share of the tick's span can seem to be more than all of it.
    for (uint32_t id = 0; id < system->series.len; id++) {
        const struct measure *measure = system_measure_of(system, id);
        if (measure->kind == SERIES_COUNTER &&
            str_is(system_text(system, measure->unit), UNIT_PERCENT))
            cap_track(&system->timeline.tracks.items[id], 100);
    }
}

void system_add_setting(struct system *system, struct str collector, struct str name,
                        struct str value)
{
    struct system_setting setting = {intern_add(&system->strings, collector)};
    setting.name = intern_add(&system->strings, name);
    setting.value = intern_add(&system->strings, value);
    VEC_PUSH(&system->settings, setting);
    system->was_recorded = true;
}

void system_log(struct system *system, int64_t time_ns, struct str collector, struct str text)
{
    struct log_entry entry = {time_ns, intern_add(&system->strings, collector)};
    entry.text = intern_add(&system->strings, text);
    VEC_PUSH(&system->log, entry);
}

bool system_is_valid(const struct system *system)
{
    uint32_t last_text = 0;
    bool valid = system->timeline.tracks.len <= system->series.len;
    VEC_EACH (measure, &system->measures) {
        last_text = MAX(last_text, MAX(measure->collector, measure->name));
        last_text = MAX(last_text, MAX(measure->unit, measure->help));
        valid &= measure->kind < SERIES_KIND_COUNT && measure->good < GOOD_COUNT;
    }
    VEC_EACH (series, &system->series) {
        last_text = MAX(last_text, MAX(series->instance, series->unavailable));
        valid &= series->measure < system->measures.len;
    }
    VEC_EACH (setting, &system->settings)
        last_text = MAX(MAX(last_text, setting->collector), MAX(setting->name, setting->value));
    VEC_EACH (entry, &system->log)
        last_text = MAX(last_text, MAX(entry->collector, entry->text));
    VEC_EACH (track, &system->timeline.tracks)
        valid &= !track->points.len || VEC_LAST(&track->points).slot < system->timeline.slots.len;
    return valid && last_text < intern_count(&system->strings);
}
