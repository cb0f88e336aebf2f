// Where a variant lies on the curves of a sweep.
//
// The curves run along the parameter with the most values. Each run states its variant's point, so
// kept runs give the same curves as their experiment did. No text here holds a secret.
#pragma once

#include "experiment/lineup.h"
#include "load/sources.h"
#include "profile/profile.h"

// The start of the keys in a run's metadata.
#define META_SWEEP "sweep-"

struct sweep_value {
    char *parameter, *text;
};

// It is zeroed if there are no curves.
struct sweep_point {
    char *along;                    // the parameter's name
    char *label, *template;         // as in a lineup
    char *revision;                 // likewise, but empty for none
    VEC(struct sweep_value) values; // of the parameters that have an effect on the variant
    size_t curve;                   // the first variant on it
    size_t place;                   // among the values along the curves, if it has one of those
};

// By variant. A zeroed struct has none.
struct sweep_points {
    size_t count;
    struct sweep_point items[MAX_VARIANTS];
};

// These two fill a zeroed struct. It stays so unless every variant is a point of one sweep.
void sweep_points_find(struct sweep_points *points, const struct lineup *lineup);
void sweep_points_load(struct sweep_points *points, const struct source_list *variants,
                       size_t count, const struct context *context);
void sweep_points_deinit(struct sweep_points *points);

void sweep_point_store(const struct sweep_point *point, struct profile *profile);

// Fills an empty buffer with the masked command, and the template's placeholders put back into
// those words that it shows.
void sweep_print_template(const struct sweep_point *point, const char *template, const char *masked,
                          struct buffer *out);
