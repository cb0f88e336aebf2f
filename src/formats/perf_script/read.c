// Reads `perf script` text, whose lines are described in lines.h.
//
// The parser takes one line at a time and decides all that the text means. The shortcuts for text
// that splitter.h has seen before only make it fast.

#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/number.h"
#include "formats/common/lines.h"
#include "formats/format.h"
#include "formats/perf_script/lines.h"
#include "formats/perf_script/splitter.h"
#include "perf/event_metrics.h"
#include "symbols/resolver.h"
#include "text/scan.h"
#include "text/utf8.h"

struct open_sample {
    bool is_open;
    bool frame_is_from_header; // it gives way if a call graph follows
    struct event_columns event;
    uint32_t labels;
    int64_t time_ns, period;
    id_list locations; // leaf first
    uint32_t callers;  // a stack that lies under them
};

struct parser {
    struct profile *profile;
    struct event_metrics events;
    struct inliner *inliner; // borrowed; NULL unless inlined functions are to be looked up
    struct layout layout;
    struct open_sample sample;
    uint32_t comm_key, pid_key, tid_key, cpu_key;
    struct text_cache labels_by_thread; // by the text before a header's time

    struct text_lines lines;
    struct buffer plain;              // the line at hand, if it had to be cleaned
    uint64_t other_lines;             // that were neither a frame nor its source line
    uint64_t line_of_last_bare_frame; // that had no module, although others have
    uint64_t line_of_last_blank;
    uint64_t line_of_last_close;   // of a sample
    uint64_t line_of_spaced_frame; // the first that opens a sample one line after another's end
    bool has_seen_module, has_seen_caller;
    uint64_t sample_count, samples_without_call_graph, samples_lost;
};

// Stands for the next line, if that is known to be the frame at `location`. A sample must be open.
static inline void parser_add_frame(struct parser *parser, uint32_t location)
{
    struct open_sample *sample = &parser->sample;
    if (UNLIKELY(sample->frame_is_from_header)) {
        sample->frame_is_from_header = false;
        sample->locations.len = 0;
    }
    VEC_PUSH(&sample->locations, location);
}

static void parser_init(struct parser *parser, struct profile *profile, const char *event_filter)
{
    *parser = (struct parser){.profile = profile};
    event_metrics_init(&parser->events, profile, event_filter);
    parser->layout.fields = ALL_FIELDS;
    parser->comm_key = profile_intern(profile, STR(LABEL_COMM));
    parser->pid_key = profile_intern(profile, STR(LABEL_PID));
    parser->tid_key = profile_intern(profile, STR(LABEL_TID));
    parser->cpu_key = profile_intern(profile, STR(LABEL_CPU));
    profile->default_root = parser->comm_key;
}

static void parser_deinit(struct parser *parser)
{
    event_metrics_deinit(&parser->events);
    text_cache_deinit(&parser->labels_by_thread);
    VEC_FREE(&parser->sample.locations);
    text_lines_deinit(&parser->lines);
    buffer_deinit(&parser->plain);
}

// Moves the open sample's locations from index `first` on into its `callers`, and returns those.
static uint32_t parser_gather_callers(struct parser *parser, size_t first)
{
    struct open_sample *sample = &parser->sample;
    size_t count = sample->locations.len - first;
    if (count) {
        ids_reverse(sample->locations.items + first, count);
        sample->callers = stacks_extend(&parser->profile->stacks, sample->callers,
                                        sample->locations.items + first, count);
        sample->locations.len = first;
    }
    return sample->callers;
}

static void close_sample(struct parser *parser)
{
    struct open_sample *sample = &parser->sample;
    if (!sample->is_open)
        return;
    uint32_t stack = parser_gather_callers(parser, 0);
    parser->sample_count++;
    parser->line_of_last_close = parser->lines.number;
    if (UNLIKELY(!parser->has_seen_caller) && stack != EMPTY_STACK)
        parser->has_seen_caller = parser->profile->stacks.nodes.items[stack].parent != EMPTY_STACK;
    parser->samples_without_call_graph += sample->frame_is_from_header || stack == EMPTY_STACK;
    event_metrics_add_sample(&parser->events, sample->event, stack, sample->labels, sample->time_ns,
                             sample->period);
    sample->is_open = false;
}

