// The collectors of what the CPUs do: their time, scheduling and interrupts.

#include <math.h>

#include "base/number.h"
#include "record/metrics/collector.h"

// How the CPUs spent their time, together and each, and how many threads wanted one.

// The columns of /proc/stat.
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, STATE_COUNT };

static const struct declaration states[STATE_COUNT] = {
    RATIO("user", UNIT_PERCENT, GOOD_NEITHER, "Time in programs, virtual machines included", 100),
    RATIO("nice", UNIT_PERCENT, GOOD_NEITHER, "Time in programs of lowered priority", 100),
    RATIO("system", UNIT_PERCENT, GOOD_LOW, "Time in the kernel, outside interrupts", 100),
    RATIO("idle", UNIT_PERCENT, GOOD_NEITHER, "Time with nothing to do", 100),
    RATIO("iowait", UNIT_PERCENT, GOOD_LOW, "Idle time while a thread waited for a disk", 100),
    RATIO("irq", UNIT_PERCENT, GOOD_LOW, "Time in hardware interrupts", 100),
    RATIO("softirq", UNIT_PERCENT, GOOD_LOW, "Time in work that interrupts left for later", 100),
    RATIO("steal", UNIT_PERCENT, GOOD_LOW, "Time that the hypervisor gave to others", 100),
};

static const struct declaration busy = RATIO(
    "busy", UNIT_PERCENT, GOOD_NEITHER, "Time spent working: all but idle, iowait and steal", 100);

enum { ONLINE, RUN_QUEUE, BLOCKED, SWITCHES, FORKS };

static const struct declaration scheduling[] = {
    GAUGE("online", UNIT_COUNT, GOOD_NEITHER, "CPUs in service"),
    GAUGE("run-queue", UNIT_COUNT, GOOD_LOW, "Threads that are on a CPU or waiting for one"),
    GAUGE("blocked", UNIT_COUNT, GOOD_LOW, "Threads that are waiting for a disk"),
    COUNTER("context-switches", UNIT_PER_SECOND, GOOD_LOW, "Changes of the thread on a CPU"),
    COUNTER("forks", UNIT_PER_SECOND, GOOD_NEITHER, "Processes and threads started"),
};

static const struct declaration loads[] = {
    GAUGE("load-1", UNIT_RATIO, GOOD_LOW, "Runnable and blocked threads, over a minute", 0.01),
    GAUGE("load-5", UNIT_RATIO, GOOD_LOW, "Runnable and blocked threads, over 5 minutes", 0.01),
    GAUGE("load-15", UNIT_RATIO, GOOD_LOW, "Runnable and blocked threads, over 15 minutes", 0.01),
};

static void put_shares(struct readings *readings, struct str line)
{
    uint64_t spent[STATE_COUNT] = {0}, total = 0;
    text_take_counts(&line, spent, STATE_COUNT);
    for (int i = 0; i < STATE_COUNT; i++)
        total += spent[i];
    readings_put_ratio(readings, &busy, total - spent[IDLE] - spent[IOWAIT] - spent[STEAL], total);
    for (int i = 0; i < STATE_COUNT; i++)
        readings_put_ratio(readings, &states[i], spent[i], total);
}

static void put_loads(struct readings *readings, struct str line)
{
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        double load;
        if (number_parse_float(str_take_word(&line), &load))
            readings_put(readings, &loads[i], (uint64_t)llround(load * 100));
    }
}

static struct error *collect_cpu(void *state, struct host *host, struct readings *readings)
{
    struct str rest;
    TRY(host_read(host, &rest, "/proc/stat"));
    uint64_t online = 0, count;
    while (str_starts_with(rest, "cpu")) {
        struct str line = str_take_until(&rest, '\n');
        struct str name = str_take_word(&line);
        online += !str_is(name, "cpu");
        readings_select(readings, str_is(name, "cpu") ? STR("") : name, true);
        put_shares(readings, line);
    }
    if (!online)
        return error_new("/proc/stat lists no CPU");
    readings_select(readings, STR(""), true);
    readings_put(readings, &scheduling[ONLINE], online);
    if (text_find_count(rest, "procs_running", &count))
        readings_put(readings, &scheduling[RUN_QUEUE],
                     count - (count > 0)); // less the reader itself
    readings_put_found(readings, &scheduling[BLOCKED], rest, "procs_blocked");
    readings_put_found(readings, &scheduling[SWITCHES], rest, "ctxt");
    readings_put_found(readings, &scheduling[FORKS], rest, "processes");
    put_loads(readings, host_read_optional(host, "/proc/loadavg"));
    return NULL;
}

const struct collector collector_cpu = {"cpu", collect_cpu};

// Interrupts, hard and soft: by source and by CPU. A series for each pair of those would come to
// tens of thousands on a large machine.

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

static struct error *collect_interrupts(void *untyped, struct host *host, struct readings *readings)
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

static void deinit_interrupts(void *untyped)
{
    struct interrupts_state *state = untyped;
    buffer_deinit(&state->heading);
    buffer_deinit(&state->name);
    VEC_FREE(&state->counts);
    VEC_FREE(&state->sums);
}

const struct collector collector_interrupts = {
    "interrupts", collect_interrupts, sizeof(struct interrupts_state), .deinit = deinit_interrupts};
