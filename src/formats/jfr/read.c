// Reads a JFR recording chunk by chunk, and decides which events become which metrics. Some events
// are weighted by the sampling interval, which other events of the chunk state.

#include "base/memory.h"
#include "base/number.h"
#include "formats/format.h"
#include "formats/jfr/jfr.h"

enum quantity {
    QUANTITY_SAMPLES,
    QUANTITY_CPU,
    QUANTITY_WALL,
    QUANTITY_ALLOCATED,
    QUANTITY_TLAB,
    QUANTITY_LIVE,
    QUANTITY_MALLOC,
    QUANTITY_LOCK,
    QUANTITY_NATIVE_LOCK,
    QUANTITY_PARK,
    QUANTITY_WAIT,
    QUANTITY_SLEEP,
    QUANTITY_IO,
    QUANTITY_NATIVE_SAMPLES,
    QUANTITY_COUNT,
};

// The first of these that a recording has events for is its default.
static const struct {
    const char *name, *unit;
} quantities[QUANTITY_COUNT] = {
    [QUANTITY_SAMPLES] = {METRIC_SAMPLES, UNIT_COUNT},
    [QUANTITY_CPU] = {"cpu", UNIT_NANOSECONDS},
    [QUANTITY_WALL] = {"wall", UNIT_NANOSECONDS},
    [QUANTITY_ALLOCATED] = {"allocated", UNIT_BYTES},
    [QUANTITY_TLAB] = {"allocated-tlab", UNIT_BYTES},
    [QUANTITY_LIVE] = {"live", UNIT_BYTES},
    [QUANTITY_MALLOC] = {"malloc", UNIT_BYTES},
    [QUANTITY_LOCK] = {"lock", UNIT_NANOSECONDS},
    [QUANTITY_NATIVE_LOCK] = {"native-lock", UNIT_NANOSECONDS},
    [QUANTITY_PARK] = {"park", UNIT_NANOSECONDS},
    [QUANTITY_WAIT] = {"wait", UNIT_NANOSECONDS},
    [QUANTITY_SLEEP] = {"sleep", UNIT_NANOSECONDS},
    [QUANTITY_IO] = {"io", UNIT_NANOSECONDS},
    [QUANTITY_NATIVE_SAMPLES] = {"native-samples", UNIT_COUNT},
};

static const struct event_kind {
    const char *name;
    enum quantity quantity;
    enum jfr_role amount; // JFR_UNUSED if each event counts as one
} event_kinds[] = {
    {"jdk.ExecutionSample", QUANTITY_SAMPLES},
    {"jdk.NativeMethodSample", QUANTITY_NATIVE_SAMPLES},
    {"jdk.CPUTimeSample", QUANTITY_CPU, JFR_DURATION},
    {"profiler.WallClockSample", QUANTITY_WALL, JFR_SAMPLES},
    {"jdk.ObjectAllocationSample", QUANTITY_ALLOCATED, JFR_SIZE},
    // The object that needs a new buffer stands for all that will fill it.
    {"jdk.ObjectAllocationInNewTLAB", QUANTITY_TLAB, JFR_TLAB_SIZE},
    {"jdk.ObjectAllocationOutsideTLAB", QUANTITY_TLAB, JFR_SIZE},
    {"profiler.LiveObject", QUANTITY_LIVE, JFR_SIZE},
    {"profiler.Malloc", QUANTITY_MALLOC, JFR_SIZE},
    {"jdk.JavaMonitorEnter", QUANTITY_LOCK, JFR_DURATION},
    {"profiler.NativeLock", QUANTITY_NATIVE_LOCK, JFR_DURATION},
    {"jdk.ThreadPark", QUANTITY_PARK, JFR_DURATION},
    {"jdk.JavaMonitorWait", QUANTITY_WAIT, JFR_DURATION},
    {"jdk.ThreadSleep", QUANTITY_SLEEP, JFR_DURATION},
    {"jdk.SocketRead", QUANTITY_IO, JFR_DURATION},
    {"jdk.SocketWrite", QUANTITY_IO, JFR_DURATION},
    {"jdk.FileRead", QUANTITY_IO, JFR_DURATION},
    {"jdk.FileWrite", QUANTITY_IO, JFR_DURATION},
    {"jdk.FileForce", QUANTITY_IO, JFR_DURATION},
};

enum { USUAL_WALL_INTERVAL_NS = 50000000 }; // async-profiler's

struct quantity_state {
    bool is_enabled, has_events;
    uint32_t metric, counter; // once it has events
};

