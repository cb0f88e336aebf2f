// Joins the channel, and raises events through it.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

#include "preload/preload.h"
#include "preload/program.h"

enum {
    WORD = sizeof(uint64_t),
    SMALLEST_PAGE = 4096,
    SLOTS_BEFORE_RINGING = 32, // a process has to fault in each slot that it uses
    PATIENCE_NS = 900 * 1000 * 1000,
    NAP_NS = 1000 * 1000,
};

#ifdef __aarch64__
#define VDSO_CLOCK "__kernel_clock_gettime"
#else
#define VDSO_CLOCK "__vdso_clock_gettime"
#endif

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)

struct preload_settings preload_settings = {.mark = PRELOAD_SETTINGS_MARK};

THREAD_LOCAL bool preload_is_at_work;

extern void *__libc_stack_end;
extern void _PyEval_EvalFrameDefault(void) __attribute__((weak));

static struct preload_channel *joined;
static bool has_tried_to_join;
static int (*read_clock)(clockid_t, struct timespec *);
static THREAD_LOCAL bool is_first_thread;
static THREAD_LOCAL uintptr_t known_stack_bottom; // from here to its top, the stack can be read

// ---- The channel.

// The first process of a new namespace has no parent there. The ids that it and its children know
// themselves by would mean other processes to scorch.
static bool has_foreign_ids(void)
{
    return !KERNEL_CALL(getppid, 0);
}

