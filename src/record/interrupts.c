#include "record/interrupts.h"

#include <sys/signalfd.h>
#include <unistd.h>

bool signal_is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *interrupts_open(struct interrupts *interrupts)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPIPE);   // so that writing a recording to a closed pipe merely fails
    if (!signal_is_ignored(SIGHUP)) // as it is under nohup
        sigaddset(&signals, SIGHUP);
    *interrupts = (struct interrupts){.fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (interrupts->fd < 0)
        return error_from_errno("can't watch for signals");
    pthread_sigmask(SIG_BLOCK, &signals, &interrupts->old_mask);
    interrupts->is_open = true;
    return NULL;
}

void interrupts_close(struct interrupts *interrupts)
{
    if (!interrupts->is_open)
        return;
    interrupts_have_come(interrupts); // or one that came late would end the process now
    close(interrupts->fd);
    pthread_sigmask(SIG_SETMASK, &interrupts->old_mask, NULL);
    interrupts->is_open = false;
}

bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt)
{
    struct signalfd_siginfo info;
    while (read(interrupts->fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGPIPE)
            continue;
        interrupts->last_signal = (int)info.ssi_signo;
        // A hang-up may go to the session's leader alone.
        *interrupt = (struct interrupt){interrupts->last_signal,
                                        info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP};
        return true;
    }
    return false;
}

bool interrupts_have_come(struct interrupts *interrupts)
{
    for (struct interrupt interrupt; interrupts_take(interrupts, &interrupt);)
        continue;
    return interrupts->last_signal != 0;
}
