#include "record/sampling/off_cpu.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "record/clock.h"

static const struct {
    const char *label;
    const char *frame; // goes on top of the stack of a thread that waits
} state_words[STATE_COUNT] = {
    [STATE_RUNNING] = {"running"},
    [STATE_RUNNABLE] = {"runnable", QUEUED_FRAME},
    [STATE_LOCK] = {"lock", "[waiting for a lock]"},
    [STATE_IO] = {"io", "[waiting for I/O]"},
    [STATE_SLEEP] = {"sleep", "[sleeping]"},
    [STATE_CHILD] = {"child", "[waiting for a child]"},
    [STATE_JOIN] = {"join", "[waiting for a thread]"},
    [STATE_BLOCKED] = {"blocked", "[waiting]"},
};

// Whether it is one of the functions in which every wait ends.
static bool function_is_scheduler(struct str function)
{
    return str_is(function, "schedule") || str_is(function, "__schedule") ||
           str_starts_with(function, "perf_") || str_starts_with(function, "__perf_");
}

void off_cpu_init(struct off_cpu *off_cpu, struct profile *profile, bool has_switch_stacks)
{
    *off_cpu = (struct off_cpu){.profile = profile, .has_switch_stacks = has_switch_stacks};
    off_cpu->off_cpu_metric = profile_add_metric(profile, STR("off-cpu"), STR(UNIT_NANOSECONDS));
    off_cpu->wall_metric = profile_add_metric(profile, STR("wall"), STR(UNIT_NANOSECONDS));
    profile->samples.default_metric = off_cpu->wall_metric;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
    VEC_FREE(&off_cpu->threads);
    index_deinit(&off_cpu->thread_index);
    VEC_FREE(&off_cpu->ended);
    intern_deinit(&off_cpu->reading_keys);
    VEC_FREE(&off_cpu->readings);
    VEC_FREE(&off_cpu->stated_labels);
}

static struct watched_thread *find_thread(struct off_cpu *off_cpu, uint32_t tid, bool may_add)
{
    struct index_probe probe = index_probe(&off_cpu->thread_index, hash_integer(tid));
    for (uint32_t id; index_next(&off_cpu->thread_index, &probe, &id);)
        if (off_cpu->threads.items[id].tid == tid)
            return &off_cpu->threads.items[id];
    if (!may_add)
        return NULL;
    index_insert(&off_cpu->thread_index, &probe, off_cpu->threads.len);
    VEC_PUSH(&off_cpu->threads, {.tid = tid});
    return &VEC_LAST(&off_cpu->threads);
}

static struct watched_thread *thread_of(struct off_cpu *off_cpu, uint32_t tid)
{
    return find_thread(off_cpu, tid, true);
}

// Sets aside what has passed of the thread's wait, if it has one.
static void cut_wait(struct off_cpu *off_cpu, struct watched_thread *thread, int64_t time_ns)
{
    struct wait *wait = &thread->wait;
    if (wait->state == STATE_RUNNING || time_ns <= wait->start_ns)
        return;
    wait->end_ns = time_ns;
    VEC_PUSH(&off_cpu->ended, *wait);
    wait->start_ns = time_ns;
}

void off_cpu_note_switch(struct off_cpu *off_cpu, uint32_t tid, struct wait_place place)
{
    thread_of(off_cpu, tid)->next_place = place;
}

void off_cpu_note_place(struct off_cpu *off_cpu, const struct record_origin *origin,
                        struct wait_place place)
{
    int64_t time_ns = (int64_t)origin->time_ns;
    struct wait *current = &thread_of(off_cpu, origin->tid)->wait;
    if (current->state == STATE_BLOCKED && current->start_ns <= time_ns) {
        current->place = place;
        return;
    }
    // On a busy machine, the reading may come after the end of its wait.
    for (size_t i = off_cpu->ended.len; i-- > 0 && off_cpu->ended.items[i].end_ns >= time_ns;) {
        struct wait *wait = &off_cpu->ended.items[i];
        if (wait->tid == origin->tid && wait->start_ns <= time_ns)
            wait->place = place;
    }
}

void off_cpu_note_change(struct off_cpu *off_cpu, enum thread_change change,
                         const struct record_origin *origin, uint32_t labels)
{
    // The idle task has the id 0, and so has any task of another pid namespace.
    if (!origin->tid || origin->tid == NO_ID)
        return;
    struct watched_thread *thread = thread_of(off_cpu, origin->tid);
    thread->pid = origin->pid;
    int64_t time_ns = (int64_t)origin->time_ns;
    if (change == THREAD_STARTED || change == THREAD_EXITED)
        thread->has_exited = change == THREAD_EXITED;
    if (change == THREAD_SWITCHED_IN || change == THREAD_EXITED)
        cut_wait(off_cpu, thread, time_ns);

    enum thread_state state = change == THREAD_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
    if (change == THREAD_SWITCHED_IN || thread->has_exited)
        state = STATE_RUNNING;
    if (change == THREAD_PREEMPTED && !off_cpu->has_switch_stacks)
        thread->next_place.stack = thread->running_stack;
    if (change == THREAD_BLOCKED || change == THREAD_STARTED)
        thread->running_stack = EMPTY_STACK;
    thread->wait = (struct wait){time_ns, time_ns, origin->tid, labels, thread->next_place, state};
    thread->next_place = (struct wait_place){0};
}

void off_cpu_note_running(struct off_cpu *off_cpu, const struct perf_sample *sample, uint32_t stack)
{
    struct watched_thread *thread = thread_of(off_cpu, sample->origin.tid);
    cut_wait(off_cpu, thread, (int64_t)sample->origin.time_ns);
    thread->wait.state = STATE_RUNNING;
    thread->running_stack = stack;
    // A thread that calls exec takes over the id of its process's first thread, which has exited.
    if (sample->mode == PERF_RECORD_MISC_USER)
        thread->has_exited = false;
}

