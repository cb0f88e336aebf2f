// Pressure stalls, which the machine and each cgroup report in the same way.
#pragma once

#include "record/metrics/collector.h"

// Reads FOLDER/cpuENDING, and the same for memory, io and irq. Returns whether any was there.
bool pressure_put(struct host *host, struct readings *readings, const char *folder,
                  const char *ending);