struct jfr_reader {
    struct profile *profile;
    struct quantity_state quantities[QUANTITY_COUNT];
    int64_t pid;
    // async-profiler's settings, where 0 is its default. The second is -1 unless it was given.
    int64_t interval_ns, wall_interval_ns;
    int64_t lost;
    uint64_t damaged_events;
    size_t first_damage; // an offset
    struct buffer name, value;
};

static void jfr_reader_deinit(struct jfr_reader *reader)
{
    buffer_deinit(&reader->name);
    buffer_deinit(&reader->value);
}

static const struct event_kind *kind_of(const struct jfr_type *type)
{
    for (size_t i = 0; type && i < COUNT_OF(event_kinds); i++)
        if (str_is(type->name, event_kinds[i].name))
            return &event_kinds[i];
    return NULL;
}

static struct str text_of(struct jfr_chunk *chunk, const struct jfr_record *event,
                          enum jfr_role role, struct buffer *text)
{
    text->len = 0;
    jfr_add_text(chunk, event, role, text);
    return buffer_str(text);
}

// The JDK's "20 ms".
static void set_period(struct jfr_reader *reader, struct str value)
{
    struct str number = str_take_word(&value);
    reader->name.len = 0;
    buffer_printf(&reader->name, "%.*s%.*s", STR_ARGS(number), STR_ARGS(str_trim(value)));
    int64_t period_ns;
    if (number_parse_duration(buffer_str(&reader->name), &period_ns) && period_ns > 0)
        profile_set_number_metadata(reader->profile, STR(META_PERIOD), period_ns,
                                    STR(UNIT_NANOSECONDS));
}

static void read_setting(struct jfr_reader *reader, struct jfr_chunk *chunk,
                         const struct jfr_record *event)
{
    const struct event_kind *kind = kind_of(jfr_find_type(&chunk->metadata, event->values[JFR_ID]));
    if (!kind)
        return;
    struct str name = text_of(chunk, event, JFR_NAME, &reader->name);
    struct str value = text_of(chunk, event, JFR_VALUE, &reader->value);
    if (str_is(name, "enabled"))
        reader->quantities[kind->quantity].is_enabled |= str_is(value, "true");
    else if (kind->quantity != QUANTITY_SAMPLES)
        return;
    else if (str_is(name, "interval"))
        number_parse_int(value, &reader->interval_ns);
    else if (str_is(name, "wall"))
        number_parse_int(value, &reader->wall_interval_ns);
    else if (str_is(name, "period"))
        set_period(reader, value);
}

// What the samples depend on may come after them, so it is read first.
static void read_circumstances(struct jfr_reader *reader, struct jfr_chunk *chunk)
{
    uint64_t type_id;
    for (struct cursor events = chunk->header.events, in; jfr_event_take(&events, &type_id, &in);) {
        const struct jfr_type *type = jfr_find_type(&chunk->metadata, type_id);
        if (!type || type_id <= JFR_EVENT_CONSTANTS)
            continue;
        bool is_setting = str_is(type->name, "jdk.ActiveSetting");
        bool is_loss = str_is(type->name, "jdk.CPUTimeSamplesLost");
        if (!is_setting && !is_loss && !str_is(type->name, "jdk.JVMInformation"))
            continue;
        struct jfr_record event;
        jfr_record_read(&chunk->metadata, type, &in, &event);
        if (in.failed)
            continue;
        if (is_setting) {
            read_setting(reader, chunk, &event);
        } else if (is_loss) {
            reader->lost += (uint32_t)event.values[JFR_SAMPLES];
        } else {
            reader->pid = (int64_t)event.values[JFR_ID];
            struct str command = text_of(chunk, &event, JFR_VALUE, &reader->value);
            if (command.len)
                profile_set_text_metadata(reader->profile, STR(META_COMMAND), command);
        }
    }
}

static bool ticks_to_ns(const struct jfr_header *header, uint64_t ticks, int64_t *time_ns)
{
    double exact = (double)(int64_t)ticks * header->ns_per_tick;
    if (fabs(exact) >= 0x1p62)
        return false;
    *time_ns = llround(exact);
    return true;
}

static bool amount_of(const struct jfr_reader *reader, const struct jfr_header *header,
                      const struct jfr_record *event, enum jfr_role role, int64_t *amount)
{
    *amount = role == JFR_UNUSED ? 1 : (int64_t)event->values[role];
    if (role == JFR_DURATION)
        return ticks_to_ns(header, event->values[role], amount);
    if (role == JFR_TLAB_SIZE && !*amount) // async-profiler doesn't always know it
        *amount = (int64_t)event->values[JFR_SIZE];
    if (role != JFR_SAMPLES)
        return true;
    int64_t interval_ns =
        reader->wall_interval_ns >= 0 ? reader->wall_interval_ns : reader->interval_ns;
    return *amount >= 0 &&
           !__builtin_mul_overflow(*amount, interval_ns > 0 ? interval_ns : USUAL_WALL_INTERVAL_NS,
                                   amount);
}

