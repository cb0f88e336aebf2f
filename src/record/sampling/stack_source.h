// The part of a recording that samples stacks, from the kernel's events to rows of a run.
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "record/options.h"
#include "symbols/options.h"

struct stack_source;

struct stack_request {
    const struct record_options *options;
    const struct record_target *target;
    const struct symbol_options *symbols;
    const id_list *pids; // of the target, and none for the machine; a command has yet to call exec
};

// Adds the metrics to `profile`, which is new. Borrows it, and what the request points to.
// `*source` is to be freed after an error too.
MUST_CHECK struct error *stack_source_new(const struct stack_request *request,
                                          struct profile *profile, struct warnings *warnings,
                                          struct stack_source **source);
void stack_source_free(struct stack_source *source);

// Sampling begins now, or for a command with its exec. Set the run's start first.
void stack_source_start(struct stack_source *source);

// Call stack_source_decode whenever this is readable, which is many times a second.
int stack_source_fd(const struct stack_source *source);
void stack_source_decode(struct stack_source *source);

// Whether the recorded processes are all gone.
bool stack_source_has_ended(struct stack_source *source);

// Makes the run ready to be written: it gets the names of its locations, and the waits so far.
void stack_source_flush(struct stack_source *source);

// Stops sampling, and flushes the rest up to `end_ns`, which a busy recorder may have overrun.
MUST_CHECK struct error *stack_source_finish(struct stack_source *source, int64_t end_ns,
                                             struct warnings *warnings);

struct stack_summary {
    uint64_t samples, lost;
    bool misses_kernel; // time there was not sampled, for lack of privilege
};

struct stack_summary stack_source_summary(const struct stack_source *source);
