#include "profile/system/tick_log.h"

// The low two bits of an entry. The rest is the step from the series before, in zigzag.
enum entry_form { FORM_GAP, FORM_ZERO, FORM_AMOUNT, FORM_AMOUNT_AND_DIVISOR };

enum {
    FORM_BITS = 2,
    ENTRIES_PER_REPEAT = 16, // so listing all adds at most a sixteenth
};

void tick_log_add(struct tick_log *log, uint32_t series, struct reading reading)
{
    enum entry_form form = reading.is_present ? FORM_ZERO : FORM_GAP;
    if (reading.divisor)
        form = FORM_AMOUNT_AND_DIVISOR;
    else if (reading.amount)
        form = FORM_AMOUNT;
    buffer_add_varint(&log->entries,
                      zigzag((int64_t)series - log->last_series) << FORM_BITS | form);
    if (form >= FORM_AMOUNT)
        buffer_add_varint(&log->numbers, reading.amount);
    if (form == FORM_AMOUNT_AND_DIVISOR)
        buffer_add_varint(&log->numbers, reading.divisor);
    log->last_series = series;
    log->entry_count++;
}

struct reading tick_log_take(struct cursor *entries, struct cursor *numbers, uint64_t *series)
{
    uint64_t entry = cursor_varint(entries);
    enum entry_form form = entry & ((1 << FORM_BITS) - 1);
    *series += unzigzag(entry >> FORM_BITS);
    struct reading reading = {.is_present = form != FORM_GAP};
    if (form >= FORM_AMOUNT)
        reading.amount = cursor_varint(numbers);
    if (form == FORM_AMOUNT_AND_DIVISOR)
        reading.divisor = cursor_varint(numbers);
    return reading;
}

void tick_log_end_tick(struct tick_log *log, struct tick tick)
{
    VEC_PUSH(&log->ticks, {tick, log->entry_count, log->entries.len, log->numbers.len});
    log->since_all += log->entry_count + 1;
    log->entry_count = log->last_series = 0;
}

bool tick_log_wants_all(struct tick_log *log, size_t series_count)
{
    if (log->since_all / ENTRIES_PER_REPEAT < series_count)
        return false;
    log->since_all = 0;
    return true;
}

void tick_log_clear(struct tick_log *log)
{
    log->ticks.len = log->entries.len = log->numbers.len = 0;
}

void tick_log_deinit(struct tick_log *log)
{
    VEC_FREE(&log->ticks);
    buffer_deinit(&log->entries);
    buffer_deinit(&log->numbers);
}
