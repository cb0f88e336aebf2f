// Parses single lines of `perf script` text, and finds a file's layout from its first lines.

#include "formats/perf_script/lines.h"
#include "base/compiler.h"
#include "base/number.h"
#include "formats/common/lines.h"

static bool drop_suffix(struct str *text, const char *suffix)
{
    bool is_there = str_ends_with(*text, suffix);
    if (is_there)
        *text = str_drop_last(*text, strlen(suffix));
    return is_there;
}

static struct str without_offset(struct str text)
{
    struct str rest = text;
    while (rest.len && char_is_hex(rest.ptr[rest.len - 1]))
        rest.len--;
    return rest.len < text.len && drop_suffix(&rest, "+0x") ? rest : text;
}

static bool starts_module(const char *at, const char *end)
{
    return end - at > 2 && at[0] == ' ' && at[1] == '(' && (at[2] == '/' || at[2] == '[');
}

// Returns the space before the parenthesis that opens the module, or else the end. `text` starts
// with a space. Both the symbol and the path may hold parentheses of their own.
static const char *find_module(struct str text)
{
    size_t depth = 0;
    for (size_t i = text.len; i-- > 1 && str_ends_with(text, ")");) {
        depth += text.ptr[i] == ')';
        if (text.ptr[i] == '(' && !--depth) {
            if (text.ptr[i - 1] == ' ')
                return text.ptr + i - 1;
            break;
        }
    }
    // The path's parentheses don't pair up, or the line was cut.
    for (size_t i = text.len; i--;)
        if (starts_module(text.ptr + i, str_end(text)))
            return text.ptr + i;
    return str_end(text);
}

bool frame_line_parse(struct str line, struct frame_line *frame)
{
    *frame = (struct frame_line){0};
    if (!number_parse_hex(str_take_word(&line), &frame->address) ||
        (line.len && !char_is_space(line.ptr[0])))
        return false;

    frame->is_inlined = drop_suffix(&line, " (inlined)");
    const char *module = find_module(line);
    if (module < str_end(line) && (!frame->is_inlined || starts_module(module, str_end(line)))) {
        frame->module = str_between(module + strlen(" ("), str_end(line));
        frame->has_module_field = drop_suffix(&frame->module, ")");
        frame->module = without_offset(frame->module);
        drop_suffix(&frame->module, " (deleted)");
        line = str_between(line.ptr, module);
    }
    frame->has_module_field |= frame->is_inlined;
    line = str_trim(line);
    frame->symbol = without_offset(line);
    struct str offset = str_skip(line, MIN(frame->symbol.len + strlen("+0x"), line.len));
    if (!number_parse_hex(offset, &frame->symbol_offset))
        frame->symbol_offset = UINT64_MAX;
    if (str_is(frame->symbol, "[unknown]"))
        frame->symbol.len = 0;
    if (str_is(frame->module, "[unknown]"))
        frame->module.len = 0;
    return true;
}

bool frame_line_has_prefix(struct str line)
{
    enum { DIGITS = 16 };
    const char *tab = str_find_last_char(line, '\t');
    if (!tab || !str_trim(str_between(line.ptr, tab)).len)
        return false;
    struct str rest = str_between(tab + 1, str_end(line));
    uint64_t address;
    return number_parse_hex(str_take_word(&rest), &address) && rest.ptr == tab + 1 + DIGITS;
}

bool frame_line_ends_in_module(struct str line)
{
    return str_ends_with(line, ")") &&
           (str_find(line, "(/") || str_find(line, "([") || str_ends_with(line, "(inlined)"));
}

struct str frame_line_without_details(struct str text)
{
    static const char *const details[] = {" ABI:", " ilen: ", " insn: ", " IPC: ", "  "};
    for (const char *at = text.ptr; (at = str_find_char(str_between(at, str_end(text)), ' '));
         at++) {
        if (!starts_module(at, str_end(text)))
            continue;
        size_t depth = 0;
        for (at++; at < str_end(text); at++) {
            depth += *at == '(';
            if (*at == ')' && !--depth)
                return str_between(text.ptr, at + 1);
        }
        return text;
    }
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const char *detail = str_find(text, details[i]);
        if (detail)
            text = str_between(text.ptr, detail);
    }
    return str_trim_end(text);
}

