#include "query/normalize.h"
#include "query/project.h"
#include "runs.h"

static void assert_becomes(unsigned noise, const char *name, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    buffer_add_text(&buffer, name);
    name_canonicalize(&buffer, noise);
    assert_string_equal(buffer_c_str(&buffer), expected);
}

static void marks_of_a_build_go(void **state)
{
    static const char *const cases[][2] = {
        {"f.isra.0", "f"},
        {"f.constprop.1.isra.0.cold", "f"},
        {"f.cold.12_[k]", "f_[k]"},
        {"f.part.0 (f.c:3)", "f (f.c:3)"},
        {"f.__uniq.1234.llvm.5678", "f"},
        {"f(int) [clone .isra.0] [clone .cold]", "f(int)"},
        {"f (.llvm.123)", "f"},
        {"app::f::h0123456789abcdef.llvm.12", "app::f"},
        {"_ZN3app1f17h0123456789abcdefE", "_ZN3app1f"},
        {"core[a1b2c3d4e5f6a7b8]::fmt::write", "core::fmt::write"},
        {"A$$Lambda$14/0x0000000800c03000.run", "A$$Lambda.run"},
        {"A$$Lambda$3/1831932724.run", "A$$Lambda.run"},
        {"A$$Lambda$83+0x00007f78e4007c28.1666447699.run", "A$$Lambda.run"},
        {"A$$Lambda.0x00007f00.apply", "A$$Lambda.apply"},
        {"LambdaForm$MH/0x0000000800c01000.invoke", "LambdaForm$MH/0x....invoke"},
        {"jdk.proxy2.$Proxy31.get", "jdk.proxy2.$Proxy.get"},
        {"GeneratedMethodAccessor7.invoke", "GeneratedMethodAccessor.invoke"},
        {"A$$EnhancerByCGLIB$$9f2c1a.get", "A$$EnhancerByCGLIB.get"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_becomes(NOISE_OF_BUILDS, cases[i][0], cases[i][1]);
}

static void names_that_only_look_like_them_stay(void **state)
{
    static const char *const names[] = {
        "",
        ".cold",
        "Object.clone",
        "Mail.part.add",
        "cache.coldStart",
        "a.cold.func1",
        "sha256",
        "main.func1",
        "hash::hash",
        "[libz.so.1.2.13]",
        "f<0x10>",
        "f (f.py:3)",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_becomes(NOISE_OF_BUILDS, names[i], names[i]);
}

static void line_numbers_and_hexadecimal_go_on_request(void **state)
{
    assert_becomes(NOISE_OF_LINES, "f (f.py:3)", "f (f.py)");
    assert_becomes(NOISE_OF_LINES, "f f.js:3:14", "f f.js");
    assert_becomes(NOISE_OF_LINES, "f.isra.0:12x", "f.isra.0:12x");
    assert_becomes(NOISE_OF_HEX, "f+0x1A 0x 0xb", "f+0x... 0x 0x...");
}

static void commands_give_aliases_for_what_differs(void **state)
{
    CLEANUP(buffer_deinit) struct buffer aliases = {0};
    aliases_find((char *[]){"no/such/old", "-n", "5", NULL},
                 (char *[]){"nice", "no/such/new", "-n", "7", NULL}, &aliases);
    assert_string_equal(buffer_c_str(&aliases), "old/new\n");
}

// Each side is folded text. `expected` has a line for each of their stacks.
static void assert_stacks_become(const char *base, const char *changed, const char *expected)
{
    CLEANUP(stack_dict_deinit) struct stack_dict dict = {0};
    stack_dict_init(&dict);
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    compared_stack_list stacks = {0};
    for (size_t side = 0; side < 2; side++) {
        CLEANUP(profile_deinit) struct profile profile = {0};
        assert_no_error(read_bytes(str_of(side ? changed : base), &PROFILE_NEEDS_EVERYTHING,
                                   &profile, &warnings));
        size_t stack_count = profile.stacks.nodes.len;
        CLEANUP(projection_deinit) struct projection projection = {0};
        assert_no_error(
            project_profile(&profile, &(struct view){0}, &dict, &warnings, &projection));
        assert_int_equal(profile.stacks.nodes.len, stack_count); // they were not taken
        VEC_EACH (row, &projection.rows)
            VEC_PUSH(&stacks, {row->stack, row->root_depth, {side == 0, side == 1}});
    }
    stacks_normalize(&dict, &stacks, &warnings);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (entry, &stacks) {
        stack_dict_print_stack(&dict, entry->stack, &text);
        buffer_add_char(&text, '\n');
    }
    VEC_FREE(&stacks);
    assert_string_equal(buffer_c_str(&text), expected);
}

static void outermost_frames_are_matched(void **state)
{
    assert_stacks_become("worker-1;f 1\n", "worker-23;f 1\n", "worker-N;f\nworker-N;f\n");
    assert_stacks_become("old;f 1\n", "new;f 1\n", "old → new;f\nold → new;f\n");
    assert_stacks_become("old;f 1\n", "new;g 1\n", "old;f\nnew;g\n");
    assert_stacks_become("main;sha1 1\n", "main;sha256 1\n", "main;sha1\nmain;sha256\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_of_a_build_go),
        cmocka_unit_test(names_that_only_look_like_them_stay),
        cmocka_unit_test(line_numbers_and_hexadecimal_go_on_request),
        cmocka_unit_test(commands_give_aliases_for_what_differs),
        cmocka_unit_test(outermost_frames_are_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
