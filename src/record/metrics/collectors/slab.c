// The kernel's allocators: free blocks of pages, and its larger caches of objects.
// /proc/pagetypeinfo is left alone, as reading it holds up every allocation in a zone.

#include <stdio.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/metrics/collector.h"

// Listing the caches costs the kernel more than all other collectors do together.
#define CACHES_INTERVAL_NS (10 * SECOND_NS)

enum { SMALLEST_CACHE_SHOWN = 1 << 20, LONGEST_NAME = 64 };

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
    char name[LONGEST_NAME];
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
    readings_select(readings, name, bytes >= SMALLEST_CACHE_SHOWN);
    readings_put(readings, &size, bytes);
    readings_put(readings, &objects, columns[IN_USE]);
}

static struct error *put_caches(void *age_ns, struct host *host, struct readings *readings)
{
    struct str rest = host_read_optional(host, "/proc/slabinfo");
    if (!rest.len && host_has(host, "/proc/slabinfo"))
        readings_note(readings, "caches are not available: only root can read /proc/slabinfo");
    readings_forget(readings); // so that a cache which has gone doesn't hold on
    while (rest.len)
        put_cache(readings, str_take_until(&rest, '\n'));
    *(int64_t *)age_ns = 0;
    return NULL;
}

static struct error *collect(void *age_ns, struct host *host, struct readings *readings)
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

const struct collector collector_slab = {"slab", collect, sizeof(int64_t), put_caches};
