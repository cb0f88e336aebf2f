// .scorch as a recorder writes it, and as it is found after a cut or damage.
#include "runs.h"

#include <zstd.h>

#include "formats/scorch/encoding.h"
#include "formats/scorch/writer.h"

enum { SECONDS = 4, ROWS_A_SECOND = 12 };

struct recording {
    struct buffer bytes;
    size_t sizes[SECONDS];     // of the file after each second
    uint64_t digests[SECONDS]; // of all its samples by then
};

struct opened {
    struct profile profile;
    struct warnings warnings;
};

static void recording_deinit(struct recording *recording)
{
    buffer_deinit(&recording->bytes);
}

static void opened_deinit(struct opened *opened)
{
    profile_deinit(&opened->profile);
    warnings_deinit(&opened->warnings);
}

static struct opened open_bytes(struct str bytes)
{
    struct opened opened = {0};
    assert_no_error(
        read_bytes(bytes, &PROFILE_NEEDS_EVERYTHING, &opened.profile, &opened.warnings));
    assert_int_equal(opened.profile.is_complete, !opened.warnings.list.len);
    return opened;
}

static struct recording record(uint64_t seed)
{
    struct recording recording = {0};
    CLEANUP(profile_deinit) struct profile profile;
    init_random_profile(&profile, &seed, 0);
    struct scorch_writer *writer = scorch_writer_new(SCORCH_QUICK);
    uint64_t digest = 0;
    for (int second = 0; second < SECONDS; second++) {
        if (second == 2)
            profile_add_metric(&profile, STR("late"), STR(UNIT_COUNT));
        add_random_samples(&profile, &seed, ROWS_A_SECOND);
        assert_no_error(scorch_writer_add(writer, &profile, &recording.bytes));
        recording.sizes[second] = recording.bytes.len;
        recording.digests[second] = digest += digest_samples(&profile);
        profile_drop_samples(&profile);
    }
    assert_no_error(scorch_writer_end(writer, &recording.bytes));
    scorch_writer_free(writer);
    return recording;
}

static void test_columns_keep_any_numbers(void **state)
{
    for (uint64_t number = 0; number < 2000; number++) {
        uint64_t seed = number << 32, next_id = (uint64_t)random_number(&seed, 63);
        uint64_t scale = (uint64_t)random_number(&seed, 40), first_kind = random_below(&seed, 5);
        uint64_t kinds = 1 + random_below(&seed, 3);
        number_list numbers = {0};
        for (uint64_t more = 1 + random_below(&seed, 60); more; more--) {
            uint64_t choices[] = {next_id, next_id - random_below(&seed, 4), 0,
                                  scale * (uint64_t)random_number(&seed, 20),
                                  (random_below(&seed, 2) << 63) - random_below(&seed, 2)};
            VEC_PUSH(&numbers, choices[(first_kind + random_below(&seed, kinds)) % 5]);
            next_id += VEC_LAST(&numbers) == next_id;
        }
        CLEANUP(payload_deinit) struct payload payload = {0};
        payload_add_numbers(&payload, 7, &numbers);
        struct cursor in = cursor_of(buffer_str(&payload.bytes));
        uint64_t tag;
        struct column column = column_of(payload_take(&in, &tag));
        assert_int_equal(column.len, numbers.len);
        VEC_EACH (wanted, &numbers)
            assert_int_equal(column_next(&column), *wanted);
        assert_false(column.failed);
        VEC_FREE(&numbers);
    }
}

static void test_a_recording_opens_after_every_second(void **state)
{
    for (uint64_t number = 0; number < 20; number++) {
        CLEANUP(recording_deinit) struct recording recording = record(number << 32);
        struct str bytes = buffer_str(&recording.bytes);
        for (int second = 0; second < SECONDS; second++) {
            CLEANUP(opened_deinit)
            struct opened part = open_bytes(str_first(bytes, recording.sizes[second]));
            assert_false(part.profile.is_complete);
            assert_int_equal(digest_samples(&part.profile), recording.digests[second]);
        }
        CLEANUP(opened_deinit) struct opened whole = open_bytes(bytes);
        assert_true(whole.profile.is_complete);
        assert_int_equal(digest_samples(&whole.profile), recording.digests[SECONDS - 1]);
    }
}

