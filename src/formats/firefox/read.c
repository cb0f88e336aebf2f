// Adds the samples and allocations of each thread of a Firefox profile, and defines the format's
// row.

#include "base/memory.h"
#include "base/number.h"
#include "base/vec.h"
#include "formats/common/json_end.h"
#include "formats/common/lines.h"
#include "formats/firefox/firefox.h"
#include "json/slabs.h"

// The first three follow enum weight_type. The lowest that a file has is its default.
enum kind {
    KIND_SAMPLES,
    KIND_DURATION,
    KIND_SIZE,
    KIND_ALLOCATED,
    KIND_JS_ALLOCATED,
    KIND_RELEASED,
    KIND_CPU,
    KIND_CYCLES,
    KIND_COUNT,
};

static const struct {
    const char *name, *unit;
} kinds[KIND_COUNT] = {
    {METRIC_SAMPLES, UNIT_COUNT}, {"duration", UNIT_NANOSECONDS}, {"size", UNIT_BYTES},
    {"allocated", UNIT_BYTES},    {"js-allocated", UNIT_BYTES},   {"released", UNIT_BYTES},
    {"cpu", UNIT_NANOSECONDS},    {"cycles", UNIT_COUNT},
};

struct firefox_reader {
    struct profile *profile;
    struct firefox_file file;
    struct lib_finder finder;
    struct string_meaning *meanings;
    uint32_t metrics[KIND_COUNT]; // NO_ID until first used
    enum kind cpu_kind;
    int64_t cpu_scale; // 0 if the file gives CPU use in no known unit
    bool has_negative_count;
    int_list times_ns; // of the table at hand
};

static void firefox_reader_deinit(struct firefox_reader *reader)
{
    lib_finder_deinit(&reader->finder);
    free(reader->meanings);
    firefox_file_deinit(&reader->file);
    VEC_FREE(&reader->times_ns);
}

static uint32_t metric_of(struct firefox_reader *reader, enum kind kind)
{
    if (reader->metrics[kind] == NO_ID)
        reader->metrics[kind] =
            profile_add_metric(reader->profile, str_of(kinds[kind].name), str_of(kinds[kind].unit));
    return reader->metrics[kind];
}

static bool nanoseconds_of(long double time_ms, int64_t *time_ns)
{
    return number_round(time_ms * MILLISECOND_NS, time_ns);
}

// Each process counts its times from its own start.
static long double start_ms_of(const struct firefox_file *file,
                               const struct firefox_process *process)
{
    double start_ms = process->meta.start_ms;
    if (isnan(start_ms))
        start_ms = file->root.meta.start_ms;
    return isnan(start_ms) ? 0 : start_ms;
}

static struct error *list_times(struct firefox_reader *reader,
                                const struct firefox_process *process,
                                const struct data_table *table)
{
    const struct column *deltas = data_table_column(table, COL_TIME_DELTA);
    const struct column *times = deltas->cells.len ? deltas : data_table_column(table, COL_TIME);
    bool is_size_profile =
        str_is(firefox_text(&reader->file, reader->file.root.meta.time_unit), "bytes");
    int64_t start_ns, offset_ns;
    bool has_start = nanoseconds_of(start_ms_of(&reader->file, process), &start_ns);
    long double time_ms = 0;
    VEC_RESIZE(&reader->times_ns, data_table_column(table, COL_STACK)->cells.len, 0);
    for (size_t row = 0; row < reader->times_ns.len; row++) {
        time_ms = column_cell(times, row) + (times == deltas ? time_ms : 0);
        if (is_size_profile || isnan(time_ms))
            reader->times_ns.items[row] = NO_TIME;
        else if (has_start && nanoseconds_of(time_ms, &offset_ns))
            reader->times_ns.items[row] = start_ns + offset_ns;
        else
            return error_new("the time of sample %zu is too large", row + 1);
    }
    return NULL;
}

