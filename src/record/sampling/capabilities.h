// Finds out what the kernel lets this user record, and what would allow more.
//
// The answer depends on perf_event_paranoid, the process's capabilities, security modules and
// seccomp filters. No setting tells the whole story, so each question is answered by trying to open
// an event.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum capability {
    CAN_SAMPLE,         // the user's own programs, outside the kernel
    CAN_SAMPLE_KERNEL,  // which stacks at context switches need too
    CAN_SAMPLE_MACHINE, // every process
    CAN_COUNT_CYCLES,
    CAN_REPORT_BUILD_IDS, // Linux 5.12
    CAN_COUNT_LOSSES,     // Linux 6.0
};

enum { FORMAT_LOSSES = 1 << 4 }; // PERF_FORMAT_LOST, which older headers lack

// Returns 0, or the errno with which the kernel refuses.
int capability_try(enum capability capability);

// What would overcome that refusal: a command, where there is one. Returns a new string.
char *capability_remedy(enum capability capability, int refusal);

// The same for sampling the kernel with its functions' names, or NULL if this user can.
char *kernel_names_remedy(void);

// kernel.perf_event_paranoid. Returns false on a kernel without perf events.
bool read_paranoia(int64_t *level);

// There, sudo gives no more right to record, and the kernel's settings are out of reach.
bool is_in_container(void);

// An event that is not yet enabled, and stays outside the kernel.
struct perf_event_attr event_attr_new(uint32_t type, uint64_t config);

// perf_event_open(2). A `tid` of 0 is this thread, and of -1 every thread.
int event_attr_open(const struct perf_event_attr *attr, int tid, int cpu);