static void test_what_arrives_late_reaches_earlier_samples(void **state)
{
    uint64_t seed = 1;
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct scorch_writer *writer = scorch_writer_new(SCORCH_QUICK);
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    profile_add_metric(&profile, STR("cpu"), STR(UNIT_NANOSECONDS));
    uint32_t module =
        profile_add_module(&profile, (struct module){profile_intern(&profile, STR("/bin/app"))});
    uint32_t location = profile_add_address(&profile, module, 0x1234);
    uint32_t stack = stacks_push(&profile.stacks, EMPTY_STACK, location);
    profile_add_integer(&profile, profile_add_sample(&profile, stack, NO_LABELS, 100), 0, 3);
    profile_set_number_metadata(&profile, STR(META_SAMPLES_LOST), 1, STR(UNIT_COUNT));
    assert_no_error(scorch_writer_add(writer, &profile, &bytes));
    profile_drop_samples(&profile);

    size_t size = bytes.len;
    assert_no_error(scorch_writer_add(writer, &profile, &bytes));
    assert_int_equal(bytes.len, size); // an idle second costs nothing

    profile.code.locations.items[location].frames = random_frames(&profile, &seed, 2);
    profile_set_module_fault(&profile, module, MODULE_REBUILT);
    profile_set_number_metadata(&profile, STR(META_SAMPLES_LOST), 5, STR(UNIT_COUNT));
    profile_set_text_metadata(&profile, STR(META_COMMAND), STR("app --fast"));
    profile.samples.default_metric =
        profile_add_metric(&profile, STR("wall"), STR(UNIT_NANOSECONDS));
    profile.samples.metrics.items[1].counter = 0;
    profile.default_root = profile_intern(&profile, STR(LABEL_COMM));
    profile_add_float(&profile, profile_add_sample(&profile, stack, NO_LABELS, 200), 0, 0.5);
    assert_no_error(scorch_writer_add(writer, &profile, &bytes));
    assert_no_error(scorch_writer_end(writer, &bytes));
    scorch_writer_free(writer);

    CLEANUP(opened_deinit) struct opened opened = open_bytes(buffer_str(&bytes));
    const struct profile *read = &opened.profile;
    CLEANUP(buffer_deinit) struct buffer wanted = {0}, found = {0};
    describe_stack(&profile, stack, &wanted);
    describe_stack(read, read->samples.stacks.items[0], &found);
    assert_string_equal(buffer_c_str(&found), buffer_c_str(&wanted));
    assert_int_equal(profile_module_fault(read, module), MODULE_REBUILT);
    assert_int_equal(profile_find_metadata(read, STR(META_SAMPLES_LOST))->number, 5);
    assert_string_equal(
        profile_string(read, profile_find_metadata(read, STR(META_COMMAND))->text).ptr,
        "app --fast");
    assert_string_equal(profile_string(read, read->default_root).ptr, LABEL_COMM);
    assert_int_equal(read->samples.default_metric, 1);
    assert_int_equal(read->samples.metrics.items[1].counter, 0);
    assert_true(metric_value(&read->samples.metrics.items[0], 0).floating == 3);
    assert_true(metric_value(&read->samples.metrics.items[0], 1).floating == 0.5);
}

static void test_a_cut_anywhere_keeps_the_seconds_before_it(void **state)
{
    CLEANUP(recording_deinit) struct recording recording = record(1);
    size_t seconds = 0;
    for (size_t size = SCORCH_HEADER_SIZE; size < recording.bytes.len; size += 1 + size % 7) {
        seconds += seconds < SECONDS && size >= recording.sizes[seconds];
        CLEANUP(opened_deinit)
        struct opened cut = open_bytes(str_first(buffer_str(&recording.bytes), size));
        assert_false(cut.profile.is_complete);
        assert_in_range(cut.profile.samples.stacks.len, seconds * ROWS_A_SECOND,
                        (seconds + 1) * ROWS_A_SECOND - 1);
    }
}

static void test_a_changed_byte_is_noticed_and_costs_one_chunk(void **state)
{
    CLEANUP(recording_deinit) struct recording recording = record(2);
    for (size_t at = SCORCH_HEADER_SIZE; at < recording.bytes.len; at += 1 + at % 7) {
        recording.bytes.items[at] ^= 0x10;
        CLEANUP(opened_deinit) struct opened damaged = open_bytes(buffer_str(&recording.bytes));
        recording.bytes.items[at] ^= 0x10;
        assert_false(damaged.profile.is_complete);
        assert_true(damaged.profile.samples.stacks.len >= (size_t)(SECONDS - 1) * ROWS_A_SECOND);
    }
}

// Stores every chunk unpacked, under good checksums, with one byte of one of them changed.
static struct buffer with_bad_payload(struct str file, uint64_t *seed)
{
    struct buffer out = {0};
    buffer_add(&out, str_first(file, SCORCH_HEADER_SIZE));
    file = str_skip(file, SCORCH_HEADER_SIZE);
    uint64_t victim = random_below(seed, (uint64_t)2 * SECONDS);
    for (struct chunk chunk; chunk_parse_header(file, &chunk); victim--) {
        AUTO_FREE char *plain = NEW(char, chunk.plain_size);
        const char *stored = file.ptr + CHUNK_HEADER_SIZE;
        if (chunk.flags & CHUNK_ZSTD)
            ZSTD_decompress(plain, chunk.plain_size, stored, chunk.stored_size);
        else
            memcpy(plain, stored, chunk.plain_size);
        if (!victim)
            plain[random_below(seed, chunk.plain_size)] = (char)random_number(seed, 8);
        file = str_skip(file, (size_t)CHUNK_HEADER_SIZE + chunk.stored_size);
        chunk.flags &= CHUNK_REQUIRED;
        chunk_add(&out, chunk, (struct str){plain, chunk.plain_size});
    }
    return out;
}

static void test_a_bad_payload_gives_a_valid_run_or_an_error(void **state)
{
    CLEANUP(recording_deinit) struct recording recording = record(3);
    size_t errors = 0;
    for (uint64_t number = 0; number < 2000; number++) {
        uint64_t seed = number << 32;
        CLEANUP(buffer_deinit)
        struct buffer bytes = with_bad_payload(buffer_str(&recording.bytes), &seed);
        CLEANUP(opened_deinit) struct opened opened = {0};
        struct profile_needs needs =
            number % 2 ? PROFILE_NEEDS_EVERYTHING : (struct profile_needs){0};
        struct error *err =
            read_bytes(buffer_str(&bytes), &needs, &opened.profile, &opened.warnings);
        errors += err != NULL;
        error_free(err);
    }
    assert_in_range(errors, 200, 1800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_columns_keep_any_numbers),
        cmocka_unit_test(test_a_recording_opens_after_every_second),
        cmocka_unit_test(test_what_arrives_late_reaches_earlier_samples),
        cmocka_unit_test(test_a_cut_anywhere_keeps_the_seconds_before_it),
        cmocka_unit_test(test_a_changed_byte_is_noticed_and_costs_one_chunk),
        cmocka_unit_test(test_a_bad_payload_gives_a_valid_run_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
