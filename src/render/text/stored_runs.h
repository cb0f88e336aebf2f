// Lists the runs of a store.
#pragma once

#include "io/output.h"
#include "store/store.h"

void stored_runs_write_text(const struct stored_runs *runs, bool has_colour, struct output *output);
void stored_runs_write_json(const struct stored_runs *runs, struct output *output);

// What an addition did, given the ids of the runs that were new and of those that were not.
void addition_write_json(const number_list *added, const number_list *known, struct output *output);
