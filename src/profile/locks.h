// How a profile says who made whom wait for a lock.
//
// Each part of a wait has two rows of the same time and value: one on the waiter's stack and
// thread, and one on the holder's.
#pragma once

#define METRIC_LOCK_WAIT "lock-wait"
#define METRIC_LOCK_BLAME "lock-blame"

// Both rows have the first three: the lock's symbol or address, and two functions.
#define LABEL_LOCK "lock"
#define LABEL_WAITER "waiter"
#define LABEL_HOLDER "holder"
#define LABEL_HOLDER_TID "holder-tid" // on the waiter's row, if it is known
#define LABEL_WAITER_TID "waiter-tid" // on the holder's

// For a holder that never released the lock, or is in another process.
#define MARK_UNKNOWN_HOLDER "[unknown holder]"
