// .NET lists its compiled methods in a perf map if a variable asks for one, and they all keep frame
// pointers. So this only sets that variable, and removes the maps afterwards.
#pragma once

#include "record/runtimes/runtime.h"

extern const struct runtime runtime_dotnet;
