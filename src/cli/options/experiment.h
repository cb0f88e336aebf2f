// The options of the commands that run and compare programs: ab and bisect.
#pragma once

#include "cli/options/measures.h"
#include "cli/options/record.h"
#include "cli/options/rounds.h"
#include "cli/options/server.h"
#include "cli/options/store.h"
#include "experiment/revisions/workshop.h"

struct experiment_settings {
    struct experiment_plan plan;
    struct record_options record;
    struct verdict_settings comparison;
    struct build_options build;
    struct run_tags tags;
};

extern const struct option_group build_option_group; // fills a struct build_options

// The rows for all of them, given the offset of a struct experiment_settings.
#define EXPERIMENT_PART(offset, name) ((offset) + offsetof(struct experiment_settings, name))
// clang-format off
#define EXPERIMENT_OPTION_USES(offset)                                      \
    {&build_option_group, EXPERIMENT_PART(offset, build)},                  \
    {&tag_option_group, EXPERIMENT_PART(offset, tags)},                     \
    {&repeat_option_group, EXPERIMENT_PART(offset, plan)},                  \
    {&rounds_option_group, EXPERIMENT_PART(offset, plan)},                  \
    {&server_option_group, EXPERIMENT_PART(offset, plan.runner.server)},    \
    {&measure_option_group, EXPERIMENT_PART(offset, plan.runner.measures)}, \
    {&record_option_group, EXPERIMENT_PART(offset, record)},                \
    VERDICT_OPTION_USES(EXPERIMENT_PART(offset, comparison))
// clang-format on

// Sets the defaults.
void experiment_settings_init(struct experiment_settings *settings);

// Finds mistakes on the command line before any time is spent on runs, and completes the plan.
MUST_CHECK struct error *experiment_settings_apply(struct experiment_settings *settings,
                                                   struct invocation *invocation);

// How each run is to be recorded.
struct record_request experiment_settings_request(const struct experiment_settings *settings);