static struct preload_channel *map_channel(void)
{
    long fd = KERNEL_CALL(openat, AT_FDCWD, preload_settings.channel_path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    long address = -1;
    if (file_is(fd, "", preload_settings.channel))
        address = KERNEL_CALL(mmap, 0, sizeof *joined, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    KERNEL_CALL(close, fd);
    if (address < 0)
        return NULL;
    // It has other processes' stacks, and dumping it would fill all its pages.
    KERNEL_CALL(madvise, address, sizeof *joined, MADV_DONTDUMP);
    return (struct preload_channel *)address; // NOLINT(performance-no-int-to-ptr)
}

// Other libraries' constructors run before this one's, and may already cause events.
struct preload_channel *preload_channel(void)
{
    if (!LOAD(&has_tried_to_join) &&
        !__atomic_exchange_n(&has_tried_to_join, true, __ATOMIC_ACQ_REL) && !has_foreign_ids()) {
        is_first_thread = KERNEL_CALL(gettid, 0) == KERNEL_CALL(getpid, 0);
        STORE(&joined, map_channel());
    }
    struct preload_channel *channel = LOAD(&joined);
    return channel && !LOAD(&channel->is_closed) ? channel : NULL;
}

static void enter_child(void)
{
    if (has_foreign_ids())
        joined = NULL;
}

void *preload_find_next(const char *name)
{
    preload_is_at_work = true;
    void *function = dlsym(RTLD_NEXT, name);
    // The program must not find the failure. The second call frees its message.
    if (!function && dlerror())
        dlerror();
    preload_is_at_work = false;
    return function;
}

__attribute__((constructor)) static void start(void)
{
    preload_is_at_work = true;
    // The C library's clock may be another preloaded library's, such as libfaketime's.
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    read_clock = vdso ? dlsym(vdso, VDSO_CLOCK) : NULL;
    dlerror();
    pthread_atfork(NULL, NULL, enter_child);
    preload_is_at_work = false;
    preload_raise((struct preload_event){PRELOAD_LOADED}, WITHOUT_STACK);
}

// GCC's AddressSanitizer would end a program in which another library comes before its own.
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

// ---- Time.

uint64_t preload_now_ns(void)
{
    struct timespec now = {0};
    if (read_clock)
        read_clock(CLOCK_MONOTONIC, &now);
    else
        KERNEL_CALL(clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec + preload_settings.clock_offset_ns);
}

uint64_t preload_stamp(void)
{
    struct preload_channel *channel = preload_channel();
    if (!channel)
        return 0;
    uint64_t now_ns = preload_now_ns(), latest_ns = LOAD(&channel->latest_ns), stamp;
    do
        stamp = now_ns > latest_ns ? now_ns : latest_ns + 1;
    while (!__atomic_compare_exchange_n(&channel->latest_ns, &latest_ns, stamp, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return stamp;
}

// ---- Slots.

static void ring(struct preload_channel *channel)
{
    if (!__atomic_exchange_n(&channel->doorbell, 1, __ATOMIC_SEQ_CST))
        KERNEL_CALL(futex, &channel->doorbell, FUTEX_WAKE, 1);
}

// Waits a little for a slot's state to change. Returns false if it is no use, as scorch has been
// stopped or killed.
static bool nap(struct preload_channel *channel, unsigned slot, uint32_t state, uint64_t since_ns)
{
    if (preload_now_ns() - since_ns > PATIENCE_NS)
        STORE(&channel->is_stalled, true);
    if (LOAD(&channel->is_stalled) || LOAD(&channel->is_closed))
        return false;
    ring(channel);
    struct timespec limit = {.tv_nsec = NAP_NS};
    KERNEL_CALL(futex, &channel->states[slot], FUTEX_WAIT, state, &limit);
    return true;
}

// Returns PRELOAD_SLOT_COUNT if none came free.
static unsigned claim_slot(struct preload_channel *channel)
{
    for (uint64_t since_ns = 0;;) {
        for (unsigned slot = 0; slot < PRELOAD_SLOT_COUNT; slot++) {
            uint32_t state = LOAD(&channel->states[slot]);
            if (state % SLOT_PHASE_COUNT == SLOT_FREE &&
                __atomic_compare_exchange_n(&channel->states[slot], &state, state + 1, false,
                                            __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
                return slot;
        }
        since_ns = since_ns ?: preload_now_ns();
        if (!nap(channel, 0, LOAD(&channel->states[0]), since_ns))
            return PRELOAD_SLOT_COUNT;
    }
}

// ---- Stacks.

// A sanitizer's memcpy would object to the red zones between variables.
static void copy_words(uint64_t *to, const volatile uint64_t *from, size_t count)
{
#ifdef __aarch64__
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
#else
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
#endif
}

// NOLINTBEGIN(performance-no-int-to-ptr)

// The thread may be on a coroutine's stack or a signal's, whose end is unknown. So the kernel makes
// the copy, which stops at memory that can't be read, until the range is known to be sound.
static uint32_t copy_stack(struct preload_slot *slot)
{
    uintptr_t bottom = slot->registers[PRELOAD_STACK_POINTER];
    // glibc keeps any other thread's descriptor just above its stack.
    uintptr_t top = is_first_thread ? (uintptr_t)__libc_stack_end + WORD : pthread_self();
    bool is_near_top = top - bottom < PRELOAD_STACK_SIZE;
    size_t size = is_near_top ? top - bottom : PRELOAD_STACK_SIZE;
    if (!is_near_top ||
        (!is_first_thread && (!known_stack_bottom || bottom < known_stack_bottom))) {
        struct iovec from = {(void *)bottom, size}, to = {slot->stack, size};
        long copied = KERNEL_CALL(process_vm_readv, slot->tid, &to, 1, &from, 1);
        if (is_near_top && copied == (long)size)
            known_stack_bottom = bottom;
        if (copied > 0)
            return (uint32_t)copied;
        size = SMALLEST_PAGE - bottom % SMALLEST_PAGE;
    }
    copy_words(slot->stack, (const uint64_t *)bottom, size / WORD);
    return (uint32_t)size;
}

// NOLINTEND(performance-no-int-to-ptr)

// Unwinding starts in the function that this is part of, whose frame must last until the copy.
__attribute__((always_inline)) static inline void take_registers(struct preload_slot *slot)
{
#ifdef __aarch64__
    __asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
                     "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80];"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, 96]"
                     :
                     : "r"(slot->registers)
                     : "x16", "x17", "memory");
#else
    __asm__ volatile("mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0);"
                     "lea (%%rip), %%rax; mov %%rax, 24(%0);"
                     "mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0); mov %%r15, 56(%0)"
                     :
                     : "r"(slot->registers)
                     : "rax", "memory");
#endif
}

// ---- Events.

// The thread's id is asked for each time, since vfork and clone change it without notice.
static void take_ids(struct preload_slot *slot)
{
    static THREAD_LOCAL uint64_t known; // both ids, so that a signal's handler sees no mixture
    uint32_t tid = (uint32_t)KERNEL_CALL(gettid, 0);
    if ((uint32_t)known != tid)
        known = (uint64_t)KERNEL_CALL(getpid, 0) << 32 | tid;
    slot->pid = (uint32_t)(known >> 32);
    slot->tid = tid;
}

bool preload_pauses(void)
{
    return _PyEval_EvalFrameDefault && preload_settings.reads_python;
}

void preload_raise_at(uint64_t stamp, struct preload_event event, enum preload_stack stack)
{
    struct preload_channel *channel = preload_channel();
    if (!channel || !LOAD(&channel->has_begun))
        return;
    unsigned number = claim_slot(channel);
    if (number == PRELOAD_SLOT_COUNT) {
        __atomic_add_fetch(&channel->lost, 1, __ATOMIC_RELAXED);
        return;
    }
    bool pauses = stack == WITH_EXACT_STACK && preload_pauses();
    struct preload_slot *slot = &channel->slots[number];
    slot->event = event;
    slot->time_ns = stamp;
    take_ids(slot);
    slot->is_paused = pauses;
    take_registers(slot);
    slot->stack_size = stack == WITHOUT_STACK ? 0 : copy_stack(slot);
    uint32_t state = __atomic_add_fetch(&channel->states[number], 1, __ATOMIC_SEQ_CST);
    if (number >= SLOTS_BEFORE_RINGING)
        ring(channel);
    uint64_t since_ns = pauses ? preload_now_ns() : 0;
    while (pauses && LOAD(&channel->states[number]) == state &&
           nap(channel, number, state, since_ns))
        continue;
}

void preload_raise(struct preload_event event, enum preload_stack stack)
{
    preload_raise_at(preload_stamp(), event, stack);
}
