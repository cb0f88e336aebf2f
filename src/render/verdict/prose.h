// The phrases and sentences that a verdict is worded in.
//
// The terminal, Markdown, tooltips and the HTML report all describe a verdict, and must say the
// same. They build their text from these functions, each of which adds to the buffer of a `struct
// prose`. prose.c has the phrases and the headline, remarks.c the totals and the remarks under
// them, and gate.c the gate's result.
#pragma once

#include "base/buffer.h"
#include "compare/verdict.h"

struct prose {
    const struct verdict *verdict;
    struct buffer *out;
    bool is_markdown, is_in_table;
};

// The program's own text, such as a name: it stays text whatever it holds.
void prose_quote(const struct prose *prose, struct str text);
void prose_function(const struct prose *prose, uint32_t name);

// Shortens a long name, but keeps what tells it from the others that the verdict mentions.
void verdict_print_name(const struct verdict *verdict, uint32_t name, struct buffer *out);

// The innermost frames of the way to the change's function. They always include one of the
// program's own, if there is any.
void prose_call_path(const struct prose *prose, const struct change *change);

// "base" or "new", or else the name of the variant.
const char *prose_side(const struct prose *prose, enum side side);

// "its own code", "with what it calls" and so on.
void prose_scope(const struct prose *prose, const struct change *change);

// In the verdict's unit. With a sign, a value that shows as zero has none.
void prose_amount(const struct prose *prose, double amount);
void prose_signed_amount(const struct prose *prose, double amount);

// "3.1%" of `base`. A total can be zero, as of leaks, and this then gives the amount.
void prose_size_against(const struct prose *prose, double amount, double base);

// "+3.1% to +3.9%", of the estimate's own base.
void prose_range(const struct prose *prose, const struct estimate *estimate);

// A share of the base total: "+3.1%".
void prose_share(const struct prose *prose, double amount);

// "+3.1% to +3.9%", of the base total.
void prose_interval(const struct prose *prose, const struct estimate *estimate);

// "+3.5% of the total (95%: +3.1% to +3.9%)", and whether that could be drift.
void prose_sized_change(const struct prose *prose, const struct estimate *estimate);

// "117 ms → 153 ms (+30%)", or "(new)" or "(gone)".
void prose_before_and_after(const struct prose *prose, const struct estimate *estimate);

// Why a tested change of a total is not significant: "within noise" and so on.
const char *prose_doubt(const struct estimate *estimate);

// ", 95%: +3.1% to +3.9%" with any such doubt, and a line end.
void prose_test_result(const struct prose *prose, const struct estimate *estimate);

// The level of the changes' intervals, in percent.
double prose_confidence(const struct prose *prose);

// The sentence that states the outcome, with no line end.
void prose_headline(const struct prose *prose);

// For a verdict with a gate: the sentence that gives its result, and the part of that which says
// why. Neither has a line end.
void prose_gate(const struct prose *prose);
void prose_gate_reasons(const struct prose *prose);

// "The gate passes" and so on, by result.
extern const char *const gate_openings[];

// One of those reasons.
struct gate_check;
void prose_gate_check(const struct prose *prose, const struct gate_check *check);

// "wall time" and so on, by resource.
extern const char *const resource_names[];

#define MOVES_HEADING "Moved or renamed; not a change"

// These add whole lines, each after `prefix`.
void prose_totals(const struct prose *prose, const char *prefix);
void prose_moves(const struct prose *prose, const char *prefix);

// What else the reader must know. Each is one line, followed by an empty one.
void prose_remarks(const struct prose *prose);

// What stands above the list of changes, or of untested differences; NULL if there is no list.
const char *prose_list_heading(const struct prose *prose, const change_list **list);

// A report describes only the changes that matter, which are so many at the start of the list. It
// sums up the rest in a sentence.
size_t prose_main_changes(const change_list *list);
void prose_minor_changes(const struct prose *prose, const change_list *list);
