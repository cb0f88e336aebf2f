// The terms of system metrics. A measure is a quantity, such as the bytes that a disk has read. A
// series is one measure of one instance, such as the disk "sda", and has a reading at each tick.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A series' unit is that of its values as they are shown: one of these, or of samples.h, or any
// other word.
#define UNIT_PER_SECOND "count/s"
#define UNIT_BYTES_PER_SECOND "bytes/s"
#define UNIT_PERCENT "percent"
#define UNIT_CORES "cores" // CPU time over wall time
#define UNIT_RATIO "ratio" // a plain number with a fraction

// How readings become values. Files hold the numbers of both enums.
enum series_kind {
    SERIES_GAUGE,   // scale * the reading, taken as signed
    SERIES_COUNTER, // scale * its rise in a second
    SERIES_RATIO,   // scale * the rise of one counter over that of another; a gap if that is 0
    SERIES_KIND_COUNT,
};

enum series_good { GOOD_NEITHER, GOOD_LOW, GOOD_HIGH, GOOD_COUNT };

// What a collector declares.
struct series_spec {
    enum series_kind kind;
    const char *unit;
    enum series_good good;
    const char *help;
    double scale;    // 0 stands for 1
    bool is_32_bits; // so it may wrap there; any other fall of a counter is a reset, and a gap
    bool holds;      // a tick without a reading means "as before", until system_end_series
};

// What all instances share. Text is held as ids for system_text.
struct measure {
    uint32_t collector, name, unit, help;
    enum series_kind kind;
    enum series_good good;
    double scale;
    bool is_weighted; // a tick counts by its divisor, such as its requests, and not by its length
};

// Of one tick: a gauge's level, or how far counters rose.
struct reading {
    bool is_present;
    uint64_t amount, divisor; // only a ratio has a divisor
};

struct series {
    uint32_t measure;
    uint32_t instance;    // text: empty for the whole machine, "name/pid" for a process
    uint32_t unavailable; // text: why this machine can't give it; empty if it can

    // The rest serves filling.
    uint32_t put_tick;
    struct reading now;
    uint64_t last_amount, last_divisor; // as put
    bool has_last : 1, is_32_bits : 1, holds : 1, is_awaited : 1, has_news : 1;
};

// Covers the `span_ns` up to `time_ns`. The first of a profile has no span, and so only gauges.
struct tick {
    int64_t time_ns, span_ns;
};
