// Turns Austin's metadata and samples into a profile's, for both the text and the MOJO reader.

#include "formats/austin/samples.h"
#include "base/number.h"
#include "base/setting.h"

enum { NS_PER_US = 1000 };

static const char *const mode_words[] = {"wall", "cpu", "memory", "full"};

static const struct {
    const char *name, *unit;
} metric_kinds[AUSTIN_METRIC_COUNT] = {
    {METRIC_SAMPLES, UNIT_COUNT}, {"wall", UNIT_NANOSECONDS}, {"cpu", UNIT_NANOSECONDS},
    {"allocated", UNIT_BYTES},    {"released", UNIT_BYTES},
};

void austin_reader_init(struct austin_reader *reader, struct profile *profile)
{
    *reader = (struct austin_reader){.profile = profile};
    memset(reader->metrics, 0xff, sizeof reader->metrics);
}

void austin_reader_deinit(struct austin_reader *reader)
{
    intern_deinit(&reader->process_keys);
    intern_deinit(&reader->thread_keys);
    VEC_FREE(&reader->processes);
    VEC_FREE(&reader->threads);
    buffer_deinit(&reader->comments);
    buffer_deinit(&reader->key);
}

static bool parse_microseconds(struct str text, int64_t *time_ns)
{
    return number_parse_int(text, time_ns) && *time_ns >= 0 &&
           !__builtin_mul_overflow(*time_ns, NS_PER_US, time_ns);
}

static struct error *set_mode(struct austin_reader *reader, struct str word)
{
    for (unsigned mode = 0; mode < COUNT_OF(mode_words); mode++) {
        if (str_is(word, mode_words[mode])) {
            reader->mode = (enum austin_mode)mode;
            return NULL;
        }
    }
    return error_new("Austin's mode '%.*s' is not wall, cpu, memory or full", STR_ARGS(word));
}

struct error *austin_add_metadata(struct austin_reader *reader, struct str key, struct str value)
{
    struct profile *profile = reader->profile;
    int64_t time_ns;
    if (str_is(key, "interval") && parse_microseconds(value, &time_ns)) {
        profile_set_number_metadata(profile, STR(META_PERIOD), time_ns, STR(UNIT_NANOSECONDS));
    } else if (str_is(key, "duration") && parse_microseconds(value, &time_ns)) {
        const struct metadata_entry *earlier =
            profile_find_metadata(profile, STR(META_DURATION)); // of joined files
        if (!earlier || !__builtin_add_overflow(time_ns, earlier->number, &time_ns))
            profile_set_number_metadata(profile, STR(META_DURATION), time_ns,
                                        STR(UNIT_NANOSECONDS));
    } else if (!str_is(key, "map")) { // austinp's, one for each mapping
        buffer_printf(&reader->comments, "%s%.*s: %.*s", reader->comments.len ? "\n" : "",
                      STR_ARGS(key), STR_ARGS(value));
    }
    return str_is(key, "mode") ? set_mode(reader, value) : NULL;
}

static uint32_t thread_labels(struct profile *profile, int64_t pid, int64_t interpreter,
                              struct str thread, bool is_hex)
{
    struct label labels[3] = {label_of_number(profile_intern(profile, STR(LABEL_PID)), pid)};
    int64_t tid;
    uint64_t hex;
    if (!is_hex && number_parse_int(thread, &tid))
        labels[1] = label_of_number(profile_intern(profile, STR(LABEL_TID)), tid);
    else if (number_parse_hex(thread, &hex))
        labels[1] = label_of_number(profile_intern(profile, STR(LABEL_TID)), (int64_t)hex);
    else
        labels[1] = label_of_text(profile_intern(profile, STR(LABEL_COMM)),
                                  profile_intern(profile, thread));
    labels[2] = label_of_number(profile_intern(profile, STR("interpreter")), interpreter);
    return profile_add_labels(profile, labels, interpreter ? 3 : 2);
}

