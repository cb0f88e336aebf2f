// Reads what a pprof file says of the whole profile: its sample types, times, period and comments.
#include <strings.h>

#include "formats/pprof/reader.h"

struct unit {
    const char *word, *symbol; // the word may take an "s"
    int64_t factor;
};

static const struct unit time_units[] = {
    {"nanosecond", "ns", 1},     {"microsecond", "us", 1000}, {"millisecond", "ms", 1000000},
    {"second", "s", 1000000000}, {"sec", "", 1000000000},     {"hour", "hr", 3600000000000},
    {"", "\u03bcs", 1000},       {"", "\u00b5s", 1000}, // with a Greek mu, and with the micro sign
};

static const struct unit size_units[] = {
    {"byte", "b", 1},
    {"kilobyte", "kb", 1 << 10},
    {"megabyte", "mb", 1 << 20},
    {"gigabyte", "gb", 1 << 30},
};

static bool is_spelled(struct str text, const char *word)
{
    return text.len && text.len == strlen(word) && !strncasecmp(text.ptr, word, text.len);
}

static int64_t unit_factor(const struct unit *units, size_t count, struct str text)
{
    struct str singular = str_ends_with(text, "s") ? str_drop_last(text, 1) : text;
    for (size_t i = 0; i < count; i++)
        if (is_spelled(singular, units[i].word) || is_spelled(text, units[i].symbol))
            return units[i].factor;
    return 0;
}

int64_t pprof_unit_ns(struct str unit)
{
    return unit_factor(time_units, COUNT_OF(time_units), unit);
}

static struct error *text_at(struct pprof_reader *reader, uint64_t index, struct str *text)
{
    uint32_t id;
    TRY(pprof_string(reader, index, &id));
    *text = profile_string(reader->profile, id);
    return pprof_count_text(reader, id);
}

static struct error *read_value_type(struct pprof_reader *reader, struct cursor in,
                                     struct str *name, struct str *unit)
{
    uint64_t values[VALUE_TYPE_FIELD_COUNT];
    proto_read_flat(&in, values, VALUE_TYPE_FIELD_COUNT);
    TRY(proto_check(&in, "a value type"));
    TRY(text_at(reader, values[VALUE_TYPE_NAME], name));
    return text_at(reader, values[VALUE_TYPE_UNIT], unit);
}

static struct error *read_metric(struct pprof_reader *reader, struct cursor in)
{
    struct str name, unit;
    TRY(read_value_type(reader, in, &name, &unit));
    int64_t nanoseconds = pprof_unit_ns(unit);
    int64_t bytes = unit_factor(size_units, COUNT_OF(size_units), unit);
    if (nanoseconds)
        unit = STR(UNIT_NANOSECONDS);
    else if (bytes)
        unit = STR(UNIT_BYTES);
    else if (!unit.len)
        unit = STR(UNIT_COUNT);
    profile_add_metric(reader->profile, name, unit);
    VEC_PUSH(&reader->scales, nanoseconds || bytes ? nanoseconds + bytes : 1);
    return NULL;
}

static struct error *read_metrics(struct pprof_reader *reader)
{
    VEC_EACH (message, &reader->messages[PROFILE_SAMPLE_TYPE])
        TRY(read_metric(reader, *message));
    uint32_t preferred;
    TRY(pprof_string(reader, reader->header[PROFILE_DEFAULT_TYPE], &preferred));

    struct profile *profile = reader->profile;
    struct sample_table *samples = &profile->samples;
    uint32_t counter = NO_ID;
    samples->default_metric = samples->metrics.len ? (uint32_t)samples->metrics.len - 1 : 0;
    for (uint32_t id = (uint32_t)samples->metrics.len; id--;) {
        const struct metric *metric = &samples->metrics.items[id];
        if (preferred && metric->name == preferred)
            samples->default_metric = id;
        if (str_is(profile_string(profile, metric->name), METRIC_SAMPLES) &&
            str_is(profile_string(profile, metric->unit), UNIT_COUNT))
            counter = id;
    }
    VEC_EACH (metric, &samples->metrics)
        metric->counter = counter;
    return NULL;
}

static struct error *read_text_metadata(struct pprof_reader *reader, const char *key,
                                        enum profile_field field)
{
    struct str text;
    TRY(text_at(reader, reader->header[field], &text));
    if (text.len)
        profile_set_text_metadata(reader->profile, str_of(key), text);
    return NULL;
}

static struct error *read_period(struct pprof_reader *reader)
{
    struct str name = STR(""), unit = STR("");
    VEC_EACH (message, &reader->messages[PROFILE_PERIOD_TYPE])
        TRY(read_value_type(reader, *message, &name, &unit));
    if (name.len)
        profile_set_text_metadata(reader->profile, STR(META_PERIOD_TYPE), name);
    if (unit.len || reader->header[PROFILE_PERIOD])
        profile_set_number_metadata(reader->profile, STR(META_PERIOD),
                                    (int64_t)reader->header[PROFILE_PERIOD], unit);
    return NULL;
}

static struct error *read_comments(struct pprof_reader *reader)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    VEC_EACH (index, &reader->comments) {
        struct str comment;
        TRY(text_at(reader, *index, &comment));
        buffer_add(&lines, comment);
        buffer_add_char(&lines, '\n');
    }
    if (lines.len)
        profile_set_text_metadata(reader->profile, STR(META_COMMENTS),
                                  str_drop_last(buffer_str(&lines), 1));
    return NULL;
}

static struct error *read_doc_url_or_tick_unit(struct pprof_reader *reader)
{
    struct str text;
    TRY(text_at(reader, reader->header[PROFILE_DOC_URL_OR_TICK_UNIT], &text));
    reader->tick_ns = pprof_unit_ns(text);
    if (reader->tick_ns)
        return NULL;
    if (!text.len || str_find_char(text, '/'))
        reader->tick_ns = 1;
    return read_text_metadata(reader, META_DOC_URL, PROFILE_DOC_URL_OR_TICK_UNIT);
}

struct error *pprof_read_header(struct pprof_reader *reader)
{
    if (reader->header[PROFILE_TIME])
        reader->profile->samples.start_ns = (int64_t)reader->header[PROFILE_TIME];
    if ((int64_t)reader->header[PROFILE_DURATION] > 0)
        profile_set_number_metadata(reader->profile, STR(META_DURATION),
                                    (int64_t)reader->header[PROFILE_DURATION],
                                    STR(UNIT_NANOSECONDS));
    TRY(read_metrics(reader));
    TRY(read_period(reader));
    TRY(read_comments(reader));
    TRY(read_text_metadata(reader, META_DROP_FRAMES, PROFILE_DROP_FRAMES));
    TRY(read_text_metadata(reader, META_KEEP_FRAMES, PROFILE_KEEP_FRAMES));
    return read_doc_url_or_tick_unit(reader);
}
