#include "store/query.h"

#include <ctype.h>
#include <time.h>

#include "base/number.h"

#define ONE_SECOND INT64_C(1000000000)
#define ONE_DAY (86400 * ONE_SECOND)

enum { SHORTEST_ABBREVIATION = 7, MAX_TAG_SIZE = 1024 };

// ---- Dates.

int64_t date_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * ONE_SECOND + now.tv_nsec;
}

static bool take_one_of(struct str *rest, const char *chars)
{
    if (!rest->len || !str_find_char(str_of(chars), rest->ptr[0]))
        return false;
    *rest = str_skip(*rest, 1);
    return true;
}

static bool take_digits(struct str *rest, size_t count, int *number)
{
    *number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == rest->len || !isdigit((unsigned char)rest->ptr[i]))
            return false;
        *number = *number * 10 + rest->ptr[i] - '0';
    }
    *rest = str_skip(*rest, count);
    return true;
}

static bool parse_zone(struct str text, int *seconds_ahead)
{
    text = str_trim_start(text);
    if (!text.len || str_is(text, "Z") || str_is(text, "z") || str_is(text, "UTC"))
        return true;
    int sign = text.ptr[0] == '-' ? -1 : 1, hours, minutes = 0;
    if (!take_one_of(&text, "+-") || !take_digits(&text, 2, &hours))
        return false;
    if ((take_one_of(&text, ":") || text.len) && !take_digits(&text, 2, &minutes))
        return false;
    *seconds_ahead = sign * (hours * 3600 + minutes * 60);
    return !text.len && hours < 24 && minutes < 60;
}

// Takes "12:00", "12:00:30" or "12:00:30.25". The last digit given sets `*span_ns`.
static bool take_time(struct str *rest, struct tm *time, int64_t *fraction_ns, int64_t *span_ns)
{
    if (!take_digits(rest, 2, &time->tm_hour) || !take_one_of(rest, ":") ||
        !take_digits(rest, 2, &time->tm_min))
        return false;
    *span_ns = 60 * ONE_SECOND;
    if (!take_one_of(rest, ":"))
        return true;
    *span_ns = ONE_SECOND;
    if (!take_digits(rest, 2, &time->tm_sec))
        return false;
    if (take_one_of(rest, "."))
        for (int digit; *span_ns > 1 && take_digits(rest, 1, &digit);)
            *fraction_ns += digit * (*span_ns /= 10);
    return true;
}

static bool parse_calendar_date(struct str rest, int64_t *first_ns, int64_t *last_ns)
{
    enum { FIRST_YEAR = 1970, LAST_YEAR = 2200 };
    struct tm time = {0};
    int year, month, seconds_ahead = 0;
    int64_t fraction_ns = 0, span_ns = ONE_DAY;
    if (!take_digits(&rest, 4, &year) || !take_one_of(&rest, "-") ||
        !take_digits(&rest, 2, &month) || !take_one_of(&rest, "-") ||
        !take_digits(&rest, 2, &time.tm_mday) || year < FIRST_YEAR || year > LAST_YEAR)
        return false;
    if (rest.len &&
        !(take_one_of(&rest, "Tt ") && take_time(&rest, &time, &fraction_ns, &span_ns) &&
          parse_zone(rest, &seconds_ahead)))
        return false;
    time.tm_year = year - 1900;
    time.tm_mon = month - 1;
    struct tm carried = time; // timegm makes 30 February a day in March
    *first_ns = (timegm(&carried) - seconds_ahead) * ONE_SECOND + fraction_ns;
    *last_ns = *first_ns + span_ns - 1;
    return carried.tm_mon == time.tm_mon && carried.tm_mday == time.tm_mday &&
           carried.tm_hour == time.tm_hour && carried.tm_min == time.tm_min;
}

// A bare number is refused, since it may be meant as a year or as seconds since 1970.
static bool parse_age(struct str text, int64_t *age_ns)
{
    if (!text.len || !isdigit((unsigned char)text.ptr[0]) ||
        !isalpha((unsigned char)text.ptr[text.len - 1]))
        return false;
    int days = str_ends_with(text, "d") ? 1 : str_ends_with(text, "w") ? 7 : 0;
    double count;
    return days ? number_parse_float(str_drop_last(text, 1), &count) &&
                      number_round((long double)count * days * ONE_DAY, age_ns)
                : number_parse_duration(text, age_ns);
}

struct error *date_parse(struct str text, int64_t *first_ns, int64_t *last_ns)
{
    int64_t age_ns;
    if (parse_age(str_trim(text), &age_ns))
        *first_ns = *last_ns = date_now_ns() - age_ns;
    else if (!parse_calendar_date(str_trim(text), first_ns, last_ns))
        return error_new("'%.*s' is not a date, such as 2026-03-01 or 2026-03-01T12:00:00Z, or an "
                         "age, such as 7d",
                         STR_ARGS(text));
    return NULL;
}

void date_print(int64_t date_ns, struct buffer *buffer)
{
    time_t seconds = date_ns / ONE_SECOND;
    struct tm time;
    char text[sizeof "2026-03-01T12:00:00Z"];
    buffer_add_bytes(buffer, text,
                     strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &time)));
}

