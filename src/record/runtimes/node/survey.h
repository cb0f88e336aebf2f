// Finds out which Nodes a command would start, and where, without running anything.
//
// It reads the command's words and those of the scripts that they name: shell scripts, makefiles,
// package.json, and the start of any other text. It parses none of these languages, so it may see a
// Node that is never started. That only makes the choice of flags more careful.
#pragma once

#include "base/str.h"
#include "record/runtimes/environment.h"

struct node_survey {
    bool names_node;
    bool has_old_node, has_embedded_node; // which may refuse the flags
    bool may_write_log, has_unwritable_folder;
    bool script_has_own_flags;
    bool has_own_map, has_own_dump, is_jitless; // by the command itself, or NODE_OPTIONS
};

struct node_survey node_survey(char *const *command, const struct environment *environment);

// Whether a file has the name of Node's program or library, such as node20 or libnode.so.115.
bool path_is_of_node(struct str path);
