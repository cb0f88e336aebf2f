#include "record/sampling/unsampled.h"

#include <math.h>

#include "record/clock.h"
#include "record/process/proc.h"

// A thread is read again when it is half as old again, within these bounds. Among many threads each
// is read less often, so that the readings take the recorder under 1% of a CPU.
#define MIN_READING_INTERVAL_NS (10 * MILLISECOND_NS)
#define MAX_READING_INTERVAL_NS SECOND_NS
#define INTERVAL_PER_THREAD_NS (2 * MILLISECOND_NS)

// A gap is spread over its time in rows this far apart, so that any range of time has its share.
#define ROW_INTERVAL_NS (20 * MILLISECOND_NS)

// A thread's last period is cut short on each CPU that it used. Where more than this many are
// missing, and the kernel can't be sampled, that is where they went.
enum { CUT_PERIODS = 3 };

// Sampling misses up to about this much of any program, in its start and exit and in late timers.
static const double rounding_share = 0.015;

void ledger_init(struct cpu_ledger *ledger, struct profile *profile, struct decoder *decoder,
                 int64_t period_ns, bool sees_kernel)
{
    *ledger = (struct cpu_ledger){profile, decoder, period_ns, sees_kernel, proc_has_own_ids()};
}

void ledger_deinit(struct cpu_ledger *ledger)
{
    VEC_FREE(&ledger->threads);
    VEC_FREE(&ledger->place_of_key);
    VEC_FREE(&ledger->gaps);
    intern_deinit(&ledger->keys);
}

// ---- The accounts of living threads.

static uint32_t *place_of(struct cpu_ledger *ledger, uint32_t tid)
{
    uint32_t key = intern_add_array(&ledger->keys, &tid, 1, sizeof tid);
    VEC_RESIZE(&ledger->place_of_key, intern_count(&ledger->keys), 0xff);
    return &ledger->place_of_key.items[key];
}

static struct thread_account *find_account(struct cpu_ledger *ledger, uint32_t tid)
{
    uint32_t place = *place_of(ledger, tid);
    return place == NO_ID ? NULL : &ledger->threads.items[place];
}

static struct thread_account *open_account(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid,
                                           struct cpu_reading first)
{
    *place_of(ledger, tid) = (uint32_t)ledger->threads.len;
    VEC_PUSH(&ledger->threads, {pid, tid, .due_ns = first.time_ns + MIN_READING_INTERVAL_NS,
                                .first = first, .last = first});
    return &VEC_LAST(&ledger->threads);
}

static void add_gap(struct cpu_ledger *ledger, const struct thread_account *thread, struct gap gap)
{
    if (thread->is_unrecordable) {
        gap.labels = thread->labels;
        gap.kind = GAP_UNRECORDABLE;
        gap.is_in_kernel = false;
    } else {
        gap.labels = decoder_thread_labels(ledger->decoder, thread->pid, thread->tid);
    }
    VEC_PUSH(&ledger->gaps, gap);
}

static bool could_be_in_kernel(const struct cpu_ledger *ledger, int64_t cpu_ns)
{
    return !ledger->sees_kernel && cpu_ns > CUT_PERIODS * ledger->period_ns;
}

// Compares the pending reading with the samples, which have now come up to its time.
static void settle_reading(struct cpu_ledger *ledger, struct thread_account *thread)
{
    struct cpu_reading now = thread->pending, last = thread->last;
    if (!now.time_ns)
        return;
    now.sampled_ns = thread->sampled_ns;
    thread->carried_ns += (now.cpu_ns - last.cpu_ns) - (now.sampled_ns - last.sampled_ns);
    thread->last = now;
    thread->pending.time_ns = 0;
    if (thread->carried_ns < ledger->period_ns)
        return;
    bool is_in_kernel = could_be_in_kernel(ledger, now.cpu_ns - thread->first.cpu_ns);
    add_gap(ledger, thread,
            (struct gap){last.time_ns, now.time_ns, thread->carried_ns, .kind = GAP_MEASURED,
                         .is_in_kernel = is_in_kernel});
    thread->carried_ns = 0;
}

// The time in the kernel after a thread's last reading, if it went on as before. One that was never
// read is taken to spend half as long there as outside.
static int64_t guess_kernel_ns(const struct thread_account *thread, int64_t end_ns)
{
    struct cpu_reading first = thread->first, last = thread->last;
    int64_t since_ns = thread->sampled_ns - last.sampled_ns;
    if (last.time_ns == first.time_ns)
        return since_ns / 2;
    double missed_ns = (double)MAX(last.cpu_ns - first.cpu_ns - last.sampled_ns, 0);
    double by_time = (double)(end_ns - last.time_ns) / (double)(last.time_ns - first.time_ns);
    return (int64_t)(missed_ns * by_time);
}