// ---- Tags.

void tag_list_deinit(tag_list *tags)
{
    VEC_FREE(tags);
}

struct str tag_set_find(struct tag_set tags, const char *key)
{
    for (size_t i = 0; i < tags.len; i++)
        if (str_is(tags.items[i].key, key))
            return tags.items[i].value;
    return STR("");
}

static void tag_list_insert(tag_list *tags, struct tag tag)
{
    VEC_PUSH(tags, tag);
    size_t at = tags->len - 1;
    for (; at && str_compare(tags->items[at - 1].key, tag.key) > 0; at--)
        tags->items[at] = tags->items[at - 1];
    tags->items[at] = tag;
}

void tag_list_add_default(tag_list *tags, struct tag tag)
{
    VEC_EACH (other, tags)
        if (str_equal(other->key, tag.key))
            return;
    if (tag.value.len)
        tag_list_insert(tags, tag);
}

static struct error *split_term(struct str text, struct tag *term)
{
    struct str rest = text;
    term->key = str_trim(str_take_until(&rest, '='));
    term->value = str_trim(rest);
    if (!term->key.len || !str_find_char(text, '='))
        return error_new("'%.*s' is not KEY=VALUE, such as benchmark=parse", STR_ARGS(text));
    // That is what a shell makes of a variable that isn't set.
    if (!term->value.len)
        return error_new("'%.*s' has no value", STR_ARGS(text));
    return NULL;
}

struct error *tag_list_parse(tag_list *tags, struct str text)
{
    if (text.len > MAX_TAG_SIZE)
        return error_new("a tag may have at most %d bytes", MAX_TAG_SIZE);
    struct tag tag;
    TRY(split_term(text, &tag));
    if (str_list_has(STR("since,until,id"), tag.key))
        return error_new("'%.*s' has a meaning of its own in queries, so it can't name a tag",
                         STR_ARGS(tag.key));
    if (str_find_char(tag.key, ',') || str_find_char(tag.key, '\\'))
        return error_new("the key '%.*s' has a comma or a backslash", STR_ARGS(tag.key));
    VEC_EACH (other, tags)
        if (str_equal(other->key, tag.key))
            return error_new("the key '%.*s' is given twice", STR_ARGS(tag.key));
    tag_list_insert(tags, tag);
    return NULL;
}

void tag_print(struct tag tag, struct buffer *buffer)
{
    buffer_printf(buffer, "%.*s=", STR_ARGS(tag.key));
    for (size_t i = 0; i < tag.value.len; i++) {
        if (tag.value.ptr[i] == ',' || tag.value.ptr[i] == '\\')
            buffer_add_char(buffer, '\\');
        buffer_add_char(buffer, tag.value.ptr[i]);
    }
}

bool tag_abbreviates_commit(struct tag term)
{
    for (size_t i = 0; i < term.value.len; i++)
        if (!isxdigit((unsigned char)term.value.ptr[i]))
            return false;
    return str_is(term.key, TAG_COMMIT) && term.value.len >= SHORTEST_ABBREVIATION;
}

// ---- Queries.

static struct str take_term(struct str *rest, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer term = {0};
    while (rest->len && !take_one_of(rest, ",")) {
        if (str_starts_with(*rest, "\\,") || str_starts_with(*rest, "\\\\"))
            *rest = str_skip(*rest, 1);
        buffer_add_char(&term, rest->ptr[0]);
        *rest = str_skip(*rest, 1);
    }
    return arena_copy(arena, buffer_str(&term));
}

static struct error *add_term(struct store_query *query, struct tag term)
{
    int64_t first_ns, last_ns;
    uint64_t id;
    if (str_is(term.key, "since")) {
        TRY(date_parse(term.value, &first_ns, &last_ns));
        query->since_ns = MAX(query->since_ns, first_ns);
    } else if (str_is(term.key, "until")) {
        TRY(date_parse(term.value, &first_ns, &last_ns));
        query->until_ns = MIN(query->until_ns, last_ns);
    } else if (!str_is(term.key, "id")) {
        tag_list_insert(&query->tags, term);
    } else if (number_parse_hex(term.value, &id)) {
        VEC_PUSH(&query->ids, id);
    } else {
        return error_new("'%.*s' is not the id of a run", STR_ARGS(term.value));
    }
    return NULL;
}

struct error *store_query_parse(struct str text, struct store_query *query)
{
    *query = (struct store_query){.since_ns = INT64_MIN, .until_ns = INT64_MAX};
    if (str_starts_with(text, STORE_PREFIX))
        text = str_skip(text, strlen(STORE_PREFIX));
    for (text = str_trim(text); text.len;) {
        struct tag term;
        TRY(split_term(take_term(&text, &query->arena), &term));
        TRY(add_term(query, term));
    }
    return NULL;
}

void store_query_deinit(struct store_query *query)
{
    VEC_FREE(&query->tags);
    VEC_FREE(&query->ids);
    arena_deinit(&query->arena);
}

bool store_query_is_empty(const struct store_query *query)
{
    return !query->tags.len && !query->ids.len && query->since_ns == INT64_MIN &&
           query->until_ns == INT64_MAX;
}