static uint32_t location_of(struct parser *parser, struct str text, const struct frame_line *line,
                            struct text_cache *locations)
{
    struct profile *profile = parser->profile;
    struct frame frame = {
        .function = profile_intern(profile, line->symbol),
        .flags =
            FRAME_SYMBOL | module_path_flags(line->module) | (line->is_inlined ? FRAME_INLINED : 0),
    };
    struct location location = {.address = profile->needs.addresses ? line->address : NO_ADDRESS};
    location.module =
        profile_add_module(profile, (struct module){.path = profile_intern(profile, line->module)});
    struct printed_frame printed = {location.module, line->address, line->symbol,
                                    line->symbol_offset, line->is_inlined};
    if (!parser->inliner || !(location.frames = inliner_expand(parser->inliner, &printed)))
        location.frames = profile_add_frames(profile, &frame, 1);
    uint32_t id = profile_add_location(profile, location);
    parser->has_seen_module |= line->has_module_field;
    if (parser->has_seen_module && !line->has_module_field)
        parser->line_of_last_bare_frame = parser->lines.number;
    text_cache_put(locations, (struct text_cache_entry){scanner_fastest()->hash(text), id, 1});
    return id;
}

static uint32_t labels_of(struct parser *parser, const struct header *header)
{
    struct label labels[4];
    size_t count = 0;
    if (header->fields & FIELD_COMM)
        labels[count++] =
            label_of_text(parser->comm_key, profile_intern(parser->profile, header->comm));
    if (header->fields & FIELD_PID)
        labels[count++] = label_of_number(parser->pid_key, header->pid);
    if (header->fields & FIELD_TID)
        labels[count++] = label_of_number(parser->tid_key, header->tid);
    if (header->fields & FIELD_CPU)
        labels[count++] = label_of_number(parser->cpu_key, header->cpu);
    return profile_add_labels(parser->profile, labels, count);
}

static void open_sample(struct parser *parser, const struct header *header, uint32_t labels)
{
    close_sample(parser);
    bool has_period = header->fields & FIELD_PERIOD;
    struct open_sample *sample = &parser->sample;
    sample->is_open = true;
    sample->frame_is_from_header = false;
    sample->event = event_metrics_get(&parser->events, header->event, has_period);
    sample->labels = labels;
    sample->time_ns = header->fields & FIELD_TIME ? header->time_ns : NO_TIME;
    sample->period = has_period ? header->period : 1;
    sample->callers = EMPTY_STACK;
}

static void add_header_frame(struct parser *parser, const struct header *header,
                             struct text_cache *locations)
{
    struct str text = header_find_frame(header);
    if (!text.len)
        return;
    text = frame_line_without_details(text);
    uint32_t location = text_cache_id(locations, scanner_fastest()->hash(text));
    if (location == NO_ID) {
        struct frame_line frame;
        if (!frame_line_parse(text, &frame))
            return;
        location = location_of(parser, text, &frame, locations);
    }
    parser_add_frame(parser, location);
    parser->sample.frame_is_from_header = true;
}

// The lines that --show-task-events and its like add are no samples.
static bool add_side_record(struct parser *parser, struct str line, const struct header *header)
{
    struct str text = header->event.len ? header->event : str_trim_start(header->rest);
    if (!(header->fields & FIELD_TIME)) {
        const char *start = str_find(line, "PERF_RECORD_");
        text = start ? str_between(start, str_end(line)) : STR("");
    }
    if (!str_starts_with(text, "PERF_RECORD_"))
        return false;
    close_sample(parser);
    int64_t lost;
    if (str_starts_with(text, "PERF_RECORD_LOST") &&
        number_parse_int(str_take_last_word(&line), &lost) && lost > 0 && lost <= UINT32_MAX)
        parser->samples_lost += (uint64_t)lost;
    return true;
}