// Adds the gap after the last reading. It is never 0, so that some thread can take what is missing.
static void add_last_gap(struct cpu_ledger *ledger, struct thread_account *thread, int64_t end_ns)
{
    settle_reading(ledger, thread);
    struct cpu_reading last = thread->last;
    end_ns = MAX(end_ns, last.time_ns);
    int64_t sampled_ns = thread->sampled_ns - last.sampled_ns;
    int64_t guess_ns = ledger->period_ns;
    if (!ledger->sees_kernel)
        guess_ns += guess_kernel_ns(thread, end_ns);
    guess_ns = MIN(guess_ns, end_ns - last.time_ns - sampled_ns) + MAX(thread->carried_ns, 0);
    ledger->overdrawn_ns += MAX(-thread->carried_ns, 0);
    int64_t used_ns = last.cpu_ns - thread->first.cpu_ns + sampled_ns + guess_ns;
    add_gap(ledger, thread,
            (struct gap){last.time_ns, end_ns, MAX(guess_ns, 1), .kind = GAP_GUESSED,
                         .is_in_kernel = could_be_in_kernel(ledger, used_ns)});
}

static void close_account(struct cpu_ledger *ledger, struct thread_account *thread, int64_t end_ns)
{
    add_last_gap(ledger, thread, end_ns);
    *place_of(ledger, VEC_LAST(&ledger->threads).tid) = *place_of(ledger, thread->tid);
    *place_of(ledger, thread->tid) = NO_ID;
    *thread = ledger->threads.items[--ledger->threads.len];
}

// An unrecordable process is read whole, with its children, since nothing else tells of them.
static bool read_cpu_time(const struct cpu_ledger *ledger, const struct thread_account *thread,
                          int64_t *cpu_ns)
{
    if (!ledger->can_read_threads)
        return false;
    if (!thread->is_unrecordable) {
        struct thread_schedule schedule = {0};
        bool is_known = proc_read_schedule(thread->pid, thread->tid, &schedule);
        *cpu_ns = schedule.run_ns;
        return is_known;
    }
    struct process_times times;
    if (!proc_read_times(thread->pid, &times))
        return false;
    *cpu_ns = times.own_ns + times.children_ns;
    return true;
}

void ledger_add_thread(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid)
{
    struct thread_account *thread =
        open_account(ledger, pid, tid, (struct cpu_reading){clock_now_ns()});
    read_cpu_time(ledger, thread, &thread->first.cpu_ns);
    thread->last = thread->first;
}

void ledger_note_change(struct cpu_ledger *ledger, enum thread_change change,
                        const struct record_origin *origin)
{
    int64_t time_ns = (int64_t)origin->time_ns;
    struct thread_account *thread = find_account(ledger, origin->tid);
    if (thread && change == THREAD_EXITED &&
        decoder_is_unrecordable(ledger->decoder, origin->pid)) {
        thread->labels = decoder_thread_labels(ledger->decoder, origin->pid, origin->tid);
        thread->is_unrecordable = true;
        return;
    }
    if (thread && change == THREAD_STARTED && thread->first.time_ns > time_ns)
        return; // it was also found in /proc
    if (thread)
        close_account(ledger, thread, time_ns);
    if (change == THREAD_STARTED)
        open_account(ledger, origin->pid, origin->tid, (struct cpu_reading){time_ns});
}

// A thread without an account has exited, or the record of its start was lost.
void ledger_note_sample(struct cpu_ledger *ledger, const struct perf_sample *sample)
{
    ledger->sampled_ns += (int64_t)sample->period;
    struct thread_account *thread = find_account(ledger, sample->origin.tid);
    if (!thread)
        return;
    if (thread->pending.time_ns < (int64_t)sample->origin.time_ns)
        settle_reading(ledger, thread);
    thread->sampled_ns += (int64_t)sample->period;
}

static bool take_reading(const struct cpu_ledger *ledger, struct thread_account *thread)
{
    int64_t cpu_ns;
    if (!read_cpu_time(ledger, thread, &cpu_ns) || cpu_ns < thread->last.cpu_ns)
        return false;
    thread->pending = (struct cpu_reading){clock_now_ns(), cpu_ns};
    return true;
}

