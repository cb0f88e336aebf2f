// What a profile knows of its source files as they were when it was recorded.
//
// Files get edited, so a path alone doesn't say which text a line number belongs to. A digest does,
// and an excerpt lets the sampled functions be shown when that text is gone. The list only grows,
// so a recorder can store what is new each second, and a sum of profiles joins their lists.
#pragma once

#include "base/intern.h"

enum { DIGEST_SIZE = 16 }; // of MD5, which is what DWARF 5 uses

// All zeros is empty.
struct excerpts {
    struct intern_table strings, list;
};

struct excerpt {
    struct str path;
    struct str digest;   // of the whole file; empty if unknown
    uint32_t first_line; // of `text`, from 1
    struct str text;     // whole lines, each with its newline; may be empty
    bool is_from_binary; // one on this machine names the file, and not just the profile; not stored
};

// Does nothing if there is an equal one.
void excerpts_add(struct excerpts *excerpts, struct excerpt excerpt);
void excerpts_add_all(struct excerpts *excerpts, const struct excerpts *from);

static inline size_t excerpts_count(const struct excerpts *excerpts)
{
    return intern_count(&excerpts->list) - 1;
}

// The text lives as long as the list.
struct excerpt excerpts_get(const struct excerpts *excerpts, size_t index);

void excerpts_deinit(struct excerpts *excerpts);
