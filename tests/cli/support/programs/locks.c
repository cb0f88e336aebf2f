// Contends for locks in the way that its first argument names. The second is a time in
// milliseconds. Where it matters, it prints how long each holder really kept the waiter waiting.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d failed\n", __LINE__), exit(1)))

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    long entries[8];
    pthread_rwlock_t lock;
} catalog = {.lock = PTHREAD_RWLOCK_INITIALIZER};
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t is_held;
static long hold_ms;
static atomic_int waiter_tid;
static int is_done;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static struct timespec after(clockid_t clock, long time_ms)
{
    struct timespec time;
    clock_gettime(clock, &time);
    long nanoseconds = time.tv_nsec + time_ms % 1000 * 1000000;
    return (struct timespec){time.tv_sec + time_ms / 1000 + nanoseconds / 1000000000,
                             nanoseconds % 1000000000};
}

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, body, NULL));
    sem_wait(&is_held);
    return thread;
}

// Returns once the main thread has said that it will lock, and has then gone to sleep.
static void await_waiter(void)
{
    for (char text[200] = ""; !strstr(text, ") S "); usleep(500)) {
        (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", waiter_tid);
        int fd = open(text, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && read(fd, text, sizeof text - 1) > 0)
            close(fd);
    }
}

static void keep_waiting(long time_ms)
{
    sem_post(&is_held);
    await_waiter();
    usleep((useconds_t)time_ms * 1000);
}

// The unlock is a jump, so this function is not on the stack then.
KEEP void post_entries(void)
{
    pthread_mutex_lock(&ledger_lock);
    keep_waiting(hold_ms);
    pthread_mutex_unlock(&ledger_lock);
}

KEEP void *poster(void *unused)
{
    post_entries();
    STAY();
    return unused;
}

KEEP void *nests(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    post_entries();
    usleep((useconds_t)hold_ms * 1000);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

KEEP void *sleeps_on_condition(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    keep_waiting(hold_ms);
    while (!is_done)
        pthread_cond_wait(&condition, &ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

KEEP void *dies_holding(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    keep_waiting(hold_ms);
    return unused;
}

KEEP void *outlasts(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    sem_post(&is_held);
    while (!waiter_tid)
        usleep(500);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

KEEP void *rewrites(void *unused)
{
    pthread_rwlock_wrlock(&catalog.lock);
    keep_waiting(hold_ms);
    pthread_rwlock_unlock(&catalog.lock);
    return unused;
}

static _Atomic long long released_ns[2];

KEEP void *reads_briefly(void *unused)
{
    pthread_rwlock_rdlock(&catalog.lock);
    keep_waiting(hold_ms);
    released_ns[0] = now_ns();
    pthread_rwlock_unlock(&catalog.lock);
    return unused;
}

KEEP void *reads_on(void *unused)
{
    pthread_rwlock_rdlock(&catalog.lock);
    sem_post(&is_held);
    while (!released_ns[0])
        usleep(500);
    usleep((useconds_t)hold_ms * 3000);
    released_ns[1] = now_ns();
    pthread_rwlock_unlock(&catalog.lock);
    return unused;
}

KEEP int read_balance(const char *way)
{
    struct timespec real = after(CLOCK_REALTIME, 99000), steady = after(CLOCK_MONOTONIC, 99000);
    waiter_tid = gettid();
    int result = !strcmp(way, "timed") ? pthread_mutex_timedlock(&ledger_lock, &real)
                 : !strcmp(way, "clock")
                     ? pthread_mutex_clocklock(&ledger_lock, CLOCK_MONOTONIC, &steady)
                     : pthread_mutex_lock(&ledger_lock);
    is_done = 1;
    pthread_cond_signal(&condition);
    CHECK(!pthread_mutex_unlock(&ledger_lock));
    return result;
}

KEEP void gives_up(void)
{
    struct timespec limit = after(CLOCK_REALTIME, hold_ms);
    CHECK(pthread_mutex_timedlock(&ledger_lock, &limit) == ETIMEDOUT);
    waiter_tid = gettid();
}

KEEP void use_catalog(const char *way)
{
    struct timespec real = after(CLOCK_REALTIME, 99000), steady = after(CLOCK_MONOTONIC, 99000);
    pthread_rwlock_t *lock = &catalog.lock;
    waiter_tid = gettid();
    CHECK(
        !(!strcmp(way, "read")          ? pthread_rwlock_rdlock(lock)
          : !strcmp(way, "timed-read")  ? pthread_rwlock_timedrdlock(lock, &real)
          : !strcmp(way, "clock-read")  ? pthread_rwlock_clockrdlock(lock, CLOCK_MONOTONIC, &steady)
          : !strcmp(way, "timed-write") ? pthread_rwlock_timedwrlock(lock, &real)
          : !strcmp(way, "clock-write") ? pthread_rwlock_clockwrlock(lock, CLOCK_MONOTONIC, &steady)
                                        : pthread_rwlock_wrlock(lock)));
    CHECK(!pthread_rwlock_unlock(lock));
}

static void make_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setrobust(&kind, robustness);
    pthread_mutexattr_setprotocol(&kind, protocol);
    CHECK(!pthread_mutex_init(&ledger_lock, &kind));
}

static void take_turns(void)
{
    pthread_t first = start(reads_briefly), second = start(reads_on);
    long long start_ns = now_ns();
    use_catalog("write");
    printf("all %lld\n", now_ns() - start_ns);
    printf("reads_briefly %lld\nreads_on %lld\n", released_ns[0] - start_ns,
           released_ns[1] - released_ns[0]);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

// Prints what each misuse gives, which must not depend on whether scorch is there.
static void misuse(void)
{
    struct timespec bad = {0, -1}, past = {0, 0};
    for (int kind = 0; kind < 8; kind++) {
        make_mutex(kind & 1 ? PTHREAD_MUTEX_ERRORCHECK : PTHREAD_MUTEX_RECURSIVE, kind >> 1 & 1,
                   kind & 4 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        errno = EDOM;
        int results[] = {pthread_mutex_unlock(&ledger_lock),
                         pthread_mutex_clocklock(&ledger_lock, -77, &past),
                         pthread_mutex_timedlock(&ledger_lock, &bad),
                         pthread_mutex_lock(&ledger_lock),
                         pthread_mutex_trylock(&ledger_lock),
                         pthread_mutex_timedlock(&ledger_lock, &past),
                         errno};
        while (!pthread_mutex_unlock(&ledger_lock))
            printf("unlocked ");
        for (size_t i = 0; i < sizeof results / sizeof *results; i++)
            printf("%d ", results[i]);
    }
    printf("%d ", pthread_rwlock_timedrdlock(&catalog.lock, &bad));
    printf("%d ", pthread_rwlock_clockwrlock(&catalog.lock, -77, &past));
    printf("%d ", pthread_rwlock_timedwrlock(&catalog.lock, &past));
    printf("%d ", pthread_rwlock_rdlock(&catalog.lock));
    printf("%d ", pthread_rwlock_wrlock(&catalog.lock));
    printf("%d ", pthread_rwlock_unlock(&catalog.lock));
    long closed = syscall(SYS_close, -1);
    printf("%ld %d\n", closed, errno);
}

static void *do_nothing(void *unused)
{
    sem_post(&is_held);
    return unused;
}

// ---- Many brief waits.

static long counter;
static _Atomic long long waited_ns;

INLINE void hold_for(int steps)
{
    if (pthread_mutex_trylock(&ledger_lock)) {
        long long start_ns = now_ns();
        pthread_mutex_lock(&ledger_lock);
        waited_ns += now_ns() - start_ns;
    }
    counter++;
    usleep((useconds_t)steps);
    pthread_mutex_unlock(&ledger_lock);
    STAY();
}

KEEP void holds_long(void)
{
    hold_for(1000);
}

KEEP void holds_briefly(void)
{
    hold_for(1);
}

static void *hammer(void *unused)
{
    sem_post(&is_held);
    for (long i = 0; i < hold_ms; i++) {
        if (i % 4)
            holds_briefly();
        else
            holds_long();
        usleep(1);
    }
    return unused;
}

static void crowd(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        threads[i] = start(hammer);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    printf("counter %ld\nall %lld\n", counter, (long long)waited_ns);
}

static void contend(const char *way)
{
    void *(*holder)(void *) = poster;
    if (!strcmp(way, "recursive") || !strcmp(way, "errorcheck"))
        make_mutex(*way == 'r' ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK, 0, 0);
    if (!strcmp(way, "robust") || !strcmp(way, "orphaned"))
        make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, 0);
    if (!strcmp(way, "inheriting"))
        make_mutex(PTHREAD_MUTEX_NORMAL, 0, PTHREAD_PRIO_INHERIT);
    holder = !strcmp(way, "recursive") ? nests : holder;
    holder = !strcmp(way, "condition") ? sleeps_on_condition : holder;
    holder = !strcmp(way, "orphaned") ? dies_holding : holder;
    holder = !strcmp(way, "timeout") ? outlasts : holder;
    holder = strstr(way, "read") || strstr(way, "write") ? rewrites : holder;
    pthread_t thread = start(holder);
    long long start_ns = now_ns();
    if (holder == rewrites)
        use_catalog(way);
    else if (holder == outlasts)
        gives_up();
    else
        CHECK(read_balance(way) == (holder == dies_holding ? EOWNERDEAD : 0));
    printf("all %lld\n", now_ns() - start_ns);
    pthread_join(thread, NULL);
    for (int i = 0; holder == dies_holding && i < 3; i++)
        CHECK(pthread_mutex_lock(&ledger_lock) == ENOTRECOVERABLE);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    sem_init(&is_held, 0, 0);
    hold_ms = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "turns")) {
        take_turns();
    } else if (!strcmp(argv[1], "crowd")) {
        crowd();
    } else if (!strcmp(argv[1], "misuse")) {
        misuse();
        pthread_join(start(do_nothing), NULL);
        misuse();
    } else {
        contend(argv[1]);
    }
    return 0;
}