void ledger_read_threads(struct cpu_ledger *ledger, int64_t decoded_ns)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < ledger->due_ns)
        return;
    ledger->due_ns = now_ns + MIN_READING_INTERVAL_NS;
    int64_t least_ns = (int64_t)ledger->threads.len * INTERVAL_PER_THREAD_NS;
    for (size_t i = ledger->threads.len; i--;) {
        struct thread_account *thread = &ledger->threads.items[i];
        if (thread->pending.time_ns < decoded_ns)
            settle_reading(ledger, thread);
        if (thread->pending.time_ns || thread->due_ns > now_ns)
            continue;
        int64_t age_ns = now_ns - thread->first.time_ns;
        thread->due_ns = now_ns + MAX(MIN(age_ns / 2, MAX_READING_INTERVAL_NS), least_ns);
        if (!take_reading(ledger, thread) && thread->is_unrecordable)
            close_account(ledger, thread, now_ns);
    }
}

void ledger_read_last(struct cpu_ledger *ledger)
{
    VEC_EACH (thread, &ledger->threads)
        take_reading(ledger, thread);
    ledger->due_ns = INT64_MAX;
}

// ---- Sharing out what is missing.

struct gap_sums {
    double by_kind_ns[GAP_KIND_COUNT];
};

static struct gap_sums sum_gaps(const struct cpu_ledger *ledger)
{
    struct gap_sums sums = {0};
    VEC_EACH (gap, &ledger->gaps)
        sums.by_kind_ns[gap->kind] += (double)gap->cpu_ns;
    return sums;
}

// The exit's total is the better one, unless it lacks children that nobody waited for. The event's
// count is believed only as far as the gaps can explain it.
static double find_missing_ns(const struct cpu_ledger *ledger, struct cpu_totals totals,
                              const struct gap_sums *sums)
{
    if (totals.exact_ns && (double)totals.counted_ns < 1.5 * (double)totals.exact_ns)
        return (double)(totals.exact_ns - ledger->sampled_ns);
    double measured_ns =
        sums->by_kind_ns[GAP_MEASURED] + (double)(ledger->advanced_ns - ledger->overdrawn_ns);
    double most_ns = measured_ns + 2 * sums->by_kind_ns[GAP_GUESSED] + (double)totals.lost_ns;
    return fmax(fmin((double)(totals.counted_ns - ledger->sampled_ns), most_ns), measured_ns) +
           sums->by_kind_ns[GAP_UNRECORDABLE];
}

// Rounding is left out. Beyond it the share that is shown rises steadily to all, since a step would
// make a frame come and go between like runs, and look like a change.
static double share_to_show(const struct cpu_ledger *ledger, double missing_ns)
{
    double rounding_ns =
        rounding_share * ((double)ledger->sampled_ns + missing_ns) + 2 * (double)ledger->period_ns;
    return missing_ns <= rounding_ns ? 0 : fmin(1, 2 * (missing_ns - rounding_ns) / missing_ns);
}

// Finds what to multiply the gaps of each kind by. Those that were read from /proc come first, and
// any excess goes to the least known: the unrecordable programs, or else the guesses.
static void find_scales(const struct gap_sums *sums, double missing_ns, double *scales)
{
    static const enum gap_kind order[] = {GAP_MEASURED, GAP_UNRECORDABLE, GAP_GUESSED};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        double sum_ns = sums->by_kind_ns[order[i]], given_ns = fmin(sum_ns, missing_ns);
        scales[order[i]] = sum_ns > 0 ? given_ns / sum_ns : 0;
        missing_ns -= given_ns;
    }
    enum gap_kind last = sums->by_kind_ns[GAP_UNRECORDABLE] > 0 ? GAP_UNRECORDABLE : GAP_GUESSED;
    if (sums->by_kind_ns[last] > 0)
        scales[last] += missing_ns / sums->by_kind_ns[last];
}

// The kernel only estimates its own time, from the ticks of its clock.
static double most_in_kernel_ns(int64_t stated_ns)
{
    return 1.5 * (double)stated_ns + 20 * MILLISECOND_NS;
}

// Of the time that looks like the kernel's, the share that is. Lost samples are not, and neither is
// much more than the kernel states.
static double share_in_kernel(const struct cpu_ledger *ledger, struct cpu_totals totals,
                              const double *scales)
{
    double sum_ns = 0;
    VEC_EACH (gap, &ledger->gaps)
        sum_ns += gap->is_in_kernel ? (double)gap->cpu_ns * scales[gap->kind] : 0;
    double most_ns = sum_ns - (double)totals.lost_ns;
    if (totals.exact_ns)
        most_ns = fmin(most_ns, most_in_kernel_ns(totals.kernel_ns) - (double)ledger->advanced_ns);
    return most_ns > 0 ? most_ns / sum_ns : 0;
}

// Hands out whole periods under one frame, and carries the fractions on from gap to gap.
struct payer {
    uint32_t stack;
    double owed_periods;
};

static struct payer payer_of(struct profile *profile, const char *name, uint32_t flags)
{
    struct frame frame = {.function = profile_intern(profile, str_of(name)),
                          .flags = FRAME_UNSAMPLED | flags};
    uint32_t location = profile_add_frame_location(profile, frame);
    return (struct payer){stacks_push(&profile->stacks, EMPTY_STACK, location), 0.5};
}