// `perf script --header` prints lines such as "# os release : 6.1.0".
static void add_comment(struct parser *parser, struct str line)
{
    static const struct {
        const char *field, *key;
    } metadata[] = {
        {"cmdline", META_COMMAND}, {"captured on", "date"},  {"hostname", "host"},
        {"os release", "kernel"},  {"arch", "architecture"}, {"cpudesc", "processor"},
    };
    struct str text = str_skip(line, 1);
    struct str field = str_trim(str_take_until(&text, ':'));
    for (size_t i = 0; i < COUNT_OF(metadata); i++)
        if (str_is(field, metadata[i].field))
            profile_set_text_metadata(parser->profile, str_of(metadata[i].key), str_trim(text));
}

static void set_leaf_source(struct parser *parser, const struct source_line *source)
{
    struct profile *profile = parser->profile;
    uint32_t *id = &VEC_LAST(&parser->sample.locations);
    struct location location = profile->code.locations.items[*id];
    if (profile_frames(profile, location.frames).len >
        1) // the inliner has given each frame its source
        return;
    struct frame frame = profile_frames(profile, location.frames).items[0];
    frame.file = profile_intern(profile, source->file);
    frame.line = source->line;
    frame.flags |= source->is_inlined ? FRAME_INLINED : 0;
    location.frames = profile_add_frames(profile, &frame, 1);
    *id = profile_add_location(profile, location);
}

// Whether a header that could also be some other line has the fields of this file's headers.
static bool fits_layout(const struct layout *layout, const struct header *header)
{
    if (header_is_unmistakable(header))
        return (header->fields & FIELD_COMM) == (layout->fields & FIELD_COMM) &&
               (header->fields & FIELD_TID) == (layout->fields & FIELD_TID);
    if (header->fields != layout->fields || header->comm.len > LONGEST_COMM)
        return false;
    if (layout->has_call_graphs)
        return header->fields > FIELD_COMM ||
               (header->fields && header->comm.ptr[header->comm.len] == ' ');
    return header->rest.len > 0;
}

// Pasted text may have lost its tabs.
static bool is_frame_without_tab(const struct layout *layout, const struct frame_line *frame)
{
    return layout->has_call_graphs &&
           (frame->has_module_field || (frame->symbol.len && !layout->frames_have_tabs));
}

static void add_orphaned_frame(struct parser *parser, struct str line)
{
    if (!parser->sample_count) // as tail leaves them
        text_skip_line(&parser->lines, line, "a frame without a sample's first line before it");
    else if (parser->line_of_last_blank + 1 == parser->lines.number)
        text_refuse_line(&parser->lines, line,
                         "a frame follows a blank line, and not a sample's first line; if the "
                         "text is double-spaced, remove its blank lines with 'grep .'");
    else
        text_refuse_line(&parser->lines, line, "a frame without a sample's first line before it");
}

// perf's own warnings are often captured with its samples. They are sentences, and whole lines.
static void add_stray_line(struct parser *parser, struct str line, const struct header *header)
{
    const struct open_sample *sample = &parser->sample;
    struct str rest = line;
    struct str word = str_take_word(&rest);
    bool is_in_stack = sample->is_open && parser->layout.has_call_graphs;
    bool is_piece = (!rest.len && !str_starts_with(word, "```")) || str_ends_with(line, ")") ||
                    parser->line_of_last_bare_frame + 1 == parser->lines.number;
    // Where samples have no first lines, this may be one that was not recognised.
    bool may_be_header = !parser->layout.fields && !str_starts_with(word, "```");
    bool is_sample = (header->fields & FIELD_EVENT) && (header->fields & FIELD_TID) &&
                     !(parser->layout.fields & FIELD_TIME);
    if ((is_in_stack && is_piece) || frame_line_ends_in_module(line) || may_be_header || is_sample)
        text_refuse_unless_cut(&parser->lines, line,
                               "neither a sample's first line nor a frame" CAUSE_BROKEN_LINE);
    else
        text_skip_line(&parser->lines, line, "neither a sample's first line nor a frame");
}

