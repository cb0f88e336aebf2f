// Puts the ranking of many variants into a report, and their places on the curves of a sweep.
//
// The parameter with the most values runs along the curves. There is one for each command and each
// combination of the other parameters' values.
#pragma once

#include "render/verdict/ranking.h"

// Puts "ranking".
void report_ranking_put(const struct variant_ranking *ranking, struct json_writer *json);
