// How the CPUs spent their time, together and each, and how many threads wanted one.

#include <math.h>

#include "base/number.h"
#include "record/metrics/collector.h"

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

static struct error *collect(void *state, struct host *host, struct readings *readings)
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
        return error_new(ERROR_BAD_INPUT, "/proc/stat lists no CPU");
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

const struct collector collector_cpu = {"cpu", collect};
