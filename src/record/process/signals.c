#include "record/process/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

static struct signals *outermost; // of those that are open

bool signal_is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *signals_open(struct signals *signals)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGPIPE);       // so that writing a recording to a closed pipe merely fails
    if (!signal_is_ignored(SIGHUP)) // as it is under nohup
        sigaddset(&set, SIGHUP);
    *signals = (struct signals){.fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (signals->fd < 0)
        return error_from_errno("can't watch for signals");
    pthread_sigmask(SIG_BLOCK, &set, &signals->old_mask);
    signals->is_open = true;
    outermost = outermost ?: signals;
    signals->old_mask = outermost->old_mask;
    signals->last_signal = outermost->last_signal;
    return NULL;
}

void signals_close(struct signals *signals)
{
    if (!signals->is_open)
        return;
    signals_have_come(signals); // or one that came late would end the process now
    close(signals->fd);
    signals->is_open = false;
    outermost->last_signal = signals->last_signal;
    if (signals != outermost)
        return;
    outermost = NULL;
    pthread_sigmask(SIG_SETMASK, &signals->old_mask, NULL);
}

bool signals_take(struct signals *signals, struct caught_signal *caught)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGPIPE)
            continue;
        signals->last_signal = (int)info.ssi_signo;
        // A hang-up may go to the session's leader alone.
        *caught = (struct caught_signal){signals->last_signal,
                                         info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP};
        return true;
    }
    return false;
}

bool signals_have_come(struct signals *signals)
{
    for (struct caught_signal caught; signals_take(signals, &caught);)
        continue;
    return signals->last_signal != 0;
}