uint32_t off_cpu_label(struct off_cpu *off_cpu, uint32_t labels, enum thread_state state)
{
    size_t slot = (size_t)labels * STATE_COUNT + state;
    if (slot >= off_cpu->stated_labels.len)
        VEC_RESIZE(&off_cpu->stated_labels, slot + 1, 0);
    uint32_t *stated = &off_cpu->stated_labels.items[slot];
    if (*stated)
        return *stated;
    struct profile *profile = off_cpu->profile;
    struct label_set own = profile_labels(profile, labels);
    VEC(struct label) all = {0};
    for (size_t i = 0; i < own.len; i++)
        VEC_PUSH(&all, own.items[i]);
    uint32_t key = profile_intern(profile, STR(LABEL_STATE));
    VEC_PUSH(&all, label_of_text(key, profile_intern(profile, str_of(state_words[state].label))));
    *stated = profile_add_labels(profile, all.items, all.len);
    VEC_FREE(&all);
    return *stated;
}

// Gives the name on top of `stack`, which is empty if unknown, unless that is outside the kernel.
static bool kernel_function_on_top(const struct profile *profile, uint32_t stack,
                                   struct str *function)
{
    if (stack == EMPTY_STACK)
        return false;
    const struct location *top =
        &profile->code.locations.items[profile->stacks.nodes.items[stack].item];
    struct frame_list frames = profile_frames(profile, top->frames);
    *function = profile_string(profile, frames.len ? frames.items[0].function : 0);
    return module_path_flags(profile_module_path(profile, top->module)) & FRAME_KERNEL;
}

// Removes the frames that tell the user nothing: the scheduler's, and all the kernel's if the
// thread was preempted. Then finds what the thread waited for, and puts a frame that says so on
// top.
static struct wait_reading read_stack(struct profile *profile, const struct wait *wait,
                                      bool is_joining)
{
    uint32_t stack = wait->place.stack;
    enum thread_state state = wait->state;
    const struct stack_node *nodes = profile->stacks.nodes.items;
    struct str function;
    while (kernel_function_on_top(profile, stack, &function) &&
           (state == STATE_RUNNABLE || function_is_scheduler(function)))
        stack = nodes[stack].parent;
    for (uint32_t part = stack;
         state == STATE_BLOCKED && kernel_function_on_top(profile, part, &function);
         part = nodes[part].parent)
        state = wait_kind_in_kernel_function(function);
    if (state == STATE_BLOCKED && wait->place.kind)
        state = wait->place.kind;
    if (state == STATE_LOCK)
        state = is_joining ? STATE_JOIN : wait_kind_of_futex(profile, stack);
    struct frame mark = {.function = profile_intern(profile, str_of(state_words[state].frame)),
                         .flags = state == STATE_RUNNABLE ? 0 : FRAME_WAIT};
    return (struct wait_reading){
        stacks_push(&profile->stacks, stack, profile_add_frame_location(profile, mark)), state};
}

// This holds only if the wait is on a futex.
static bool is_join(struct off_cpu *off_cpu, const struct wait *wait)
{
    const struct watched_thread *awaited = find_thread(off_cpu, wait->place.awaited_thread, false);
    return awaited && awaited->tid && awaited->pid == thread_of(off_cpu, wait->tid)->pid;
}

static struct wait_reading reading_of(struct off_cpu *off_cpu, const struct wait *wait)
{
    bool is_joining = wait->place.awaited_thread && is_join(off_cpu, wait);
    uint32_t key[] = {wait->place.stack, wait->state, wait->place.kind, is_joining};
    uint32_t id = intern_add_array(&off_cpu->reading_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (id == off_cpu->readings.len)
        VEC_PUSH(&off_cpu->readings, read_stack(off_cpu->profile, wait, is_joining));
    return off_cpu->readings.items[id];
}

static bool lacks_place(const struct wait *wait)
{
    return wait->state == STATE_BLOCKED && wait->place.stack == EMPTY_STACK;
}

void off_cpu_flush(struct off_cpu *off_cpu, int64_t until_ns, bool is_last)
{
    int64_t settled_ns = is_last ? until_ns : until_ns - 200 * MILLISECOND_NS;
    VEC_EACH (thread, &off_cpu->threads)
        if (!lacks_place(&thread->wait) || thread->wait.start_ns < settled_ns)
            cut_wait(off_cpu, thread, until_ns);
    VEC_EACH (wait, &off_cpu->ended) {
        int64_t blocked_ns = wait->state == STATE_BLOCKED ? wait->end_ns - wait->start_ns : 0;
        off_cpu->blocked_ns += blocked_ns;
        off_cpu->unplaced_ns += lacks_place(wait) ? blocked_ns : 0;
        struct wait_reading reading = reading_of(off_cpu, wait);
        uint32_t labels = off_cpu_label(off_cpu, wait->labels, reading.state);
        uint32_t row = profile_add_sample(off_cpu->profile, reading.stack, labels, wait->start_ns);
        profile_add_integer(off_cpu->profile, row, off_cpu->off_cpu_metric,
                            wait->end_ns - wait->start_ns);
        profile_add_integer(off_cpu->profile, row, off_cpu->wall_metric,
                            wait->end_ns - wait->start_ns);
    }
    off_cpu->ended.len = 0;
}

const char *off_cpu_frame_name(enum thread_state state)
{
    return state_words[state].frame;
}
