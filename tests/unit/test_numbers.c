#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "profile/profile.h"
#include "render/text/amount.h"

static void whole_numbers_are_exact_or_refused(void **state)
{
    int64_t number;
    assert_true(number_parse_int(STR("9223372036854775807"), &number) && number == INT64_MAX);
    assert_true(number_parse_int(STR("-9223372036854775808"), &number) && number == INT64_MIN);
    static const char *const bad[] = {"", "-", "9223372036854775808", "1 ", "1.0", "0x1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(number_parse_int(str_of(bad[i]), &number));
}

static void reals_are_plain_decimals(void **state)
{
    double number;
    assert_true(number_parse_float(STR("-.5e1"), &number) && number == -5);
    static const char *const bad[] = {"", ".", "e5", "1e", "1e999", "inf", "nan", "0x10", "1,5"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(number_parse_float(str_of(bad[i]), &number));
}

static void times_keep_every_nanosecond(void **state)
{
    int64_t ns;
    assert_true(number_parse_seconds(STR("1700000000.000000001"), &ns));
    assert_int_equal(ns, 1700000000000000001);
    assert_false(number_parse_seconds(STR("99999999999.0"), &ns));
    assert_true(number_parse_duration(STR("1.5ms"), &ns) && ns == 1500000);
    assert_true(number_parse_duration(STR("2m"), &ns) && ns == 120000000000);
    assert_false(number_parse_duration(STR("-1s"), &ns) || number_parse_duration(STR("1x"), &ns));
}

static void assert_prints_as_printf(int64_t number)
{
    char expected[sizeof "-9223372036854775808"];
    snprintf(expected, sizeof expected, "%" PRId64, number);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    value_print(&text, (union value){.integer = number}, false);
    assert_string_equal(buffer_c_str(&text), expected);
}

static void whole_numbers_of_each_length_are_printed(void **state)
{
    for (int64_t power = 1000000000000000000; power; power /= 10)
        for (int64_t step = -101; step <= 101; step++) {
            assert_prints_as_printf(step + power);
            assert_prints_as_printf(step - power);
        }
    assert_prints_as_printf(INT64_MIN);
    assert_prints_as_printf(INT64_MAX);
}

static void amounts_read_well(void **state)
{
    static const struct {
        double number;
        const char *unit, *text;
    } cases[] = {
        {-1234567, UNIT_COUNT, "-1,234,567"},    {-123.45678, UNIT_COUNT, "-123.457"},
        {12, UNIT_NANOSECONDS, "12 ns"},         {999900, UNIT_NANOSECONDS, "1.00 ms"},
        {12345e9, UNIT_NANOSECONDS, "12,345 s"}, {1536, UNIT_BYTES, "1.50 KiB"},
        {1000, "objects", "1,000 objects"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        amount_print_float(&text, cases[i].number, cases[i].unit);
        assert_string_equal(buffer_c_str(&text), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_exact_or_refused),
        cmocka_unit_test(reals_are_plain_decimals),
        cmocka_unit_test(times_keep_every_nanosecond),
        cmocka_unit_test(whole_numbers_of_each_length_are_printed),
        cmocka_unit_test(amounts_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
