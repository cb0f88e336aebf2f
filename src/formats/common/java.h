// Finds the Java frames in a profile that was taken by a native profiler such as perf.
//
// Such a profiler gets the names of compiled Java methods from a JIT map, where classes are written
// as the JVM's type descriptors: "Lshop/Cart;::add". No format says which language a symbol is in.
// FlameGraph's stackcollapse-perf.pl takes these names for Java in threads whose name starts with
// "java", and so does scorch, so that the two give the same stacks.
#pragma once

#include "profile/profile.h"

// Sets the language of those frames. Call it once the profile's addresses have their names.
void profile_mark_java_frames(struct profile *profile);

// ---- The JVM's names, as Java source has them.

void java_add_class(struct buffer *text, struct str class);

// Takes one type of a descriptor, such as "[Ljava/lang/String;".
void java_add_type(struct buffer *text, struct str *rest);

// Adds a method's types of argument, in parentheses.
void java_add_arguments(struct buffer *text, struct str descriptor);
