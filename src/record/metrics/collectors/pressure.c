// The share of time for which threads were held up by a lack of CPU, memory or I/O.

#include "record/metrics/collectors/pressure.h"

// The kernel counts microseconds.
#define STALL(name, help) COUNTER(name, UNIT_PERCENT, GOOD_LOW, help, 1e-4)

static const struct {
    const char *resource;
    struct declaration some, full;
} stalls[] = {
    {"cpu", STALL("cpu-some", "Time in which some thread waited for a CPU"),
     STALL("cpu-full", "Time in which all work waited for a CPU")},
    {"memory", STALL("memory-some", "Time in which some thread waited for memory"),
     STALL("memory-full", "Time in which all work waited for memory")},
    {"io", STALL("io-some", "Time in which some thread waited for a disk"),
     STALL("io-full", "Time in which all work waited for a disk")},
    {"irq", .full = STALL("irq-full", "Time lost to interrupts")},
};

// A line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS".
bool pressure_put(struct host *host, struct readings *readings, const char *folder,
                  const char *ending)
{
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        struct str rest = host_read_optional(host, "%s/%s%s", folder, stalls[i].resource, ending);
        while (rest.len) {
            struct str line = str_take_until(&rest, '\n');
            const struct declaration *series =
                str_starts_with(line, "some") ? &stalls[i].some : &stalls[i].full;
            struct str total = str_take_last_word(&line);
            uint64_t total_us;
            if (!series->name || !str_is(str_take_until(&total, '='), "total") ||
                !text_take_count(&total, &total_us))
                continue;
            readings_put(readings, series, total_us);
            is_found = true;
        }
    }
    return is_found;
}

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    if (pressure_put(host, readings, "/proc/pressure", ""))
        return NULL;
    return error_new(ERROR_SYSTEM, "can't read /proc/pressure, which needs Linux 4.20 with "
                                   "CONFIG_PSI, and on some systems psi=1 at boot");
}

const struct collector collector_pressure = {"pressure", collect};
