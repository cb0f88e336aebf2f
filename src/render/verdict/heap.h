// What a verdict says of allocations, where its runs sampled them. Without, these add nothing.
#pragma once

#include "render/verdict/prose.h"

#define HEAP_HEADING "Allocations"

// A line for each metric after `prefix`, each followed by its main causes after `cause_prefix`.
void prose_heap(const struct prose *prose, const char *prefix, const char *cause_prefix);

// For the headline: "leaks 9.54 MiB more, in keep", of the gravest change that the verdict's own
// metric doesn't show.
bool verdict_has_heap_finding(const struct verdict *verdict);
void prose_heap_finding(const struct prose *prose);
