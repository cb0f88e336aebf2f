// Accounts for the CPU time that no sample stands for, so that a profile adds up to the kernel's
// own total.
//
// A thread's first sample comes after a whole period, so one that ends sooner has none. An ordinary
// user gets none in the kernel, and nobody gets any from a set-uid program. All such time becomes
// the frames [unsampled] and [kernel], under the labels of the threads that spent it.
//
// Short threads could be sampled only at a price: a shorter period slows the program, and a clock
// for each CPU takes privilege and copies every other program's stacks.
//
// How much is missing is known exactly, once the recording ends. Whose it is comes from two places.
// A thread that lives long enough has its CPU time read from /proc now and then, and any *gap*
// between that and its samples is measured. What remains is shared among the ends of the threads'
// lives, after their last readings, by a guess from how long those were. The kernel could report
// each thread's time as it exits, but only in ways that slow down every context switch.
#pragma once

#include "perf/decoder.h"

// CPU time that a thread spent between two moments, beyond its samples.
struct gap {
    int64_t from_ns, to_ns;
    int64_t cpu_ns;
    uint32_t labels;
    enum gap_kind { GAP_MEASURED, GAP_GUESSED, GAP_UNRECORDABLE, GAP_KIND_COUNT } kind;
    bool is_in_kernel;
};

struct cpu_reading {
    int64_t time_ns; // 0 for none
    int64_t cpu_ns;
    int64_t sampled_ns; // the thread's samples until then
};

struct thread_account {
    uint32_t pid, tid;
    bool is_unrecordable; // its process runs on, and the kernel no longer reports on it
    uint32_t labels;      // only then; otherwise the decoder knows them
    int64_t sampled_ns;
    int64_t carried_ns; // too little for a gap so far; negative if its samples are ahead
    int64_t due_ns;     // for the next reading
    struct cpu_reading first, last;
    struct cpu_reading pending; // waits for the decoder to come to its time
};

// What the kernel says that the recorded threads used in all.
struct cpu_totals {
    int64_t counted_ns; // by the sampling event, which includes time that a hypervisor stole
    int64_t exact_ns, kernel_ns; // from the command's exit; both 0 if unknown
    int64_t lost_ns;             // in samples that found no room
};

// All zeros is safe to deinit.
struct cpu_ledger {
    struct profile *profile;
    struct decoder *decoder;
    int64_t period_ns;
    bool sees_kernel, can_read_threads;
    VEC(struct thread_account) threads; // the living
    id_list place_of_key;               // in `threads`, or NO_ID
    struct intern_table keys;           // of thread ids
    VEC(struct gap) gaps;
    int64_t due_ns;                   // for the next look at who is due
    int64_t sampled_ns, overdrawn_ns; // of all threads; the second sums what they carried below 0
    int64_t advanced_ns;              // in gaps that were handed out before the end
};

// Borrows the profile and its decoder.
void ledger_init(struct cpu_ledger *ledger, struct profile *profile, struct decoder *decoder,
                 int64_t period_ns, bool sees_kernel);
void ledger_deinit(struct cpu_ledger *ledger);

// For a thread that is there when the recording starts, and whose time so far doesn't count.
void ledger_add_thread(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid);

// These take what the decoder reports, in its order.
void ledger_note_change(struct cpu_ledger *ledger, enum thread_change change,
                        const struct record_origin *origin);
void ledger_note_sample(struct cpu_ledger *ledger, const struct perf_sample *sample);

// Reads the CPU time of the threads that are due. All before `decoded_ns` has been noted.
void ledger_read_threads(struct cpu_ledger *ledger, int64_t decoded_ns);

// Reads them all, just as sampling stops.
void ledger_read_last(struct cpu_ledger *ledger);

struct timed_row {
    int64_t time_ns, amount;
    uint32_t stack, labels;
};

struct unsampled_time {
    VEC(struct timed_row) rows;         // each of whole periods, and so no finer than a sample
    int64_t total_ns;                   // sampled or not
    int64_t by_kind_ns[GAP_KIND_COUNT]; // under [unsampled]
    uint32_t unrecordable_name; // a string: the program of that kind that took the most, or 0
};

// Hands out the time in the kernel that has been measured so far, for a recording that is read
// early or never ends. It waits while that may still prove to be rounding, or lost samples.
struct unsampled_time ledger_advance(struct cpu_ledger *ledger);

// Closes the accounts at `end_ns`, once everything is decoded. The caller frees the rows. There are
// none if so little is missing that it is only the rounding of sampling.
struct unsampled_time ledger_close(struct cpu_ledger *ledger, struct cpu_totals totals,
                                   int64_t end_ns);
