// Reads a speedscope file. Each of its profiles becomes a thread, and each kind of unit a metric.
// Keys may come in any order, so the whole file is read before any of it is used.

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/json_end.h"
#include "formats/common/lines.h"
#include "formats/common/spans.h"
#include "formats/speedscope/speedscope.h"
#include "profile/profile.h"
#include "json/reader.h"

struct speedscope_unit {
    const char *word;
    const char *metric, *unit; // scorch's
    int64_t scale;             // of the file's numbers
};

struct speedscope_event {
    double at;
    uint32_t frame;
    bool opens;
};

enum speedscope_type { TYPE_UNSTATED, TYPE_SAMPLED, TYPE_EVENTED };

struct speedscope_profile {
    enum speedscope_type type;
    const struct speedscope_unit *unit; // NULL if unstated
    uint32_t name;                      // a string of the profile
    bool is_cut;
    double start, end;
    id_list samples; // in the file's `stacks`
    VEC(double) weights;
    VEC(struct speedscope_event) events;
};

// A zeroed file is safe to deinit.
struct speedscope_file {
    bool has_frames;           // all of them
    id_list locations;         // of the profile, by frame
    struct stack_table stacks; // of frames, which may not exist
    VEC(struct speedscope_profile) profiles;
};

static const struct speedscope_unit units[] = {
    {"none", METRIC_SAMPLES, UNIT_COUNT, 1},
    {"bytes", "size", UNIT_BYTES, 1},
    {"nanoseconds", "duration", UNIT_NANOSECONDS, 1},
    {"microseconds", "duration", UNIT_NANOSECONDS, 1000},
    {"milliseconds", "duration", UNIT_NANOSECONDS, 1000000},
    {"seconds", "duration", UNIT_NANOSECONDS, 1000000000},
};

static void thread_deinit(struct speedscope_profile *thread)
{
    VEC_FREE(&thread->samples);
    VEC_FREE(&thread->weights);
    VEC_FREE(&thread->events);
}

static void speedscope_file_deinit(struct speedscope_file *file)
{
    VEC_FREE(&file->locations);
    stacks_deinit(&file->stacks);
    VEC_EACH (thread, &file->profiles)
        thread_deinit(thread);
    VEC_FREE(&file->profiles);
}

static void refuse(struct json_reader *json, const char *what, struct str word)
{
    AUTO_FREE char *quoted = text_excerpt(word);
    json_fail(json, "the speedscope %s %s is not one that scorch knows", what, quoted);
}

static uint32_t read_text(struct json_reader *json, struct profile *profile)
{
    return json_take_null(json) ? 0 : profile_intern(profile, json_read_string(json));
}

static uint32_t read_frame(struct json_reader *json, struct profile *profile)
{
    struct frame frame = {0};
    bool has_name = false;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name")) {
            has_name = json_peek(json) == JSON_STRING;
            frame.function = read_text(json, profile);
        } else if (str_is(key, "file")) {
            frame.file = read_text(json, profile);
        } else if (str_is(key, "line")) {
            frame.line = json_read_position(json);
        } else if (str_is(key, "col")) {
            frame.column = json_read_position(json);
        }
    }
    if (!has_name && !frame.file)
        frame.flags = FRAME_SYMBOL; // one that was not found
    if (str_is(profile_string(profile, frame.function), "(garbage collector)"))
        frame.flags = FRAME_GC;
    return profile_add_frame_location(profile, frame);
}

static void read_shared(struct speedscope_file *file, struct json_reader *json,
                        struct profile *profile)
{
    JSON_EACH_KEY (json, key) {
        if (!str_is(key, "frames"))
            continue;
        file->locations.len = 0;
        JSON_EACH_ITEM (json)
            VEC_PUSH(&file->locations, read_frame(json, profile));
        file->has_frames = !json->failed;
    }
}

static uint32_t frame_number(struct json_reader *json, int64_t number)
{
    if (number < 0 || number >= NO_ID)
        json_fail(json, "there is no frame %jd", (intmax_t)number);
    return (uint32_t)number;
}

static void read_samples(struct speedscope_file *file, struct json_reader *json, id_list *samples)
{
    int_list numbers = {0};
    CLEANUP(id_list_deinit) id_list frames = {0};
    JSON_EACH_ITEM (json) {
        numbers.len = frames.len = 0;
        json_read_ints(json, &numbers, -1);
        VEC_EACH (number, &numbers)
            VEC_PUSH(&frames, frame_number(json, *number));
        if (!json->failed)
            VEC_PUSH(samples, stacks_extend(&file->stacks, EMPTY_STACK, frames.items, frames.len));
    }
    VEC_FREE(&numbers);
}

static void read_weights(struct json_reader *json, struct speedscope_profile *thread)
{
    // Only what follows a number shows that it wasn't cut.
    json_enter_array(json);
    for (bool has_more = json_next_item(json); has_more;) {
        double weight = json_read_float(json);
        has_more = json_next_item(json);
        if (!json->failed)
            VEC_PUSH(&thread->weights, weight);
    }
}

