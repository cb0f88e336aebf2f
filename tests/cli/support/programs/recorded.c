// Does what its arguments say, in turn. Each is a verb and a number, such as "sleep 300".
// For each wait it prints the verb and how many nanoseconds that really took.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#ifndef WORK
#define WORK work
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int pipe_ends[2];
static long amount, thread_ms = 2;

KEEP void WORK(void)
{
    spin(amount);
}

KEEP void *in_thread(void *unused)
{
    pthread_barrier_wait(&barrier);
    spin(thread_ms);
    return unused;
}

KEEP void threads(void)
{
    pthread_t *all = calloc((size_t)amount, sizeof *all);
    pthread_barrier_init(&barrier, NULL, (unsigned)amount);
    for (long i = 0; i < amount; i++)
        if (pthread_create(&all[i], NULL, in_thread, NULL))
            exit(1);
    for (long i = 0; i < amount; i++)
        pthread_join(all[i], NULL);
    free(all);
}

static void *in_idle_thread(void *unused)
{
    pause();
    return unused;
}

static void idle(void)
{
    pthread_t thread;
    for (long i = 0; i < amount; i++)
        if (pthread_create(&thread, NULL, in_idle_thread, NULL))
            exit(1);
}

KEEP void *in_brief_thread(void *unused)
{
    prctl(PR_SET_NAME, "brief");
    while (thread_time_us() < 600)
        for (int i = 0; i < 20000; i++)
            STAY();
    return unused;
}

// One thread after another, each shorter than the time between samples.
KEEP void brief(void)
{
    pthread_t thread;
    for (long i = 0; i < amount; i++)
        if (pthread_create(&thread, NULL, in_brief_thread, NULL) || pthread_join(thread, NULL))
            exit(1);
}

KEEP void children(void)
{
    for (long i = 0; i < amount; i++) {
        if (!fork())
            _exit(execl("/proc/self/exe", "child", "work", "2", NULL));
        if (i >= 10)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        continue;
}

KEEP void descend(long depth)
{
    volatile char frame[1000];
    frame[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        spin(100 + frame[0]);
    STAY();
}

KEEP void deep(void)
{
    descend(amount);
}

KEEP void faults(void)
{
    long page = sysconf(_SC_PAGESIZE);
    volatile char *memory = malloc((size_t)(amount * page));
    for (long i = 0; i < amount; i++)
        memory[i * page] = 1;
    free((void *)memory);
}

KEEP void naps(void)
{
    usleep((useconds_t)amount * 1000);
    STAY();
}

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&barrier);
    usleep((useconds_t)amount * 1000);
    pthread_mutex_unlock(&mutex);
    return unused;
}

KEEP void contends(void)
{
    pthread_t holder;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutex);
    STAY();
}

static void *write_late(void *unused)
{
    usleep((useconds_t)amount * 1000);
    close(pipe_ends[1]);
    return unused;
}

KEEP void reads(void)
{
    pthread_t writer;
    char byte;
    if (pipe(pipe_ends) || pthread_create(&writer, NULL, write_late, NULL) ||
        read(pipe_ends[0], &byte, 1))
        exit(1);
}

// Runs a loop from anonymous memory, and names it only afterwards, as a JIT's map may.
KEEP void jit(void)
{
#ifdef __x86_64__
    static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    for (long end_us = thread_time_us() + amount * 1000; thread_time_us() < end_us;)
        ((void (*)(long))code)(1000000);
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    if (!map || fprintf(map, "%lx 100 compiled_loop\n", (unsigned long)code) < 0 || fclose(map))
        exit(1);
}

static void sets_thread_time(void)
{
    thread_ms = amount;
}

static void says(void)
{
    printf("pid %d\n", getpid());
}

static void hears(void)
{
    (void)getchar();
}

static void leave(int signal_number)
{
    _exit((int)amount);
}

static void traps(void)
{
    (void)signal(SIGINT, amount ? leave : SIG_IGN);
    says();
    (void)fflush(stdout);
    for (;;)
        spin(10);
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *verb;
        void (*act)(void);
        int is_wait;
    } verbs[] = {
        {"work", WORK},         {"threads", threads},
        {"children", children}, {"deep", deep},
        {"faults", faults},     {"jit", jit},
        {"say", says},          {"hear", hears},
        {"trap", traps},        {"sleep", naps, 1},
        {"lock", contends, 1},  {"io", reads, 1},
        {"brief", brief},       {"each", sets_thread_time},
        {"idle", idle},
    };
    for (int word = 1; word + 1 < argc; word += 2) {
        for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
            if (strcmp(argv[word], verbs[i].verb) != 0)
                continue;
            amount = strtol(argv[word + 1], NULL, 10);
            long long start_ns = now_ns();
            verbs[i].act();
            if (verbs[i].is_wait)
                printf("%s %lld\n", argv[word], now_ns() - start_ns);
            (void)fflush(stdout);
        }
    }
    return 0;
}