bool source_line_parse(struct str line, struct source_line *source)
{
    *source = (struct source_line){0};
    if (!str_starts_with(line, " "))
        return false;
    line = str_trim_start(line);
    source->is_inlined = drop_suffix(&line, " (inlined)");
    const char *discriminator = str_find(line, " (discriminator ");
    if (discriminator)
        line = str_between(line.ptr, discriminator);

    if (str_ends_with(line, "]")) { // "libc.so.6[27305]"
        const char *bracket = str_find_char(line, '[');
        source->file = bracket ? str_between(line.ptr, bracket) : line;
        const char *last_bracket = str_find_last_char(line, '[');
        return last_bracket && last_bracket > line.ptr && last_bracket[-1] != ' ';
    }
    const char *colon = str_find_last_char(line, ':');
    if (!colon || str_starts_with(line, "ABI:"))
        return false;
    struct str number = str_between(colon + 1, str_end(line));
    int64_t value = 0;
    if (!str_is(number, "?") &&
        (!number_parse_int(number, &value) || value < 0 || value > UINT32_MAX))
        return false;
    source->file = str_between(line.ptr, colon);
    source->line = (uint32_t)value;
    return true;
}

// The minimum widths, counting the space before the field.
enum { TID_WIDTH = 6, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17 };

// The fields before a payload, with a long thread name, fit in this.
enum { FIXED_FIELDS_LENGTH = 200 };

struct word {
    struct str text;
    size_t width; // with the spaces before it
};

static struct word word_take_first(struct str *rest)
{
    size_t len = rest->len;
    struct str text = str_take_word(rest);
    return (struct word){text, len - rest->len};
}

static struct word word_take_last(struct str *rest)
{
    struct str text = str_take_last_word(rest);
    size_t padded_len = rest->len;
    *rest = str_trim_end(*rest);
    // At the start of a line no space comes before the field.
    return (struct word){text, text.len + padded_len - rest->len + !rest->len};
}

static bool is_made_of(struct str text, const char *characters)
{
    for (size_t i = 0; i < text.len; i++)
        if (!text.ptr[i] || !strchr(characters, text.ptr[i]))
            return false;
    return text.len > 0;
}

static bool parse_cpu(struct str text, int64_t *cpu)
{
    return text.len > 2 && text.ptr[0] == '[' && text.ptr[text.len - 1] == ']' &&
           number_parse_int(str_skip(str_drop_last(text, 1), 1), cpu);
}

// Returns the fields that it is, or 0.
static unsigned parse_ids(struct str text, struct header *header)
{
    if (number_parse_int(text, &header->tid))
        return FIELD_TID;
    bool is_pair = number_parse_int(str_take_until(&text, '/'), &header->pid) &&
                   number_parse_int(text, &header->tid);
    return is_pair ? FIELD_PID | FIELD_TID : 0;
}

static bool ends_in_id_or_cpu(struct str before)
{
    struct str text = str_take_last_word(&before);
    struct header unused;
    return parse_ids(text, &unused) || parse_cpu(text, &unused.cpu);
}

// "2024-05-17 09:30:01.000250"
static void skip_time_of_day(struct str *before)
{
    struct str rest = *before;
    struct str clock = str_take_last_word(&rest);
    if (clock.len < strlen("09:30:01") || clock.ptr[2] != ':')
        return;
    if (is_made_of(clock, "0123456789:.") && is_made_of(str_take_last_word(&rest), "0123456789-"))
        *before = rest;
}

// The letters for kernel, user, hypervisor and guest, padded to six places.
static void skip_misc(struct str *before)
{
    struct str rest = *before;
    struct str letters = str_take_last_word(&rest);
    if (letters.len > 3 || !is_made_of(letters, "KUHGgMESp"))
        return;
    bool is_padded = str_end(*before) - letters.ptr >= 6;
    if (ends_in_id_or_cpu(rest) || (is_padded && letters.len == 1 && str_trim(rest).len))
        *before = rest;
}

