// .NET lists its compiled methods in a perf map if a variable asks for one, and they all keep frame
// pointers. So this sets that variable, removes the maps afterwards, and folds the runtime away.
#pragma once

#include "record/runtimes/runtime.h"

extern const struct runtime runtime_dotnet;
