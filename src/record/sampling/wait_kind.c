#include "record/sampling/wait_kind.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/compiler.h"
#include "perf/walker.h"
#include "record/sampling/waiting_thread.h"
#include "symbols/module_cache.h"

// Parts of names. Kernels inline and rename their inner functions, so the system calls, which
// stay, are listed too. The innermost match on a stack counts.
static const char *const *const clues[STATE_COUNT] = {
    [STATE_LOCK] = (const char *const[]){"futex", "mutex_lock", "rwsem_", "semtimedop", "sys_semop",
                                         "sys_flock", "lock_inode_wait", "fcntl_setlk", NULL},
    [STATE_IO] = (const char *const[]){"io_schedule", "pipe_read",   "pipe_write",   "fifo_open",
                                       "tty_read",    "ep_poll",     "epoll_",       "sys_poll",
                                       "sys_ppoll",   "do_poll",     "do_select",    "sys_select",
                                       "sys_pselect", "poll_sched",  "vfs_read",     "vfs_write",
                                       "sys_read",    "sys_write",   "sys_pread",    "sys_pwrite",
                                       "sys_recv",    "sys_send",    "sys_accept",   "sys_connect",
                                       "sk_wait_",    "csk_accept",  "unix_stream_", "more_packets",
                                       "fsync",       "sys_sync",    "sys_msync",    "splice",
                                       "io_uring",    "io_cqring",   "io_getevents", "sys_open",
                                       "_fault",      "dirty_pages", "mq_timed",     "do_msgrcv",
                                       NULL},
    [STATE_SLEEP] = (const char *const[]){"nanosleep", "nsleep", "msleep", "sys_pause",
                                          "sigsuspend", "sigtimedwait", "do_signal_stop", NULL},
    [STATE_CHILD] =
        (const char *const[]){"do_wait", "kernel_wait", "sys_wait", "vfork", "kernel_clone", NULL},
};

enum thread_state wait_kind_in_kernel_function(struct str function)
{
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        for (const char *const *clue = clues[state]; clue && *clue; clue++)
            if (str_find(function, *clue))
                return state;
    return STATE_BLOCKED;
}

static enum thread_state kind_of_system_call(int64_t number)
{
    static const int16_t locks[] = {SYS_futex, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop};
    static const int16_t sleeps[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_rt_sigsuspend,
                                     SYS_rt_sigtimedwait};
    static const int16_t children[] = {SYS_wait4, SYS_waitid, SYS_clone, SYS_clone3};
    static const int16_t io[] = {
        NO_SYSTEM_CALL,     SYS_read,
        SYS_readv,          SYS_pread64,
        SYS_preadv,         SYS_preadv2,
        SYS_write,          SYS_writev,
        SYS_pwrite64,       SYS_pwritev,
        SYS_pwritev2,       SYS_recvfrom,
        SYS_recvmsg,        SYS_recvmmsg,
        SYS_sendto,         SYS_sendmsg,
        SYS_sendmmsg,       SYS_sendfile,
        SYS_splice,         SYS_copy_file_range,
        SYS_accept,         SYS_accept4,
        SYS_connect,        SYS_ppoll,
        SYS_pselect6,       SYS_epoll_pwait,
        SYS_openat,         SYS_close,
        SYS_getdents64,     SYS_newfstatat,
        SYS_statx,          SYS_fsync,
        SYS_fdatasync,      SYS_sync,
        SYS_syncfs,         SYS_msync,
        SYS_ftruncate,      SYS_fallocate,
        SYS_unlinkat,       SYS_io_getevents,
        SYS_io_uring_enter, SYS_mq_timedreceive,
        SYS_mq_timedsend,   SYS_msgrcv,
        SYS_msgsnd,
#ifdef __x86_64__
        SYS_poll,           SYS_select,
        SYS_epoll_wait,     SYS_open,
        SYS_unlink,         SYS_rename,
#endif
    };
    static const struct {
        const int16_t *numbers;
        size_t count;
    } calls[STATE_COUNT] = {[STATE_LOCK] = {locks, COUNT_OF(locks)},
                            [STATE_IO] = {io, COUNT_OF(io)},
                            [STATE_SLEEP] = {sleeps, COUNT_OF(sleeps)},
                            [STATE_CHILD] = {children, COUNT_OF(children)}};
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        for (size_t i = 0; i < calls[state].count; i++)
            if (calls[state].numbers[i] == number)
                return state;
    return STATE_BLOCKED;
}

