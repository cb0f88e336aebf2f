// Each profile of a file is a thread, and each kind of unit a metric.

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/json_end.h"
#include "formats/common/lines.h"
#include "formats/common/spans.h"
#include "formats/speedscope/file.h"
#include "formats/speedscope/speedscope.h"

struct speedscope_reader {
    struct profile *profile;
    struct warnings *warnings;
    struct speedscope_file file;
    id_list stacks;   // of the profile, by the file's
    uint32_t counter; // the metric that counts samples of time, or NO_ID
    size_t unclosed_count, rounded_count;
};

static void speedscope_reader_deinit(struct speedscope_reader *reader)
{
    speedscope_file_deinit(&reader->file);
    VEC_FREE(&reader->stacks);
}

static bool is_timed(const struct speedscope_profile *part)
{
    return !strcmp(part->unit->unit, UNIT_NANOSECONDS);
}

static struct error *scale(const struct speedscope_profile *part, long double value,
                           int64_t *scaled)
{
    if (number_round(value * part->unit->scale, scaled))
        return NULL;
    return error_new("the value %Lg is too large", value);
}

static struct error *find_location(const struct speedscope_file *file, uint32_t frame,
                                   uint32_t *location)
{
    if (frame >= file->locations.len)
        return error_new("there is no frame %u; the file has %zu", frame, file->locations.len);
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
        ids[id] =
            stacks_push(&reader->profile->stacks, ids[stacks->nodes.items[id].parent], location);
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
static uint32_t labels_of(struct profile *profile, struct str name)
{
    struct label labels[3];
    size_t count = 0;
    int64_t id;
    if (take_id(&name, "Process ", &id) || take_id(&name, "rbspy profile - pid ", &id))
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_PID)), id);
    if (take_id(&name, "Thread ", &id))
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_TID)), id);
    if (count && name.len >= 2 && str_starts_with(name, "\"") && str_ends_with(name, "\""))
        name = str_skip(str_drop_last(name, 1), 1);
    if (name.len)
        labels[count++] =
            label_of_text(profile_intern(profile, STR(LABEL_COMM)), profile_intern(profile, name));
    return profile_add_labels(profile, labels, count);
}

static uint32_t metric_of(struct profile *profile, const struct speedscope_unit *unit)
{
    uint32_t id = profile_find_metric(profile, str_of(unit->metric));
    return id != NO_ID ? id : profile_add_metric(profile, str_of(unit->metric), str_of(unit->unit));
}

// Equal weights are those of a profiler's single samples, and not sums, so they can be counted.
static bool has_one_period(const struct speedscope_file *file)
{
    const struct speedscope_profile *first = file->profiles.items;
    VEC_EACH (part, &file->profiles) {
        if (part->type != TYPE_SAMPLED || part->unit != first->unit || !is_timed(part))
            return false;
        VEC_EACH (weight, &part->weights)
            if (*weight != first->weights.items[0])
                return false;
    }
    return file->profiles.len && first->weights.len > 1;
}

static void add_counter(struct speedscope_reader *reader)
{
    struct profile *profile = reader->profile;
    const struct speedscope_profile *first = reader->file.profiles.items;
    uint32_t metric = metric_of(profile, first->unit);
    reader->counter = profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    profile->samples.metrics.items[metric].counter = reader->counter;
    profile->samples.metrics.items[reader->counter].counter = reader->counter;
    int64_t period_ns;
    if (number_round((long double)first->weights.items[0] * first->unit->scale, &period_ns))
        profile_set_number_metadata(profile, STR(META_PERIOD), period_ns, STR(UNIT_NANOSECONDS));
}

static void add_untimed_samples(struct speedscope_reader *reader,
                                const struct speedscope_profile *part, struct span_track track)
{
    for (size_t i = 0; i < part->samples.len; i++) {
        uint32_t stack = reader->stacks.items[part->samples.items[i]];
        uint32_t row = profile_add_sample(track.profile, stack, track.labels, NO_TIME);
        profile_add_number(track.profile, row, track.metric, part->weights.items[i]);
    }
}

