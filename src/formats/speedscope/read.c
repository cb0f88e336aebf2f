// Each profile of a file is a thread, and each kind of unit a metric.

#include "base/memory.h"
#include "base/number.h"
#include "formats/json/ending.h"
#include "formats/spans.h"
#include "formats/speedscope/file.h"
#include "formats/speedscope/speedscope.h"
#include "formats/text.h"

struct speedscope_reader {
    struct run *run;
    struct warnings *warnings;
    struct speedscope_file file;
    id_list stacks;   // of the run, by the file's
    uint32_t counter; // the metric that counts samples of time, or NO_ID
    size_t unclosed_count, rounded_count;
};

static void speedscope_reader_deinit(struct speedscope_reader *reader)
{
    speedscope_file_deinit(&reader->file);
    VEC_FREE(&reader->stacks);
}

static bool is_timed(const struct speedscope_profile *profile)
{
    return !strcmp(profile->unit->unit, UNIT_NANOSECONDS);
}

static struct error *scale(const struct speedscope_profile *profile, long double value,
                           int64_t *scaled)
{
    if (number_round(value * profile->unit->scale, scaled))
        return NULL;
    return error_new(ERROR_BAD_INPUT, "the value %Lg is too large", value);
}

static struct error *find_location(const struct speedscope_file *file, uint32_t frame,
                                   uint32_t *location)
{
    if (frame >= file->locations.len)
        return error_new(ERROR_BAD_INPUT, "there is no frame %u; the file has %zu", frame,
                         file->locations.len);
    *location = file->locations.items[frame];
    return NULL;
}

static struct error *add_stacks(struct speedscope_reader *reader)
{
    const struct stack_table *stacks = &reader->file.stacks;
    VEC_RESIZE(&reader->stacks, stacks->nodes.len, 0);
    uint32_t *ids = reader->stacks.items;
    for (size_t id = EMPTY_STACK + 1; id < stacks->nodes.len; id++) {
        uint32_t location;
        TRY(find_location(&reader->file, stacks->nodes.items[id].item, &location));
        ids[id] = stacks_push(&reader->run->stacks, ids[stacks->nodes.items[id].parent], location);
    }
    return NULL;
}

// Takes `prefix`, a number and a space off the start of `name`.
static bool take_id(struct str *name, const char *prefix, int64_t *id)
{
    if (!str_starts_with(*name, prefix))
        return false;
    struct str rest = str_skip(*name, strlen(prefix)), word = str_take_until(&rest, ' ');
    uint64_t hex;
    if (text_parse_address(word, &hex))
        *id = (int64_t)hex;
    else if (!number_parse_int(word, id))
        return false;
    *name = rest;
    return true;
}

// py-spy writes Process 7 Thread 8 "worker", and rbspy its own name and the pid. Any other name is
// taken as the thread's.
static uint32_t labels_of(struct run *run, struct str name)
{
    struct label labels[3];
    size_t count = 0;
    int64_t id;
    if (take_id(&name, "Process ", &id) || take_id(&name, "rbspy profile - pid ", &id))
        labels[count++] = label_of_number(run_intern(run, STR(LABEL_PID)), id);
    if (take_id(&name, "Thread ", &id))
        labels[count++] = label_of_number(run_intern(run, STR(LABEL_TID)), id);
    if (count && name.len >= 2 && str_starts_with(name, "\"") && str_ends_with(name, "\""))
        name = str_skip(str_drop_last(name, 1), 1);
    if (name.len)
        labels[count++] = label_of_text(run_intern(run, STR(LABEL_COMM)), run_intern(run, name));
    return run_add_labels(run, labels, count);
}

static uint32_t metric_of(struct run *run, const struct speedscope_unit *unit)
{
    uint32_t id = run_find_metric(run, str_of(unit->metric));
    return id != NO_ID ? id : run_add_metric(run, str_of(unit->metric), str_of(unit->unit));
}

// Equal weights are those of a profiler's single samples, and not sums, so they can be counted.
static bool has_one_period(const struct speedscope_file *file)
{
    const struct speedscope_profile *first = file->profiles.items;
    VEC_EACH (profile, &file->profiles) {
        if (profile->type != TYPE_SAMPLED || profile->unit != first->unit || !is_timed(profile))
            return false;
        VEC_EACH (weight, &profile->weights)
            if (*weight != first->weights.items[0])
                return false;
    }
    return file->profiles.len && first->weights.len > 1;
}

