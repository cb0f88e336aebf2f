// The probes of one recording, as the recorder sees them. This preloads the library into the
// command, keeps track of which processes have it, and calls the hooks of probe.h.
#pragma once

#include "record/preload/listener.h"
#include "record/preload/probe.h"
#include "record/runtimes/environment.h"

struct probes;

struct record_request;

// Leaves `*probes` NULL if the request wants none, and the other functions then do nothing. Fails
// if its command can't be given the library. `*probes` is to be freed after an error too.
MUST_CHECK struct error *probes_new(const struct record_request *request, struct probes **probes);

// Sets `variable` to what LD_PRELOAD is to be for the command.
void probes_prepare(const struct probes *probes, const char *variable,
                    struct environment *environment);

// Comes after the command has ended.
void probes_free(struct probes *probes);

// Starts the listener, once the decoder has all its other events. Detach before either goes.
MUST_CHECK struct error *probes_attach(struct probes *probes, struct recording *recording,
                                       struct decoder *decoder, struct listener *listener);
void probes_detach(struct probes *probes);

// For a process that was started before the recording. Its mappings are to follow.
void probes_add_process(struct probes *probes, uint32_t pid, size_t thread_count);

// The library reports nothing until this, which comes after those mappings.
void probes_start(struct probes *probes);

// For the decoder's observer.
void probes_take_event(struct probes *probes, const struct perf_sample *sample, uint32_t stack,
                       uint32_t labels);
void probes_take_life(struct probes *probes, enum thread_change change,
                      const struct record_origin *origin);
void probes_take_exec(struct probes *probes, const struct record_origin *origin);
void probes_take_mapping(struct probes *probes, const struct mmap_record *mapping,
                         struct binary *binary);

void probes_advance(struct probes *probes, int64_t time_ns);

// Takes the library's frames out of a sample's stack, where they would double each wrapped
// function. One on top stays, so that the library's own cost shows.
uint32_t probes_hide_wrappers(struct probes *probes, uint32_t stack);

// Warns of the programs that were left out, and of lost events, and notes that in the profile.
void probes_finish(struct probes *probes, int64_t end_ns);
