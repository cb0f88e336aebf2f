// Decides what to add to NODE_OPTIONS, which every Node that the command starts will read.
//
// The variable can do harm. An old Node refuses to start with flags that it doesn't know, and
// programs that embed Node complain of them. V8 aborts if it can't write its map. A newer V8 also
// opens a log in the current folder, and failing that writes it to the standard output.
// NODE_OPTIONS allows no flag that moves this log, and V8 reads its flags before any preloaded
// script could look around. So the variable is set only if a survey of the command finds a Node,
// and no such danger.
#pragma once

#include <stdbool.h>

#include "record/runtimes/environment.h"

// Node takes "_" for "-". This odd mix tells our flag from the same one that a script has given.
#define NODE_FLAG_FOR_MAP "--perf-basic-prof_only_functions"
#define NODE_FLAG_FOR_INTERPRETER "--interpreted-frames-native-stack"

struct node_request {
    bool asks_for_map;
    const char *obstacle; // why it doesn't, with the remedy; NULL if the user has asked already
    bool script_asks_too;
};

struct node_request node_add_flags(char *const *command, struct environment *environment);