static struct error *note_earliest_time(struct firefox_reader *reader,
                                        const struct firefox_process *process,
                                        const struct firefox_thread *thread)
{
    int64_t *start_ns = &reader->profile->samples.start_ns;
    for (size_t name = 0; name < SAMPLE_TABLE_COUNT; name++) {
        TRY(list_times(reader, process, &thread->tables[name]));
        VEC_EACH (time_ns, &reader->times_ns)
            if (*time_ns != NO_TIME && (*start_ns == NO_TIME || *time_ns < *start_ns))
                *start_ns = *time_ns;
    }
    return NULL;
}

static struct error *add_weight(struct firefox_reader *reader, enum sample_table_name name,
                                enum weight_type type, uint32_t row, double weight)
{
    enum kind kind = (enum kind)type;
    if (name != SAMPLES) {
        kind = weight < 0               ? KIND_RELEASED
               : name == JS_ALLOCATIONS ? KIND_JS_ALLOCATED
                                        : KIND_ALLOCATED;
        weight = fabs(weight);
    }
    reader->has_negative_count |= kind == KIND_SAMPLES && weight < 0;
    int64_t length_ns;
    if (isnan(weight) || (kind == KIND_DURATION && !nanoseconds_of(weight, &length_ns)))
        return error_new("a sample's weight is missing or too large");
    if (kind == KIND_DURATION)
        profile_add_integer(reader->profile, row, metric_of(reader, kind), length_ns);
    else
        profile_add_number(reader->profile, row, metric_of(reader, kind), weight);
    return NULL;
}

// What a thread used before its first sample may reach back long before the profile.
static void add_cpu(struct firefox_reader *reader, uint32_t row, double delta, bool is_first)
{
    int64_t amount;
    if (!reader->cpu_scale || !number_round((long double)delta * reader->cpu_scale, &amount))
        return;
    bool is_one_interval =
        reader->cpu_kind == KIND_CPU &&
        (double)amount <= 2 * reader->file.root.meta.interval_ms * MILLISECOND_NS;
    if (!is_first || is_one_interval || reader->file.root.meta.is_from_scorch)
        profile_add_integer(reader->profile, row, metric_of(reader, reader->cpu_kind), amount);
}

static struct error *add_samples(struct firefox_reader *reader, struct code_reader *code,
                                 const struct data_table *table, enum sample_table_name name,
                                 uint32_t labels)
{
    const struct column *stacks = data_table_column(table, COL_STACK);
    const struct column *weights = data_table_column(table, COL_WEIGHT);
    const struct column *cpu = data_table_column(table, COL_CPU_DELTA);
    for (size_t i = 0; i < stacks->cells.len; i++) {
        uint32_t stack;
        if (cell_is_no_number(stacks->cells.items[i]))
            return error_new("the stack of sample %zu is not a number", i + 1);
        TRY(code_reader_stack(code, cell_as_place(stacks->cells.items[i]), &stack));
        uint32_t row =
            profile_add_sample(reader->profile, stack, labels, reader->times_ns.items[i]);
        TRY(add_weight(reader, name, table->weight_type, row,
                       weights->cells.len ? column_cell(weights, i) : 1));
        if (cpu->cells.len)
            add_cpu(reader, row, column_cell(cpu, i), i == 0);
    }
    return NULL;
}

// Firefox, and samply at first, give every process's main thread the same name.
static struct str name_of(const struct firefox_file *file, const struct firefox_thread *thread)
{
    struct str name = firefox_text(file, thread->name);
    return thread->process_name && str_is(name, "GeckoMain")
               ? firefox_text(file, thread->process_name)
               : name;
}

static uint32_t labels_of(struct firefox_reader *reader, const struct firefox_thread *thread)
{
    struct profile *profile = reader->profile;
    struct label labels[3];
    size_t count = 0;
    struct str name = name_of(&reader->file, thread);
    if (name.len)
        labels[count++] =
            label_of_text(profile_intern(profile, STR(LABEL_COMM)), profile_intern(profile, name));
    int64_t id;
    if (number_round(thread->pid, &id))
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_PID)), id);
    if (number_round(thread->tid, &id))
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_TID)), id);
    return profile_add_labels(profile, labels, count);
}

