// The way back from a vector to a profile, for the formats that are written from one.
#pragma once

#include "profile/profile.h"
#include "query/stack_dict.h"
#include "query/vector.h"

// Fills a new profile with one metric, and a sample for each stack whose value isn't zero. Each
// name becomes a function that is spelled just so.
void profile_fill_from_vector(struct profile *profile, const struct stack_dict *dict,
                              const struct vector *vector);
