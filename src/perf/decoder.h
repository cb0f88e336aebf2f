// Turns the kernel's perf records into a profile's samples. The same code reads a perf.data file
// and the live ring buffers of a recording.
//
// A sample holds only addresses. What they mean depends on the records that came before it, which
// say what each process has mapped, forked and exec'd. The decoder therefore sorts the records by
// time and replays them, so that each sample is unwound in its process as it was at that moment.
// Function names are looked up later, once for each distinct address.
//
// To use a decoder, describe the events, add the records round by round, and finish. A round is one
// pass over all the CPUs' buffers. Only one thread at a time may use a decoder and its profile.
#pragma once

#include <time.h>

#include "base/context.h"
#include "perf/records.h"
#include "profile/profile.h"
#include "symbols/options.h"
#include "symbols/unwind/unwind.h"

enum thread_change {
    THREAD_STARTED,
    THREAD_SWITCHED_IN,
    THREAD_BLOCKED,   // switched out, to wait for something
    THREAD_PREEMPTED, // switched out, though it could still run
    THREAD_EXITED,
};

struct binary;

// For measuring more than samples, such as waiting. Called in order of time; each may be NULL.
struct decoder_observer {
    void *arg;
    // Takes each sample, which the decoder then doesn't add to the profile.
    void (*on_sample)(void *arg, const struct perf_sample *sample, uint32_t stack, uint32_t labels);
    void (*on_thread)(void *arg, enum thread_change change, const struct record_origin *origin,
                      uint32_t labels);
    // Hears only of starts and exits, and so costs less.
    void (*on_life)(void *arg, enum thread_change change, const struct record_origin *origin);
    // Returns the process's new command line, as a string of the profile, or 0.
    uint32_t (*on_exec)(void *arg, const struct record_origin *origin);
    // Hears of a process's code. `binary` is NULL unless it is from a file that could be opened.
    void (*on_mapping)(void *arg, const struct mmap_record *mapping, struct binary *binary);
};

enum process_change { PROCESS_FORKED, PROCESS_EXECED, PROCESS_EXITED };

struct address_space;
struct stack_walker;
struct unwound_stack;

// For code that knows a language's runtime. Called in order of time; all are required.
struct decoder_editor {
    void *arg;
    // A process has mapped code. `binary` is NULL unless it is from a file that could be opened.
    void (*on_mapping)(void *arg, const struct mmap_record *mapping, uint32_t module,
                       struct binary *binary);
    void (*on_process)(void *arg, enum process_change change, uint32_t pid, uint32_t parent_pid);
    // For the processes that it wants, `unwind` is the walker's guide, and `edit` may change the
    // stack that the walker has unwound.
    bool (*wants)(void *arg, uint32_t pid);
    bool (*unwind)(void *arg, const struct perf_sample *sample, struct unwinder *unwinder,
                   struct unwound_stack *stack);
    void (*edit)(void *arg, struct stack_walker *walker, const struct perf_event_attr *attr,
                 const struct perf_sample *sample, const struct address_space *space);
};

// What it points to is borrowed.
struct decoder_options {
    const struct symbol_options *symbols;
    const char *event_filter; // the only event to keep, or NULL for all
    // The processes are running here, so each binary is opened as soon as its mapping is added.
    bool is_live;
    struct decoder_observer observer;
    struct binary_pool *pool; // for those binaries, or NULL
};

struct decoder;

// Borrows `profile`, which is new.
struct decoder *decoder_new(struct profile *profile, const struct decoder_options *options);
void decoder_free(struct decoder *decoder);

// For a live decoder, before its first record.
void decoder_set_editor(struct decoder *decoder, struct decoder_editor editor);

// Looks up the frames of a location in a binary at once. Returns their list, which may be empty.
uint32_t decoder_frames_now(struct decoder *decoder, uint32_t location);

// For code that looks up other addresses than those of samples.
struct stack_walker *decoder_walker(struct decoder *decoder);

// To be filled before the events' records are added.
struct event_table *decoder_events(struct decoder *decoder);

// What a file says of the machine that it is from. `build_id` is bytes.
void decoder_set_architecture(struct decoder *decoder, enum architecture architecture);
void decoder_set_kernel_release(struct decoder *decoder, struct str release);
void decoder_set_build_id(struct decoder *decoder, struct str path, struct str build_id);

// Adds one whole record. Unless `is_lasting` says that its bytes stay until the round after this
// one has ended, they are copied.
void decoder_add_record(struct decoder *decoder, struct str bytes, bool is_lasting);

// Says that every CPU's buffer has been read once more, and decodes the records that are now
// known to be in order.
void decoder_end_round(struct decoder *decoder);

// Decodes all the records that are waiting, when no earlier one can still come.
void decoder_flush(struct decoder *decoder);

// For a process that ran before the recording began, as /proc describes it.
void decoder_add_thread(struct decoder *decoder, uint32_t tid, struct str name);
void decoder_add_mapping(struct decoder *decoder, const struct mmap_record *mapping);
void decoder_set_command_line(struct decoder *decoder, uint32_t pid, uint32_t command_line);

// The labels that a sample of the thread would get now, but for the CPU.
uint32_t decoder_thread_labels(struct decoder *decoder, uint32_t pid, uint32_t tid);

// Whether the exit of a process was only the kernel's taking its events away, which it does on the
// exec of a program that is set-uid, has capabilities or is unreadable.
bool decoder_is_unrecordable(struct decoder *decoder, uint32_t pid);

// The stack of a sample that was put together by other means, which is not counted.
uint32_t decoder_walk(struct decoder *decoder, const struct perf_event_attr *attr,
                      const struct perf_sample *sample);

// Names the locations met so far and brings the profile's metadata up to date; see resolver_run.
void decoder_resolve(struct decoder *decoder);

// Flushes and resolves for the last time. Fails if the filter left no event.
MUST_CHECK struct error *decoder_finish(struct decoder *decoder, struct warnings *warnings);

// Whether the kernel has reported lost samples so far.
bool decoder_has_losses(const struct decoder *decoder);
