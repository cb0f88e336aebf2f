// Works under each kind of stack that a copy and the unwind tables don't cover, on x86-64.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

enum { ROUNDS = 60000000 };

// It has no frame, even where the others keep frame pointers.
KEEP void leaf(void)
{
    for (int i = 0; i < ROUNDS; i++)
        __asm__ volatile("nop");
}

KEEP void full_buffer(void)
{
    char buffer[65536];
    memset(buffer, 1, sizeof buffer);
    leaf();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

// The kernel stops copying at the pages that were never touched.
KEEP void sparse_buffer(void)
{
    char buffer[12288];
    leaf();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

// Goes below any page that the program's start has touched.
KEEP void descend(void)
{
    char buffer[1 << 20];
    sparse_buffer();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

KEEP void on_signal(int number)
{
    leaf();
    STAY();
}

KEEP void faults(void)
{
    __asm__ volatile("int3; nop");
}

KEEP void calls_by_name(void)
{
    faults();
    STAY();
}

KEEP void calls_by_pointer(void)
{
    faults();
    __asm__ volatile("nop"); // or the compiler would merge the two
}

// Like GMP's routines, it has no unwind table, and uses the frame pointer for sums. It also leaves
// a real return address, which is not its own, on top of the stack.
void assembly(long rounds, void *decoy);
__asm__(".text\n"
        ".type assembly, %function\n"
        "assembly:\n"
        "    push %rbx; push %rbp; push %rsi\n"
        "    mov %rdi, %rbp\n"
        "1:  dec %rbp; jz 2f; jmp 1b\n"
        "2:  add $8, %rsp; pop %rbp; pop %rbx; ret\n"
        ".size assembly, . - assembly\n");

KEEP void *return_address(void)
{
    return __builtin_return_address(0);
}

KEEP void multiply(void *decoy)
{
    assembly(ROUNDS, decoy);
    STAY();
}

int main(void)
{
    full_buffer();
    descend();
    multiply(return_address());

    enum { SIZE = 1 << 16 };
    sigaltstack(&(stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    calls_by_name();
    void (*volatile pointer)(void) = calls_by_pointer;
    pointer();
    return 0;
}
