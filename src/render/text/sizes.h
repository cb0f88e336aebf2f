// Prints how many bytes a profile takes in each way of storing it, as a table or as CSV.
#pragma once

#include "formats/sizes.h"

struct measured_file {
    const char *name;
    uint64_t events;
    struct storage_sizes sizes;
};

void sizes_write_text(const struct measured_file *files, size_t count, bool has_colour,
                      struct output *output);
void sizes_write_csv(const struct measured_file *files, size_t count, struct output *output);
