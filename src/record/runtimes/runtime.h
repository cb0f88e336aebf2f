// A runtime is an interpreter or virtual machine whose programs scorch shows in their own terms.
//
// Native unwinding sees only the runtime's machine code. The hooks below get each sample between
// its unwinding and its interning (perf/walker.h), and put the language's frames among the native
// ones. They are called on the recorder's thread, in the order in which things happened but some
// time later: often 0.1 s, and seconds on a busy machine. By then the process has moved on, or
// gone.
//
// To add a runtime, write its hooks in a file or folder of its own, and add a row to the table in
// runtimes.c.
#pragma once

#include "perf/decoder.h"
#include "perf/walker.h"
#include "record/runtimes/environment.h"
#include "record/runtimes/remote.h"
#include "record/sampling/sampler.h"

struct elf_file;

// What all runtimes of one recording share.
struct runtime_host {
    struct profile *profile;
    struct warnings *warnings;
    char *const *command; // ends with NULL; set before `prepare`
    id_list folded;       // by location: its twin as machinery, or 0
    id_list marked;       // likewise, as library
    // These three are set before the first mapping is noticed, and last until `stop`.
    struct decoder *decoder;
    const struct sampler *sampler;
    uint64_t period_ns; // between the samples of a busy thread
    struct intern_table notes;
};

// A mapping of code. It lasts only for the call that it is passed to.
struct runtime_mapping {
    const struct mmap_record *record;
    uint32_t module;       // in the profile; NO_ID for anonymous memory or a file that is gone
    struct binary *binary; // NULL in those cases
};

struct runtime_sample {
    const struct perf_event_attr *attr;
    const struct perf_sample *sample;
    const struct address_space *space;
    struct stack_walker *walker;
    struct unwound_stack *stack; // to be edited
};

// Any hook may be NULL. `state` is what `open` returned, and `process` what `notice` or `fork` did.
struct runtime {
    const char *name;
    void *(*open)(struct runtime_host *host);
    // Sets variables for a command that the recorder is about to start and record.
    void (*prepare)(void *state, struct environment *environment);
    // Sees the mappings of code in a server that was started with those, but is not being recorded.
    // They come again and again. The host has no profile, and the result is not used.
    bool (*preview_server)(void *state, const struct mmap_record *mapping);
    // These two come on the drainer's thread, for every process, as soon as the record has left
    // its ring and in no sure order. They may read what will soon have changed, but must be quick
    // and leave the host alone. A busy recorder skips some samples. Returning true has the rings
    // emptied more often for a while.
    bool (*preview_mapping)(void *state, const struct mmap_record *mapping);
    bool (*preview_sample)(void *state, const struct perf_event_attr *attr,
                           const struct perf_sample *sample);
    // Comes on another thread, while the sample's thread most likely still waits. The
    // sample then passes through the other hooks like any other.
    void (*preview_wait)(void *state, const struct perf_event_attr *attr,
                         const struct perf_sample *sample);
    // Sees every mapping of code in every process. `process` is NULL until this hook returns
    // something else for the process, which from then on is one of this runtime's.
    void *(*notice)(void *state, void *process, const struct runtime_mapping *mapping);
    // One of its processes has forked. Returns the child's state, or NULL to leave the child alone.
    void *(*fork)(void *state, void *parent, uint32_t child_pid);
    // Steps through code that it generated, as a `struct walker_guide` does.
    bool (*unwind)(void *state, void *process, const struct perf_sample *sample,
                   struct unwinder *unwinder, struct unwound_stack *stack);
    // Adds, replaces or removes frames of a sample of one of its processes.
    void (*edit)(void *state, void *process, const struct runtime_sample *sample);
    // The process has exited or called exec, or the recording is over.
    void (*forget)(void *state, void *process);
    // The recording is over, though the command may run on.
    void (*stop)(void *state);
    // The command has ended, or never started. Removes what it left behind, and frees the state.
    void (*close)(void *state);
};

// ---- For the hooks' use.

// The address in the process of a symbol that the mapped file defines, or 0.
uint64_t runtime_find_symbol(const struct runtime_mapping *mapping, const char *name);

// Reads a variable's first value, from `offset` within it. That is in the file, which can be read
// even if the process can't. Returns false if the file has no such variable.
bool runtime_read_variable(const struct elf_file *file, const char *name, size_t offset, void *into,
                           size_t size);

// For a preview, which has no binaries. Returns NULL, or a file for elf_file_free.
struct elf_file *runtime_open_mapped(const struct mmap_record *mapping);

// A frame of the language, for the stack. Set its `language`, and FRAME_LIBRARY among its flags if
// it comes with the runtime, so that a comparison looks further for the user's own function.
struct unwound_frame runtime_frame(struct runtime_host *host, struct frame frame);

// Stands where frames may be missing or wrong, since they changed before they could be read.
struct unwound_frame runtime_doubt(struct runtime_host *host);

// Marks a native frame as the runtime's machinery, which views fold away unless they are asked not
// to. It holds for this sample only. Afterwards the location has no address and no unwind rule.
void runtime_fold(struct runtime_host *host, struct unwound_frame *frame);

// Likewise, but the frame stays in view, as part of the runtime's library.
void runtime_mark_as_library(struct runtime_host *host, struct unwound_frame *frame);

// Gives the user a note, unless the same one has been given before.
void runtime_note(struct runtime_host *host, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// If a read of `remote` was not permitted, says so once, with the remedy. `language` is as in
// "Python frames are missing".
void runtime_note_refusal(struct runtime_host *host, const struct remote *remote,
                          const char *language);