uint32_t austin_add_thread(struct austin_reader *reader, int64_t pid, int64_t interpreter,
                           struct str thread, bool is_hex)
{
    reader->key.len = 0;
    buffer_add_bytes(&reader->key, (int64_t[]){pid, interpreter}, 2 * sizeof pid);
    buffer_add(&reader->key, thread);
    uint32_t id = intern_add(&reader->thread_keys, buffer_str(&reader->key)) - 1;
    if (id < reader->threads.len)
        return id;
    uint32_t process = intern_add_array(&reader->process_keys, &pid, 1, sizeof pid) - 1;
    if (process == reader->processes.len)
        VEC_PUSH(&reader->processes, {.start_ns = reader->now_ns});
    VEC_PUSH(&reader->threads,
             {process, thread_labels(reader->profile, pid, interpreter, thread, is_hex), NO_ID});
    return id;
}

uint32_t austin_add_gc_frame(struct profile *profile)
{
    return profile_add_frame_location(
        profile,
        (struct frame){.function = profile_intern(profile, STR(":GC:")), .flags = FRAME_GC});
}

uint32_t austin_add_invalid_frame(struct profile *profile)
{
    return profile_add_frame_location(
        profile, (struct frame){.function = profile_intern(profile, STR(":INVALID:"))});
}

// A new round starts when a thread is sampled again, or when a sample's length differs.
static bool advance_clock(struct austin_reader *reader, struct austin_thread *thread,
                          int64_t length_ns, int64_t *time_ns)
{
    struct austin_process *process = &reader->processes.items[thread->process];
    if (thread->round == process->round || length_ns != process->length_ns) {
        int64_t start_ns;
        if (__builtin_add_overflow(process->start_ns, process->length_ns, &start_ns))
            return false;
        *process = (struct austin_process){process->round + 1, start_ns, length_ns};
        reader->now_ns = MAX(reader->now_ns, start_ns);
    }
    thread->round = process->round;
    *time_ns = process->start_ns;
    return true;
}

static void add_value(struct austin_reader *reader, uint32_t row, enum austin_metric kind,
                      int64_t amount)
{
    struct profile *profile = reader->profile;
    uint32_t *id = &reader->metrics[kind];
    if (*id == NO_ID) {
        *id = profile_add_metric(profile, str_of(metric_kinds[kind].name),
                                 str_of(metric_kinds[kind].unit));
        if (*id <= 1) // the samples, and the mode's own metric
            profile->samples.default_metric = *id;
        if (*id <= 1 && kind <= AUSTIN_METRIC_CPU)
            profile->samples.metrics.items[*id].counter = reader->metrics[AUSTIN_METRIC_SAMPLES];
    }
    profile_add_integer(profile, row, *id, amount);
}

bool austin_add_sample(struct austin_reader *reader, const struct austin_sample *sample)
{
    enum austin_mode mode = reader->mode;
    struct austin_thread *thread = &reader->threads.items[sample->thread];
    int64_t length_ns, time_ns = NO_TIME;
    if (sample->time_us < 0 || sample->memory_bytes == INT64_MIN ||
        __builtin_mul_overflow(sample->time_us, NS_PER_US, &length_ns) ||
        (mode != AUSTIN_MEMORY && !advance_clock(reader, thread, length_ns, &time_ns)))
        return false;

    uint32_t row = profile_add_sample(reader->profile, sample->stack, thread->labels, time_ns);
    add_value(reader, row, AUSTIN_METRIC_SAMPLES, 1);
    if (mode == AUSTIN_WALL || mode == AUSTIN_FULL)
        add_value(reader, row, AUSTIN_METRIC_WALL, length_ns);
    if (mode == AUSTIN_CPU || mode == AUSTIN_FULL)
        add_value(reader, row, AUSTIN_METRIC_CPU, sample->is_idle ? 0 : length_ns);
    if (mode == AUSTIN_MEMORY || mode == AUSTIN_FULL) {
        add_value(reader, row, AUSTIN_METRIC_ALLOCATED, MAX(sample->memory_bytes, 0));
        add_value(reader, row, AUSTIN_METRIC_RELEASED, MAX(-sample->memory_bytes, 0));
    }
    reader->sample_count++;
    return true;
}

void austin_finish(struct austin_reader *reader, struct warnings *warnings)
{
    if (reader->comments.len)
        profile_set_text_metadata(reader->profile, STR(META_COMMENTS),
                                  buffer_str(&reader->comments));
    if (reader->mode == AUSTIN_CPU && reader->profile->needs.time.is_set)
        warnings_add(warnings, WARNING_NOTE,
                     "Austin's cpu mode leaves out idle time, so %s counts only the rest",
                     setting_name(SETTING_TIME));
}
