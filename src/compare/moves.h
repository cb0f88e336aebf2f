// A *move* is work that only changed its place or its name, and so is no change.
//
// refactoring.h and rerouting.h find moves. The verdict lists them apart from the causes, so that a
// reader can tell why a function that is new or gone was not blamed.
#pragma once

#include "base/vec.h"

enum move_kind {
    MOVE_RENAMED, // a function has another name
    MOVE_CODE,    // own time went to another function: inlining, splitting or merging
    MOVE_CALLS,   // the same callees have another caller, such as a wrapper
};

// The words for these, by value.
extern const char *const move_words[];

struct move {
    enum move_kind kind;
    uint32_t from, to; // functions
    double amount;     // above zero; own time for MOVE_CODE, and else inclusive time
};
typedef VEC(struct move) move_list;

// Joins the moves between the same two functions, drops those below `least`, and puts the largest
// first. Calls come last, since a wrapper can have all of the time and yet do nothing.
void moves_rank(move_list *moves, double least);
