#include "unit.h"

#include <math.h>

#include "json/reader.h"
#include "json/sniff.h"

enum { WINDOW_SIZE = 64 << 10 };

#define READER(name, text)                               \
    CLEANUP(json_reader_deinit) struct json_reader name; \
    json_reader_init_text(&name, text)

static void expect_error(struct error *err, const char *message)
{
    assert_string_equal(err ? err->message : "", message);
    error_free(err);
}

static void read_every_kind_of_token(struct str text)
{
    READER(json, text);
    int_list ints = {0};
    int found = 0;
    JSON_EACH_KEY (&json, key) {
        if (str_is(key, "t\303\251xt")) {
            found += str_is(json_read_string(&json), "a\"\\/\n\360\237\224\245\357\277\275z");
        } else if (str_is(key, "real")) {
            found += json_read_float(&json) == -1250.5;
        } else if (str_is(key, "whole")) {
            found += json_read_int(&json) == 1234567;
        } else if (str_is(key, "truth")) {
            found += json_read_bool(&json);
        } else if (str_is(key, "ints")) {
            json_read_ints(&json, &ints, 9);
        }
    }
    expect_error(json_finish(&json), "");
    assert_int_equal(found, 4);
    assert_int_equal(ints.len, 6);
    assert_memory_equal(ints.items, ((int64_t[]){10, -200, 9, 3000, 4, 55555}),
                        6 * sizeof(int64_t));
    VEC_FREE(&ints);
}

static const char document[] =
    "{\"t\\u00e9xt\":\"a\\\"\\\\\\/\\n\\ud83d\\udd25\\ud83dz\",\"real\" \n : -1.2505e3,"
    "\"unread\":[{\"a\":[null,false,\"\\u0041\",1e-2]},{}],\"whole\":1234567,\"truth\":true,"
    "\"ints\":[10,-200,null, 3e3,4.0,55555]}";

static void any_token_may_cross_the_windows_end(void **state)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t inside = 0; inside < sizeof document; inside++) {
        text.len = 0;
        buffer_add_repeated(&text, ' ', WINDOW_SIZE - inside);
        buffer_add_text(&text, document);
        read_every_kind_of_token(buffer_str(&text));
    }
}

static void every_cut_is_known_as_one(void **state)
{
    for (size_t len = 0; len < strlen(document); len++) {
        READER(json, ((struct str){document, len}));
        json_skip(&json);
        assert_true(json.failed && json_is_cut(&json));
    }
    READER(json, STR("[1,22,33"));
    int_list ints = {0};
    json_read_ints(&json, &ints, 0);
    assert_int_equal(ints.len, 2);
    VEC_FREE(&ints);
}

static void arrays_of_whole_numbers_of_any_length(void **state)
{
    unsigned seed = 1;
    int_list expected = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (int i = 0; i < 50000; i++) {
        VEC_PUSH(&expected, (rand_r(&seed) >> rand_r(&seed) % 31) * (i % 50 ? 1LL : -1000));
        buffer_printf(&text, "%c%lld", i ? ',' : '[', (long long)VEC_LAST(&expected));
    }
    buffer_add_text(&text, ",07,1]");
    READER(json, buffer_str(&text));
    int_list ints = {0};
    json_read_ints(&json, &ints, 0);
    assert_true(json.failed && !json_is_cut(&json) && ints.len >= expected.len);
    assert_memory_equal(ints.items, expected.items, expected.len * sizeof *ints.items);
    VEC_FREE(&expected);
    VEC_FREE(&ints);
}

