// Tells a recording of the processes that were there before it, which the kernel doesn't.
#pragma once

#include "record/sampling/off_cpu.h"

// Adds the threads' names and the mappings, and unless `off_cpu` is NULL, that threads have been
// waiting since `time_ns`. Call it once the events are enabled, so that no change is missed.
void attach_add_process(struct decoder *decoder, struct off_cpu *off_cpu, uint32_t pid,
                        int64_t time_ns);
