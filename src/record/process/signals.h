// Receives Ctrl-C and the other signals that ask a program to stop.
//
// The signals are blocked and read from a descriptor, with signalfd(2). The recorder can then wait
// for them in the same poll as for everything else, and finish its file in ordinary code instead of
// in a handler.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

// A zeroed one is safe to close.
struct signals {
    int fd; // readable when one has come
    sigset_t old_mask;
    bool is_open;
    int last_signal; // 0 until one has been taken
};

struct caught_signal {
    int signal;
    bool is_from_terminal; // then the command has had it too
};

// Holds the signals back until it is closed, between recordings too. No other thread may be
// running. One may be opened and closed within another, and then hears what that has heard.
MUST_CHECK struct error *signals_open(struct signals *signals);
void signals_close(struct signals *signals);

// Takes the next, without waiting.
bool signals_take(struct signals *signals, struct caught_signal *caught);

// Whether any has come since it was opened.
bool signals_have_come(struct signals *signals);

bool signal_is_ignored(int signal);
