// Ctrl-C and the other signals that ask a program to stop, taken as input rather than by handlers.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

// A zeroed one is safe to close.
struct interrupts {
    int fd; // readable when one has come
    sigset_t old_mask;
    bool is_open;
    int last_signal; // 0 until one has been taken
};

struct interrupt {
    int signal;
    bool is_from_terminal; // then the command has had it too
};

// Holds the signals back until it is closed, between recordings too. No other thread may be
// running.
MUST_CHECK struct error *interrupts_open(struct interrupts *interrupts);
void interrupts_close(struct interrupts *interrupts);

// Takes the next, without waiting.
bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt);

// Whether any has come since it was opened.
bool interrupts_have_come(struct interrupts *interrupts);

bool signal_is_ignored(int signal);
