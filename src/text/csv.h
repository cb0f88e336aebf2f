// Writes fields of comma-separated values, as RFC 4180 defines them.
#pragma once

#include "base/buffer.h"

// Adds text so that it stays text: quoted where it needs that, and with a ' before what a
// spreadsheet would take for a formula.
void csv_add_text(struct buffer *buffer, struct str text);
