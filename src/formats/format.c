#include "formats/format.h"

#include "base/memory.h"
#include "formats/json/reader.h"
#include "formats/json/sniff.h"
#include "formats/text.h"
#include "model/expansion.h"
#include "symbols/resolver.h"

extern const struct format format_scorch, format_perf_data, format_austin_mojo, format_austin,
    format_pprof, format_pprof_breakdown, format_perf_script, format_folded, format_jfr,
    format_heaptrack, format_callgrind, format_sample, format_jstack, format_gdb, format_bpftrace,
    format_dtrace, format_speedscope, format_firefox, format_csv, format_jsonl;
extern const struct format format_cpuprofile, format_heapprofile, format_chrome_trace,
    format_profilecanvas;

// Ties go to the earlier row, so the loosest formats come last.
const struct format *const formats[] = {
    &format_scorch,
    &format_perf_data,
    &format_austin_mojo,
    &format_jfr,
    &format_pprof,
    &format_pprof_breakdown,
    &format_cpuprofile,
    &format_heapprofile,
    &format_chrome_trace,
    &format_profilecanvas,
    &format_speedscope,
    &format_firefox,
    &format_austin,
    &format_heaptrack,
    &format_callgrind,
    &format_sample,
    &format_jstack,
    &format_gdb,
    &format_bpftrace,
    &format_dtrace,
    &format_perf_script,
    &format_folded,
    NULL,
};

const struct format *const written_formats[] = {
    &format_scorch,  &format_pprof, &format_pprof_breakdown, &format_folded, &format_speedscope,
    &format_firefox, &format_csv,   &format_jsonl,           NULL,
};

const struct format *format_named(const char *name)
{
    for (const struct format *const *format = formats; *format; format++)
        if (!strcmp((*format)->name, name))
            return *format;
    return NULL;
}

static const struct format *likeliest_format(struct str head)
{
    const struct format *best = NULL;
    enum match best_match = MATCH_NONE;
    for (const struct format *const *format = formats; *format && best_match < MATCH_CERTAIN;
         format++) {
        enum match match = (*format)->sniff ? (*format)->sniff(head) : MATCH_NONE;
        if (match > best_match) {
            best = *format;
            best_match = match;
        }
    }
    return best;
}

static bool find_json_format(void *found, struct str path)
{
    for (const struct format *const *format = formats; *format; format++)
        for (const char *const *pattern = (*format)->json_paths; pattern && *pattern; pattern++)
            if (json_path_matches(path, *pattern)) {
                *(const struct format **)found = *format;
                return true;
            }
    return false;
}

// The keys of JSON come in any order, so the telling one may follow a large value.
enum { FARTHEST_LOOK_MIB = 64, FARTHEST_LOOK = FARTHEST_LOOK_MIB << 20 };

struct error *format_detect(struct input *input, const struct format **format)
{
    enum { GROWTH = 4 };
    *format = NULL;
    for (size_t size = INPUT_HEAD_SIZE; size <= FARTHEST_LOOK; size *= GROWTH) {
        struct str head;
        TRY(stream_peek(input->stream, size, &head));
        enum json_sniff_result result = json_sniff(head, find_json_format, format);
        if (result == JSON_SNIFF_NOT_JSON && size == INPUT_HEAD_SIZE)
            *format = likeliest_format(head);
        if (result != JSON_SNIFF_WANTS_MORE || head.len < size)
            break;
    }
    return NULL;
}

