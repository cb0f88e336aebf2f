// Takes locks in the way that its argument names, and prints one figure.

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 200, IN_BATCH = 20000, THREADS = 4, CONTENDED_TURNS = 400000, NAPS = 100 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic long long waited_ns;

static long long time_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Nanoseconds to lock and unlock, in the best of many batches.
static double time_pair(int is_rwlock)
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        long long start_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < IN_BATCH && is_rwlock; i++) {
            pthread_rwlock_rdlock(&rwlock);
            pthread_rwlock_unlock(&rwlock);
        }
        for (int i = 0; i < IN_BATCH && !is_rwlock; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
        double each = (double)(time_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / IN_BATCH;
        best = each < best ? each : best;
    }
    return best;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *contend(void *unused)
{
    for (int i = 0; i < CONTENDED_TURNS; i++) {
        if (pthread_mutex_trylock(&mutex)) {
            long long start_ns = time_ns(CLOCK_MONOTONIC);
            pthread_mutex_lock(&mutex);
            waited_ns += time_ns(CLOCK_MONOTONIC) - start_ns;
        }
        for (volatile int step = 0; step < 100; step++)
            continue;
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

// Nanoseconds that all threads waited.
static double crowd(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, contend, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return (double)waited_ns;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    double figure = NAPS;
    if (!strcmp(way, "crowd")) {
        figure = crowd();
    } else if (!strcmp(way, "naps")) {
        for (int i = 0; i < NAPS; i++)
            usleep(10000);
    } else {
        // glibc saves an atomic operation while a process has only one thread.
        pthread_t thread;
        if (strcmp(way, "alone") != 0)
            pthread_create(&thread, NULL, idle, NULL);
        figure = time_pair(!strcmp(way, "rwlock"));
    }
    printf("%f\n", figure);
    return 0;
}
