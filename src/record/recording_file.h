// The .scorch file of a recording, and the metadata that every recording has.
//
// The file grows by a chunk at a time while the program runs, so a recorder that is killed leaves
// all but the last moments readable. Adding a chunk takes two calls: one encodes it, which needs
// the profile to hold still, and one writes it, which may wait for the disk.
//
// The file is locked meanwhile, so a second recorder with the same name refuses. An earlier file
// becomes FILE.old, and the backup that was there waits as FILE.old.old until the recording has
// succeeded. If it fails, both go back, and any part of it that is of use is kept as FILE.failed.
#pragma once

#include "formats/scorch/writer.h"
#include "record/recorder.h"
#include "symbols/source/shelf.h"

#define BACKUP_SUFFIX ".old"
#define FAILED_SUFFIX ".failed"

// A zeroed file is safe to deinit.
struct recording_file {
    const char *name; // for messages
    int fd;
    struct scorch_writer *writer;
    struct source_keeper keeper;
    struct buffer bytes;
    uint64_t size;
    unsigned flush_count; // the first comes before any sample
    char *target;         // the file itself, without links; NULL if there is nothing to take back
    bool was_empty;       // it was there already, with nothing in it
    bool has_moved_earlier, has_moved_backup;
};

// Keeps an earlier file as PATH.old. "-" is standard output. Borrows the request.
MUST_CHECK struct error *recording_file_open(struct recording_file *file,
                                             const struct record_request *request);

// Encodes what is new in `profile`, and drops its samples. Flushing or ending then appends that.
MUST_CHECK struct error *recording_file_take(struct recording_file *file, struct profile *profile);
MUST_CHECK struct error *recording_file_flush(struct recording_file *file);

// Marks the file as whole, and gives up the older backup.
MUST_CHECK struct error *recording_file_end(struct recording_file *file);

// Puts the earlier files back, unless the recording was ended. Returns `err`, which may be NULL,
// with a word on any part that was kept under another name.
MUST_CHECK struct error *recording_file_abandon(struct recording_file *file, struct error *err);

// Abandons it too.
void recording_file_deinit(struct recording_file *file);

bool path_is_standard_output(const char *path);

void profile_note_request(struct profile *profile, const struct record_request *request);
void profile_finish_request(struct profile *profile, const struct record_request *request);
void profile_note_resources(struct profile *profile, const struct child_exit *exit_info);

// Writes a profile that another profiler made to the request's file, with the metadata that a
// recording would have and the request's `system`. That is emptied, and the profile loses its
// samples.
MUST_CHECK struct error *recording_adopt(const struct record_request *request,
                                         struct profile *profile,
                                         const struct child_exit *exit_info);
