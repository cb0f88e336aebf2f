// The failures that no function can return: memory runs out, or a mapped file shrinks.
#pragma once

#include "cli/command.h"

// From now on these end the process as any error would. Borrows `invocation`.
void faults_handle(const struct invocation *invocation);