static void add_counter(struct speedscope_reader *reader)
{
    struct run *run = reader->run;
    const struct speedscope_profile *first = reader->file.profiles.items;
    uint32_t metric = metric_of(run, first->unit);
    reader->counter = run_add_metric(run, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    run->samples.metrics.items[metric].counter = reader->counter;
    run->samples.metrics.items[reader->counter].counter = reader->counter;
    int64_t period_ns;
    if (number_round((long double)first->weights.items[0] * first->unit->scale, &period_ns))
        run_set_number_fact(run, STR(FACT_PERIOD), period_ns, STR(UNIT_NANOSECONDS));
}

static void add_untimed_samples(struct speedscope_reader *reader,
                                const struct speedscope_profile *profile, struct span_track track)
{
    for (size_t i = 0; i < profile->samples.len; i++) {
        uint32_t stack = reader->stacks.items[profile->samples.items[i]];
        uint32_t row = run_add_sample(track.run, stack, track.labels, NO_TIME);
        run_add_number(track.run, row, track.metric, profile->weights.items[i]);
    }
}

// Samples lie end to end. Rounding their running sum keeps the total exact.
static struct error *add_timed_samples(struct speedscope_reader *reader,
                                       const struct speedscope_profile *profile,
                                       struct span_track track)
{
    int64_t start_ns, from_ns = 0, to_ns;
    TRY(scale(profile, profile->start, &start_ns));
    long double sum = 0;
    for (size_t i = 0; i < profile->samples.len; i++, from_ns = to_ns) {
        TRY(scale(profile, sum += profile->weights.items[i], &to_ns));
        uint32_t stack = reader->stacks.items[profile->samples.items[i]];
        uint32_t row = run_add_sample(track.run, stack, track.labels, start_ns + from_ns);
        run_add_whole(track.run, row, track.metric, to_ns - from_ns);
        if (reader->counter != NO_ID)
            run_add_whole(track.run, row, reader->counter, 1);
    }
    return NULL;
}

static struct error *add_events(struct speedscope_reader *reader,
                                const struct speedscope_profile *profile, struct span_track track)
{
    int64_t at;
    VEC_EACH (event, &profile->events) {
        size_t number = (size_t)(event - profile->events.items) + 1;
        uint32_t location;
        TRY(find_location(&reader->file, event->frame, &location));
        TRY(scale(profile, event->at, &at));
        reader->rounded_count += !track.is_timed && (double)at != event->at;
        if (track.has_begun && at < track.now)
            return error_new(ERROR_BAD_INPUT, "event %zu is earlier than the one before it",
                             number);
        if (event->opens)
            spans_open(&track, at, location);
        else if (spans_innermost(&track) == location)
            spans_close(&track, at);
        else
            return error_new(ERROR_BAD_INPUT,
                             "event %zu closes frame %u, which is not the innermost open one",
                             number, event->frame);
    }
    if (profile->is_cut || spans_innermost(&track) == NO_ID)
        return NULL;
    reader->unclosed_count++;
    TRY(scale(profile, profile->end, &at));
    spans_close(&track, at);
    return NULL;
}

static struct error *add_profile(struct speedscope_reader *reader,
                                 const struct speedscope_profile *profile)
{
    struct run *run = reader->run;
    struct span_track track = {run, labels_of(run, run_string(run, profile->name)),
                               metric_of(run, profile->unit), is_timed(profile)};
    if (profile->type == TYPE_EVENTED)
        return add_events(reader, profile, track);
    if (track.is_timed)
        return add_timed_samples(reader, profile, track);
    add_untimed_samples(reader, profile, track);
    return NULL;
}

static struct error *set_start(struct speedscope_reader *reader)
{
    int64_t *start_ns = &reader->run->samples.start_ns;
    VEC_EACH (profile, &reader->file.profiles) {
        if (!is_timed(profile))
            continue;
        double start = profile->start;
        if (profile->events.len)
            start = MIN(start, profile->events.items[0].at);
        int64_t own_ns;
        TRY(scale(profile, start, &own_ns));
        *start_ns = *start_ns == NO_TIME ? own_ns : MIN(*start_ns, own_ns);
    }
    return NULL;
}

static void warn_of_repairs(const struct speedscope_reader *reader)
{
    if (reader->unclosed_count)
        warnings_add(reader->warnings, WARNING_DOUBT,
                     "frames are left open in %zu profile%s, and count until its end",
                     reader->unclosed_count, number_plural(reader->unclosed_count));
    if (reader->rounded_count)
        warnings_add(reader->warnings, WARNING_LOSS,
                     "rounded the position of %zu event%s to a whole number", reader->rounded_count,
                     number_plural(reader->rounded_count));
}

static struct error *speedscope_read(struct input *input, const struct read_options *options,
                                     struct run *run, struct warnings *warnings)
{
    CLEANUP(json_reader_deinit) struct json_reader json = {0};
    json_reader_init(&json, input);
    CLEANUP(speedscope_reader_deinit)
    struct speedscope_reader reader = {run, warnings, .counter = NO_ID};
    struct speedscope_file *file = &reader.file;
    speedscope_file_read(file, &json, run);
    TRY(json_finish_profile(&json, file->has_frames && file->profiles.len, run, warnings));

    TRY(add_stacks(&reader));
    TRY(set_start(&reader));
    if (has_one_period(file))
        add_counter(&reader);
    VEC_EACH (profile, &file->profiles) {
        struct error *err = add_profile(&reader, profile);
        if (err) {
            AUTO_FREE char *name = text_excerpt(run_string(run, profile->name));
            AUTO_FREE char *where = memory_printf("profile %s", name);
            return error_at(where, err);
        }
    }
    warn_of_repairs(&reader);
    return NULL;
}

const struct format format_speedscope = {
    .name = "speedscope",
    .summary = "speedscope's JSON, as from py-spy and rbspy",
    .json_paths = (const char *const[]){"shared.frames", "profiles[].unit", "profiles[].startValue",
                                        "profiles[].endValue", "profiles[].events", NULL},
    .read = speedscope_read,
    .if_empty = "record for longer; py-spy leaves out threads that wait, unless given --idle",
    .write = speedscope_write,
    .spells_frames = true,
    .endings = ".speedscope.json",
};
