// Reads `perf script` text at close to the speed of finding its line ends.
//
// Most of the text repeats. Threads hash each sample's callers as one block, or failing that each
// line, and look them up in caches of their own; the parser, which runs in order, then sees little
// but headers. The leaf stays out of the block because its address varies most.

#include "formats/common/lines.h"
#include "formats/format.h"
#include "formats/perf_script/parser.h"
#include "text/scan.h"

// The lines up to a blank one, or to the end of the chunk.
struct paragraph {
    struct str top;                 // the header and the leaf, with any source line
    struct str callers;             // the rest; empty if the paragraph may go on in the next chunk
    size_t top_lines, caller_lines; // in the worker's `lines`; none for callers that were known
    struct text_cache_entry known;  // `id` is the callers' stack, or NO_ID
    bool ends_in_blank_line;
};

struct worker {
    struct text_cache locations; // by line
    struct text_cache stacks;    // by block of callers
    VEC(struct paragraph) paragraphs;
    piece_list lines;
};

static void worker_deinit(void *state)
{
    struct worker *worker = state;
    text_cache_deinit(&worker->locations);
    text_cache_deinit(&worker->stacks);
    VEC_FREE(&worker->paragraphs);
    VEC_FREE(&worker->lines);
}

static void paragraph_divide(struct paragraph *paragraph)
{
    struct str rest = paragraph->top;
    for (int lines = 0; rest.len && (lines < 2 || rest.ptr[0] != '\t'); lines++)
        str_take_until(&rest, '\n');
    paragraph->callers = rest;
    if (rest.len)
        paragraph->top.len -= rest.len + 1;
}

static size_t worker_split(struct worker *worker, const struct scanner *scanner, struct str text)
{
    size_t before = worker->lines.len;
    scanner->split(text, '\n', &worker->locations, &worker->lines);
    return worker->lines.len - before;
}

static void find_paragraphs(struct worker *worker, const struct scanner *scanner, struct str chunk)
{
    while (chunk.len) {
        const char *blank = scanner->find_blank_line(chunk);
        struct paragraph paragraph = {.known.id = NO_ID, .ends_in_blank_line = blank != NULL};
        paragraph.top = str_between(chunk.ptr, blank ? blank : str_end(chunk) - 1);
        chunk = str_skip(chunk, paragraph.top.len + (blank ? 2 : 1));
        if (blank)
            paragraph_divide(&paragraph);
        if (paragraph.callers.len) {
            paragraph.known.hash = scanner->hash(paragraph.callers);
            text_cache_prefetch(&worker->stacks, paragraph.known.hash);
        }
        VEC_PUSH(&worker->paragraphs, paragraph);
    }
}

static void perf_script_scan(void *state, struct str chunk)
{
    struct worker *worker = state;
    const struct scanner *scanner = scanner_fastest();
    worker->paragraphs.len = worker->lines.len = 0;
    find_paragraphs(worker, scanner, chunk);
    VEC_EACH (paragraph, &worker->paragraphs) {
        // The header is new each time, so it isn't looked up.
        struct str frames = paragraph->top;
        struct str header = str_take_until(&frames, '\n');
        VEC_PUSH(&worker->lines, {(uint32_t)header.len, NO_ID});
        paragraph->top_lines = 1;
        if (header.len < paragraph->top.len)
            paragraph->top_lines += worker_split(worker, scanner, frames);
        if (!paragraph->callers.len)
            continue;
        const struct text_cache_entry *known =
            text_cache_find(&worker->stacks, paragraph->known.hash);
        if (known)
            paragraph->known = *known;
        else
            paragraph->caller_lines = worker_split(worker, scanner, paragraph->callers);
    }
}

static void parse_lines(struct parser *parser, struct worker *worker, const char *text,
                        const struct piece *lines, size_t count)
{
    for (size_t i = 0; i < count; text += lines[i++].len + 1) {
        if (lines[i].id != NO_ID && parser->sample.is_open && parser->layout.has_call_graphs) {
            parser->line_number++;
            parser_add_frame(parser, lines[i].id);
        } else {
            parser_add_line(parser, (struct str){text, lines[i].len}, &worker->locations);
        }
    }
}

static void parse_callers(struct parser *parser, struct worker *worker, struct paragraph *paragraph,
                          const struct piece *lines)
{
    struct open_sample *sample = &parser->sample;
    bool continues_stack = sample->is_open && !sample->frame_is_from_header;
    if (paragraph->known.id != NO_ID && continues_stack) {
        parser->line_number += paragraph->known.line_count;
        sample->callers = paragraph->known.id;
    } else if (paragraph->known.id != NO_ID) {
        for (struct str rest = paragraph->callers; rest.len;)
            parser_add_line(parser, str_take_until(&rest, '\n'), &worker->locations);
    } else {
        size_t first = sample->locations.len;
        uint64_t other_lines = parser->other_lines;
        parse_lines(parser, worker, paragraph->callers.ptr, lines, paragraph->caller_lines);
        if (continues_stack && parser->other_lines == other_lines) {
            paragraph->known.id = parser_gather_callers(parser, first);
            paragraph->known.line_count = (uint32_t)paragraph->caller_lines;
            text_cache_put(&worker->stacks, paragraph->known);
        }
    }
}

static struct error *perf_script_parse(void *arg, void *state, struct str chunk)
{
    struct parser *parser = arg;
    struct worker *worker = state;
    if (parser->layout.match == MATCH_NONE)
        parser->layout = layout_detect(chunk);

    const struct piece *lines = worker->lines.items;
    VEC_EACH (paragraph, &worker->paragraphs) {
        parse_lines(parser, worker, paragraph->top.ptr, lines, paragraph->top_lines);
        lines += paragraph->top_lines;
        if (paragraph->callers.len)
            parse_callers(parser, worker, paragraph, lines);
        lines += paragraph->caller_lines;
        if (paragraph->ends_in_blank_line)
            parser_add_line(parser, STR(""), &worker->locations);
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
    struct text_parser text = {&parser, sizeof(struct worker), perf_script_scan, perf_script_parse,
                               worker_deinit};
    bool ends_mid_line;
    TRY(text_parse(input, context->threads, &text, &ends_mid_line));
    return parser_finish(&parser, input_is_cut_short(input), ends_mid_line, &context->warnings);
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
