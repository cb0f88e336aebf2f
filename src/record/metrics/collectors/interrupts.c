// Interrupts, hard and soft: by source and by CPU. A series for each pair of those would come to
// tens of thousands on a large machine.

#include "record/metrics/collector.h"

// The kernel counts in 32 bits, so sums are taken in as many.
static const struct declaration hard =
    COUNTER("hard", UNIT_PER_SECOND, GOOD_LOW,
            "Hardware interrupts, in all, from one source or on one CPU", .is_32_bits = true);
static const struct declaration soft =
    COUNTER("soft", UNIT_PER_SECOND, GOOD_LOW,
            "Software interrupts, in all, of one kind or on one CPU", .is_32_bits = true);

struct interrupts_state {
    struct buffer heading, name;
    number_list counts, sums; // for each CPU
};

// A numbered line ends with its device's name; one such as "LOC" needs no more.
static struct str name_source(struct buffer *name, struct str label, struct str description)
{
    name->len = 0;
    buffer_add(name, label);
    if (label.len && char_is_digit(label.ptr[0]) && str_trim(description).len) {
        buffer_add_char(name, ' ');
        buffer_add(name, str_take_last_word(&description));
    }
    return buffer_str(name);
}

static uint32_t put_source(struct interrupts_state *state, struct readings *readings,
                           const struct declaration *series, struct str line)
{
    struct str label = str_trim(str_take_until(&line, ':'));
    size_t count = text_take_counts(&line, state->counts.items, state->counts.len);
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (uint32_t)state->counts.items[i];
        if (count == state->counts.len) // "ERR" has one number for all CPUs
            state->sums.items[i] += state->counts.items[i];
    }
    readings_select(readings, name_source(&state->name, label, line), sum != 0);
    readings_put(readings, series, sum);
    return sum;
}

static void put_table(struct interrupts_state *state, struct readings *readings,
                      const struct declaration *series, struct str rest)
{
    struct str heading = str_take_until(&rest, '\n');
    size_t cpu_count = 0;
    for (struct str words = heading; str_take_word(&words).len;)
        cpu_count++;
    state->sums.len = 0;
    VEC_RESIZE(&state->sums, cpu_count, 0);
    VEC_RESIZE(&state->counts, cpu_count, 0);
    uint32_t total = 0;
    while (rest.len)
        total += put_source(state, readings, series, str_take_until(&rest, '\n'));
    readings_select(readings, STR(""), true);
    readings_put(readings, series, total);
    VEC_EACH (sum, &state->sums) {
        struct str number = str_take_word(&heading);
        if (!str_starts_with(number, "CPU"))
            continue;
        state->name.len = 0;
        buffer_printf(&state->name, "cpu%.*s", STR_ARGS(str_skip(number, strlen("CPU"))));
        readings_select(readings, buffer_str(&state->name), true);
        readings_put(readings, series, (uint32_t)*sum);
    }
}

static struct error *collect(void *untyped, struct host *host, struct readings *readings)
{
    struct interrupts_state *state = untyped;
    struct str text;
    TRY(host_read(host, &text, "/proc/interrupts"));
    // A CPU that comes or goes takes its counts into or out of every sum.
    struct str heading = str_take_until(&(struct str){text.ptr, text.len}, '\n');
    if (!str_equal(heading, buffer_str(&state->heading))) {
        readings_forget(readings);
        state->heading.len = 0;
        buffer_add(&state->heading, heading);
    }
    put_table(state, readings, &hard, text);
    text = host_read_optional(host, "/proc/softirqs");
    if (text.len)
        put_table(state, readings, &soft, text);
    return NULL;
}

static void deinit(void *untyped)
{
    struct interrupts_state *state = untyped;
    buffer_deinit(&state->heading);
    buffer_deinit(&state->name);
    VEC_FREE(&state->counts);
    VEC_FREE(&state->sums);
}

const struct collector collector_interrupts = {"interrupts", collect,
                                               sizeof(struct interrupts_state), .deinit = deinit};