static enum thread_state kind_in_frame(const struct profile *profile, const struct frame *frame)
{
    static const char *const joins[] = {"pthread_join",         "__pthread_join",
                                        "___pthread_join",      "__pthread_clockjoin",
                                        "__pthread_timedjoin",  "thrd_join",
                                        "std::thread::join",    "java.lang.Thread.join",
                                        "PyThread_join_thread", NULL};
    static const char *const sleeps[] = {"java.lang.Thread.sleep", "JVM_Sleep", NULL};
    struct str name = profile_string(profile, frame->function);
    if (frame->language == LANGUAGE_PYTHON)
        return str_ends_with(profile_string(profile, frame->file), "/threading.py") &&
                       (str_is(name, "Thread.join") || str_is(name, "join") ||
                        str_is(name, "_shutdown"))
                   ? STATE_JOIN
                   : STATE_LOCK;
    if (str_starts_with_any(name, joins))
        return STATE_JOIN;
    return str_starts_with_any(name, sleeps) ? STATE_SLEEP : STATE_LOCK;
}

enum thread_state wait_kind_of_futex(const struct profile *profile, uint32_t stack)
{
    const struct stack_node *nodes = profile->stacks.nodes.items;
    enum thread_state state = STATE_LOCK;
    for (; stack != EMPTY_STACK && state == STATE_LOCK; stack = nodes[stack].parent) {
        struct frame_list frames =
            profile_frames(profile, profile->code.locations.items[nodes[stack].item].frames);
        for (size_t i = 0; i < frames.len && state == STATE_LOCK; i++)
            state = kind_in_frame(profile, &frames.items[i]);
    }
    return state;
}

// A stripped glibc has no name for the function that joins. It waits until the kernel clears the
// word that holds the thread's id, and the kernel's wake-up then is not a private one.
static uint32_t awaited_thread(uint64_t operation, uint64_t value)
{
    uint32_t command = (uint32_t)operation & ~(uint32_t)FUTEX_CLOCK_REALTIME;
    // A lock that processes share waits on small numbers too.
    enum { LARGEST_LOCK_STATE = 3 };
    bool is_shared_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    return is_shared_wait && (uint32_t)value > LARGEST_LOCK_STATE ? (uint32_t)value : 0;
}

struct wait_place wait_place_of_switch(const struct perf_event_attr *attr,
                                       const struct perf_sample *sample, uint32_t stack)
{
    enum { X86_SECOND_ARGUMENT = 4, X86_THIRD_ARGUMENT = 1 }; // rsi and rdx, by DWARF's numbers
    struct unwinder state = {.architecture = OWN_ARCHITECTURE};
    walker_load_registers(attr, sample, &state);
    bool is_x86 = state.architecture == ARCH_X86_64;
    return (struct wait_place){
        stack, .awaited_thread = awaited_thread(state.registers[is_x86 ? X86_SECOND_ARGUMENT : 1],
                                                state.registers[is_x86 ? X86_THIRD_ARGUMENT : 2])};
}

// The kernel's function in which the thread waits goes on top of the stack.
struct wait_place wait_place_of_reading(struct profile *profile, const struct perf_sample *sample,
                                        uint32_t stack)
{
    struct wait_cause cause = waiting_thread_cause(sample);
    struct wait_place place = {sample->stack.len ? stack : EMPTY_STACK,
                               kind_of_system_call(cause.system_call)};
    if (cause.system_call == SYS_futex)
        place.awaited_thread = awaited_thread(cause.arguments[1], cause.arguments[2]);
    if (!cause.channel[0])
        return place;
    struct frame frame = {.function = profile_intern(profile, str_of(cause.channel)),
                          .flags = FRAME_SYMBOL | FRAME_KERNEL};
    struct module kernel = {.path = profile_intern(profile, STR(MODULE_KERNEL))};
    struct location location = {profile_add_module(profile, kernel),
                                profile_add_frames(profile, &frame, 1), NO_ADDRESS};
    place.stack =
        stacks_push(&profile->stacks, place.stack, profile_add_location(profile, location));
    return place;
}
