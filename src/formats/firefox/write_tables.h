// The tables that the threads of a processed profile share.
#pragma once

#include "formats/common/export.h"
#include "io/output.h"
#include "json/writer.h"

// Puts "libs" and "shared". A stack's place in the file is one less than its id in `stacks`, which
// starts as zeros.
void firefox_put_tables(const struct profile *profile, struct json_writer *json,
                        struct output *output, struct export_stacks *stacks);

// Puts a table without rows. The names of its columns are joined by spaces.
void firefox_put_empty_table(struct json_writer *json, const char *key, const char *columns);
