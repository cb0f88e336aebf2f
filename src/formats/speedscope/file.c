#include "formats/speedscope/file.h"

#include "base/memory.h"
#include "formats/common/lines.h"
#include "formats/speedscope/speedscope.h"

static const struct speedscope_unit units[] = {
    {"none", METRIC_SAMPLES, UNIT_COUNT, 1},
    {"bytes", "size", UNIT_BYTES, 1},
    {"nanoseconds", "duration", UNIT_NANOSECONDS, 1},
    {"microseconds", "duration", UNIT_NANOSECONDS, 1000},
    {"milliseconds", "duration", UNIT_NANOSECONDS, 1000000},
    {"seconds", "duration", UNIT_NANOSECONDS, 1000000000},
};

static void part_deinit(struct speedscope_profile *part)
{
    VEC_FREE(&part->samples);
    VEC_FREE(&part->weights);
    VEC_FREE(&part->events);
}

void speedscope_file_deinit(struct speedscope_file *file)
{
    VEC_FREE(&file->locations);
    stacks_deinit(&file->stacks);
    VEC_EACH (part, &file->profiles)
        part_deinit(part);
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
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name"))
            frame.function = read_text(json, profile);
        else if (str_is(key, "file"))
            frame.file = read_text(json, profile);
        else if (str_is(key, "line"))
            frame.line = json_read_position(json);
        else if (str_is(key, "col"))
            frame.column = json_read_position(json);
    }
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

static void read_weights(struct json_reader *json, struct speedscope_profile *part)
{
    // Only what follows a number shows that it wasn't cut.
    json_enter_array(json);
    for (bool has_more = json_next_item(json); has_more;) {
        double weight = json_read_float(json);
        has_more = json_next_item(json);
        if (!json->failed)
            VEC_PUSH(&part->weights, weight);
    }
}

static void read_event(struct json_reader *json, struct speedscope_profile *part)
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
        VEC_PUSH(&part->events, event);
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
    struct speedscope_profile part = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "type"))
            part.type = read_type(json);
        else if (str_is(key, "unit"))
            part.unit = read_unit(json);
        else if (str_is(key, "name"))
            part.name = read_text(json, profile);
        else if (str_is(key, "startValue"))
            part.start = json_take_null(json) ? 0 : json_read_float(json);
        else if (str_is(key, "endValue"))
            part.end = json_take_null(json) ? 0 : json_read_float(json);
        else if (str_is(key, "samples"))
            read_samples(file, json, &part.samples);
        else if (str_is(key, "weights"))
            read_weights(json, &part);
        else if (str_is(key, "events"))
            JSON_EACH_ITEM (json)
                read_event(json, &part);
    }
    bool is_described = part.type != TYPE_UNSTATED && part.unit;
    if (!is_described)
        json_fail(json, "a profile lacks its \"type\" or \"unit\"");
    if (part.samples.len != part.weights.len) {
        json_fail(json, "a profile has %zu samples, but %zu weights", part.samples.len,
                  part.weights.len);
        part.samples.len = part.weights.len = MIN(part.samples.len, part.weights.len);
    }
    part.is_cut = json->failed;
    if (is_described && (part.type == TYPE_SAMPLED ? part.samples.len : part.events.len))
        VEC_PUSH(&file->profiles, part);
    else
        part_deinit(&part);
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

void speedscope_file_read(struct speedscope_file *file, struct json_reader *json,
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
