// The probe for contended locks, which gives the metrics `lock-wait` and `lock-blame`.
//
// The library reports each wait as it ends, and each release of a lock that some thread waits for.
// A release accounts for the time since the one before it. So a wait is split among the releases
// that fall within it, and each part is added twice: on the waiter's stack and on the holder's.
// Both rows carry labels that name the lock and the two functions, and the other's thread.

#include "profile/locks.h"
#include "base/memory.h"
#include "record/preload/lock_names.h"
#include "record/preload/probe.h"
#include "record/source.h"

enum { MAX_RELEASES = 4096 }; // of one lock; a wait through more is split among the latest

// A waiter or a holder.
struct party {
    struct lock_user user;
    uint32_t tid, labels;
};

// A wait, or the time for which a holder kept others waiting. Its weight is more than its length if
// it was sampled.
struct stretch {
    struct party party;
    int64_t start_ns, end_ns, weight_ns;
};

typedef VEC(struct stretch) stretch_list;

struct lock {
    uint32_t pid;
    uint64_t address;
    uint32_t name;         // 0 until it is needed
    stretch_list releases; // oldest first
    stretch_list given_up; // waits whose last holder has yet to release it
};

struct share {
    struct party holder;
    double amount;
};

struct locks {
    struct profile *profile;
    struct recording *recording;
    struct lock_namer namer;
    uint32_t wait_metric, blame_metric;
    struct party nobody; // stands for a holder that was not seen
    VEC(struct lock) list;
    struct index index;
    VEC(struct share) shares;
    bool has_waits;
};

static bool locks_are_wanted(const struct record_options *options)
{
    return options->records_locks;
}

static void *locks_open(struct recording *recording, struct decoder *decoder)
{
    struct profile *profile = &recording->profile;
    struct locks *locks = NEW(struct locks, 1);
    *locks = (struct locks){profile, recording, {decoder, profile}};
    locks->wait_metric = profile_add_metric(profile, STR(METRIC_LOCK_WAIT), STR(UNIT_NANOSECONDS));
    locks->blame_metric =
        profile_add_metric(profile, STR(METRIC_LOCK_BLAME), STR(UNIT_NANOSECONDS));
    profile->samples.default_metric = locks->blame_metric;
    struct frame mark = {.function = profile_intern(profile, STR(MARK_UNKNOWN_HOLDER))};
    locks->nobody.user = (struct lock_user){
        stacks_push(&profile->stacks, EMPTY_STACK, profile_add_frame_location(profile, mark)),
        mark.function};
    return locks;
}

static struct lock *find_lock(struct locks *locks, uint32_t pid, uint64_t address)
{
    struct index_probe probe = index_probe(&locks->index, hash_integer(address) ^ pid);
    for (uint32_t id; index_next(&locks->index, &probe, &id);)
        if (locks->list.items[id].pid == pid && locks->list.items[id].address == address)
            return &locks->list.items[id];
    index_insert(&locks->index, &probe, locks->list.len);
    VEC_PUSH(&locks->list, {pid, address});
    return &VEC_LAST(&locks->list);
}

// ---- Rows.

static uint32_t add_labels(struct profile *profile, uint32_t set, const struct label *more,
                           size_t count)
{
    struct label_set own = profile_labels(profile, set);
    VEC(struct label) all = {0};
    for (size_t i = 0; i < own.len + count; i++)
        VEC_PUSH(&all, i < own.len ? own.items[i] : more[i - own.len]);
    set = profile_add_labels(profile, all.items, all.len);
    VEC_FREE(&all);
    return set;
}

