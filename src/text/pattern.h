// Regular expressions in Perl's syntax, through PCRE2. A pattern matches anywhere in a text, which
// need not be valid UTF-8.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/str.h"

// One thread at a time may match with a pattern.
struct pattern;

MUST_CHECK struct error *pattern_new(struct str source, struct pattern **pattern);

// Fails if the pattern needs an unreasonable amount of work on this text.
MUST_CHECK struct error *pattern_match(struct pattern *pattern, struct str text, bool *matches);

// As pattern_new, but ^ and $ match at each line.
MUST_CHECK struct error *pattern_new_for_lines(struct str source, struct pattern **pattern);

bool pattern_has_group(const struct pattern *pattern);

// Gives the first group of the last match that has it. Its pointer is NULL if there is none.
MUST_CHECK struct error *pattern_find_last_group(struct pattern *pattern, struct str text,
                                                 struct str *group);

const char *pattern_source(const struct pattern *pattern);
void pattern_free(struct pattern *pattern);
