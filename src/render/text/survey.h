// Prints a survey, which says what some profiles are and hold: their format, metrics, labels,
// metadata and health.
#pragma once

#include "io/output.h"
#include "load/vectors.h"

void survey_write_text(const struct survey *survey, bool has_colour, struct output *output);
void survey_write_json(const struct survey *survey, struct output *output);
