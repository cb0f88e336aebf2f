// The JSON files of the speedscope viewer, which py-spy and rbspy write too. speedscope's
// file-format-spec.ts defines them.
//
// A file has one shared list of frames and several "profiles", usually one for each thread. A
// sampled one lists stacks of frames and their weights. An evented one lists the times at which
// frames open and close. Each states the unit of its numbers.
#pragma once

#include "formats/format.h"

#define SPEEDSCOPE_SCHEMA "https://www.speedscope.app/file-format-schema.json"

MUST_CHECK struct error *speedscope_write(const struct profile *profile,
                                          const struct write_options *options,
                                          struct output *output, struct context *context);