static void faults_are_named_with_their_place(void **state)
{
    static const char *const cases[][2] = {
        {"[1,]", "byte 3: expected a value, but found ']'"},
        {"[01]", "byte 2: expected ',' or ']', but found '1'"},
        {"{\n\"a\" 1}", "line 2, byte 6: expected ':', but found '1'"},
        {"{a:1}", "byte 1: expected a key in quotes, but found 'a'"},
        {"[\"a\tb\"]", "byte 3: expected the end of the string, but found the byte 0x09"},
        {"[\"\\x\"]", "byte 3: expected an escape such as \\n, but found 'x'"},
        {"[\"\\u12g4\"]", "byte 6: expected four hexadecimal digits after \\u, but found 'g'"},
        {"[1.e2]", "byte 3: expected a digit, but found 'e'"},
        {"[nul]", "byte 4: expected null, but found ']'"},
        {"{} x", "byte 3: expected nothing after the JSON, but found 'x'"},
        {"[[1", "byte 3: the JSON is cut short"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        READER(json, str_of(cases[i][0]));
        json_skip(&json);
        expect_error(json_finish(&json), cases[i][1]);
    }
}

static void nesting_has_a_limit(void **state)
{
    size_t most = default_limits.max[LIMIT_NESTING];
    for (size_t depth = most; depth <= most + 1; depth++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_add_repeated(&text, '[', depth);
        buffer_add_repeated(&text, ']', depth);
        READER(json, buffer_str(&text));
        json_skip(&json);
        assert_int_equal(json.failed, depth > most);
    }
}

static void scaled_numbers_are_exact_or_refused(void **state)
{
    READER(json, STR("[1700000000000000.123, -0.0005, 0.00049999999999999999999999, 2e-400,"
                     "9223372036854775.807, -9223372036854775.8079, 9223372036854775.808]"));
    static const int64_t expected[] = {1700000000000000123, -1, 0, 0, INT64_MAX, INT64_MIN, 0};
    size_t count = 0;
    JSON_EACH_ITEM (&json)
        assert_int_equal(json_read_scaled(&json, 3), expected[count++]);
    assert_true(count == COUNT_OF(expected) && json.failed && !json_is_cut(&json));

    READER(fraction, STR("1.5"));
    json_read_int(&fraction);
    expect_error(json_check(&fraction), "byte 3: expected a whole number, but found 1.5");
}

static void reals_are_rounded_as_strtod_does(void **state)
{
    unsigned seed = 1;
    for (int i = 0; i < 5000; i++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        double real = ldexp(rand_r(&seed) / 7.0, rand_r(&seed) % 160 - 110);
        buffer_printf(&text, i % 2 ? "%.*f" : "%.*e", rand_r(&seed) % 25, real);
        READER(json, buffer_str(&text));
        assert_true(json_read_float(&json) == strtod(buffer_c_str(&text), NULL));
    }
}

static bool matches_pattern(void *pattern, struct str path)
{
    return json_path_matches(path, pattern);
}

static void a_kind_is_told_by_a_path(void **state)
{
    static const struct {
        const char *text, *pattern;
        enum json_sniff_result result;
    } cases[] = {
        {" {\"x\":[1], \"a\" : [ {}, {\"b\":", "a[].b", JSON_SNIFF_FOUND},
        {"[{\"\\u0061\":1}]", "[].a", JSON_SNIFF_FOUND},
        {"{\"17\":{\"b\":1}}", "*.b", JSON_SNIFF_FOUND},
        {"{\"x\":{\"y\":{\"b\":1}},\"z\":\"b\"}", "*.b", JSON_SNIFF_UNKNOWN},
        {"{\"x\":[1,2", "a", JSON_SNIFF_WANTS_MORE},
        {"[unknown];main 1", "a", JSON_SNIFF_NOT_JSON},
        {"[1];main 1", "a", JSON_SNIFF_NOT_JSON},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(
            json_sniff(str_of(cases[i].text), matches_pattern, (void *)cases[i].pattern),
            cases[i].result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_token_may_cross_the_windows_end),
        cmocka_unit_test(every_cut_is_known_as_one),
        cmocka_unit_test(arrays_of_whole_numbers_of_any_length),
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(scaled_numbers_are_exact_or_refused),
        cmocka_unit_test(reals_are_rounded_as_strtod_does),
        cmocka_unit_test(a_kind_is_told_by_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
