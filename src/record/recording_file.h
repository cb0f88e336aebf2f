// The .scorch file of a recording, and the metadata that every recording has.
//
// The file grows by a chunk at a time while the program runs, so a recorder that is killed leaves
// all but the last moments readable. Adding a chunk takes two calls: one encodes it, which needs
// the profile to hold still, and one writes it, which may wait for the disk.
#pragma once

#include "formats/scorch/writer.h"
#include "record/recorder.h"

// A zeroed file is safe to deinit.
struct recording_file {
    const char *name; // for messages
    int fd;
    struct scorch_writer *writer;
    struct buffer bytes;
    uint64_t size;
    bool is_new, has_moved_earlier;
};

// Keeps an earlier file as PATH.old. "-" is standard output. Borrows `path`.
MUST_CHECK struct error *recording_file_open(struct recording_file *file, const char *path);

// Encodes what is new in `profile`, and drops its samples. Flushing or ending then appends that.
MUST_CHECK struct error *recording_file_take(struct recording_file *file, struct profile *profile);
MUST_CHECK struct error *recording_file_flush(struct recording_file *file);

// Marks the file as whole, and closes it.
MUST_CHECK struct error *recording_file_end(struct recording_file *file);

void recording_file_deinit(struct recording_file *file);

bool path_is_standard_output(const char *path);

void profile_note_request(struct profile *profile, const struct record_request *request);
void profile_note_resources(struct profile *profile, const struct child_exit *exit_info);

// Writes a profile that another profiler made to the request's file, with the metadata that a
// recording would have and the request's `system`. That is emptied, and the profile loses its
// samples.
MUST_CHECK struct error *recording_adopt(const struct record_request *request,
                                         struct profile *profile,
                                         const struct child_exit *exit_info);
