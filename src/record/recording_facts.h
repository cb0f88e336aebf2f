// What every recording says of its command, also one that another profiler made.
#pragma once

#include "record/recorder.h"

void run_note_request(struct run *run, const struct record_request *request);
void run_note_resources(struct run *run, const struct child_ending *ending);

// Writes a run that was made some other way to the request's file, with the facts that a
// recording would have, and the request's `system`. That is emptied, and the run loses its samples.
MUST_CHECK struct error *recording_adopt(const struct record_request *request, struct run *run,
                                         const struct child_ending *ending);
