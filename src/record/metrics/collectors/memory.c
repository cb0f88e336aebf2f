// The collectors of memory: what it holds, paging, NUMA nodes and the kernel's allocators.

#include <stdio.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/metrics/collector.h"

// What memory holds, under the names of /proc/meminfo.

static const struct declaration sizes[] = {
    GAUGE("MemTotal", UNIT_BYTES, GOOD_NEITHER, "Memory that the kernel can use"),
    GAUGE("MemFree", UNIT_BYTES, GOOD_NEITHER, "Memory that holds nothing, not even caches"),
    GAUGE("MemAvailable", UNIT_BYTES, GOOD_HIGH, "Memory to be had without swapping"),
    GAUGE("Buffers", UNIT_BYTES, GOOD_NEITHER, "Cached blocks of disks"),
    GAUGE("Cached", UNIT_BYTES, GOOD_NEITHER, "Cached files, and shared memory"),
    GAUGE("SwapTotal", UNIT_BYTES, GOOD_NEITHER, "Swap space"),
    GAUGE("SwapFree", UNIT_BYTES, GOOD_HIGH, "Swap space that is not in use"),
    GAUGE("Active*", UNIT_BYTES, GOOD_NEITHER, "Memory that was used lately"),
    GAUGE("Inactive*", UNIT_BYTES, GOOD_NEITHER, "Memory that will be reclaimed first"),
    GAUGE("Dirty", UNIT_BYTES, GOOD_LOW, "Changes to files that have yet to be written"),
    GAUGE("Writeback", UNIT_BYTES, GOOD_LOW, "Changes to files that are being written"),
    GAUGE("AnonPages", UNIT_BYTES, GOOD_LOW, "Programs' heaps and stacks"),
    GAUGE("Mapped", UNIT_BYTES, GOOD_NEITHER, "Files that programs have mapped"),
    GAUGE("Shmem", UNIT_BYTES, GOOD_NEITHER, "Shared memory and tmpfs"),
    GAUGE("Slab", UNIT_BYTES, GOOD_LOW, "The kernel's own objects"),
    GAUGE("SUnreclaim", UNIT_BYTES, GOOD_LOW, "Kernel objects that can't be given up"),
    GAUGE("PageTables", UNIT_BYTES, GOOD_LOW, "Tables that translate addresses"),
    GAUGE("Committed_AS", UNIT_BYTES, GOOD_LOW, "Memory that programs have been promised"),
    GAUGE("*HugePages", UNIT_BYTES, GOOD_NEITHER, "Memory in transparent huge pages"),
    GAUGE("HugePages_*", UNIT_COUNT, GOOD_NEITHER, "Pages in the pool of huge pages"),
    LEFT_OUT("VmallocTotal Hugepagesize"), // constants
    GAUGE("*", UNIT_BYTES, GOOD_NEITHER, "A size in /proc/meminfo"),
};

static const struct declaration used =
    GAUGE("used", UNIT_BYTES, GOOD_LOW, "Memory that can't be had without swapping");
static const struct declaration swap_used =
    GAUGE("swap-used", UNIT_BYTES, GOOD_LOW, "Swap space in use");

static void put_difference(struct readings *readings, const struct declaration *series,
                           struct str text, const char *whole_key, const char *part_key)
{
    uint64_t whole, part;
    if (text_find_count(text, whole_key, &whole) && text_find_count(text, part_key, &part))
        readings_put(readings, series, (whole - MIN(part, whole)) * KIB);
}

static struct error *collect_memory(void *state, struct host *host, struct readings *readings)
{
    struct str rest;
    TRY(host_read(host, &rest, "/proc/meminfo"));
    put_difference(readings, &used, rest, "MemTotal:", "MemAvailable:");
    put_difference(readings, &swap_used, rest, "SwapTotal:", "SwapFree:");
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        struct str name = str_take_until(&line, ':');
        uint64_t size;
        if (text_take_count(&line, &size))
            readings_put_named(readings, sizes, name,
                               str_ends_with(line, "kB") ? size * KIB : size);
    }
    return NULL;
}

const struct collector collector_memory = {"memory", collect_memory};

// Paging, under the names of /proc/vmstat.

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

static struct error *collect_vm(void *state, struct host *host, struct readings *readings)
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

const struct collector collector_vm = {"vm", collect_vm};

// Each NUMA node's memory, and whether pages came from the node that was wanted.

static const struct declaration allocations[] = {
    COUNTER("numa_hit", UNIT_PER_SECOND, GOOD_NEITHER, "Pages allocated here, as was wanted"),
    COUNTER("numa_miss", UNIT_PER_SECOND, GOOD_LOW, "Pages allocated here, but wanted elsewhere"),
    COUNTER("numa_foreign", UNIT_PER_SECOND, GOOD_LOW,
            "Pages wanted here, but allocated elsewhere"),
    COUNTER("local_node", UNIT_PER_SECOND, GOOD_NEITHER,
            "Pages allocated here by this node's CPUs"),
    COUNTER("other_node", UNIT_PER_SECOND, GOOD_LOW, "Pages allocated here by another node's CPUs"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Pages allocated here under another policy"),
};

static const struct declaration node_sizes[] = {
    GAUGE("MemTotal", UNIT_BYTES, GOOD_NEITHER, "The node's memory", KIB),
    GAUGE("MemFree", UNIT_BYTES, GOOD_NEITHER, "The node's memory that holds nothing", KIB),
    LEFT_OUT("*"),
};

// A line ends with a name, a number and perhaps a unit; in meminfo it starts with "Node 0".
static void put_lines(struct readings *readings, const struct declaration *numa_series,
                      struct str rest)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        if (str_ends_with(line, "kB"))
            str_take_last_word(&line);
        struct str value = str_take_last_word(&line), name = str_take_last_word(&line);
        uint64_t count;
        if (text_take_count(&value, &count))
            readings_put_named(readings, numa_series, str_take_until(&name, ':'), count);
    }
}

