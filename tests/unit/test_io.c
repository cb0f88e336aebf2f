#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/compress.h"
#include "io/input.h"
#include "io/temp_dir.h"
#include "text/utf8.h"
#include "unit.h"

// Reads the bytes back through an input, which leaves them in `text`.
static struct error *read_back(struct str bytes, const struct context *context, struct buffer *text)
{
    int fd = memfd_create("input", 0);
    assert_int_equal(write(fd, bytes.ptr, bytes.len), bytes.len);
    struct source source = source_of_descriptor(fd, "memory");
    CLEANUP(input_close) struct input input = {0};
    struct error *err = input_open(&input, &source, context);
    close(fd);
    struct str all = STR("");
    if (!err)
        err = input_read_all(&input, &all);
    text->len = 0;
    buffer_add(text, all);
    return err;
}

static void the_context_limits_an_input_and_follows_its_progress(void **state)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0}, file = {0}, text = {0};
    buffer_add_repeated(&plain, 'a', 5000);
    for (enum compression kind = COMPRESS_GZIP; kind < COMPRESS_NONE; kind++) {
        file.len = 0;
        compress_add(&file, buffer_str(&plain), kind);
        struct progress progress = {0};
        struct limits limits = {.max[LIMIT_UNPACKED] = plain.len};
        struct context context = {.limits = &limits, .threads = 1, .progress = &progress};
        assert_null(read_back(buffer_str(&file), &context, &text));
        assert_true(str_equal(buffer_str(&text), buffer_str(&plain)));
        assert_int_equal(progress.done_bytes, file.len);

        limits.max[LIMIT_UNPACKED]--;
        struct error *err = read_back(buffer_str(&file), &context, &text);
        assert_non_null(strstr(err->message, "more than the limit of 4999 bytes"));
        error_free(err);
    }
}

static void a_fork_keeps_its_warnings_until_it_is_joined(void **state)
{
    CLEANUP(context_deinit) struct context parent = default_context;
    warnings_add(&parent.warnings, WARNING_NOTE, "first");
    struct context fork = context_fork(&parent);
    warnings_add(&fork.warnings, WARNING_LOSS, "second");
    assert_int_equal(parent.warnings.list.len, 1);
    context_join(&parent, "a.txt", &fork);
    assert_int_equal(fork.warnings.list.len, 0);
    assert_int_equal(parent.warnings.list.len, 2);
    assert_int_equal(VEC_LAST(&parent.warnings.list).kind, WARNING_LOSS);
    assert_string_equal(VEC_LAST(&parent.warnings.list).message, "a.txt: second");
}

static void utf16_pairs_are_joined_and_lone_halves_replaced(void **state)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct str big_endian = STR("\xfe\xff\xd8\x3d\xde\x00\xde\x00\xd8\x3d\x00z\xd8\x3d");
    assert_null(read_back(big_endian, &default_context, &text));
    assert_string_equal(buffer_c_str(&text), "\U0001f600\ufffd\ufffdz\ufffd");
}

static void width_counts_columns_and_not_characters(void **state)
{
    assert_int_equal(utf8_width(STR("main")), 4);
    assert_int_equal(utf8_width(STR("\u65e5\u672c")), 4);
    assert_int_equal(utf8_width(STR("e\u0301")), 1);
    assert_int_equal(utf8_width(STR("\xff")), 1);
}

static void freeing_a_directory_removes_that_one(void **state)
{
    char *older, *newer;
    assert_null(temp_dir_new(&older));
    assert_null(temp_dir_new(&newer));
    AUTO_FREE char *older_path = memory_printf("%s", older);
    AUTO_FREE char *file = memory_printf("%s/file", older);
    assert_int_equal(fclose(fopen(file, "w")), 0);

    temp_dir_free(&older);
    assert_int_not_equal(access(older_path, F_OK), 0);
    assert_int_equal(access(newer, F_OK), 0);
    temp_dirs_remove_all();
    assert_int_not_equal(access(newer, F_OK), 0);
    temp_dir_free(&newer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_context_limits_an_input_and_follows_its_progress),
        cmocka_unit_test(a_fork_keeps_its_warnings_until_it_is_joined),
        cmocka_unit_test(utf16_pairs_are_joined_and_lone_halves_replaced),
        cmocka_unit_test(width_counts_columns_and_not_characters),
        cmocka_unit_test(freeing_a_directory_removes_that_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