static const struct quantity_state *start_quantity(struct jfr_reader *reader,
                                                   enum quantity quantity)
{
    struct profile *profile = reader->profile;
    struct quantity_state *state = &reader->quantities[quantity];
    if (state->has_events)
        return state;
    state->has_events = true;
    state->metric = state->counter = profile_add_metric(profile, str_of(quantities[quantity].name),
                                                        str_of(quantities[quantity].unit));
    if (strcmp(quantities[quantity].unit, UNIT_COUNT) != 0) {
        reader->name.len = 0;
        buffer_printf(&reader->name, "%s:" METRIC_SAMPLES, quantities[quantity].name);
        state->counter = profile_add_metric(profile, buffer_str(&reader->name), STR(UNIT_COUNT));
    }
    profile->samples.metrics.items[state->metric].counter = state->counter;
    profile->samples.metrics.items[state->counter].counter = state->counter;
    return state;
}

// Returns false if the event is damaged.
static bool read_sample(struct jfr_reader *reader, struct jfr_names *names,
                        const struct event_kind *kind, const struct jfr_record *event)
{
    const struct jfr_header *header = &names->chunk->header;
    int64_t time_ns, amount;
    if (!ticks_to_ns(header, event->values[JFR_START_TIME] - header->start_ticks, &time_ns) ||
        __builtin_add_overflow(time_ns, header->start_ns, &time_ns) ||
        !amount_of(reader, header, event, kind->amount, &amount))
        return false;
    uint32_t stack = jfr_stack_of(names, event);
    if (stack == NO_ID)
        return true;
    struct profile *profile = reader->profile;
    const struct quantity_state *state = start_quantity(reader, kind->quantity);
    uint32_t row =
        profile_add_sample(profile, stack, jfr_labels_of(names, event, reader->pid), time_ns);
    profile_add_integer(profile, row, state->metric, amount);
    if (state->counter != state->metric)
        profile_add_integer(profile, row, state->counter,
                            kind->amount == JFR_SAMPLES ? (int64_t)event->values[JFR_SAMPLES] : 1);
    return true;
}

static void read_samples(struct jfr_reader *reader, struct jfr_chunk *chunk)
{
    struct jfr_metadata *metadata = &chunk->metadata;
    CLEANUP(jfr_names_deinit) struct jfr_names names = jfr_names_of(reader->profile, chunk);
    AUTO_FREE const struct event_kind **kinds = NEW(const struct event_kind *, metadata->types.len);
    VEC_EACH (type, &metadata->types) {
        kinds[type - metadata->types.items] = type->id > JFR_EVENT_CONSTANTS ? kind_of(type) : NULL;
        names.is_of_async_profiler |= str_starts_with(type->name, "profiler.");
    }
    uint64_t type_id;
    for (struct cursor events = chunk->header.events, in; jfr_event_take(&events, &type_id, &in);) {
        const struct jfr_type *type = jfr_find_type(metadata, type_id);
        const struct event_kind *kind = type ? kinds[type - metadata->types.items] : NULL;
        if (!kind)
            continue;
        size_t offset = cursor_offset(&in);
        struct jfr_record event;
        jfr_record_read(metadata, type, &in, &event);
        if ((in.failed || !read_sample(reader, &names, kind, &event)) && !reader->damaged_events++)
            reader->first_damage = offset;
    }
}

static struct error *read_chunk(struct jfr_reader *reader, struct jfr_header *header)
{
    CLEANUP(jfr_chunk_deinit) struct jfr_chunk chunk = {0};
    TRY(jfr_chunk_open(&chunk, header));
    *header = chunk.header;
    read_circumstances(reader, &chunk);
    read_samples(reader, &chunk);
    if (jfr_chunk_is_overread(&chunk))
        return error_new("its names are more than %d times as long as the chunk itself",
                         JFR_READS_PER_BYTE);
    return jfr_check_nesting(&chunk.metadata);
}

