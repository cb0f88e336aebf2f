// What the commands that record share: their options, and profiles made on the spot.
#pragma once

#include "cli/load_vectors.h"
#include "record/recorder.h"

// -F, -e, --wall, --collect and the like. It fills a struct record_options.
extern const struct option_group record_option_group;

bool record_options_are_default(const struct record_options *options);

// Whether any of -F, -e, --call-graph and --wall was given.
bool record_options_shape_stacks(const struct record_options *options);

// Refuses options that contradict each other.
MUST_CHECK struct error *record_options_check(const struct record_options *options);

// A request's `announce`, whose context is the invocation.
void recording_announce(void *invocation, const char *news);

// All zeros is empty.
struct inputs {
    struct path_list paths;
    bool is_recording;
    int recording_fd;
};

// Finds the invocation's files or, if it has a command after "--", records that.
MUST_CHECK struct error *inputs_find_or_record(struct inputs *inputs, struct invocation *invocation,
                                               const struct load_options *load,
                                               const struct record_options *record);
void inputs_deinit(struct inputs *inputs);

// Like load_aggregate, but if the invocation has a command after "--", records that first.
MUST_CHECK struct error *load_or_record_aggregate(struct invocation *invocation,
                                                  const struct load_options *load,
                                                  const struct record_options *record,
                                                  struct aggregate *aggregate);
