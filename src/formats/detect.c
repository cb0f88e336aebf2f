#include "formats/detect.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "formats/common/lines.h"
#include "formats/suites/suite.h"
#include "json/reader.h"
#include "json/sniff.h"

// In a shape, "9" stands for one or more digits, "a" for a name, and a space for one or more.
static bool starts_with_shape(struct str text, const char *shape)
{
    for (; *shape; shape++) {
        size_t len = 0;
        for (; len < text.len; len++) {
            char c = text.ptr[len];
            bool fits = *shape == '9'   ? char_is_digit(c)
                        : *shape == 'a' ? char_is_word(c) || c == '-' || c == '.'
                                        : c == *shape && (c == ' ' || !len);
            if (!fits)
                break;
        }
        if (!len) // a line that is only a prefix has lost the space at its end
            return !text.len && char_is_space(*shape) && !shape[1];
        text = str_skip(text, len);
    }
    return true;
}

static bool has_log_prefix(struct str line)
{
    static const char *const times[] = {"9-9-9T9:9", "9-9-9 9:9", "9/9/9 9:9", "9:9:9",
                                        "a 9 9:9:9"};
    // Seconds, Compose, a level or a pod, a mail's quote, and cat's line numbers.
    static const char *const others[] = {
        "[ 9.9] ", "[9.9] ", "9.9 ",   "a |",   "[INFO]", "[DEBUG]", "INFO ",
        "INFO:",   "DEBUG ", "DEBUG:", "[pod/", "> ",     " 9\t"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (starts_with_shape(line, others[i]))
            return true;
    // A time may also be the root of a folded stack, but then nothing follows it in its frame.
    struct str first = str_skip(line, str_starts_with(line, "["));
    first = str_take_until(&first, ';');
    bool has_callees = str_end(first) < str_end(line);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (starts_with_shape(first, times[i])) {
            struct str last_word = str_take_last_word(&first);
            bool ends_in_time = last_word.len && char_is_digit(last_word.ptr[0]);
            return !has_callees || !ends_in_time;
        }
    return false;
}

// Returns the number of the first line with a log's prefix, if nearly all lines have one; else 0.
// Such a prefix would pass for part of a thread's or a function's name.
static size_t find_log_prefix(struct str head, bool needs_all)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    enum { LONGEST_HEADING = 8 }; // lines
    size_t first = 0, lines = 0, prefixed = 0;
    bool is_cut = head.len >= INPUT_HEAD_SIZE;
    head = text_plain(head, &scratch);
    for (size_t number = 1; head.len; number++) {
        struct str line = text_take_line(&head);
        if (!line.len || (is_cut && !head.len))
            continue;
        lines++;
        if (has_log_prefix(line) && !prefixed++)
            first = number;
        if (lines - prefixed > (needs_all ? 0 : prefixed + LONGEST_HEADING))
            return 0;
    }
    return prefixed * 4 >= lines * 3 ? first : 0;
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
    // A thread dump may stand, without prefixes, among the lines of a log.
    return find_log_prefix(head, best_match == MATCH_CERTAIN) ? NULL : best;
}

static bool find_json_format(void *found, struct str path)
{
    for (const struct format *const *format = formats; *format; format++)
        for (const char *const *pattern = (*format)->json_paths; pattern && *pattern; pattern++)
            if (json_path_matches(path, *pattern)) {
                *(const struct format **)found = *format;
                return true;
            }
    if (!suite_of_json_path(path))
        return false;
    *(const struct format **)found = &format_benchmarks;
    return true;
}

// The keys of JSON come in any order, so the one that identifies a format may follow a large value.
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

// In UTF-16, each ASCII character is its own byte and a zero. Names may be in other scripts.
static bool starts_like_utf16(struct str head, size_t zero_at)
{
    enum { MIN_UNITS = 4, ENOUGH_UNITS = 256 };
    size_t units = MIN(head.len / 2, (size_t)ENOUGH_UNITS), ascii = 0;
    for (const char *unit = head.ptr; unit < head.ptr + 2 * units; unit += 2) {
        char c = unit[1 - zero_at];
        ascii += !unit[zero_at] && (char_is_space(c) || (c >= ' ' && c <= '~'));
    }
    return units >= MIN_UNITS && ascii * 2 > units;
}