static void pay(struct payer *payer, const struct gap *gap, double cpu_ns, int64_t period_ns,
                struct unsampled_time *result)
{
    payer->owed_periods += cpu_ns / (double)period_ns;
    int64_t periods = (int64_t)payer->owed_periods, length_ns = gap->to_ns - gap->from_ns;
    payer->owed_periods -= (double)periods;
    int64_t rows = MIN(periods, length_ns / ROW_INTERVAL_NS + 1);
    for (int64_t row = 0; row < rows; row++) {
        int64_t share = periods * (row + 1) / rows - periods * row / rows;
        VEC_PUSH(&result->rows, {gap->from_ns + length_ns / rows * row + length_ns / rows / 2,
                                 share * period_ns, payer->stack, gap->labels});
    }
}

static bool is_measured_in_kernel(const struct gap *gap)
{
    return gap->kind == GAP_MEASURED && gap->is_in_kernel;
}

// Whether the living processes may have spent that long in the kernel.
static bool kernel_bears_out(const struct cpu_ledger *ledger, int64_t cpu_ns)
{
    int64_t stated_ns = 0;
    VEC_EACH (thread, &ledger->threads) {
        struct process_times times;
        if (thread->tid == thread->pid && proc_read_times(thread->pid, &times))
            stated_ns += times.kernel_ns;
        if ((double)cpu_ns <= most_in_kernel_ns(stated_ns))
            return true;
    }
    return false;
}

struct unsampled_time ledger_advance(struct cpu_ledger *ledger)
{
    struct unsampled_time result = {0};
    int64_t sum_ns = ledger->advanced_ns;
    VEC_EACH (gap, &ledger->gaps)
        sum_ns += is_measured_in_kernel(gap) ? gap->cpu_ns : 0;
    if (decoder_has_losses(ledger->decoder) ||
        share_to_show(ledger, (double)(sum_ns - ledger->overdrawn_ns)) < 1 ||
        !kernel_bears_out(ledger, sum_ns))
        return result;
    struct payer kernel = payer_of(ledger->profile, MARK_KERNEL, FRAME_KERNEL);
    size_t kept = 0;
    VEC_EACH (gap, &ledger->gaps) {
        if (is_measured_in_kernel(gap))
            pay(&kernel, gap, (double)gap->cpu_ns, ledger->period_ns, &result);
        else
            ledger->gaps.items[kept++] = *gap;
    }
    ledger->gaps.len = kept;
    ledger->advanced_ns = sum_ns;
    return result;
}

struct unsampled_time ledger_close(struct cpu_ledger *ledger, struct cpu_totals totals,
                                   int64_t end_ns)
{
    while (ledger->threads.len)
        close_account(ledger, &VEC_LAST(&ledger->threads), end_ns);
    struct gap_sums sums = sum_gaps(ledger);
    double missing_ns = find_missing_ns(ledger, totals, &sums);
    double shown = share_to_show(ledger, missing_ns);
    struct unsampled_time result = {.total_ns = ledger->sampled_ns + (int64_t)missing_ns};
    if (shown == 0)
        return result;
    double scales[GAP_KIND_COUNT];
    find_scales(&sums, fmax(missing_ns - (double)ledger->advanced_ns, 0), scales);
    double in_kernel = share_in_kernel(ledger, totals, scales), most_unrecordable_ns = 0;

    struct profile *profile = ledger->profile;
    struct payer unsampled = payer_of(profile, MARK_UNSAMPLED, 0);
    struct payer kernel = payer_of(profile, MARK_KERNEL, FRAME_KERNEL);
    VEC_EACH (gap, &ledger->gaps) {
        gap->to_ns = MIN(gap->to_ns, end_ns);
        gap->from_ns = MIN(gap->from_ns, gap->to_ns);
        double cpu_ns = (double)gap->cpu_ns * scales[gap->kind] * shown;
        double kernel_ns = gap->is_in_kernel ? cpu_ns * in_kernel : 0;
        pay(&kernel, gap, kernel_ns, ledger->period_ns, &result);
        pay(&unsampled, gap, cpu_ns - kernel_ns, ledger->period_ns, &result);
        result.by_kind_ns[gap->kind] += (int64_t)(cpu_ns - kernel_ns);
        if (gap->kind == GAP_UNRECORDABLE && cpu_ns > most_unrecordable_ns) {
            most_unrecordable_ns = cpu_ns;
            result.unrecordable_name =
                profile_find_label(profile, gap->labels, STR(LABEL_COMM))->text;
        }
    }
    return result;
}
