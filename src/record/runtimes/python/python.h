// CPython, read from outside with nothing set in the program's environment.
//
// The watcher takes snapshots of the threads' Python frames, match.h finds those that belong to a
// sample, and join.h puts them into its stack.
#pragma once

#include "record/runtimes/runtime.h"

extern const struct runtime runtime_python;
