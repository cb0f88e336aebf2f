// Identifies the format of a JSON file by the paths of its keys, whatever their order and spacing.
//
// A path joins keys with dots, and has "[]" for an array: "nodes[].callFrame", "[].ph". It goes at
// most JSON_SNIFF_DEPTH containers deep. In a pattern, '*' stands for any one key.
#pragma once

#include <stdbool.h>

#include "base/str.h"

enum { JSON_SNIFF_DEPTH = 4 };

enum json_sniff_result {
    JSON_SNIFF_NOT_JSON,  // no object or array, or a fault before any key was accepted
    JSON_SNIFF_FOUND,     // a path was accepted
    JSON_SNIFF_UNKNOWN,   // in the whole document, none was
    JSON_SNIFF_WANTS_MORE // none was so far, but the document goes on
};

// Shows the paths in `head`, in order, until `accepts` accepts one.
enum json_sniff_result json_sniff(struct str head, bool (*accepts)(void *arg, struct str path),
                                  void *arg);

bool json_path_matches(struct str path, const char *pattern);
