// Takes apart the names that JIT compilers give their code.
//
// One text holds the function, and often its file, its line and the tier that compiled it:
//
//     JS:*parse /app/main.js:12:15                                    V8
//     py::Parser.parse:/app/main.py                                   Python's -X perf
//     long com.app.Parser.parse(int)                                  HotSpot
//     instance void [App] App.Parser::Parse(int32)[OptimizedTier1]    .NET
//
// Left whole, it would make a function into several, and into a new one in another checkout.
#pragma once

#include "profile/profile.h"

// V8 may be told to name only functions. The rest is regular expressions and stubs.
#define NAME_OF_GENERATED_CODE "[RegExp or stub]"

// Any other name becomes a symbol as it is.
struct frame jit_name_frame(struct profile *profile, struct str name);

// Whether it is the name of a JavaScript function.
bool jit_name_is_javascript(struct str name);

// Whether it is that of a trampoline of Python's, which only calls the interpreter.
bool jit_name_is_pythons(struct str name);
