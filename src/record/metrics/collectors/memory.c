// What memory holds, under the names of /proc/meminfo.

#include "record/metrics/collector.h"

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

static struct error *collect(void *state, struct host *host, struct readings *readings)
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

const struct collector collector_memory = {"memory", collect};
