// Finds an input's format from its content.
#pragma once

#include "formats/format.h"

// Finds the format of an input that has not been read from, or NULL.
MUST_CHECK struct error *format_detect(struct input *input, const struct format **format);

// Where that found none: an error that says what the input is instead, as far as that can be told.
MUST_CHECK struct error *format_explain_unknown(struct input *input);
