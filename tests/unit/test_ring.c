// Draining a ring that the test fills as the kernel would.
#include "unit.h"

#include "base/hash.h"
#include "perf/records.h"
#include "record/sampling/sampler.h"

enum { RING_SIZE = 1024, ROOM = 256, ROUNDS = 2000 };

struct stack_sample {
    struct perf_event_header header;
    uint64_t ip, room;
    char stack[ROOM];
    uint64_t used;
};

static struct stack_sample sample_numbered(uint64_t number)
{
    struct stack_sample sample = {{PERF_RECORD_SAMPLE, 0, sizeof sample}, number, ROOM};
    sample.used = hash_integer(number) % (ROOM + 1);
    for (size_t i = 0; i < ROOM; i++)
        sample.stack[i] = (char)(number + i);
    return sample;
}

static void check_next_sample(struct str *rest, const struct event_table *events, uint64_t number)
{
    struct stack_sample written = sample_numbered(number);
    struct perf_sample sample;
    assert_true(record_read_sample(events, record_at(rest->ptr), &sample));
    assert_int_equal(sample.ip, number);
    assert_true(str_equal(sample.stack, (struct str){written.stack, written.used}));
    assert_int_equal(sample.is_stack_copy_full, written.used == ROOM);
    if (written.used)
        assert_true(record_size(*rest) <= sizeof written - ROOM + written.used + sizeof(uint64_t));
    *rest = str_skip(*rest, record_size(*rest));
}

static void samples_survive_wrapping_and_shortening(void **state)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER};
    CLEANUP(events_deinit) struct event_table events = {0};
    events_add(&events, (struct str){(const char *)&attr, sizeof attr});
    struct perf_event_mmap_page control = {0};
    char data[RING_SIZE];
    struct ring ring = {.control = &control, .data = data, .size = RING_SIZE};
    CLEANUP(buffer_deinit) struct buffer out = {0};

    for (uint64_t round = 0, written = 0, checked = 0; round < ROUNDS; round++) {
        for (uint64_t count = round % (RING_SIZE / sizeof(struct stack_sample) + 1); count--;) {
            struct stack_sample sample = sample_numbered(written++);
            for (size_t i = 0; i < sizeof sample; i++)
                data[control.data_head++ % RING_SIZE] = ((const char *)&sample)[i];
        }
        out.len = 0;
        ring_drain(&ring, &events, &out);
        for (struct str rest = buffer_str(&out); rest.len;)
            check_next_sample(&rest, &events, checked++);
        assert_int_equal(checked, written);
        assert_int_equal(control.data_tail, control.data_head);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(samples_survive_wrapping_and_shortening)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