static void add_frame_line(struct parser *parser, struct str text, const struct frame_line *frame,
                           struct text_cache *locations)
{
    // -F ip,sym prints an empty header, but not among samples that have times.
    if (!parser->sample.is_open && !parser->layout.fields &&
        parser->profile->samples.start_ns == NO_TIME) {
        if (parser->sample_count && parser->line_of_last_close + 1 == parser->lines.number)
            parser->line_of_spaced_frame = parser->line_of_spaced_frame ?: parser->lines.number;
        open_sample(parser, &(struct header){.event = STR("")}, NO_LABELS);
    }
    if (!parser->sample.is_open) {
        add_orphaned_frame(parser, text);
        return;
    }
    parser_add_frame(parser, location_of(parser, text, frame, locations));
}

// A sample whose event can't be found would be left out, as one of another event.
static bool check_without_event(struct parser *parser, struct str line, const struct header *header)
{
    struct str rest = header->rest;
    if (text_is_separated_number(str_take_word(&rest)))
        text_refuse_line(&parser->lines, line, CAUSE_SEPARATOR);
    else if (parser->layout.fields & FIELD_EVENT && parser->layout.match != MATCH_NONE)
        text_refuse_unless_cut(&parser->lines, line,
                               "this sample names no event, unlike the others" CAUSE_BROKEN_LINE);
    else
        return true;
    return false;
}

static void add_header(struct parser *parser, struct str line, const struct header *header,
                       uint32_t labels, struct text_cache *locations)
{
    if (UNLIKELY(!header->event.len) && !check_without_event(parser, line, header))
        return;
    open_sample(parser, header, labels);
    // perf pads the thread's name unless a call graph follows; then the rest is a payload.
    if (header->rest.len && (line.ptr[0] == ' ' || !parser->layout.has_call_graphs))
        add_header_frame(parser, header, locations);
}

// Returns whether the line has a time. The same few threads recur, so each is parsed once.
static bool add_timed_line(struct parser *parser, struct str line, struct text_cache *locations)
{
    struct header header;
    struct str thread;
    if (!header_parse_from_time(line, &header, &thread) || str_starts_with(line, "# "))
        return false;
    if (add_side_record(parser, line, &header))
        return true;
    struct text_hash hash = scanner_fastest()->hash(thread);
    uint32_t labels = text_cache_id(&parser->labels_by_thread, hash);
    if (labels == NO_ID) {
        header_parse_thread(thread, parser->layout.fields, &header);
        // Other programs that write such text have longer names, but also have call graphs.
        if (header.comm.len > LONGEST_COMM && !parser->layout.has_call_graphs &&
            !str_find_char(thread, '\t'))
            text_refuse_line(&parser->lines, line, CAUSE_PREFIX);
        labels = labels_of(parser, &header);
        text_cache_put(&parser->labels_by_thread, (struct text_cache_entry){hash, labels, 1});
    }
    add_header(parser, line, &header, labels, locations);
    return true;
}

// Returns whether the line belongs to the stack of the open sample.
static bool add_untimed_line(struct parser *parser, struct str text, struct str line,
                             struct text_cache *locations)
{
    struct open_sample *sample = &parser->sample;
    if (frame_line_has_prefix(line)) {
        text_refuse_line(&parser->lines, line, CAUSE_PREFIX);
        return false;
    }
    struct header header = header_parse(line, parser->layout.fields);
    if (add_side_record(parser, line, &header))
        return false;
    bool is_comment = line.ptr[0] == '#' && (line.len == 1 || line.ptr[1] == ' ');
    bool fits = !is_comment && fits_layout(&parser->layout, &header);
    if (fits && header_is_unmistakable(&header)) {
        add_header(parser, line, &header, labels_of(parser, &header), locations);
        return false;
    }

