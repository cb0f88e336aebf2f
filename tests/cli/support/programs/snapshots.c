// Samples its own registers and stack, as the kernel would for perf, while it goes through libc,
// PLT stubs, the vDSO and a signal handler. This needs no permission, and works under qemu.
//
// On x86-64 every instruction is sampled; on AArch64 a timer chooses. Each snapshot is written as
// 33 registers in perf's order, a size, and that much stack. The mappings go to standard error.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

enum { REGISTER_COUNT = 33 };

static char *stack_end;
static volatile int snapshots, wanted;

static void put(int fd, const void *bytes, size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size)
        _exit(1);
}

static void take_snapshot(int number, siginfo_t *info, void *context)
{
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    uint64_t words[REGISTER_COUNT + 1] = {0};
#ifdef __x86_64__
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP,
                                REG_RSP, REG_RIP, REG_EFL, REG_EFL, REG_EFL, REG_R8,  REG_R9,
                                REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        words[i] = (uint64_t)machine->gregs[order[i]];
    char *top = (char *)machine->gregs[REG_RSP];
#else
    for (size_t i = 0; i < 31; i++)
        words[i] = machine->regs[i];
    words[31] = machine->sp;
    words[32] = machine->pc;
    char *top = (char *)machine->sp;
#endif
    words[REGISTER_COUNT] = (uint64_t)(stack_end - top);
    put(STDOUT_FILENO, words, sizeof words);
    put(STDOUT_FILENO, top, words[REGISTER_COUNT]);
    snapshots++;
}

static KEEP void set_sampling(int is_on)
{
#ifdef __x86_64__
    // This forces a frame pointer, because GCC gives the next lines' pushes no unwind rules.
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
    uint64_t flags = __builtin_ia32_readeflags_u64(), trap = 0x100;
    __builtin_ia32_writeeflags_u64(is_on ? flags | trap : flags & ~trap);
#else
    struct timeval every = {0, is_on ? 700 : 0};
    setitimer(ITIMER_REAL, &(struct itimerval){every, every}, NULL);
    wanted = snapshots + 150;
#endif
}

KEEP int compare(const void *a, const void *b)
{
    return (int)(strtol(a, NULL, 10) - strtol(b, NULL, 10));
}

KEEP void work(void)
{
    set_sampling(1);
    do {
        char words[][4] = {"3", "1", "2"};
        qsort(words, 3, sizeof *words, compare);
#ifdef __x86_64__
        time(NULL); // in the vDSO, where clock_gettime might retry for ever at this pace
#endif
    } while (snapshots < wanted);
    set_sampling(0);
    STAY();
}

KEEP void on_signal(int number)
{
    work();
    STAY();
}

KEEP void interrupted(void)
{
    raise(SIGUSR1);
    STAY();
}

int main(int argc, char **argv)
{
    stack_end = (char *)argv;
    struct sigaction action = {.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    work();
    interrupted();

    char text[4096];
    int maps = open("/proc/self/maps", O_RDONLY);
    for (ssize_t size; (size = read(maps, text, sizeof text)) > 0;)
        put(STDERR_FILENO, text, (size_t)size);
    return 0;
}
