// Writes a profile as .scorch, at once or as it grows. A recorder does this each second:
//
//     TRY(scorch_writer_add(writer, &profile, &bytes));
//     profile_drop_samples(&profile);
//     ... write `bytes` to the file, and empty them
//
// Whatever has been written by then opens as an incomplete file. Between additions the profile may
// gain anything, metrics included; metadata may change; a location without frames may be given
// some.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

enum scorch_effort { SCORCH_QUICK, SCORCH_SMALL };

// It must always be given the same profile. After an error it can only be freed.
struct scorch_writer;

struct scorch_writer *scorch_writer_new(enum scorch_effort effort);
void scorch_writer_free(struct scorch_writer *writer);

// Makes it store the running kernel's addresses as offsets; see struct kernel_origin.
void scorch_writer_hide_kernel(struct scorch_writer *writer);

// Adds to `out` the file's next bytes: all the rows and ticks that the profile holds, and whatever
// else is new. The profile's `start_ns` should be set before its first event is added.
MUST_CHECK struct error *scorch_writer_add(struct scorch_writer *writer,
                                           const struct profile *profile, struct buffer *out);

// Adds the last bytes, which mark the file as whole.
MUST_CHECK struct error *scorch_writer_end(struct scorch_writer *writer, struct buffer *out);

// Adds a whole file to `out`.
MUST_CHECK struct error *scorch_encode(const struct profile *profile, struct buffer *out);
