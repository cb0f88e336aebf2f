// Finds an input's format from its content, never from its name.
//
// JSON is recognised by the paths of its keys (see json/sniff.h). Anything else is shown to each
// format's `sniff`, which sees only the first bytes, and the most certain one wins.
#pragma once

#include "formats/format.h"

// Finds the format of an input that has not been read from, or NULL.
MUST_CHECK struct error *format_detect(struct input *input, const struct format **format);

// Where that found none: an error that says what the input is instead, as far as that can be told.
MUST_CHECK struct error *format_explain_unknown(struct input *input);

// Fails for UTF-16 that the input did not decode, whichever format it is in.
MUST_CHECK struct error *format_check_encoding(struct str head);