static struct error *collect_numa(void *state, struct host *host, struct readings *readings)
{
    const char *folder = "/sys/devices/system/node";
    CLEANUP(listing_deinit) struct listing nodes = {0};
    TRY(host_list(host, &nodes, "%s", folder));
    VEC_EACH (node, &nodes.names) {
        if (!text_matches(*node, "node[0-9]*"))
            continue;
        readings_select(readings, str_of(*node), true);
        put_lines(readings, allocations, host_read_optional(host, "%s/%s/numastat", folder, *node));
        put_lines(readings, node_sizes, host_read_optional(host, "%s/%s/meminfo", folder, *node));
    }
    return NULL;
}

const struct collector collector_numa = {"numa", collect_numa};

// The kernel's allocators: free blocks of pages, and its larger caches of objects.
// /proc/pagetypeinfo is left alone, as reading it holds up every allocation in a zone.

// Listing the caches costs the kernel more than all other collectors do together.
#define CACHES_INTERVAL_NS (10 * SECOND_NS)

enum { MIN_CACHE_SHOWN = 1 << 20, MAX_NAME_LENGTH = 64 };

static const struct declaration free_blocks[] = {
    GAUGE("*", UNIT_COUNT, GOOD_NEITHER, "Free blocks of 2^order pages, in a node's zone"),
};
static const struct declaration size = GAUGE(
    "size", UNIT_BYTES, GOOD_LOW, "Memory that a cache of kernel objects takes", .holds = true);
static const struct declaration objects =
    GAUGE("objects", UNIT_COUNT, GOOD_LOW, "Kernel objects in use", .holds = true);

// A line is "Node 0, zone Normal" and a count for each order.
static void put_zone(struct readings *readings, struct str line)
{
    char name[MAX_NAME_LENGTH];
    struct str node = str_take_until(&line, ',');
    node = str_take_last_word(&node);
    str_take_word(&line);
    struct str zone = str_take_word(&line);
    snprintf(name, sizeof name, "node%.*s/%.*s", STR_ARGS(node), STR_ARGS(zone));
    readings_select(readings, str_of(name), true);
    uint64_t count;
    for (int order = 0; text_take_count(&line, &count); order++) {
        snprintf(name, sizeof name, "free-order-%d", order);
        readings_put_named(readings, free_blocks, str_of(name), count);
    }
}

// A line is "NAME IN_USE OBJECTS SIZE PER_SLAB PAGES_PER_SLAB : tunables ...".
static void put_cache(struct readings *readings, struct str line)
{
    enum { IN_USE, OBJECTS, SIZE, PER_SLAB, PAGES, COLUMN_COUNT };
    struct str name = str_take_word(&line);
    uint64_t columns[COLUMN_COUNT];
    if (text_take_counts(&line, columns, COLUMN_COUNT) < COLUMN_COUNT || !columns[PER_SLAB])
        return;
    uint64_t slabs = (columns[OBJECTS] + columns[PER_SLAB] - 1) / columns[PER_SLAB];
    uint64_t bytes = slabs * columns[PAGES] * (uint64_t)getpagesize();
    readings_select(readings, name, bytes >= MIN_CACHE_SHOWN);
    readings_put(readings, &size, bytes);
    readings_put(readings, &objects, columns[IN_USE]);
}

// Short runs that follow each other share a reading.
static struct str read_caches(struct host *host)
{
    struct recent_text *recent = host->slab_caches;
    if (recent && recent->text.len && clock_now_ns() - recent->read_ns < SECOND_NS)
        return buffer_str(&recent->text);
    struct str text = host_read_optional(host, "/proc/slabinfo");
    if (recent) {
        recent->text.len = 0;
        buffer_add(&recent->text, text);
        recent->read_ns = clock_now_ns();
    }
    return text;
}

static struct error *put_caches(void *age_ns, struct host *host, struct readings *readings)
{
    struct str rest = read_caches(host);
    if (!rest.len && host_has(host, "/proc/slabinfo"))
        readings_note(readings, "caches are not available: only root can read /proc/slabinfo");
    readings_forget(readings); // so that a cache which has gone doesn't hold on
    while (rest.len)
        put_cache(readings, str_take_until(&rest, '\n'));
    *(int64_t *)age_ns = 0;
    return NULL;
}

static struct error *collect_slab(void *age_ns, struct host *host, struct readings *readings)
{
    *(int64_t *)age_ns += readings->elapsed_ns;
    if (*(int64_t *)age_ns >= CACHES_INTERVAL_NS)
        TRY(put_caches(age_ns, host, readings));
    struct str rest;
    TRY(host_read(host, &rest, "/proc/buddyinfo"));
    while (rest.len)
        put_zone(readings, str_take_until(&rest, '\n'));
    return NULL;
}

const struct collector collector_slab = {"slab", collect_slab, sizeof(int64_t), .init = put_caches};
