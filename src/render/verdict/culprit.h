// Writes the answer of a search for a commit: which one it is, its verdict, and the lines of its
// diff that touch the cause.
#pragma once

#include "experiment/revisions/bisect.h"
#include "json/writer.h"

// The verdict is that of the answer's runs.
void culprit_print_text(const struct bisect_answer *answer, const struct verdict *verdict,
                        bool has_colour, struct buffer *out);
void culprit_print_markdown(const struct bisect_answer *answer, const struct verdict *verdict,
                            struct buffer *out);
void culprit_print_json(const struct bisect_answer *answer, const struct verdict *verdict,
                        struct buffer *out);
