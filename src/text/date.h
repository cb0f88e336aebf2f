// Dates, which are held as nanoseconds since 1970.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/number.h"

#define DAY_NS (86400 * SECOND_NS)

int64_t date_now_ns(void);

// Reads a day, a time as ISO 8601 or git writes it, or an age such as "7d". Without a zone it is in
// UTC. A day or a minute is a stretch of time, so this gives its first and its last nanosecond.
MUST_CHECK struct error *date_parse(struct str text, int64_t *first_ns, int64_t *last_ns);

// Adds it as in "2026-03-01T12:00:00Z".
void date_print(int64_t date_ns, struct buffer *buffer);
