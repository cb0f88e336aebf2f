// Which frames of a stack can be blamed for its cost.
//
// A cause should be something that the user can open in an editor. Two kinds of frame are not. A
// *mark*, such as [truncated] or [unknown], says what the profiler could not see. The *runtime* is
// the kernel and the standard libraries, whose inner functions all change together when the program
// uses them differently. So marks are taken out of the stacks, and the runtime's time goes to the
// function through which the program entered it, such as malloc.
#pragma once

#include "compare/counts.h"

// Rewrites the slots' stacks in that way. Samples that are then in no function at all are set
// aside, and `unplaced` is filled with their count in each run.
void blame_prepare(struct counts *counts, double *unplaced);

// If `function` is in the runtime, returns the program's own function that led to it on this stack.
// Else, or if there is none, returns NO_ID.
uint32_t blame_own_caller(const struct stack_dict *dict, uint32_t stack, uint32_t function);

// Whether the name stands for a state of the thread, as [sleeping] does.
bool name_is_wait(const struct stack_dict *dict, uint32_t name);

bool stack_is_wait(const struct stack_dict *dict, uint32_t stack);

// The part of a stack that can be blamed for its cost. That is all of it, except that a wait is
// blamed on the program's own function that led to it, and not on the library or the kernel.
uint32_t stack_blamed_part(const struct stack_dict *dict, uint32_t stack);
