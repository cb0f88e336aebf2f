#include "formats/perf_script/layout.h"

#include "base/number.h"
#include "formats/perf_script/frame.h"
#include "formats/perf_script/header.h"

enum { ENOUGH_SAMPLES = 300 };

// The lines that could start a sample in one of the two ways that perf prints them.
struct tally {
    size_t by_fields[ALL_FIELDS + 1];
    size_t total, unmistakable;
};

static void tally_add(struct tally *tally, const struct header *header)
{
    tally->by_fields[header->fields]++;
    tally->total++;
    tally->unmistakable += header_is_unmistakable(header);
}

static unsigned tally_fields(const struct tally *tally)
{
    unsigned commonest = 0;
    for (unsigned fields = 1; fields <= ALL_FIELDS; fields++)
        if (tally->by_fields[fields] >= tally->by_fields[commonest])
            commonest = fields;
    // If some lines lack an id or a CPU, what looks like one in the others ends a thread's name.
    static const unsigned mimicked[] = {FIELD_PID | FIELD_TID, FIELD_CPU};
    for (size_t i = 0; i < COUNT_OF(mimicked); i++)
        if ((commonest & ~mimicked[i]) && tally->by_fields[commonest & ~mimicked[i]])
            commonest &= ~mimicked[i];
    return commonest;
}

static bool starts_sample(struct str line, bool with_frame)
{
    struct header header = header_parse(line, ALL_FIELDS);
    return header_is_unmistakable(&header) && (with_frame || !header_find_frame(&header).len);
}

// Pasted text may have lost its tabs. A frame is then known by what comes before it.
static bool is_frame(struct str line, struct str previous, bool is_in_stack,
                     struct frame_line *frame)
{
    if (!frame_line_parse(line, frame))
        return false;
    bool has_name = frame->has_module_field || (line.ptr[0] == ' ' && frame->symbol.len);
    return line.ptr[0] == '\t' || (has_name && (is_in_stack || starts_sample(previous, false)) &&
                                   !starts_sample(line, true));
}

struct survey {
    struct tally with_stacks, on_one_line;
    size_t other_lines, frames, frames_with_tabs, frames_with_modules;
};

// A padded count can pass for an address, and part of a name for an event.
static bool looks_folded(struct str line, const struct header *header)
{
    struct str rest = line;
    double count;
    return number_parse_float(str_take_last_word(&rest), &count) &&
           (str_find_char(line, ';') || !(line.ptr[0] == ' ' || (header->fields & FIELD_TIME)));
}

static void survey_add_header(struct survey *survey, struct str line, bool frame_follows)
{
    struct header header = header_parse(line, ALL_FIELDS);
    if (str_starts_with(header.event, "PERF_RECORD_") ||
        str_starts_with(str_trim_start(header.rest), "PERF_RECORD_"))
        return;
    if (frame_follows)
        tally_add(&survey->with_stacks, &header);
    else if ((header_is_unmistakable(&header) || header_find_frame(&header).len) &&
             !looks_folded(line, &header))
        tally_add(&survey->on_one_line, &header);
    else
        survey->other_lines += line.len > 0;
}

static void survey_text(struct survey *survey, struct str text)
{
    char line_end = str_find_char(text, '\n') ? '\n' : '\r';
    struct str previous = STR("");
    bool is_in_stack = false;
    bool has_previous = false;
    while (text.len && survey->with_stacks.total + survey->on_one_line.total < ENOUGH_SAMPLES) {
        struct str line = str_trim_end(str_take_until(&text, line_end));
        struct frame_line frame;
        struct source_line source;
        if (str_starts_with(line, "#") || source_line_parse(line, &source))
            continue;
        bool frame_follows = is_frame(line, previous, is_in_stack, &frame);
        if (has_previous && !is_in_stack)
            survey_add_header(survey, previous, frame_follows);
        if (frame_follows) {
            survey->frames++;
            survey->frames_with_tabs += line.ptr[0] == '\t';
            survey->frames_with_modules += frame.has_module_field;
        }
        is_in_stack = frame_follows;
        has_previous = true;
        previous = line;
    }
    if (!is_in_stack)
        survey_add_header(survey, previous, false);
}

struct layout layout_detect(struct str text)
{
    struct survey survey = {0};
    survey_text(&survey, text);
    bool has_stacks = survey.with_stacks.unmistakable || survey.frames_with_tabs;
    const struct tally *tally = has_stacks ? &survey.with_stacks : &survey.on_one_line;
    struct layout layout = {
        .fields = tally->total ? tally_fields(tally) : ALL_FIELDS,
        .has_call_graphs = has_stacks,
        .frames_have_tabs = survey.frames_with_tabs * 2 > survey.frames,
        .frames_have_modules = survey.frames_with_modules * 2 > survey.frames,
    };
    if (has_stacks ? tally->total > 0 : tally->total * 2 > survey.other_lines)
        layout.match = tally->unmistakable ? MATCH_CERTAIN : MATCH_PLAUSIBLE;
    return layout;
}
