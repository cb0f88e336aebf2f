// Puts system metrics and findings into words.
//
// A finding is shown as its rule's headline, then the *evidence*, which says which series met the
// rule and with what values, and then the rule's advice. The terminal, JSON and the HTML report
// share this wording.
#pragma once

#include "base/buffer.h"
#include "system/findings.h"

// With about three digits: "12.5%", "1.20 MiB/s", "4,312/s", "0.25 cores". A gap is "-".
void series_print_value(struct buffer *buffer, double value, struct str unit);

// Settings are text, and stay so, but for the sizes in the machine's description: "23.5 GiB".
void setting_print_value(struct buffer *buffer, struct str collector, struct str name,
                         struct str value);

// A clause such as "latency of sda went from 1 ms to 9 ms". It may hold a file's own text.
void finding_print_clause(struct buffer *buffer, const struct finding *finding);

// The same as a sentence, to follow the rule's headline.
void finding_print_evidence(struct buffer *buffer, const struct finding *finding);

// The headline and the evidence.
void finding_print_message(struct buffer *buffer, const struct finding *finding);
