// Wraps the functions that take and release locks, and raises events when a thread has to wait.
//
// A lock is first tried, which is all that happens unless it is taken. A thread that has to wait
// says so in a table, and raises an event afterwards. A thread that releases a lock looks in that
// table, and raises an event if anyone waits. scorch matches the two (record/preload/locks.c).

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/single_threaded.h>
#include <time.h>

#include "preload/preload.h"

#define LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE __attribute__((always_inline)) static inline
#define SELDOM __attribute__((noinline)) static

// ---- The C library's functions.

typedef const struct timespec *deadline;

// Each is declared here under another name, as the headers promise that no argument is NULL.
#define EACH_FUNCTION(DO)                                               \
    DO(mutex_lock, (pthread_mutex_t *))                                 \
    DO(mutex_trylock, (pthread_mutex_t *))                              \
    DO(mutex_timedlock, (pthread_mutex_t *, deadline))                  \
    DO(mutex_clocklock, (pthread_mutex_t *, clockid_t, deadline))       \
    DO(mutex_unlock, (pthread_mutex_t *))                               \
    DO(rwlock_rdlock, (pthread_rwlock_t *))                             \
    DO(rwlock_tryrdlock, (pthread_rwlock_t *))                          \
    DO(rwlock_timedrdlock, (pthread_rwlock_t *, deadline))              \
    DO(rwlock_clockrdlock, (pthread_rwlock_t *, clockid_t, deadline))   \
    DO(rwlock_wrlock, (pthread_rwlock_t *))                             \
    DO(rwlock_trywrlock, (pthread_rwlock_t *))                          \
    DO(rwlock_timedwrlock, (pthread_rwlock_t *, deadline))              \
    DO(rwlock_clockwrlock, (pthread_rwlock_t *, clockid_t, deadline))   \
    DO(rwlock_unlock, (pthread_rwlock_t *))                             \
    DO(cond_wait, (pthread_cond_t *, pthread_mutex_t *))                \
    DO(cond_timedwait, (pthread_cond_t *, pthread_mutex_t *, deadline)) \
    DO(cond_clockwait, (pthread_cond_t *, pthread_mutex_t *, clockid_t, deadline))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DECLARE(name, parameters)        \
    static int(*real_##name) parameters; \
    EXPORTED int wrap_##name parameters __asm__("pthread_" #name);
// NOLINTEND(bugprone-macro-parentheses)
EACH_FUNCTION(DECLARE)

static long (*real_syscall)(long, ...);
EXPORTED long wrap_syscall(long, long, long, long, long, long, long) __asm__("syscall");

static bool has_real_functions;

// Before glibc 2.36, dlsym gives the oldest version of a function, and that of a condition wait
// takes another kind of object.
static void *find_real(const char *name)
{
    void *function = preload_find_next(name);
#ifdef __x86_64__
    void *oldest = dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.2.5");
    void *oldest_timed = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.2.5");
    if (function && (function == oldest || function == oldest_timed))
        return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return function;
}

// Another library's constructor may lock before this one's has run. If finding the functions itself
// leads to a lock, as through an allocator, this returns false and the lock is skipped.
SELDOM bool prepare(void)
{
    static THREAD_LOCAL volatile bool is_preparing;
    if (is_preparing)
        return false;
    is_preparing = true;
    int saved_errno = errno;
#define FIND(name, parameters) STORE(&real_##name, find_real("pthread_" #name));
    EACH_FUNCTION(FIND)
    STORE(&real_syscall, preload_find_next("syscall"));
    __atomic_store_n(&has_real_functions, true, __ATOMIC_RELEASE);
    errno = saved_errno;
    is_preparing = false;
    return true;
}

INLINE bool is_prepared(void)
{
    return __builtin_expect(__atomic_load_n(&has_real_functions, __ATOMIC_ACQUIRE), true);
}

// Comes first in a wrapper.
#define PREPARE()                     \
    if (!is_prepared() && !prepare()) \
    return 0

// ---- Sampling.

enum {
    EVENT_SPACING_NS = 500 * 1000, // on average, in a process that has more to report
    BURST_NS = 64 * EVENT_SPACING_NS,
    SMALLEST_THRESHOLD_NS = 20 * 1000,
    PAUSE_WORTHY_NS = 1000 * 1000,
};

static uint64_t booked_until_ns; // each event books EVENT_SPACING_NS of the future

// Times under the threshold are sampled. It doubles with every few events beyond the allowance.
static uint64_t threshold_ns(uint64_t now_ns)
{
    enum { STEP_NS = 4 * EVENT_SPACING_NS, MAX_DOUBLINGS = 16 };
    uint64_t booked_ns = LOAD(&booked_until_ns);
    if (booked_ns < now_ns + BURST_NS)
        return 0;
    uint64_t doublings = (booked_ns - now_ns - BURST_NS) / STEP_NS;
    uint64_t threshold = (uint64_t)SMALLEST_THRESHOLD_NS
                         << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
    return threshold < LOCK_EXACT_NS ? threshold : LOCK_EXACT_NS;
}

// Returns how much time an event would stand for, or 0 if there is to be none. A time under the
// threshold is chosen in proportion to its length and then counts as the threshold, so sums have no
// bias.
static uint64_t sample(uint64_t length_ns, uint64_t now_ns)
{
    uint64_t threshold = threshold_ns(now_ns);
    if (length_ns < threshold) {
        uint64_t random = now_ns * UINT64_C(0x9e3779b97f4a7c15);
        random = (random ^ random >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32;
        if (random * threshold >> 32 >= length_ns)
            return 0;
        length_ns = threshold;
    }
    uint64_t booked_ns = LOAD(&booked_until_ns), limit_ns = now_ns + 2 * (uint64_t)BURST_NS;
    booked_ns = (booked_ns > now_ns ? booked_ns : now_ns) + EVENT_SPACING_NS;
    STORE(&booked_until_ns, booked_ns < limit_ns ? booked_ns : limit_ns);
    return length_ns;
}

static enum preload_stack stack_for(uint64_t length_ns)
{
    return length_ns < PAUSE_WORTHY_NS ? WITH_STACK : WITH_EXACT_STACK;
}

// ---- The table of locks that threads wait for.

enum {
    QUEUE_BITS = 12,
    SEVERAL_LOCKS = 1, // have the same hash; no lock is at this address
};

// Among the waiters: one has given up, and the holder is yet to be named.
#define IS_OWED (UINT32_C(1) << 31)

// Threads race to update it. That can cost an event or add one, but can't affect the lock.
struct queue {
    _Alignas(32) uint32_t waiters;
    uint32_t releases;
    uintptr_t lock;
    uint64_t since_ns; // when the first waiter came, or the lock was last released
};

static struct queue queues[1 << QUEUE_BITS];
static bool has_used_queues;

INLINE size_t hash_of(const void *lock, unsigned bits)
{
    return (uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

INLINE struct queue *queue_of(const void *lock)
{
    return &queues[hash_of(lock, QUEUE_BITS)];
}

// The threads that were waiting are not in the child.
static void enter_child(void)
{
    for (size_t i = 0; has_used_queues && i < sizeof queues / sizeof *queues; i++)
        if (queues[i].waiters)
            queues[i].waiters = 0;
}

__attribute__((constructor)) static void start(void)
{
    if (!is_prepared())
        prepare();
    pthread_atfork(NULL, NULL, enter_child);
}

struct wait {
    const void *lock;
    uint64_t start_ns;
    uint32_t releases;
};

static struct wait begin_wait(const void *lock)
{
    struct queue *queue = queue_of(lock);
    struct wait wait = {lock, preload_now_ns(), LOAD(&queue->releases)};
    if (!LOAD(&has_used_queues))
        STORE(&has_used_queues, true);
    if (!LOAD(&queue->waiters)) {
        STORE(&queue->lock, (uintptr_t)lock);
        STORE(&queue->since_ns, wait.start_ns);
    } else if (LOAD(&queue->lock) != (uintptr_t)lock) {
        STORE(&queue->lock, SEVERAL_LOCKS);
    }
    __atomic_add_fetch(&queue->waiters, 1, __ATOMIC_SEQ_CST);
    return wait;
}

// `result` is that of the call that waited. Most errors mean that it did not.
static int end_wait(struct wait wait, int result, uint64_t flags)
{
    struct queue *queue = queue_of(wait.lock);
    uint64_t now_ns = preload_now_ns(), length_ns = now_ns - wait.start_ns;
    bool has_waited = !result || result == ETIMEDOUT || result == EOWNERDEAD;
    uint64_t weight_ns = has_waited ? sample(length_ns, now_ns) : 0;
    if (weight_ns && result == ETIMEDOUT) {
        flags |= LOCK_GAVE_UP;
        __atomic_or_fetch(&queue->waiters, IS_OWED, __ATOMIC_RELAXED);
    }
    flags |= LOAD(&queue->releases) != wait.releases ? LOCK_SAW_RELEASE : 0;
    // A signal handler may have forked meanwhile, which empties the table.
    if (LOAD(&queue->waiters) & ~IS_OWED)
        __atomic_sub_fetch(&queue->waiters, 1, __ATOMIC_RELAXED);
    if (weight_ns)
        preload_raise(
            (struct preload_event){PRELOAD_LOCK_WAIT,
                                   {(uintptr_t)wait.lock, wait.start_ns, weight_ns, flags}},
            stack_for(length_ns));
    return result;
}

// ---- Holding and releasing.

// A function that ends by unlocking is no longer on the stack then, as compilers make such a call a
// jump. So each thread remembers where it took its latest locks.
struct taking {
    const void *lock, *return_address, *frame;
};

enum { TAKING_BITS = 3 };

static THREAD_LOCAL struct taking takings[1 << TAKING_BITS];

// This and note_release must be inlined into the wrappers, whose frames they look at.
INLINE int note_taken(const void *lock, int result)
{
    if (!result || result == EOWNERDEAD)
        takings[hash_of(lock, TAKING_BITS)] =
            (struct taking){lock, __builtin_return_address(0), __builtin_dwarf_cfa()};
    return result;
}

// The event comes before the release, so that it is never later than that of the waiter, which may
// go on to end the process.
SELDOM void report_release(enum preload_kind kind, const void *lock, const void *frame)
{
    struct queue *queue = queue_of(lock);
    uintptr_t awaited = LOAD(&queue->lock);
    if (awaited != (uintptr_t)lock && awaited != SEVERAL_LOCKS)
        return;
    uint64_t since_ns = LOAD(&queue->since_ns), now_ns = preload_now_ns();
    STORE(&queue->since_ns, now_ns);
    STORE(&queue->releases, LOAD(&queue->releases) + 1);
    uint64_t length_ns = now_ns > since_ns ? now_ns - since_ns : 1;
    uint64_t weight_ns = sample(length_ns, now_ns);
    if (LOAD(&queue->waiters) & IS_OWED) {
        __atomic_and_fetch(&queue->waiters, ~IS_OWED, __ATOMIC_RELAXED);
        weight_ns = length_ns;
    }
    if (!weight_ns)
        return;
    const struct taking *taking = &takings[hash_of(lock, TAKING_BITS)];
    bool has_taker_left = taking->lock == lock && (uintptr_t)taking->frame < (uintptr_t)frame;
    uintptr_t taker = has_taker_left ? (uintptr_t)taking->return_address : 0;
    preload_raise((struct preload_event){kind, {(uintptr_t)lock, since_ns, weight_ns, taker}},
                  stack_for(length_ns));
}

INLINE void note_release(enum preload_kind kind, const void *lock)
{
    if (UNLIKELY(LOAD(&queue_of(lock)->waiters)))
        report_release(kind, lock, __builtin_dwarf_cfa());
}

// Calls `wait_for` as a wait for `lock`.
#define WAIT(lock, wait_for)                  \
    ({                                        \
        struct wait wait_ = begin_wait(lock); \
        end_wait(wait_, wait_for, 0);         \
    })

// The C library may refuse a bad deadline even if the lock is free, so such a call is passed on.
static bool is_valid(clockid_t clock, deadline limit)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && limit &&
           (uint64_t)limit->tv_nsec < 1000000000;
}

// ---- Mutexes.

enum { ROBUST = 16, WITH_INHERITANCE = 32, WITH_CEILING = 64 }; // of glibc's nptl/pthreadP.h

// Robust mutexes and those with priorities keep state that trying can disturb: glibc leaves one
// locked if it is not recoverable. And a process with one thread locks without an atomic operation,
// but doesn't try without one. For these, a look at the lock has to do.
INLINE bool may_try(const pthread_mutex_t *mutex)
{
    return !__libc_single_threaded &&
           !(LOAD(&mutex->__data.__kind) & (ROBUST | WITH_INHERITANCE | WITH_CEILING));
}

// Only the outermost lock and unlock of a recursive mutex count.
INLINE bool is_nested(const pthread_mutex_t *mutex)
{
    return LOAD(&mutex->__data.__count) > 1;
}

INLINE bool seems_taken(const pthread_mutex_t *mutex)
{
    enum { BELOW_PRIORITY_CEILING = 0x7ffff };
    int word = LOAD(&mutex->__data.__lock);
    return LOAD(&mutex->__data.__kind) & WITH_CEILING ? word & BELOW_PRIORITY_CEILING : word;
}

// Whether this thread is known to hold a recursive mutex, which it then takes again at once.
INLINE bool is_own(const pthread_mutex_t *mutex)
{
    static THREAD_LOCAL int tid;
    int owner = LOAD(&mutex->__data.__owner);
    if (owner != tid)
        tid = (int)KERNEL_CALL(gettid, 0);
    return owner && owner == tid;
}

#define TAKE_MUTEX(mutex, take)                                                          \
    ({                                                                                   \
        int result_;                                                                     \
        if (may_try(mutex))                                                              \
            result_ = real_mutex_trylock(mutex) ? WAIT(mutex, take) : 0;                 \
        else                                                                             \
            result_ = seems_taken(mutex) && !is_own(mutex) ? WAIT(mutex, take) : (take); \
        is_nested(mutex) ? result_ : note_taken(mutex, result_);                         \
    })

int wrap_mutex_lock(pthread_mutex_t *mutex)
{
    PREPARE();
    return TAKE_MUTEX(mutex, real_mutex_lock(mutex));
}

int wrap_mutex_trylock(pthread_mutex_t *mutex)
{
    PREPARE();
    int result = real_mutex_trylock(mutex);
    return result || is_nested(mutex) ? result : note_taken(mutex, result);
}

int wrap_mutex_timedlock(pthread_mutex_t *mutex, deadline limit)
{
    PREPARE();
    if (!is_valid(CLOCK_REALTIME, limit))
        return real_mutex_timedlock(mutex, limit);
    return TAKE_MUTEX(mutex, real_mutex_timedlock(mutex, limit));
}

int wrap_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, deadline limit)
{
    PREPARE();
    if (!is_valid(clock, limit))
        return real_mutex_clocklock(mutex, clock, limit);
    return TAKE_MUTEX(mutex, real_mutex_clocklock(mutex, clock, limit));
}

INLINE void note_mutex_release(const pthread_mutex_t *mutex)
{
    if (!is_nested(mutex))
        note_release(PRELOAD_LOCK_RELEASE, mutex);
}

int wrap_mutex_unlock(pthread_mutex_t *mutex)
{
    PREPARE();
    note_mutex_release(mutex);
    return real_mutex_unlock(mutex);
}

// A condition wait releases its mutex inside the C library.
int wrap_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    PREPARE();
    note_mutex_release(mutex);
    return real_cond_wait(condition, mutex);
}

int wrap_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, deadline limit)
{
    PREPARE();
    note_mutex_release(mutex);
    return real_cond_timedwait(condition, mutex, limit);
}