void header_parse_thread(struct str thread, unsigned expected, struct header *header)
{
    skip_time_of_day(&thread);
    skip_misc(&thread);

    struct str rest = thread;
    struct word word = word_take_last(&rest);
    bool may_be_cpu = (expected & FIELD_CPU) || ((expected & FIELD_TID) && ends_in_id_or_cpu(rest));
    if (may_be_cpu && parse_cpu(word.text, &header->cpu)) {
        header->fields |= FIELD_CPU;
        thread = rest;
        word = word_take_last(&rest);
    }
    unsigned ids = parse_ids(word.text, header);
    if (ids && ((expected & FIELD_TID) || word.width >= TID_WIDTH)) {
        header->fields |= ids;
        thread = rest;
    }
    header->comm = str_trim(thread);
    header->fields |= header->comm.len ? FIELD_COMM : 0;
}

// Without a time between them, a period directly follows the thread's fields.
static void parse_thread_and_period(struct str before, unsigned expected, struct header *header)
{
    struct str rest = before;
    struct word word = word_take_last(&rest);
    if (number_parse_count(word.text, &header->period)) {
        struct str earlier = rest;
        struct str previous = str_take_last_word(&earlier);
        int64_t unused;
        bool could_be_tid = word.width >= TID_WIDTH && number_parse_int(previous, &unused);
        bool follows_ids = ends_in_id_or_cpu(rest) && !could_be_tid && previous.ptr[0] != '[';
        if (word.width >= PERIOD_WIDTH || follows_ids) {
            header->fields |= FIELD_PERIOD;
            before = str_between(before.ptr, word.text.ptr);
        }
    }
    header_parse_thread(before, expected, header);
}

static bool ends_in_colon(struct str text)
{
    return text.len > 1 && text.ptr[text.len - 1] == ':';
}

static void set_event(struct header *header, struct str word, struct str rest)
{
    header->fields |= FIELD_EVENT;
    header->event = str_drop_last(word, 1);
    header->rest = rest;
}

static void parse_after_time(struct str rest, struct header *header)
{
    header->rest = rest;
    struct word word = word_take_first(&rest);
    if (number_parse_count(word.text, &header->period)) {
        struct str after_period = rest;
        struct word next = word_take_first(&rest);
        if (word.width < ADDRESS_WIDTH || ends_in_colon(next.text)) {
            header->fields |= FIELD_PERIOD;
            header->rest = after_period;
            word = next;
        }
    }
    if (ends_in_colon(word.text))
        set_event(header, word.text, rest);
}

// Moves `rest` past the next word that ends in a colon, and returns that word or an empty one.
static struct str take_colon_word(struct str line, struct str *rest)
{
    for (const char *colon; (colon = str_find_char(*rest, ':'));) {
        if (colon - line.ptr > FIXED_FIELDS_LENGTH)
            break;
        *rest = str_between(colon + 1, str_end(line));
        if (!rest->len || char_is_space(rest->ptr[0])) {
            struct str before = str_between(line.ptr, rest->ptr);
            struct str word = str_take_last_word(&before);
            if (ends_in_colon(word))
                return word;
        }
    }
    return STR("");
}

// perf record --off-cpu adds up short waits, and writes them last with a time just under 2^64 ns.
static bool parse_time(struct str text, int64_t *time_ns)
{
    if (number_parse_seconds(text, time_ns))
        return true;
    *time_ns = NO_TIME;
    return str_starts_with(text, "184467440") && is_made_of(text, "0123456789.,");
}

bool header_parse_from_time(struct str line, struct header *header, struct str *thread)
{
    *header = (struct header){0};
    struct str rest = line;
    for (struct str word; (word = take_colon_word(line, &rest)).len;) {
        // A time with fewer decimals than perf prints may be part of the thread's name.
        bool is_full_length = word.len >= strlen("0.000000:");
        int64_t time_ns;
        if ((header->fields && !is_full_length) || !parse_time(str_drop_last(word, 1), &time_ns))
            continue;
        *header = (struct header){.fields = FIELD_TIME, .time_ns = time_ns};
        *thread = str_between(line.ptr, word.ptr);
        parse_after_time(rest, header);
        if (is_full_length)
            break;
    }
    return header->fields != 0;
}

static bool is_address(struct word word)
{
    uint64_t unused;
    return word.width >= ADDRESS_WIDTH && number_parse_hex(word.text, &unused);
}