static const char *what_else_it_is(struct str head)
{
    static const struct {
        size_t offset;
        const char *magic, *hint;
    } kinds[] = {
        {0, "\177ELF", "it is a program or library; record it running first"},
        {0, "<?xml", "it is XML, such as a finished SVG; give the profile that it was drawn from"},
        {0, "<svg", "it is an SVG picture; give the profile that it was drawn from"},
        {0, "PK\3\4", "it is a zip archive; unpack it first"},
        {0, "\3757zXZ", "it is compressed with xz; pipe it through xzcat"},
        {0, "BZh", "it is compressed with bzip2; pipe it through bzcat"},
        {0, "{\"snapshot\":{\"meta\"",
         "it is a V8 heap snapshot; sample allocations instead, as with node --heap-prof"},
        {257, "ustar", "it is a tar archive; unpack it first"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (head.len > kinds[i].offset &&
            str_starts_with(str_skip(head, kinds[i].offset), kinds[i].magic))
            return kinds[i].hint;
    const struct format *none;
    if (json_sniff(head, find_json_format, &none) != JSON_SNIFF_NOT_JSON)
        return "it is JSON, but with none of the keys of the formats in 'scorch --help'";
    return NULL;
}

// A fault that comes before any telling key hides the format.
static struct error *check_json_object(struct str head)
{
    if (!str_starts_with(str_trim_start(head), "{"))
        return NULL;
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init_text(&json, head);
    json_skip(&json);
    return json.is_cut ? NULL : json_check(&json);
}

static struct error *unknown_format_error(struct str head)
{
    const char *hint = what_else_it_is(head);
    if (hint)
        return error_new(ERROR_BAD_INPUT, "not a profile that scorch knows: %s", hint);
    if (str_find_char(head, '\0'))
        return error_new(ERROR_BAD_INPUT, "not a profile that scorch knows; 'scorch --help' "
                                          "lists the formats");
    TRY(error_at("not a profile that scorch knows, nor sound JSON", check_json_object(head)));
    bool has_more = head.len >= INPUT_HEAD_SIZE;
    for (size_t number = 1; head.len; number++) {
        struct str line = str_trim(str_take_until(&head, '\n'));
        if (!line.len || line.ptr[0] == '#')
            continue;
        AUTO_FREE char *excerpt = text_excerpt(line);
        return error_new(ERROR_BAD_INPUT,
                         "line %zu: not a profile that scorch knows: %s; 'scorch --help' lists "
                         "the formats",
                         number, excerpt);
    }
    if (has_more)
        return error_new(ERROR_BAD_INPUT,
                         "not a profile that scorch knows: its first %d KiB are blank or comments; "
                         "name its format with --format",
                         INPUT_HEAD_SIZE >> 10);
    return error_new(ERROR_BAD_INPUT,
                     "no samples: the input is empty; check that the command that made it "
                     "succeeded, and that the program ran long enough to be sampled");
}

static struct error *check_limits(const struct run *run, const struct limits *limits)
{
    if (stacks_are_deeper_than(&run->stacks, limits_get(limits, LIMIT_DEPTH)))
        return limits_error(limits, LIMIT_DEPTH);
    struct expansion size = run_expansion(run);
    return error_at("its names and inlined frames",
                    limits_check_unpacked(limits, size.shared, size.written_out));
}

// Fails if format_detect gave up on JSON before its end.
static struct error *check_seen_whole(struct input *input)
{
    struct str head;
    const struct format *none;
    TRY(input_head(input, &head));
    if (json_sniff(head, find_json_format, &none) != JSON_SNIFF_WANTS_MORE)
        return NULL;
    TRY(stream_peek(input->stream, FARTHEST_LOOK, &head));
    if (head.len < FARTHEST_LOOK)
        return NULL;
    return error_new(ERROR_BAD_INPUT,
                     "the first %d MiB of this JSON don't show its format; name it with --format",
                     FARTHEST_LOOK_MIB);
}

static struct error *format_read(struct input *input, const struct format *format,
                                 const struct read_options *options, struct run *run,
                                 struct warnings *warnings)
{
    if (!format)
        TRY(format_detect(input, &format));
    if (!format)
        TRY(check_seen_whole(input));
    struct str head;
    TRY(input_head(input, &head));
    if (input_is_cut_short(input) && !head.len)
        return error_new(ERROR_BAD_INPUT, "the compressed data is cut short before its first byte");
    if (!format)
        return unknown_format_error(head);

    run->format = format->name;
    TRY(format->read(input, options, run, warnings));
    run_end_filling(run);
    TRY(check_limits(run, &input->limits));
    if (format != &format_perf_data) // which has looked in more places
        resolve_stored_run(run, &options->symbols);
    if (input_is_cut_short(input)) {
        run->is_complete = false;
        warnings_add(warnings, WARNING_LOSS,
                     "the file is cut short; only the samples before the cut were read");
    }
    if (options->event_filter && !format->has_events)
        warnings_add(warnings, WARNING_NOTE,
                     "--event-filter is for perf's events, and does nothing to %s; --metric "
                     "chooses among its values",
                     format->name);
    if (run->samples.dropped_untimed)
        warnings_add(warnings, WARNING_NOTE, "--time leaves out the samples that have no time");
    return run_check_sums(run);
}

struct error *format_read_file(const char *path, const struct format *format,
                               const struct read_options *options, struct run *run,
                               struct warnings *warnings)
{
    struct warnings own = {0};
    CLEANUP(input_close) struct input input = {.limits = options->limits};
    struct error *err = input_open(&input, path, options->progress);
    if (!err)
        err = format_read(&input, format, options, run, &own);
    if (input_has_shrunk(&input)) { // which is the cause of any other error
        error_free(err);
        err = error_new(ERROR_BAD_INPUT, INPUT_HAS_SHRUNK);
    }
    warnings_move(warnings, input_name(path), &own);
    return error_at(input_name(path), err);
}