static struct error *add_thread(struct firefox_reader *reader,
                                const struct firefox_process *process,
                                const struct firefox_thread *thread, struct code_reader *shared)
{
    CLEANUP(code_reader_deinit)
    struct code_reader code = code_reader_of(&reader->finder, reader->meanings, process, thread);
    bool has_own = thread->own.tables[STACKS].columns.len;
    uint32_t labels = labels_of(reader, thread);
    for (enum sample_table_name name = 0; name < SAMPLE_TABLE_COUNT; name++) {
        TRY(list_times(reader, process, &thread->tables[name]));
        TRY(add_samples(reader, has_own ? &code : shared, &thread->tables[name], name, labels));
    }
    return NULL;
}

static struct error *error_in_thread(const struct firefox_file *file,
                                     const struct firefox_thread *thread, struct error *err)
{
    if (!err)
        return NULL;
    AUTO_FREE char *name = text_excerpt(name_of(file, thread));
    AUTO_FREE char *where = memory_printf("thread %s", name);
    return error_at(where, err);
}

static struct error *add_process(struct firefox_reader *reader, struct firefox_process *process)
{
    struct code_tables *tables = &process->shared;
    if (isnan(process->meta.processed_version)) // a processed one needs their order kept
        VEC_SORT_BY_KEY(&tables->libs);
    CLEANUP(code_reader_deinit)
    struct code_reader shared = code_reader_of(&reader->finder, reader->meanings, process, NULL);
    VEC_EACH (thread, &process->threads)
        TRY(error_in_thread(&reader->file, thread, add_thread(reader, process, thread, &shared)));
    return NULL;
}

static struct firefox_process *process_at(struct firefox_file *file, size_t place)
{
    return place ? &file->children.items[place - 1] : &file->root;
}

// A process may have run for hours before it was profiled, so its own start won't do.
static struct error *set_start(struct firefox_reader *reader)
{
    struct firefox_file *file = &reader->file;
    for (size_t place = 0; place <= file->children.len; place++) {
        const struct firefox_process *process = process_at(file, place);
        VEC_EACH (thread, &process->threads)
            TRY(error_in_thread(file, thread, note_earliest_time(reader, process, thread)));
    }
    int64_t *start_ns = &reader->profile->samples.start_ns, base_ns, offset_ns;
    if (nanoseconds_of(start_ms_of(file, &file->root), &base_ns) &&
        nanoseconds_of(file->root.meta.profiling_start_ms, &offset_ns))
        *start_ns = MIN(*start_ns, base_ns + offset_ns);
    return NULL;
}

static void take_meta(struct firefox_reader *reader)
{
    const struct firefox_meta *meta = &reader->file.root.meta;
    struct str unit = firefox_text(&reader->file, meta->cpu_unit);
    reader->cpu_kind = str_is(unit, "variable CPU cycles") ? KIND_CYCLES : KIND_CPU;
    if (reader->cpu_kind == KIND_CYCLES || str_is(unit, "ns"))
        reader->cpu_scale = 1;
    else if (str_is(unit, "\u00b5s"))
        reader->cpu_scale = 1000;

    int64_t period_ns;
    if (nanoseconds_of(meta->interval_ms, &period_ns) && period_ns > 0)
        profile_set_number_metadata(reader->profile, STR(META_PERIOD), period_ns,
                                    STR(UNIT_NANOSECONDS));
    if (meta->arguments)
        profile_set_text_metadata(reader->profile, STR(META_COMMAND),
                                  firefox_text(&reader->file, meta->arguments));
}

