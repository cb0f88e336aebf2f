// What every recording says of its command, also one that another profiler made.
#pragma once

#include "record/recorder.h"

void profile_note_request(struct profile *profile, const struct record_request *request);
void profile_note_resources(struct profile *profile, const struct child_exit *exit_info);

// Writes a run that was made some other way to the request's file, with the facts that a
// recording would have, and the request's `system`. That is emptied, and the run loses its samples.
MUST_CHECK struct error *recording_adopt(const struct record_request *request,
                                         struct profile *profile,
                                         const struct child_exit *exit_info);
