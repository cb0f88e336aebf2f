// Records several commands at once, on one CPU.
//
// The kernel switches between them every few milliseconds, so whatever slows that CPU slows them
// all alike. See Bulej and others, "Duet Benchmarking" (ICPE 2020), who use two CPUs; on a virtual
// machine, only one gave a steady gain. compare/duets.h says what becomes of the runs.
//
// A recorder waits for any child of its process, so each command gets a forked *worker* with a
// recorder of its own. The workers get ready one after another, and then all commands are let go.
//
// The command that takes longer runs its last part alone. Only CPU time is compared, which doesn't
// count the turns of the other, so that part is neither halved nor doubled. It is merely spared the
// cost of the switches, which shrinks a change by the same few percent of itself and can't make one
// up. The workers keep to other CPUs, so that finishing one recording doesn't slow the other run.
#pragma once

#include "experiment/runner.h"

struct duet_part {
    struct record_request request;
    const char *text;
};

// Does what runner_record does, for each part, and starts them in the order given. After an error,
// the runner has the output of the command at fault, and the other parts may have left files.
MUST_CHECK struct error *duet_record(struct runner *runner, const struct duet_part *parts,
                                     size_t count);