    struct frame_line frame;
    struct source_line source;
    bool is_frame = frame_line_parse(line, &frame) && is_frame_without_tab(&parser->layout, &frame);
    if (is_frame && sample->is_open) {
        add_frame_line(parser, text, &frame, locations);
        return true;
    }
    if (sample->is_open && sample->locations.len && !header_find_frame(&header).len &&
        source_line_parse(line, &source)) {
        set_leaf_source(parser, &source);
        return true;
    }
    // Registers, instruction bytes or source code may follow a stack.
    bool is_detail = sample->is_open &&
                     (line.ptr[0] == '|' || (line.ptr[0] == ' ' && parser->layout.has_call_graphs &&
                                             !frame_line_ends_in_module(line)));
    if (fits)
        add_header(parser, line, &header, labels_of(parser, &header), locations);
    else if (line.ptr[0] == '#')
        add_comment(parser, line);
    else if (is_frame && (frame.has_module_field || line.ptr[0] == ' '))
        add_orphaned_frame(parser, line);
    else if (!is_detail)
        add_stray_line(parser, line, &header);
    else if (parser->lines.ends_mid_line && !str_find_char(str_trim_start(line), ' '))
        parser->lines.is_cut = true; // in a source line
    return false;
}

// Takes the next line. Frames are looked up in `locations`, and added to it.
static void parser_add_line(struct parser *parser, struct str text, struct text_cache *locations)
{
    parser->lines.number++;
    struct str line = str_trim_end(text_plain(utf8_without_mark(text), &parser->plain));
    struct frame_line frame;
    bool is_part_of_stack = false;
    if (!line.len) {
        parser->line_of_last_blank = parser->lines.number;
        if (parser->lines.ends_mid_line && parser->sample.is_open && parser->layout.has_call_graphs)
            parser->lines.is_cut = true;
        else if (!str_is(text, "  ")) // an empty source line
            close_sample(parser);
    } else if (line.ptr[0] != '\t') {
        is_part_of_stack = !add_timed_line(parser, line, locations) &&
                           add_untimed_line(parser, text, line, locations);
    } else if ((is_part_of_stack = frame_line_parse(line, &frame))) {
        add_frame_line(parser, text, &frame, locations);
    } else {
        text_refuse_unless_cut(&parser->lines, line, "a frame that doesn't start with an address");
    }
    parser->other_lines += !is_part_of_stack;
}

// Whether the text ends in a frame that lacks its module, or in a first line that lacks its frames.
static bool ends_in_open_sample(const struct parser *parser)
{
    const struct open_sample *sample = &parser->sample;
    return parser->lines.ends_mid_line && sample->is_open && parser->has_seen_module &&
           (parser->line_of_last_bare_frame == parser->lines.number ||
            (!sample->locations.len && sample->callers == EMPTY_STACK));
}

// Ends the input, and tells of what was odd in it.
static struct error *parser_finish(struct parser *parser, bool is_cut_short,
                                   struct warnings *warnings)
{
    struct profile *profile = parser->profile;
    // A stack that was cut has lost its outer frames, and would pass for a root.
    if (ends_in_open_sample(parser))
        parser->lines.is_cut = true;
    else if (!(is_cut_short || parser->lines.is_cut) || parser->sample.frame_is_from_header)
        close_sample(parser);

    // Samples with empty first lines are two lines apart, and some have more than one frame.
    if (parser->line_of_spaced_frame && !parser->has_seen_caller)
        return error_new("line %" PRIu64 ": a blank line follows every frame; if the text is "
                         "double-spaced, remove every second line",
                         parser->line_of_spaced_frame);
    if (parser->samples_lost) {
        profile_set_number_metadata(profile, STR(META_SAMPLES_LOST), (int64_t)parser->samples_lost,
                                    STR(UNIT_COUNT));
        warnings_add(warnings, WARNING_LOSS,
                     "perf lost %" PRIu64 " sample%s; record with a lower -F or a larger -m",
                     parser->samples_lost, number_plural(parser->samples_lost));
    }
    if (parser->sample_count && parser->samples_without_call_graph == parser->sample_count)
        warnings_add(warnings, WARNING_NOTE, NOTE_WITHOUT_CALL_GRAPHS);
    TRY(event_metrics_check(&parser->events));
    return text_lines_finish(&parser->lines, profile, parser->sample_count > 0, warnings);
}

static void parse_lines(struct parser *parser, struct splitter *splitter, const char *text,
                        const struct piece *lines, size_t count)
{
    for (size_t i = 0; i < count; text += lines[i++].len + 1) {
        if (lines[i].id != NO_ID && parser->sample.is_open && parser->layout.has_call_graphs) {
            parser->lines.number++;
            parser_add_frame(parser, lines[i].id);
        } else {
            parser_add_line(parser, (struct str){text, lines[i].len}, &splitter->locations);
        }
    }
}