// A word of the thread's name may end in a colon too ("tmux: server"), so one that follows numbers
// is preferred, and then one that no text follows.
static bool parse_from_event(struct str line, unsigned expected, struct header *header)
{
    struct str rest = line;
    for (struct str word; (word = take_colon_word(line, &rest)).len;) {
        struct header candidate = {0};
        parse_thread_and_period(str_between(line.ptr, word.ptr), expected, &candidate);
        set_event(&candidate, word, rest);
        struct str after = rest;
        struct word next = word_take_first(&after);
        bool ends_fields =
            candidate.comm.len <= LONGEST_COMM && (!next.text.len || is_address(next));
        if (!header->fields || ends_fields || header_is_unmistakable(&candidate))
            *header = candidate;
        if (header_is_unmistakable(header))
            break;
    }
    return header->fields != 0;
}

struct header header_parse(struct str line, unsigned expected)
{
    struct header header;
    struct str thread;
    if (header_parse_from_time(line, &header, &thread)) {
        header_parse_thread(thread, expected, &header);
        return header;
    }
    if ((expected & FIELD_EVENT) && parse_from_event(line, expected, &header))
        return header;

    header.rest = line;
    for (struct str rest = line; rest.len && !is_address(word_take_first(&rest));)
        header.rest = rest;
    parse_thread_and_period(str_between(line.ptr, header.rest.ptr), expected, &header);
    return header;
}

bool header_is_unmistakable(const struct header *header)
{
    return (header->fields & FIELD_TIME) ||
           ((header->fields & FIELD_EVENT) &&
            (header->fields & (FIELD_TID | FIELD_CPU | FIELD_PERIOD)));
}

struct str header_find_frame(const struct header *header)
{
    // A data address, with its own symbol, may come before the sampled one, and a physical address
    // without one after it.
    struct str frame = STR("");
    struct str rest = header->rest;
    while (rest.len) {
        struct word word = word_take_first(&rest);
        if (is_address(word) && (!frame.len || str_trim_start(rest).len))
            frame = str_between(word.text.ptr, str_end(rest));
    }
    if (frame.len)
        return frame;

    // Text that has lost its padding.
    rest = frame = str_trim(header->rest);
    uint64_t unused;
    return number_parse_hex(str_take_word(&rest), &unused) && str_ends_with(rest, ")") ? frame
                                                                                       : STR("");
}

enum { ENOUGH_SAMPLES = 300 };

// The lines that could start a sample in one of the two ways that perf prints them.
struct header_counts {
    size_t by_fields[ALL_FIELDS + 1];
    size_t total, unmistakable;
};

static void count_header(struct header_counts *counts, const struct header *header)
{
    counts->by_fields[header->fields]++;
    counts->total++;
    counts->unmistakable += header_is_unmistakable(header);
}

static unsigned likeliest_fields(const struct header_counts *counts)
{
    unsigned commonest = 0;
    for (unsigned fields = 1; fields <= ALL_FIELDS; fields++)
        if (counts->by_fields[fields] >= counts->by_fields[commonest])
            commonest = fields;
    // If some lines lack an id or a CPU, what looks like one in the others ends a thread's name.
    static const unsigned mimicked[] = {FIELD_PID | FIELD_TID, FIELD_CPU};
    for (size_t i = 0; i < COUNT_OF(mimicked); i++)
        if ((commonest & ~mimicked[i]) && counts->by_fields[commonest & ~mimicked[i]])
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
    struct header_counts with_stacks, on_one_line;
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
        count_header(&survey->with_stacks, &header);
    else if ((header_is_unmistakable(&header) || header_find_frame(&header).len) &&
             !looks_folded(line, &header))
        count_header(&survey->on_one_line, &header);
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
        // Double-spaced text has call graphs too, and only then can the parser tell what is wrong.
        if (!line.len && !is_in_stack && starts_sample(previous, false))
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
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    survey_text(&survey, text_plain(text, &scratch));
    bool has_stacks = survey.with_stacks.unmistakable || survey.frames_with_tabs;
    const struct header_counts *counts = has_stacks ? &survey.with_stacks : &survey.on_one_line;
    struct layout layout = {
        .fields = counts->total ? likeliest_fields(counts) : ALL_FIELDS,
        .has_call_graphs = has_stacks,
        .frames_have_tabs = survey.frames_with_tabs * 2 > survey.frames,
        .frames_have_modules = survey.frames_with_modules * 2 > survey.frames,
    };
    if (has_stacks ? counts->total > 0 : counts->total * 2 > survey.other_lines)
        layout.match = counts->unmistakable ? MATCH_CERTAIN : MATCH_PLAUSIBLE;
    return layout;
}
