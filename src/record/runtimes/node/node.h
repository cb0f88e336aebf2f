// Node's engine, V8, lists its code in a perf map if NODE_OPTIONS asks for one, and can give each
// interpreted function a piece of code of its own. All of that code keeps frame pointers. Names and
// unwinding therefore need nothing special.
//
// What is left is to ask for the map where that is safe (flags.h), to remove the files that come of
// it (files.h), and to fold V8's machinery away.
#pragma once

#include "record/runtimes/runtime.h"

extern const struct runtime runtime_node;