struct error *format_check_encoding(struct str head)
{
    bool is_big_endian = starts_like_utf16(head, 0);
    if (!is_big_endian && !starts_like_utf16(head, 1))
        return NULL;
    return error_new("it is UTF-16 without a byte order mark; convert it with "
                     "'iconv -f UTF-16%s -t UTF-8'",
                     is_big_endian ? "BE" : "LE");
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
        {0, "```", "it is in a Markdown code block; remove its first and last lines"},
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
    return NULL;
}

// A fault that comes before any identifying key hides the format.
static struct error *check_json_object(struct str head)
{
    if (!str_starts_with(str_trim_start(head), "{"))
        return NULL;
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init_text(&json, head);
    json_skip(&json);
    return json_is_cut(&json) ? NULL : json_check(&json);
}

static struct error *unknown_format_error(struct str head)
{
    const char *hint = what_else_it_is(head);
    if (hint)
        return error_new("not a profile that scorch knows: %s", hint);
    const char *help = setting_name(SETTING_HELP);
    size_t prefixed_line = find_log_prefix(head, false);
    if (prefixed_line)
        return error_new("line %zu: not a profile that scorch knows: its lines start with a "
                         "prefix, as in a log or a mail; remove that, as with cut or sed",
                         prefixed_line);
    const struct format *none;
    if (json_sniff(head, find_json_format, &none) != JSON_SNIFF_NOT_JSON)
        return error_new("not a profile that scorch knows: it is JSON, but with none of the keys "
                         "of the formats in 'scorch %s'",
                         help);
    if (str_find_char(head, '\0'))
        return error_new("not a profile that scorch knows; 'scorch %s' lists the formats", help);
    TRY(error_at("not a profile that scorch knows, nor sound JSON", check_json_object(head)));
    bool has_more = head.len >= INPUT_HEAD_SIZE;
    for (size_t number = 1; head.len; number++) {
        struct str line = str_trim(str_take_until(&head, '\n'));
        if (!line.len || line.ptr[0] == '#')
            continue;
        AUTO_FREE char *excerpt = text_excerpt(line);
        struct str rest = line;
        int64_t count;
        AUTO_FREE char *advice =
            number_parse_int(str_take_last_word(&rest), &count) && rest.len
                ? memory_printf(
                      "if it is folded text, say so with %s folded; 'scorch %s' lists the formats",
                      setting_name(SETTING_FORMAT), help)
                : memory_printf("'scorch %s' lists the formats", help);
        return error_new("line %zu: not a profile that scorch knows: %s; %s", number, excerpt,
                         str_find(line, NO_BREAK_SPACE)
                             ? "it has no-break spaces, as from a web page; make them plain ones"
                             : advice);
    }
    if (has_more)
        return error_new("not a profile that scorch knows: its first %d KiB are blank or comments; "
                         "name its format with %s",
                         INPUT_HEAD_SIZE >> 10, setting_name(SETTING_FORMAT));
    return error_new("no samples: the input is empty; check that the command that made it "
                     "succeeded, and that the program ran long enough to be sampled");
}

// Fails if format_detect gave up on JSON before its end.
static struct error *check_seen_to_end(struct input *input)
{
    struct str head;
    const struct format *none;
    TRY(input_head(input, &head));
    if (json_sniff(head, find_json_format, &none) != JSON_SNIFF_WANTS_MORE)
        return NULL;
    TRY(stream_peek(input->stream, FARTHEST_LOOK, &head));
    if (head.len < FARTHEST_LOOK)
        return NULL;
    return error_new("the first %d MiB of this JSON don't show its format; name it with %s",
                     FARTHEST_LOOK_MIB, setting_name(SETTING_FORMAT));
}

struct error *format_explain_unknown(struct input *input)
{
    TRY(check_seen_to_end(input));
    struct str head;
    TRY(input_head(input, &head));
    return unknown_format_error(head);
}