static void add_rows(struct locks *locks, const struct lock *lock, const struct party *waiter,
                     const struct party *holder, int64_t start_ns, int64_t length_ns)
{
    struct profile *profile = locks->profile;
    struct label labels[] = {
        label_of_text(profile_intern(profile, STR(LABEL_LOCK)), lock->name),
        label_of_text(profile_intern(profile, STR(LABEL_WAITER)), waiter->user.function),
        label_of_text(profile_intern(profile, STR(LABEL_HOLDER)), holder->user.function),
        label_of_number(profile_intern(profile, STR(LABEL_HOLDER_TID)), holder->tid),
    };
    uint32_t set = add_labels(profile, waiter->labels, labels, COUNT_OF(labels) - !holder->tid);
    profile_add_integer(profile, profile_add_sample(profile, waiter->user.stack, set, start_ns),
                        locks->wait_metric, length_ns);
    labels[COUNT_OF(labels) - 1] =
        label_of_number(profile_intern(profile, STR(LABEL_WAITER_TID)), waiter->tid);
    set = add_labels(profile, holder->tid ? holder->labels : waiter->labels, labels,
                     COUNT_OF(labels));
    profile_add_integer(profile, profile_add_sample(profile, holder->user.stack, set, start_ns),
                        locks->blame_metric, length_ns);
    locks->has_waits = true;
}

// ---- Blame.

static void add_share(struct locks *locks, const struct party *holder, double amount)
{
    VEC_EACH (share, &locks->shares) {
        if (share->holder.tid == holder->tid && share->holder.user.stack == holder->user.stack) {
            share->amount += amount;
            return;
        }
    }
    VEC_PUSH(&locks->shares, {*holder, amount});
}

// Returns their sum.
static double find_shares(struct locks *locks, const struct lock *lock, const struct stretch *wait)
{
    size_t first = lock->releases.len;
    while (first && lock->releases.items[first - 1].end_ns > wait->start_ns)
        first--;
    double sum = 0;
    locks->shares.len = 0;
    for (size_t i = first; i < lock->releases.len; i++) {
        const struct stretch *release = &lock->releases.items[i];
        int64_t overlap_ns =
            MIN(release->end_ns, wait->end_ns) - MAX(release->start_ns, wait->start_ns);
        if (overlap_ns <= 0)
            continue;
        double amount = (double)release->weight_ns * (double)overlap_ns /
                        (double)(release->end_ns - release->start_ns);
        add_share(locks, &release->party, amount);
        sum += amount;
    }
    return sum;
}

// Releases are sampled by the waiting that they cause, so a recent one is a fair stand-in for one
// that was not reported.
static const struct party *find_stand_in(const struct locks *locks, const struct lock *lock,
                                         const struct stretch *wait)
{
    for (size_t i = lock->releases.len; i-- > 0;)
        if (lock->releases.items[i].party.tid != wait->party.tid)
            return &lock->releases.items[i].party;
    return &locks->nobody;
}

// The time from the last release until the waiter runs is shared like the rest.
static void settle(struct locks *locks, const struct lock *lock, const struct stretch *wait,
                   bool may_stand_in)
{
    double sum = find_shares(locks, lock, wait), so_far = 0;
    if (!locks->shares.len)
        add_share(locks, may_stand_in ? find_stand_in(locks, lock, wait) : &locks->nobody, sum = 1);
    int64_t done_ns = 0;
    VEC_EACH (share, &locks->shares) {
        so_far += share->amount;
        int64_t until_ns = share == &VEC_LAST(&locks->shares)
                               ? wait->weight_ns
                               : (int64_t)((double)wait->weight_ns * so_far / sum);
        if (until_ns > done_ns)
            add_rows(locks, lock, &wait->party, &share->holder,
                     MIN(wait->start_ns + done_ns, wait->end_ns), until_ns - done_ns);
        done_ns = MAX(done_ns, until_ns);
    }
}

static void settle_given_up(struct locks *locks, struct lock *lock)
{
    VEC_EACH (wait, &lock->given_up)
        settle(locks, lock, wait, false);
    lock->given_up.len = 0;
}

// ---- Events.