static void relate_metrics(struct firefox_reader *reader)
{
    struct sample_table *samples = &reader->profile->samples;
    for (size_t kind = KIND_COUNT; kind--;)
        if (reader->metrics[kind] != NO_ID)
            samples->default_metric = reader->metrics[kind];
    uint32_t counter = reader->metrics[KIND_SAMPLES], cpu = reader->metrics[reader->cpu_kind];
    if (counter == NO_ID || reader->has_negative_count) // as in a comparison of two profiles
        return;
    samples->metrics.items[counter].counter = counter;
    if (cpu != NO_ID)
        samples->metrics.items[cpu].counter = counter;
}

static struct error *add_file(struct firefox_reader *reader)
{
    reader->meanings = NEW(struct string_meaning, intern_count(&reader->file.strings));
    take_meta(reader);
    TRY(set_start(reader));
    for (size_t place = 0; place <= reader->file.children.len; place++)
        TRY(add_process(reader, process_at(&reader->file, place)));
    relate_metrics(reader);
    return NULL;
}

static struct error *read_json(struct input *input, const struct read_options *options,
                               struct profile *profile, struct context *context)
{
    CLEANUP(json_reader_deinit) struct json_reader json = {0};
    json_reader_init(&json, input);
    CLEANUP(firefox_reader_deinit) struct firefox_reader reader = {.profile = profile};
    memset(reader.metrics, 0xff, sizeof reader.metrics);
    lib_finder_init(&reader.finder, &reader.file, profile, &options->symbols);

    firefox_file_read(&reader.file, &json);
    if (!json_is_cut(&json) || !reader.file.root.has_meta) {
        TRY(json_finish(&json));
        return add_file(&reader);
    }
    struct error *err = add_file(&reader); // fails if tables that it needs came after the cut
    bool has_samples = !err && profile->samples.metrics.len;
    error_free(err);
    return json_finish_profile(&json, has_samples, profile, &context->warnings);
}

static struct error *firefox_read(struct input *input, const struct read_options *options,
                                  struct profile *profile, struct context *context)
{
    struct str bytes;
    TRY(input_head(input, &bytes));
    if (!slabs_sniff(bytes))
        return read_json(input, options, profile, context);
    TRY(input_read_all(input, &bytes));
    CLEANUP(input_close) struct input plain = {.context = input->context};
    TRY(slabs_open(bytes, context->limits, &plain.stream));
    return error_at("the JSON in its slabs", read_json(&plain, options, profile, context));
}

static enum match jslb_sniff(struct str head)
{
    return slabs_sniff(head) ? MATCH_CERTAIN : MATCH_NONE;
}

// The names are Firefox's and samply's, where they have one.
const struct firefox_category firefox_categories[] = {
    {"Other", "grey"},
    {"Waiting", "lightblue", FRAME_WAIT},
    {"Kernel", "orange", FRAME_KERNEL},
    {"GC / CC", "brown", FRAME_GC},
    {"Dispatch", "red", FRAME_DISPATCH},
    {"JIT", "green", FRAME_JIT},
    {"User", "yellow"},
    {0},
};

const struct format format_firefox = {
    .name = "firefox",
    .summary = "the Firefox Profiler's JSON, as from Firefox and samply",
    .json_paths =
        (const char *const[]){"meta.preprocessedProfileVersion", "meta.stackwalk",
                              "libs[].breakpadId", "shared.stringArray", "threads[].stackTable",
                              "threads[].frameTable", "profile.meta.stackwalk",
                              "profile.libs[].breakpadId", "profile.threads[].stackTable", NULL},
    .read = firefox_read,
    .if_empty = "record for longer, or more often (samply record --rate)",
    .write = firefox_write,
    .names_frames = true,
    .extensions = ".firefox.json",
};

const struct format format_jslb = {
    .name = "jslb",
    .summary = "the Firefox Profiler's JSON with binary arrays, as from samply",
    .sniff = jslb_sniff,
    .read = firefox_read,
    .if_empty = "record for longer, or more often (samply record --rate)",
};
