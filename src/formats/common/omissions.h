// Collects what an output's format has no place for, to name it all in one note.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

// Set `profile`; the rest starts as zeros.
struct omissions {
    const struct profile *profile;
    struct buffer list;
    size_t named_count; // of metrics, labels and facts
};

void omissions_add(struct omissions *omissions, const char *what);

// Each adds what the profile has, but for what is held. Keys are joined by commas.
void omissions_add_metrics(struct omissions *omissions, uint32_t held, uint32_t also_held);
void omissions_add_labels(struct omissions *omissions, struct str held_keys);
void omissions_add_metadata(struct omissions *omissions, struct str held_keys);

enum code_detail { DETAIL_MODULES = 1 << 0, DETAIL_FRAME_KINDS = 1 << 1 };

// Of locations, for a format that holds no addresses. `held` is a set of details.
void omissions_add_code(struct omissions *omissions, unsigned held);

// Adds the note, unless nothing is left out, and frees the list.
void omissions_end(struct omissions *omissions, const char *format, struct warnings *warnings);