static void read_event(struct json_reader *json, struct speedscope_profile *thread)
{
    struct speedscope_event event = {NAN, NO_ID};
    bool has_type = false;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "at")) {
            event.at = json_read_float(json);
        } else if (str_is(key, "frame")) {
            event.frame = frame_number(json, json_read_int(json));
        } else if (str_is(key, "type")) {
            struct str type = json_read_string(json);
            event.opens = str_is(type, "O");
            if (!(has_type = event.opens || str_is(type, "C")))
                refuse(json, "event type", type);
        }
    }
    if (!has_type || isnan(event.at) || event.frame == NO_ID)
        json_fail(json, "an event lacks its \"type\", \"at\" or \"frame\"");
    if (!json->failed)
        VEC_PUSH(&thread->events, event);
}

static enum speedscope_type read_type(struct json_reader *json)
{
    struct str word = json_read_string(json);
    if (str_is(word, "sampled") || str_is(word, "evented"))
        return str_is(word, "sampled") ? TYPE_SAMPLED : TYPE_EVENTED;
    refuse(json, "profile type", word);
    return TYPE_UNSTATED;
}

static const struct speedscope_unit *read_unit(struct json_reader *json)
{
    struct str word = json_read_string(json);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_is(word, units[i].word))
            return &units[i];
    refuse(json, "unit", word);
    return NULL;
}

static void read_profile(struct speedscope_file *file, struct json_reader *json,
                         struct profile *profile)
{
    struct speedscope_profile thread = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "type"))
            thread.type = read_type(json);
        else if (str_is(key, "unit"))
            thread.unit = read_unit(json);
        else if (str_is(key, "name"))
            thread.name = read_text(json, profile);
        else if (str_is(key, "startValue"))
            thread.start = json_take_null(json) ? 0 : json_read_float(json);
        else if (str_is(key, "endValue"))
            thread.end = json_take_null(json) ? 0 : json_read_float(json);
        else if (str_is(key, "samples"))
            read_samples(file, json, &thread.samples);
        else if (str_is(key, "weights"))
            read_weights(json, &thread);
        else if (str_is(key, "events"))
            JSON_EACH_ITEM (json)
                read_event(json, &thread);
    }
    bool is_described = thread.type != TYPE_UNSTATED && thread.unit;
    if (!is_described)
        json_fail(json, "a profile lacks its \"type\" or \"unit\"");
    if (thread.samples.len != thread.weights.len) {
        json_fail(json, "a profile has %zu samples, but %zu weights", thread.samples.len,
                  thread.weights.len);
        thread.samples.len = thread.weights.len = MIN(thread.samples.len, thread.weights.len);
    }
    thread.is_cut = json->failed;
    if (is_described && (thread.type == TYPE_SAMPLED ? thread.samples.len : thread.events.len))
        VEC_PUSH(&file->profiles, thread);
    else
        thread_deinit(&thread);
}

// A file names its format by a schema. Early ones also had the version of speedscope itself.
static void check_version(struct json_reader *json, bool is_schema)
{
    if (json_peek(json) != JSON_STRING)
        return;
    struct str text = json_read_string(json);
    if (is_schema && !str_equal(str_base_name(text), str_base_name(STR(SPEEDSCOPE_SCHEMA))))
        refuse(json, "schema", text);
    else if (!is_schema && !str_starts_with(text, "0.") && !str_starts_with(text, "1."))
        refuse(json, "version", text);
}

// Failure is left in `json`.
static void speedscope_file_read(struct speedscope_file *file, struct json_reader *json,
                                 struct profile *profile)
{
    stacks_init(&file->stacks);
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "$schema") || str_is(key, "version"))
            check_version(json, str_is(key, "$schema"));
        else if (str_is(key, "shared"))
            read_shared(file, json, profile);
        else if (str_is(key, "profiles"))
            JSON_EACH_ITEM (json)
                read_profile(file, json, profile);
    }
}

struct speedscope_reader {
    struct profile *profile;
    struct warnings *warnings;
    struct speedscope_file file;
    id_list stacks;   // of the profile, by the file's
    uint32_t counter; // the metric that counts samples of time, or NO_ID
    size_t unclosed_count;
};

static void speedscope_reader_deinit(struct speedscope_reader *reader)
{
    speedscope_file_deinit(&reader->file);
    VEC_FREE(&reader->stacks);
}

static bool is_timed(const struct speedscope_profile *thread)
{
    return !strcmp(thread->unit->unit, UNIT_NANOSECONDS);
}

