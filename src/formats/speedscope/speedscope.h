// The files of speedscope, as its file-format-spec.ts has them. py-spy and rbspy write them too.
#pragma once

#include "formats/format.h"

#define SPEEDSCOPE_SCHEMA "https://www.speedscope.app/file-format-schema.json"

MUST_CHECK struct error *speedscope_write(const struct profile *profile,
                                          const struct write_options *options,
                                          struct output *output, struct context *context);
