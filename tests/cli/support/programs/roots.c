// Works both within the stack copy and beyond it, in the first thread and in another.
#include <pthread.h>
#include <string.h>

#include "spin.h"

KEEP void leaf(void)
{
    for (int i = 0; i < 40000000; i++)
        __asm__ volatile("nop");
}

KEEP void with_buffer(void)
{
    char buffer[100000];
    memset(buffer, 1, sizeof buffer);
    leaf();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

KEEP void *in_thread(void *unused)
{
    leaf();
    with_buffer();
    STAY();
    return NULL;
}

int main(void)
{
    with_buffer();
    leaf();
    pthread_t thread;
    return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
