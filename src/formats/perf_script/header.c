#include "formats/perf_script/header.h"

#include "base/compiler.h"
#include "base/number.h"

// Least widths, counting the dictionary before the field.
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

static bool parse_period(struct str text, int64_t *period)
{
    return text.len && char_is_digit(text.ptr[0]) && number_parse_int(text, period);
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
    if (parse_period(word.text, &header->period)) {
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
    if (parse_period(word.text, &header->period)) {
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

bool header_parse_from_time(struct str line, struct header *header, struct str *thread)
{
    *header = (struct header){0};
    struct str rest = line;
    for (struct str word; (word = take_colon_word(line, &rest)).len;) {
        // A time with fewer decimals than perf prints may be part of the thread's name.
        bool is_full_length = word.len >= strlen("0.000000:");
        int64_t time_ns;
        if ((header->fields && !is_full_length) ||
            !number_parse_seconds(str_drop_last(word, 1), &time_ns))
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
