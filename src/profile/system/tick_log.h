// A tick log holds exact readings until they are written to a file.
//
// A tick lists only the series that have news: a gauge that changed, a counter that rose, or a gap
// that began. An idle process therefore takes no room. The entries are already encoded as
// docs/reference/scorch-format.md describes.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/system/series.h"

struct logged_tick {
    struct tick tick;
    uint32_t entry_count;
    size_t entries_end, numbers_end;
};

// All zeros is empty.
struct tick_log {
    VEC(struct logged_tick) ticks;
    struct buffer entries, numbers;
    uint32_t entry_count, last_series; // of the open tick
    uint64_t since_all;                // entries since every series was listed
};

void tick_log_add(struct tick_log *log, uint32_t series, struct reading reading);
void tick_log_end_tick(struct tick_log *log, struct tick tick);

// Whether this tick should list every series that is present. That is done now and then, so that a
// reader which has lost a part of the file learns again of those that never change.
bool tick_log_wants_all(struct tick_log *log, size_t series_count);

// Forgets the ticks, once they are stored elsewhere.
void tick_log_clear(struct tick_log *log);
void tick_log_deinit(struct tick_log *log);

// Takes an entry. `series` holds that of the one before it in the tick, or 0.
struct reading tick_log_take(struct cursor *entries, struct cursor *numbers, uint64_t *series);