static struct error *scale(const struct speedscope_profile *thread, long double value,
                           int64_t *scaled)
{
    if (number_round(value * thread->unit->scale, scaled))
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
    VEC_EACH (thread, &file->profiles) {
        if (thread->type != TYPE_SAMPLED || thread->unit != first->unit || !is_timed(thread))
            return false;
        VEC_EACH (weight, &thread->weights)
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
                                const struct speedscope_profile *thread, struct span_track track)
{
    for (size_t i = 0; i < thread->samples.len; i++) {
        uint32_t stack = reader->stacks.items[thread->samples.items[i]];
        uint32_t row = profile_add_sample(track.profile, stack, track.labels, NO_TIME);
        profile_add_number(track.profile, row, track.metric, thread->weights.items[i]);
    }
}

// Samples lie end to end. Rounding their running sum keeps the total exact.
static struct error *add_timed_samples(struct speedscope_reader *reader,
                                       const struct speedscope_profile *thread,
                                       struct span_track track)
{
    int64_t start_ns, from_ns = 0, to_ns;
    TRY(scale(thread, thread->start, &start_ns));
    long double sum = 0;
    for (size_t i = 0; i < thread->samples.len; i++, from_ns = to_ns) {
        TRY(scale(thread, sum += thread->weights.items[i], &to_ns));
        uint32_t stack = reader->stacks.items[thread->samples.items[i]];
        uint32_t row = profile_add_sample(track.profile, stack, track.labels, start_ns + from_ns);
        profile_add_integer(track.profile, row, track.metric, to_ns - from_ns);
        if (reader->counter != NO_ID)
            profile_add_integer(track.profile, row, reader->counter, 1);
    }
    return NULL;
}

// Gives the track's position for an event. A track counts in whole numbers, so where the unit is
// not a time and may have fractions, it stays at 0 and the interval since `from` is added here.
static struct error *advance_to(const struct speedscope_profile *thread, struct span_track *track,
                                double from, double to, int64_t *at)
{
    if (track->is_timed)
        return scale(thread, to, at);
    *at = 0;
    if (track->stack != EMPTY_STACK && to > from)
        profile_add_number(track->profile,
                           profile_add_sample(track->profile, track->stack, track->labels, NO_TIME),
                           track->metric, to - from);
    return NULL;
}

static struct error *add_events(struct speedscope_reader *reader,
                                const struct speedscope_profile *thread, struct span_track track)
{
    int64_t at;
    VEC_EACH (event, &thread->events) {
        size_t number = (size_t)(event - thread->events.items) + 1;
        uint32_t location;
        TRY(find_location(&reader->file, event->frame, &location));
        double from = number > 1 ? event[-1].at : event->at;
        TRY(advance_to(thread, &track, from, event->at, &at));
        if (track.is_timed ? track.has_begun && at < track.now : event->at < from)
            return error_new("event %zu is earlier than the one before it", number);
        if (event->opens)
            spans_open(&track, at, location);
        else if (spans_innermost(&track) == location)
            spans_close(&track, at);
        else
            return error_new("event %zu closes frame %u, which is not the innermost open one",
                             number, event->frame);
    }
    if (thread->is_cut || spans_innermost(&track) == NO_ID)
        return NULL;
    reader->unclosed_count++;
    TRY(advance_to(thread, &track, VEC_LAST(&thread->events).at, thread->end, &at));
    spans_close(&track, at);
    return NULL;
}

static struct error *add_profile(struct speedscope_reader *reader,
                                 const struct speedscope_profile *thread)
{
    struct profile *profile = reader->profile;
    struct span_track track =
        span_track_of(profile, labels_of(profile, profile_string(profile, thread->name)),
                      metric_of(profile, thread->unit), is_timed(thread));
    if (thread->type == TYPE_EVENTED)
        return add_events(reader, thread, track);
    if (track.is_timed)
        return add_timed_samples(reader, thread, track);
    add_untimed_samples(reader, thread, track);
    return NULL;
}

static struct error *set_start(struct speedscope_reader *reader)
{
    int64_t *start_ns = &reader->profile->samples.start_ns;
    VEC_EACH (thread, &reader->file.profiles) {
        if (!is_timed(thread))
            continue;
        double start = thread->start;
        if (thread->events.len)
            start = MIN(start, thread->events.items[0].at);
        int64_t own_ns;
        TRY(scale(thread, start, &own_ns));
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
}

static struct error *speedscope_read(struct input *input, const struct read_options *options,
                                     struct profile *profile, struct context *context)
{
    CLEANUP(json_reader_deinit) struct json_reader json = {0};
    json_reader_init(&json, input);
    CLEANUP(speedscope_reader_deinit)
    struct speedscope_reader reader = {
        .profile = profile, .warnings = &context->warnings, .counter = NO_ID};
    struct speedscope_file *file = &reader.file;
    speedscope_file_read(file, &json, profile);
    TRY(json_finish_profile(&json, file->has_frames && file->profiles.len, profile,
                            &context->warnings));

    TRY(add_stacks(&reader));
    TRY(set_start(&reader));
    if (has_one_period(file))
        add_counter(&reader);
    VEC_EACH (thread, &file->profiles) {
        struct error *err = add_profile(&reader, thread);
        if (err) {
            AUTO_FREE char *name = text_excerpt(profile_string(profile, thread->name));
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