static void take_wait(struct locks *locks, struct lock *lock, struct stretch wait, uint64_t flags)
{
    if ((flags & LOCK_IS_FUTEX) && !wait.party.user.is_in_rust_lock)
        return;
    locks->recording->outcome->samples++;
    if (!lock->name)
        lock->name =
            lock_namer_lock(&locks->namer, lock->pid, lock->address - wait.party.user.futex_offset);
    // A release that comes just as a wait begins doesn't see the waiter.
    bool is_brief = wait.end_ns - wait.start_ns < LOCK_EXACT_NS;
    if (flags & LOCK_GAVE_UP)
        VEC_PUSH(&lock->given_up, wait);
    else
        settle(locks, lock, &wait, (flags & LOCK_SAW_RELEASE) || is_brief);
}

static void take_release(struct locks *locks, struct lock *lock, struct stretch release)
{
    stretch_list *releases = &lock->releases;
    if (releases->len == MAX_RELEASES) {
        releases->len /= 2;
        memcpy(releases->items, releases->items + releases->len, releases->len * sizeof release);
    }
    VEC_PUSH(releases, release);
    settle_given_up(locks, lock);
}

static void locks_take(void *state, const struct probe_event *event)
{
    struct locks *locks = state;
    const uint64_t *values = event->what.values;
    bool is_wait = event->what.kind == PRELOAD_LOCK_WAIT;
    bool is_wake = event->what.kind == PRELOAD_FUTEX_WAKE;
    int64_t end_ns = (int64_t)event->origin.time_ns;
    int64_t elapsed_ns = end_ns - locks->profile->samples.start_ns;
    if ((!is_wait && !is_wake && event->what.kind != PRELOAD_LOCK_RELEASE) || elapsed_ns < 0 ||
        values[1] >= (uint64_t)end_ns || !values[2] ||
        values[2] > (uint64_t)elapsed_ns + LOCK_EXACT_NS)
        return;
    uint32_t pid = event->origin.pid;
    uint32_t stack =
        is_wait ? event->stack : lock_namer_add_taker(&locks->namer, pid, event->stack, values[3]);
    struct stretch stretch = {
        {lock_namer_user(&locks->namer, stack, is_wake), event->origin.tid, event->labels},
        (int64_t)values[1],
        end_ns,
        (int64_t)values[2]};
    if (is_wait)
        take_wait(locks, find_lock(locks, pid, values[0]), stretch, values[3]);
    else
        take_release(locks, find_lock(locks, pid, values[0]), stretch);
}

static void forget_lock(struct locks *locks, struct lock *lock)
{
    settle_given_up(locks, lock);
    VEC_FREE(&lock->releases);
    VEC_FREE(&lock->given_up);
    lock->name = 0;
}

static void locks_end_process(void *state, uint32_t pid, int64_t time_ns, bool is_exec)
{
    struct locks *locks = state;
    VEC_EACH (lock, &locks->list)
        if (lock->pid == pid)
            forget_lock(locks, lock);
}

static void locks_finish(void *state, int64_t end_ns)
{
    struct locks *locks = state;
    VEC_EACH (lock, &locks->list)
        forget_lock(locks, lock);
    if (!locks->has_waits)
        warnings_add(&locks->recording->context->warnings, WARNING_NOTE,
                     "no thread had to wait for a mutex or a read-write lock; %s shows all waiting",
                     setting_name(SETTING_WALL));
}

static void locks_free(void *state)
{
    struct locks *locks = state;
    VEC_EACH (lock, &locks->list) {
        VEC_FREE(&lock->releases);
        VEC_FREE(&lock->given_up);
    }
    VEC_FREE(&locks->list);
    index_deinit(&locks->index);
    VEC_FREE(&locks->shares);
    lock_namer_deinit(&locks->namer);
    free(locks);
}

const struct probe probe_locks = {
    .feature = PRELOAD_LOCKS,
    .setting = SETTING_LOCKS,
    .subject = "locks",
    .is_wanted = locks_are_wanted,
    .open = locks_open,
    .take = locks_take,
    .end_process = locks_end_process,
    .finish = locks_finish,
    .free = locks_free,
};
