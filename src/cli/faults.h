// The failures that no function can return: memory runs out, a mapped file shrinks, or the process
// was started without a standard stream.
#pragma once

#include "cli/command.h"

// Call it before any file is opened. The first two then end the process as any error would.
// Borrows `invocation`.
void faults_handle(const struct invocation *invocation);
