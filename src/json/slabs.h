// JsonSlabs, or ".jslb": JSON whose large arrays of numbers are stored in binary. FORMAT.md in
// github.com/mstange/json-slabs defines it.
//
// A file is a table of slabs, each of which is an array of one type of number or a piece of JSON.
// One piece is the root, and in any piece {"$s": N} stands for slab N. The stream below gives the
// plain JSON that all this stands for, a little at a time, so any reader of JSON can read it.
#pragma once

#include "base/context.h"
#include "io/stream.h"

bool slabs_sniff(struct str head);

// The stream borrows `file` and `limits`.
MUST_CHECK struct error *slabs_open(struct str file, const struct limits *limits,
                                    struct stream **stream);
