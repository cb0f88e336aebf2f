// Formats values as people read them: "1,234", "2.31 s", "14.5 MiB".
//
// All output uses these functions, so an amount looks the same everywhere. web/ui/amount.ts does
// the same for the HTML report, and the two must agree digit for digit.
#pragma once

#include "base/buffer.h"
#include "base/number.h"

// With commas between thousands, and at most three decimals.
void amount_print_number(struct buffer *buffer, union value value, bool is_float);

// Times and sizes get three significant digits and a fitting unit. A count is the number alone,
// and any other unit follows its number.
void amount_print(struct buffer *buffer, union value value, bool is_float, const char *unit);

static inline void amount_print_integer(struct buffer *buffer, int64_t number, const char *unit)
{
    amount_print(buffer, (union value){.integer = number}, false, unit);
}

static inline void amount_print_float(struct buffer *buffer, double number, const char *unit)
{
    amount_print(buffer, (union value){.floating = number}, true, unit);
}

// A share as "4.1%": with one decimal, but none from 100% and two below 0.1%.
void amount_print_percent(struct buffer *buffer, double share);

// The same with its sign: "+4.1%".
void amount_print_change(struct buffer *buffer, double share);

// The change as a share of `before`, or else "new" or "gone".
void amount_print_growth(struct buffer *buffer, double before, double after);
