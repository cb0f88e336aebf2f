// Paging, under the names of /proc/vmstat.

#include "record/metrics/collector.h"

// The file doesn't say which are counters, and "nr_" is no sure sign of a gauge.
static const struct declaration events[] = {
    COUNTER("pgfault", UNIT_PER_SECOND, GOOD_LOW, "Page faults of any kind"),
    COUNTER("pgmajfault", UNIT_PER_SECOND, GOOD_LOW, "Page faults that waited for a disk"),
    COUNTER("pgpgin", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data read from disks", KIB),
    COUNTER("pgpgout", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data written to disks", KIB),
    COUNTER("pswpin", UNIT_PER_SECOND, GOOD_LOW, "Pages read from swap"),
    COUNTER("pswpout", UNIT_PER_SECOND, GOOD_LOW, "Pages written to swap"),
    COUNTER("oom_kill", UNIT_PER_SECOND, GOOD_LOW, "Processes killed for lack of memory"),
    COUNTER("allocstall*", UNIT_PER_SECOND, GOOD_LOW, "Allocations that had to reclaim memory"),
    COUNTER("compact_stall", UNIT_PER_SECOND, GOOD_LOW, "Allocations that had to compact memory"),
    COUNTER("pgscan_*", UNIT_PER_SECOND, GOOD_LOW, "Pages examined for reclaiming"),
    COUNTER("pgsteal_*", UNIT_PER_SECOND, GOOD_LOW, "Pages reclaimed"),
    COUNTER("pgalloc_*", UNIT_PER_SECOND, GOOD_NEITHER, "Pages allocated"),
    COUNTER("pgfree", UNIT_PER_SECOND, GOOD_NEITHER, "Pages freed"),
    COUNTER("workingset_refault*", UNIT_PER_SECOND, GOOD_LOW,
            "Reclaimed pages that were needed again"),
    COUNTER("thp_fault_alloc", UNIT_PER_SECOND, GOOD_NEITHER, "Page faults that got a huge page"),
    COUNTER("thp_fault_fallback", UNIT_PER_SECOND, GOOD_LOW, "Page faults that found no huge page"),
    COUNTER("numa_miss numa_foreign numa_other", UNIT_PER_SECOND, GOOD_LOW,
            "Pages allocated away from the node that asked"),
    COUNTER("nr_dirtied", UNIT_PER_SECOND, GOOD_NEITHER, "Pages of files that were changed"),
    COUNTER("nr_written", UNIT_PER_SECOND, GOOD_NEITHER, "Pages of files that were written back"),
    COUNTER("nr_vmscan_* nr_throttled_written nr_foll_pin_* nr_tlb_*", UNIT_PER_SECOND,
            GOOD_NEITHER, "Events in /proc/vmstat"),
    GAUGE("nr_* workingset_nodes", UNIT_COUNT, GOOD_NEITHER,
          "A level in /proc/vmstat, mostly in pages"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Events in /proc/vmstat"),
};

static const struct declaration minor_faults =
    COUNTER("minor-faults", UNIT_PER_SECOND, GOOD_LOW, "Page faults that needed no disk");

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    struct str rest;
    TRY(host_read(host, &rest, "/proc/vmstat"));
    uint64_t faults, major_faults;
    if (text_find_count(rest, "pgfault", &faults) &&
        text_find_count(rest, "pgmajfault", &major_faults))
        readings_put(readings, &minor_faults, faults - major_faults);
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        struct str name = str_take_word(&line);
        uint64_t count;
        if (text_take_count(&line, &count))
            readings_put_named(readings, events, name, count);
    }
    return NULL;
}

const struct collector collector_vm = {"vm", collect};