static void parse_callers(struct parser *parser, struct splitter *splitter,
                          struct paragraph *paragraph, const struct piece *lines)
{
    struct open_sample *sample = &parser->sample;
    bool continues_stack = sample->is_open && !sample->frame_is_from_header;
    if (paragraph->known.id != NO_ID && continues_stack) {
        parser->lines.number += paragraph->known.line_count;
        sample->callers = paragraph->known.id;
    } else if (paragraph->known.id != NO_ID) {
        for (struct str rest = paragraph->callers; rest.len;)
            parser_add_line(parser, str_take_until(&rest, '\n'), &splitter->locations);
    } else if (paragraph->frames && continues_stack && parser->layout.has_call_graphs) {
        const struct stack_extension *rest = paragraph->frames;
        parser->lines.number += paragraph->caller_lines;
        sample->callers =
            stacks_extend(&parser->profile->stacks, rest->stack, rest->items, rest->count);
        splitter_remember_callers(splitter, paragraph, sample->callers);
    } else {
        size_t first = sample->locations.len;
        uint64_t other_lines = parser->other_lines;
        parse_lines(parser, splitter, paragraph->callers.ptr, lines, paragraph->caller_lines);
        if (continues_stack && parser->other_lines == other_lines)
            splitter_remember_callers(splitter, paragraph, parser_gather_callers(parser, first));
    }
}

static struct error *perf_script_parse(void *arg, void *state, struct str chunk)
{
    struct parser *parser = arg;
    struct splitter *splitter = state;
    if (parser->layout.match == MATCH_NONE)
        parser->layout = layout_detect(chunk);
    for (size_t first = 0; first < splitter->extensions.len; first += STACKS_IN_STEP)
        stacks_follow_in_step(&parser->profile->stacks, splitter->extensions.items + first,
                              MIN(splitter->extensions.len - first, (size_t)STACKS_IN_STEP));

    const struct piece *lines = splitter->lines.items;
    VEC_EACH (paragraph, &splitter->paragraphs) {
        parse_lines(parser, splitter, paragraph->top.ptr, lines, paragraph->top_lines);
        lines += paragraph->top_lines;
        if (paragraph->callers.len)
            parse_callers(parser, splitter, paragraph, lines);
        lines += paragraph->caller_lines;
        if (paragraph->ends_in_blank_line) {
            parser->line_of_last_blank = ++parser->lines.number;
            close_sample(parser);
        }
    }
    return NULL;
}

static struct error *perf_script_read(struct input *input, const struct read_options *options,
                                      struct profile *profile, struct context *context)
{
    CLEANUP(parser_deinit) struct parser parser = {0};
    parser_init(&parser, profile, options->event_filter);
    CLEANUP(inliner_deinit) struct inliner inliner = {0};
    inliner_init(&inliner, profile, &options->symbols);
    parser.inliner = options->expands_inlined ? &inliner : NULL;
    struct text_parser text = {&parser, sizeof(struct splitter), splitter_scan, perf_script_parse,
                               splitter_deinit};
    TRY(text_parse(input, context->threads, &text, &parser.lines));
    return parser_finish(&parser, input_is_cut_short(input), &context->warnings);
}

static enum match perf_script_sniff(struct str head)
{
    enum match match = layout_detect(head).match;
    if (match == MATCH_NONE &&
        (str_starts_with(head, "# ========") || str_find(head, " PERF_RECORD_")))
        return str_find_char(head, '\0') ? MATCH_NONE : MATCH_PLAUSIBLE;
    return match;
}

const struct format format_perf_script = {
    .name = "perf-script",
    .summary = "the text of 'perf script', with any set of fields",
    .sniff = perf_script_sniff,
    .read = perf_script_read,
    .lists_stacks = true,
    .has_events = true,
    .reports_health = true,
    .if_no_lines = "'perf script -F +srcline' adds them",
    .if_empty = "record for longer or more often (perf record -F 999 -g); a program that only "
                "waits gives no samples",
};
