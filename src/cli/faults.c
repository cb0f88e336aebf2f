#include "cli/faults.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/diagnostics.h"
#include "cli/progress_meter.h"
#include "io/input.h"
#include "io/temp_dir.h"
#include "record/process/proc.h"
#include "record/process/signals.h"

static const struct invocation *running;

// Of several threads that fail at once, one speaks.
static void begin_ending(void)
{
    static atomic_int speaker;
    int first = 0;
    if (!atomic_compare_exchange_strong(&speaker, &first, gettid()) && first != gettid())
        for (;;)
            pause();
    progress_erase();
}

static _Noreturn void finish_ending(void)
{
    temp_dirs_remove_all();
    _exit(invocation_error_status(running));
}

static void end_without_memory(void)
{
    begin_ending();
    (void)fputs("scorch: error: out of memory\n", stderr);
    finish_ending();
}

// Returns a new string, or NULL.
static char *path_mapped_at(uintptr_t address)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    proc_read("/proc/self/maps", &maps);
    for (struct str rest = buffer_str(&maps); rest.len;) {
        struct mmap_record mapping;
        proc_parse_mapping(str_take_until(&rest, '\n'), &mapping);
        if (address - mapping.start < mapping.size && mapping.path.len)
            return memory_printf("%.*s", STR_ARGS(mapping.path));
    }
    return NULL;
}

// The thread was reading a mapped file, and so holds none of the allocator's locks.
static void end_on_lost_page(int signal_number, siginfo_t *info, void *arg)
{
    if (info->si_code != BUS_ADRERR) {
        (void)signal(SIGBUS, SIG_DFL);
        (void)raise(SIGBUS);
        return;
    }
    begin_ending();
    char *path = path_mapped_at((uintptr_t)info->si_addr);
    diagnostics_print_error(error_at(path ? path : "an input", error_new(INPUT_HAS_SHRUNK)));
    finish_ending();
}

static void do_nothing(int signal_number)
{
}

// Or else the next file to be opened would take its number, and get the warnings among its own
// bytes. The stand-in fails at any use, and programs that scorch starts don't inherit it.
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_PATH | O_CLOEXEC);
}

void faults_handle(const struct invocation *invocation)
{
    occupy_closed_streams();
    running = invocation;
    memory_on_exhaustion(end_without_memory);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = end_on_lost_page, .sa_flags = SA_SIGINFO},
              NULL);
    // A write past the file size limit then fails like any other. Unlike SIG_IGN, a handler is not
    // inherited by programs that scorch starts.
    if (!signal_is_ignored(SIGXFSZ))
        (void)signal(SIGXFSZ, do_nothing);
}
