// The runtimes of one recording, as the recorder sees them. This keeps track of which processes
// belong to which runtime, and calls the hooks of runtime.h.
#pragma once

#include "record/runtimes/runtime.h"

struct runtimes;

// Borrows both. The other functions do nothing with NULL, which stands for no runtimes.
struct runtimes *runtimes_new(struct profile *profile, struct warnings *warnings);

// Comes after the command has ended.
void runtimes_free(struct runtimes *runtimes);

void runtimes_prepare(struct runtimes *runtimes, char *const *command,
                      struct environment *environment);

struct supervisor;

// For a command that is started by other means, and recorded only later, by attaching to it. The
// runtimes that prepared its environment are shown its processes, so as to set them up and to
// remove what they leave behind. They need no profile and no warnings for that.
void runtimes_preview_command(struct runtimes *runtimes, const struct supervisor *command);

// Shows them records that have just left the rings. Returns whether they want the next ones soon.
// This is called on the drainer's thread.
bool runtimes_preview(struct runtimes *runtimes, const struct event_table *events,
                      struct str records);

// Shows them a sample of a thread that waits, on the thread that has just taken it.
void runtimes_preview_wait(struct runtimes *runtimes, const struct event_table *events,
                           struct record record);

// Makes them the decoder's editor, from before its first record until it or the sampler goes.
void runtimes_attach(struct runtimes *runtimes, struct decoder *decoder,
                     const struct sampler *sampler, unsigned frequency);
void runtimes_detach(struct runtimes *runtimes);
