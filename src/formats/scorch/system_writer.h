// Builds the chunks of system metrics, each of what is new since the last of its type.
#pragma once

#include "formats/scorch/chunk.h"
#include "formats/scorch/column.h"
#include "profile/system/system.h"

// All zeros is one that has written nothing.
struct system_writer {
    size_t measures, series, refusals, log_entries, settings;
    int64_t interval_ns;
    uint64_t ticks;
};

// Each fills an empty payload, or returns false if there is nothing to write.
bool system_writer_series(struct system_writer *writer, const struct system *system,
                          struct payload *payload);
bool system_writer_settings(struct system_writer *writer, const struct system *system,
                            struct payload *payload);

// Takes as many of the log's ticks from `first` on as belong in one chunk, which it describes.
struct chunk system_writer_ticks(struct system_writer *writer, const struct tick_log *log,
                                 size_t first, struct payload *payload);