// Joined recordings need not be in order, and --time counts from the earliest.
static struct error *read_span(struct profile *profile, struct cursor file)
{
    int64_t start_ns = INT64_MAX, end_ns = 0;
    for (struct jfr_header header; cursor_left(&file);) {
        size_t offset = cursor_offset(&file);
        TRY(error_at_place("chunk at byte", offset, jfr_header_take(&file, &header)));
        if (header.events.failed)
            break;
        start_ns = MIN(start_ns, header.start_ns);
        end_ns = MAX(end_ns, header.start_ns + header.duration_ns);
    }
    if (start_ns <= end_ns)
        profile->samples.start_ns = start_ns;
    if (start_ns < end_ns)
        profile_set_number_metadata(profile, STR(META_DURATION), end_ns - start_ns,
                                    STR(UNIT_NANOSECONDS));
    return NULL;
}

// Both kinds of allocation event cover the same bytes, so adding them would count those twice. Each
// is a metric of its own, and either can serve as "allocated".
static void name_allocations(struct jfr_reader *reader)
{
    struct profile *profile = reader->profile;
    struct quantity_state *sampled = &reader->quantities[QUANTITY_ALLOCATED];
    struct quantity_state *by_tlab = &reader->quantities[QUANTITY_TLAB];
    if (sampled->has_events)
        return;
    by_tlab->is_enabled |= sampled->is_enabled;
    *sampled = *by_tlab;
    *by_tlab = (struct quantity_state){0};
    if (!sampled->has_events)
        return;
    struct metric *metrics = profile->samples.metrics.items;
    metrics[sampled->metric].name = profile_intern(profile, STR("allocated"));
    metrics[sampled->counter].name = profile_intern(profile, STR("allocated:" METRIC_SAMPLES));
}

static void finish(struct jfr_reader *reader, struct warnings *warnings)
{
    struct profile *profile = reader->profile;
    name_allocations(reader);
    for (enum quantity quantity = QUANTITY_COUNT; quantity--;)
        if (reader->quantities[quantity].has_events)
            profile->samples.default_metric = reader->quantities[quantity].metric;
    // A profile in which no thread waited for a lock can still be compared with one in which some
    // did.
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
        if (reader->quantities[quantity].is_enabled && !reader->quantities[quantity].has_events)
            profile_add_metric(profile, str_of(quantities[quantity].name),
                               str_of(quantities[quantity].unit));

    profile_set_text_metadata(profile, STR(META_CALL_GRAPH), STR(CALL_GRAPH_JVM));
    if (reader->lost)
        warnings_add(
            warnings, WARNING_LOSS,
            "the JVM lost %jd sample%s of the metric cpu; lower jdk.CPUTimeSample#throttle",
            (intmax_t)reader->lost, number_plural((uint64_t)reader->lost));
    if (reader->damaged_events) {
        profile->is_complete = false;
        warnings_add(warnings, WARNING_LOSS, "skipped %ju damaged event%s, first at byte %zu",
                     (uintmax_t)reader->damaged_events, number_plural(reader->damaged_events),
                     reader->first_damage);
    }
}

static enum match jfr_sniff(struct str head)
{
    return head.len >= JFR_MAGIC.len && str_equal(str_first(head, JFR_MAGIC.len), JFR_MAGIC)
               ? MATCH_CERTAIN
               : MATCH_NONE;
}

static struct error *jfr_read(struct input *input, const struct read_options *options,
                              struct profile *profile, struct context *context)
{
    struct str bytes;
    TRY(input_read_all(input, &bytes));
    if (jfr_sniff(bytes) == MATCH_NONE)
        return error_new("byte 0: not a JFR recording");
    struct cursor file = cursor_of(bytes);
    TRY(read_span(profile, file));

    CLEANUP(jfr_reader_deinit)
    struct jfr_reader reader = {.profile = profile, .wall_interval_ns = -1};
    for (struct jfr_header header; cursor_left(&file);) {
        TRY(jfr_header_take(&file, &header));
        if (!header.events.failed)
            TRY(error_at_place("chunk at byte", header.offset, read_chunk(&reader, &header)));
        if (!header.is_whole && profile->is_complete && !input_is_cut_short(input))
            warnings_add(&context->warnings, WARNING_LOSS,
                         "the chunk at byte %zu is cut short, damaged or unfinished; only the "
                         "samples whose stacks were written before that were read",
                         header.offset);
        profile->is_complete &= header.is_whole;
        if (header.events.failed)
            break;
        input_release(input, str_between(bytes.ptr + header.offset, (const char *)file.at));
    }
    finish(&reader, &context->warnings);
    return NULL;
}

const struct format format_jfr = {
    .name = "jfr",
    .summary = "JDK Flight Recorder, also from async-profiler",
    .sniff = jfr_sniff,
    .read = jfr_read,
    .if_empty =
        "record for longer, with java -XX:StartFlightRecording=settings=profile,filename=app.jfr",
};
