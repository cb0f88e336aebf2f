// Known allocations and known work, for heaptrack, valgrind and gdb.
#include <stdlib.h>

static void *volatile block;
static volatile unsigned long sum;

__attribute__((noinline)) static void make_label(void)
{
    block = malloc(40);
    free(block);
}

__attribute__((noinline)) static void keep_receipt(void)
{
    block = malloc(700);
}

__attribute__((noinline)) static void checksum(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sum = sum * 131 + (unsigned)i;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void discount(int depth)
{
    if (depth)
        discount(depth - 1);
    else
        checksum(1000);
}

__attribute__((noinline)) static void checkout(int labels)
{
    keep_receipt();
    for (int i = 0; i < labels; i++)
        make_label();
    checksum(3000);
    discount(5);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 30; i++)
        checkout(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 10);
    return 0;
}
