// The work of each block device, and how long it took.

#include "record/metrics/collector.h"

enum { SECTOR = 512 }; // in this file, whatever the device's own is

// The columns of /proc/diskstats; Linux 4.18 added discards, and 5.5 flushes.
enum {
    READS,
    READ_MS = 3,
    WRITES,
    WRITE_MS = 7,
    IN_FLIGHT,
    BUSY_MS,
    QUEUED_MS,
    DISCARDS,
    DISCARDED = 13,
    DISCARD_MS,
    FLUSHES,
    COLUMN_COUNT
};

static const struct declaration columns[COLUMN_COUNT] = {
    COUNTER("reads", UNIT_PER_SECOND, GOOD_NEITHER, "Reads completed"),
    COUNTER("reads-merged", UNIT_PER_SECOND, GOOD_NEITHER, "Reads joined to a neighbour"),
    COUNTER("read-bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data read", SECTOR),
    [WRITES] = COUNTER("writes", UNIT_PER_SECOND, GOOD_NEITHER, "Writes completed"),
    COUNTER("writes-merged", UNIT_PER_SECOND, GOOD_NEITHER, "Writes joined to a neighbour"),
    COUNTER("write-bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data written", SECTOR),
    [IN_FLIGHT] =
        GAUGE("in-flight", UNIT_COUNT, GOOD_LOW, "Requests that the device has yet to complete"),
    [DISCARDS] = COUNTER("discards", UNIT_PER_SECOND, GOOD_NEITHER, "Discards completed"),
    [DISCARDED] =
        COUNTER("discard-bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data discarded", SECTOR),
    [FLUSHES] = COUNTER("flushes", UNIT_PER_SECOND, GOOD_NEITHER, "Flushes of the device's cache"),
};

enum { UTILISATION, QUEUE, LATENCY, READ_LATENCY, WRITE_LATENCY };

// The kernel counts milliseconds, in 32 bits.
static const struct declaration figures[] = {
    COUNTER("utilisation", UNIT_PERCENT, GOOD_LOW, "Time with a request in flight", 0.1, true),
    COUNTER("queue", UNIT_RATIO, GOOD_LOW, "Mean requests, waiting or in flight", 1e-3, true),
    RATIO("latency", UNIT_NANOSECONDS, GOOD_LOW, "Time for a request, with waiting", 1e6, true),
    RATIO("read-latency", UNIT_NANOSECONDS, GOOD_LOW, "Time for a read", 1e6, true),
    RATIO("write-latency", UNIT_NANOSECONDS, GOOD_LOW, "Time for a write", 1e6, true),
};

static void put_disk(struct readings *readings, const uint64_t *column, size_t count)
{
    readings_put(readings, &figures[UTILISATION], column[BUSY_MS]);
    readings_put(readings, &figures[QUEUE], column[QUEUED_MS]);
    readings_put_ratio(readings, &figures[LATENCY],
                       (uint32_t)(column[READ_MS] + column[WRITE_MS] + column[DISCARD_MS]),
                       column[READS] + column[WRITES] + column[DISCARDS]);
    readings_put_ratio(readings, &figures[READ_LATENCY], column[READ_MS], column[READS]);
    readings_put_ratio(readings, &figures[WRITE_LATENCY], column[WRITE_MS], column[WRITES]);
    for (size_t i = 0; i < count; i++)
        if (columns[i].name)
            readings_put(readings, &columns[i], column[i]);
}

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    struct str rest;
    TRY(host_read(host, &rest, "/proc/diskstats"));
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        uint64_t device[2], values[COLUMN_COUNT] = {0};
        text_take_counts(&line, device, COUNT_OF(device));
        struct str name = str_take_word(&line);
        size_t count = text_take_counts(&line, values, COLUMN_COUNT);
        if (count <= QUEUED_MS)
            continue;
        // A partition's work is in its disk's figures already.
        bool is_used = values[READS] || values[WRITES];
        if (is_used && host_has(host, "/sys/class/block/%.*s/partition", STR_ARGS(name)))
            continue;
        readings_select(readings, name, is_used);
        put_disk(readings, values, count);
    }
    return NULL;
}

const struct collector collector_disk = {"disk", collect};
