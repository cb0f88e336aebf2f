#include "text/date.h"

#include <ctype.h>

#include "base/kernel_clock.h"
#include "base/number.h"

#define DAY_NS (86400 * SECOND_NS)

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
    *span_ns = 60 * SECOND_NS;
    if (!take_one_of(rest, ":"))
        return true;
    *span_ns = SECOND_NS;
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
    int64_t fraction_ns = 0, span_ns = DAY_NS;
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
    *first_ns = (timegm(&carried) - seconds_ahead) * SECOND_NS + fraction_ns;
    *last_ns = *first_ns + span_ns - 1;
    return carried.tm_mon == time.tm_mon && carried.tm_mday == time.tm_mday &&
           carried.tm_hour == time.tm_hour && carried.tm_min == time.tm_min;
}

// A bare number is refused, since it may be meant as a year or as seconds since 1970.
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
    time_t seconds = date_ns / SECOND_NS;
    struct tm time;
    char text[sizeof "2026-03-01T12:00:00Z"];
    buffer_add_bytes(buffer, text,
                     strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &time)));
}