// Samples lie end to end. Rounding their running sum keeps the total exact.
static struct error *add_timed_samples(struct speedscope_reader *reader,
                                       const struct speedscope_profile *part,
                                       struct span_track track)
{
    int64_t start_ns, from_ns = 0, to_ns;
    TRY(scale(part, part->start, &start_ns));
    long double sum = 0;
    for (size_t i = 0; i < part->samples.len; i++, from_ns = to_ns) {
        TRY(scale(part, sum += part->weights.items[i], &to_ns));
        uint32_t stack = reader->stacks.items[part->samples.items[i]];
        uint32_t row = profile_add_sample(track.profile, stack, track.labels, start_ns + from_ns);
        profile_add_integer(track.profile, row, track.metric, to_ns - from_ns);
        if (reader->counter != NO_ID)
            profile_add_integer(track.profile, row, reader->counter, 1);
    }
    return NULL;
}

static struct error *add_events(struct speedscope_reader *reader,
                                const struct speedscope_profile *part, struct span_track track)
{
    int64_t at;
    VEC_EACH (event, &part->events) {
        size_t number = (size_t)(event - part->events.items) + 1;
        uint32_t location;
        TRY(find_location(&reader->file, event->frame, &location));
        TRY(scale(part, event->at, &at));
        reader->rounded_count += !track.is_timed && (double)at != event->at;
        if (track.has_begun && at < track.now)
            return error_new("event %zu is earlier than the one before it", number);
        if (event->opens)
            spans_open(&track, at, location);
        else if (spans_innermost(&track) == location)
            spans_close(&track, at);
        else
            return error_new("event %zu closes frame %u, which is not the innermost open one",
                             number, event->frame);
    }
    if (part->is_cut || spans_innermost(&track) == NO_ID)
        return NULL;
    reader->unclosed_count++;
    TRY(scale(part, part->end, &at));
    spans_close(&track, at);
    return NULL;
}

static struct error *add_profile(struct speedscope_reader *reader,
                                 const struct speedscope_profile *part)
{
    struct profile *profile = reader->profile;
    struct span_track track =
        span_track_of(profile, labels_of(profile, profile_string(profile, part->name)),
                      metric_of(profile, part->unit), is_timed(part));
    if (part->type == TYPE_EVENTED)
        return add_events(reader, part, track);
    if (track.is_timed)
        return add_timed_samples(reader, part, track);
    add_untimed_samples(reader, part, track);
    return NULL;
}

static struct error *set_start(struct speedscope_reader *reader)
{
    int64_t *start_ns = &reader->profile->samples.start_ns;
    VEC_EACH (part, &reader->file.profiles) {
        if (!is_timed(part))
            continue;
        double start = part->start;
        if (part->events.len)
            start = MIN(start, part->events.items[0].at);
        int64_t own_ns;
        TRY(scale(part, start, &own_ns));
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
                                     struct profile *profile, struct context *context)
{
    CLEANUP(json_reader_deinit) struct json_reader json = {0};
    json_reader_init(&json, input);
    CLEANUP(speedscope_reader_deinit)
    struct speedscope_reader reader = {profile, &context->warnings, .counter = NO_ID};
    struct speedscope_file *file = &reader.file;
    speedscope_file_read(file, &json, profile);
    TRY(json_finish_profile(&json, file->has_frames && file->profiles.len, profile,
                            &context->warnings));

    TRY(add_stacks(&reader));
    TRY(set_start(&reader));
    if (has_one_period(file))
        add_counter(&reader);
    VEC_EACH (part, &file->profiles) {
        struct error *err = add_profile(&reader, part);
        if (err) {
            AUTO_FREE char *name = text_excerpt(profile_string(profile, part->name));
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
    .names_frames = true,
    .extensions = ".speedscope.json",
};