int wrap_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                        deadline limit)
{
    PREPARE();
    note_mutex_release(mutex);
    return real_cond_clockwait(condition, mutex, clock, limit);
}

// ---- Read-write locks.

#define TAKE_RWLOCK(lock, try, take) note_taken(lock, try(lock) ? WAIT(lock, take) : 0)

// `way` is rd or wr.
#define WRAP_RWLOCK(way)                                                                      \
    int wrap_rwlock_##way##lock(pthread_rwlock_t *lock)                                       \
    {                                                                                         \
        PREPARE();                                                                            \
        return TAKE_RWLOCK(lock, real_rwlock_try##way##lock, real_rwlock_##way##lock(lock));  \
    }                                                                                         \
    int wrap_rwlock_try##way##lock(pthread_rwlock_t *lock)                                    \
    {                                                                                         \
        PREPARE();                                                                            \
        return note_taken(lock, real_rwlock_try##way##lock(lock));                            \
    }                                                                                         \
    int wrap_rwlock_timed##way##lock(pthread_rwlock_t *lock, deadline limit)                  \
    {                                                                                         \
        PREPARE();                                                                            \
        if (!is_valid(CLOCK_REALTIME, limit))                                                 \
            return real_rwlock_timed##way##lock(lock, limit);                                 \
        return TAKE_RWLOCK(lock, real_rwlock_try##way##lock,                                  \
                           real_rwlock_timed##way##lock(lock, limit));                        \
    }                                                                                         \
    int wrap_rwlock_clock##way##lock(pthread_rwlock_t *lock, clockid_t clock, deadline limit) \
    {                                                                                         \
        PREPARE();                                                                            \
        if (!is_valid(clock, limit))                                                          \
            return real_rwlock_clock##way##lock(lock, clock, limit);                          \
        return TAKE_RWLOCK(lock, real_rwlock_try##way##lock,                                  \
                           real_rwlock_clock##way##lock(lock, clock, limit));                 \
    }

WRAP_RWLOCK(rd)
WRAP_RWLOCK(wr)

int wrap_rwlock_unlock(pthread_rwlock_t *lock)
{
    PREPARE();
    note_release(PRELOAD_LOCK_RELEASE, lock);
    return real_rwlock_unlock(lock);
}

// ---- Futexes.

// NOLINTBEGIN(performance-no-int-to-ptr)

SELDOM long wait_on_futex(long address, long operation, long value, long unused, long bits)
{
    struct wait wait = begin_wait((const void *)address);
    long result = real_syscall(SYS_futex, address, operation, value, NULL, unused, bits);
    end_wait(wait, result && errno != EINTR ? errno : 0, LOCK_IS_FUTEX);
    return result;
}

// Rust's locks call this, and only when they are contended. Its condition variables and channels
// wait in the same way, so scorch tells them apart by the stack. All else must be passed on by a
// jump, since some system calls return twice or on another stack.
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!is_prepared()) {
        enum { MAX_ERRNO = 4095 };
        long result = kernel_call(number, a, b, c, d, e, f);
        if (result >= 0 || result < -MAX_ERRNO)
            return result;
        errno = (int)-result;
        return -1;
    }
    if (number == SYS_futex) {
        if ((int)b == FUTEX_WAIT_BITSET_PRIVATE && !d)
            return wait_on_futex(a, b, c, e, f);
        if ((int)b == FUTEX_WAKE_PRIVATE)
            note_release(PRELOAD_FUTEX_WAKE, (const void *)a);
    }
    return real_syscall(number, a, b, c, d, e, f);
}

// NOLINTEND(performance-no-int-to-ptr)
