// Waits in each of several ways, for as many milliseconds as its argument says.
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static int wait_ms;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];

KEEP void naps(void)
{
    usleep((useconds_t)wait_ms * 1000);
    STAY();
}

KEEP void polls(void)
{
    volatile char buffer[300];
    buffer[0] = (char)poll(NULL, 0, wait_ms);
    STAY();
}

// Leaves old return addresses where the next function's frame will be.
KEEP void litters(int depth)
{
    if (depth)
        litters(depth - 1);
    STAY();
}

KEEP void grows_frame(void)
{
    char *room = alloca((size_t)wait_ms + 500);
    room[0] = (char)poll(NULL, 0, wait_ms);
    __asm__ volatile("" : : "r"(room) : "memory");
}

KEEP void called_by_pointer(void)
{
    char *room = alloca((size_t)wait_ms + 500);
    room[0] = (char)poll(NULL, 0, wait_ms);
    __asm__ volatile("" : : "r"(room) : "memory");
}

KEEP void *holds(void *unused)
{
    pthread_mutex_lock(&mutex);
    naps();
    close(pipe_ends[1]);
    naps();
    pthread_mutex_unlock(&mutex);
    naps();
    return unused;
}

KEEP void reads(void)
{
    char byte;
    if (read(pipe_ends[0], &byte, 1))
        exit(1);
}

KEEP void contends(void)
{
    pthread_mutex_lock(&mutex);
    STAY();
}

KEEP void joins(pthread_t thread)
{
    pthread_join(thread, NULL);
    STAY();
}

KEEP void reaps(void)
{
    if (!fork())
        _exit(poll(NULL, 0, wait_ms));
    wait(NULL);
    STAY();
}

KEEP void run(void)
{
    static void (*volatile pointer)(void) = called_by_pointer;
    pthread_t thread;
    naps();
    polls();
    litters(100);
    grows_frame();
    litters(100);
    pointer();
    if (pipe(pipe_ends) || pthread_create(&thread, NULL, holds, NULL))
        exit(1);
    reads();
    contends();
    joins(thread);
    reaps();
    STAY();
}

int main(int argc, char **argv)
{
    wait_ms = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    run();
    return 0;
}
