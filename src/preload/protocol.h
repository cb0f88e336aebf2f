// What scorch and the library that it preloads into a program agree on.
//
// They share one piece of memory, the *channel*, which every recorded process maps. To raise an
// event, a thread claims a slot, fills it with a few values and perhaps its registers and the top
// of its stack, and marks it as ready. No descriptor stays open, no lock is held, and an event
// outlives a process that crashes. A thread that dies half-way costs one slot.
#pragma once

#include <stdint.h>

#define PRELOAD_SETTINGS_MARK "scorch's settings go here"

struct file_identity {
    uint64_t device, inode;
};

// scorch writes these into its copy of the library, so the environment needs only LD_PRELOAD.
struct preload_settings {
    char mark[32];
    char library_path[64], channel_path[64];
    struct file_identity library, channel;
    struct file_identity loader; // scorch's own, and so of a C library that suits this one
    int64_t clock_offset_ns;     // from CLOCK_MONOTONIC to the clock of the recording
    uint32_t user, group;
    uint32_t reads_python; // scorch reads Python's frames, so a thread should wait for that
};

enum preload_kind {
    PRELOAD_LOADED, // once after each exec
    // A block's address, or 0 if its free won't be reported; the thread's bytes of such blocks so
    // far; its size; and the bytes that it stands for, as heap_charge_of counts them.
    PRELOAD_ALLOCATED,
    PRELOAD_FREED, // the first two of those
    // These two have the lock's address, when the time began that they end, and how much time they
    // stand for. A wait then has its flags, and a release the return address with which the lock
    // was taken, if that frame is gone.
    PRELOAD_LOCK_WAIT,
    PRELOAD_LOCK_RELEASE,
    PRELOAD_FUTEX_WAKE, // a release of a lock that was taken unseen
};

enum lock_wait_flag {
    LOCK_SAW_RELEASE = 1 << 0, // which may not have been reported
    LOCK_GAVE_UP = 1 << 1,     // at its deadline
    LOCK_IS_FUTEX = 1 << 2,    // and so perhaps no lock at all
};

enum { LOCK_EXACT_NS = 10 * 1000 * 1000 }; // shorter times may be sampled

enum { PRELOAD_VALUE_COUNT = 4 };

struct preload_event {
    uint64_t kind;
    uint64_t values[PRELOAD_VALUE_COUNT]; // as its kind says
};

// The registers that survive a call, as bits of asm/perf_regs.h.
#ifdef __aarch64__
#define PRELOAD_REGISTERS (UINT64_C(0x3fff) << 19) // x19 to x30, sp and pc
enum { PRELOAD_REGISTER_COUNT = 14, PRELOAD_STACK_POINTER = 12 };
#else
#define PRELOAD_REGISTERS UINT64_C(0xf001c2) // bx, bp, sp, ip and r12 to r15
enum { PRELOAD_REGISTER_COUNT = 8, PRELOAD_STACK_POINTER = 2 };
#endif

enum {
    PRELOAD_SLOT_COUNT = 256,
    PRELOAD_STACK_SIZE = 65000, // so that the event fits a perf record
};

// A slot's state counts upwards, and its remainder is the phase.
enum slot_phase { SLOT_FREE, SLOT_CLAIMED, SLOT_READY, SLOT_PHASE_COUNT = 4 };

struct preload_slot {
    _Alignas(4096) struct preload_event event;
    uint64_t time_ns;
    uint32_t pid, tid;
    uint32_t is_paused; // until the slot is freed
    uint32_t stack_size;
    uint64_t registers[PRELOAD_REGISTER_COUNT];
    uint64_t stack[PRELOAD_STACK_SIZE / sizeof(uint64_t)];
};

enum { HEAP_CLASS_COUNT = 64, HEAP_STREAM_COUNT = 2 * HEAP_CLASS_COUNT }; // see heap.h

// The bytes that a block counts as in sampling. Those are never 0, so empty blocks are sampled too.
static inline uint64_t heap_charge_of(uint64_t size)
{
    return size | 16;
}

struct heap_pace {
    uint64_t busy_streams;
    struct heap_traffic {
        uint64_t recent_bytes, time_ns;
    } streams[HEAP_STREAM_COUNT];
};

struct preload_channel {
    uint32_t has_begun;  // a server runs for a while before it is recorded
    uint32_t is_closed;  // the recording is over
    uint32_t is_stalled; // a thread has waited in vain, so none waits until scorch is back
    uint32_t doorbell;   // a futex: 0 while scorch may be asleep
    uint64_t latest_ns;  // no two events have the same time
    uint64_t lost;
    uint32_t states[PRELOAD_SLOT_COUNT]; // futexes
    struct heap_pace pace;
    struct preload_slot slots[PRELOAD_SLOT_COUNT];
};
