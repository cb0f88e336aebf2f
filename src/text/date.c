#include "text/date.h"

#include <ctype.h>

#include "base/kernel_clock.h"
#include "base/memory.h"

enum { FIRST_YEAR = 1970, LAST_YEAR = 2200 };

int64_t date_now_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}

static bool take_one_of(struct str *rest, const char *chars)
{
    if (!rest->len || !char_is_among(rest->ptr[0], chars))
        return false;
    *rest = str_skip(*rest, 1);
    return true;
}

static bool take_digits(struct str *rest, size_t count, int *number)
{
    *number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == rest->len || !char_is_digit(rest->ptr[i]))
            return false;
        *number = *number * 10 + rest->ptr[i] - '0';
    }
    *rest = str_skip(*rest, count);
    return true;
}

static bool parse_zone(struct str text, int *seconds_ahead)
{
    text = str_trim_start(text);
    if (!text.len || str_is(text, "Z") || str_is(text, "z") || str_list_has(STR("UTC,GMT"), text))
        return true;
    int sign = text.ptr[0] == '-' ? -1 : 1, hours, minutes = 0;
    if (!take_one_of(&text, "+-") || !take_digits(&text, 2, &hours))
        return false;
    if ((take_one_of(&text, ":") || text.len) && !take_digits(&text, 2, &minutes))
        return false;
    *seconds_ahead = sign * (hours * 3600 + minutes * 60);
    return !text.len && hours < 24 && minutes < 60;
}

// A fraction of a second and a zone may follow.
static const struct {
    const char *format;
    int64_t span_ns;
} spellings[] = {
    {"%Y-%m-%d", DAY_NS},
    {"%Y/%m/%d", DAY_NS},
    {"%Y-%m-%dT%H:%M", 60 * SECOND_NS},
    {"%Y-%m-%d %H:%M", 60 * SECOND_NS},
    {"%Y-%m-%dT%T", SECOND_NS},
    {"%Y-%m-%d %T", SECOND_NS},
    {"%Y/%m/%d %T", SECOND_NS},
    {"%a %b %d %T %Y", SECOND_NS},     // git log
    {"%a %b %d %T UTC %Y", SECOND_NS}, // date -u
    {"%a, %d %b %Y %T", SECOND_NS},    // RFC 2822
};

static bool parse_spelling(const char *text, size_t spelling, int64_t *first_ns, int64_t *last_ns)
{
    struct tm time = {0};
    const char *end = strptime(text, spellings[spelling].format, &time);
    if (!end || time.tm_year + 1900 < FIRST_YEAR || time.tm_year + 1900 > LAST_YEAR)
        return false;
    struct str rest = str_of(end);
    int64_t fraction_ns = 0, span_ns = spellings[spelling].span_ns;
    if (span_ns == SECOND_NS && take_one_of(&rest, ".,"))
        for (int digit; span_ns > 1 && take_digits(&rest, 1, &digit);)
            fraction_ns += digit * (span_ns /= 10);
    int seconds_ahead = 0, day = time.tm_mday;
    if (!parse_zone(rest, &seconds_ahead))
        return false;
    *first_ns = (timegm(&time) - seconds_ahead) * SECOND_NS + fraction_ns;
    *last_ns = *first_ns + span_ns - 1;
    return time.tm_mday == day; // timegm makes 30 February a day in March
}

static bool parse_calendar_date(struct str text, int64_t *first_ns, int64_t *last_ns)
{
    AUTO_FREE char *terminated = memory_printf("%.*s", STR_ARGS(text));
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (parse_spelling(terminated, i, first_ns, last_ns))
            return true;
    return false;
}

// Unless it is a time between 2001 and now, a number needs an "@": 2026030112 may mean an hour.
static bool parse_seconds_since_1970(struct str text, int64_t *first_ns, int64_t *last_ns)
{
    bool is_marked = take_one_of(&text, "@");
    int64_t seconds, least = is_marked ? 0 : 1000000000;
    int64_t most_ns = is_marked ? DAY_NS * 365 * (LAST_YEAR - FIRST_YEAR) : date_now_ns() + DAY_NS;
    if (!number_parse_int(text, &seconds) || seconds < least || seconds > most_ns / SECOND_NS)
        return false;
    *first_ns = seconds * SECOND_NS;
    *last_ns = *first_ns + SECOND_NS - 1;
    return true;
}

static bool parse_age(struct str text, int64_t *age_ns)
{
    if (!text.len || !char_is_digit(text.ptr[0]) || !isalpha((unsigned char)text.ptr[text.len - 1]))
        return false;
    int days = str_ends_with(text, "d") ? 1 : str_ends_with(text, "w") ? 7 : 0;
    double count;
    return days ? number_parse_float(str_drop_last(text, 1), &count) &&
                      number_round((long double)count * days * DAY_NS, age_ns)
                : number_parse_duration(text, age_ns);
}

struct error *date_parse(struct str text, int64_t *first_ns, int64_t *last_ns)
{
    int64_t age_ns;
    text = str_trim(text);
    if (parse_age(text, &age_ns))
        *first_ns = *last_ns = date_now_ns() - age_ns;
    else if (!parse_calendar_date(text, first_ns, last_ns) &&
             !parse_seconds_since_1970(text, first_ns, last_ns))
        return error_new("'%.*s' is not a date, such as 2026-03-01 or 2026-03-01T12:00:00Z, or an "
                         "age, such as 7d",
                         STR_ARGS(text));
    return NULL;
}

void date_print(int64_t date_ns, struct buffer *buffer)
{
    time_t seconds = date_ns / SECOND_NS;
    struct tm time;
    char text[sizeof "2026-03-01T12:00:00Z"];
    buffer_add_bytes(buffer, text,
                     strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &time)));
}
