// Records without end, and stores each *stretch* of time as a run.
//
// Each stretch has a process of its own, which attaches to the target, records, puts its run in the
// spool, sends what waits there, and ends. So nothing can pile up in memory, and a slow store holds
// up no recording. A stretch ends only once the next has begun, and is cut at that moment.
#pragma once

#include "load/storing.h"
#include "store/spool.h"

struct continuous_plan {
    int64_t every_ns;
    const struct run_tags *tags;
    const struct spool *spool;
    // Shows, and empties, the warnings of a stretch, and its error unless that is NULL. It is
    // called in the stretch's process.
    void (*report)(void *arg, struct warnings *warnings, const struct error *err);
    void *arg;
};

struct continuous_outcome {
    int status;      // the command's, if it ended by itself or could not be started
    uint64_t runs;   // that were made; a stretch without samples gives none
    bool has_failed; // some stretch did, and has reported why
};

// Goes on until a signal comes, the request's duration is over, or its command or processes have
// ended. Processes are recorded with all their descendants. The request's path is ignored.
MUST_CHECK struct error *continuous_record(const struct continuous_plan *plan,
                                           struct record_request request,
                                           struct continuous_outcome *outcome,
                                           struct context *context);
