#include "record/waits.h"

#include "base/hash.h"

void waits_init(struct waits *waits, struct run *run)
{
    *waits = (struct waits){.run = run};
    waits->off_cpu_metric = run_add_metric(run, STR("off-cpu"), STR(UNIT_NANOSECONDS));
    waits->wall_metric = run_add_metric(run, STR("wall"), STR(UNIT_NANOSECONDS));
    run->samples.default_metric = waits->wall_metric;
}

void waits_deinit(struct waits *waits)
{
    VEC_FREE(&waits->threads);
    index_deinit(&waits->thread_index);
    VEC_FREE(&waits->ended);
    intern_deinit(&waits->reading_keys);
    VEC_FREE(&waits->readings);
    VEC_FREE(&waits->stated_labels);
}

static struct watched_thread *thread_of(struct waits *waits, uint32_t tid)
{
    struct index_probe probe = index_probe(&waits->thread_index, hash_integer(tid));
    for (uint32_t id; index_next(&waits->thread_index, &probe, &id);)
        if (waits->threads.items[id].tid == tid)
            return &waits->threads.items[id];
    index_insert(&waits->thread_index, &probe, waits->threads.len);
    VEC_PUSH(&waits->threads, {.tid = tid});
    return &VEC_LAST(&waits->threads);
}

// Sets aside what has passed of the thread's wait, if it has one.
static void cut_wait(struct waits *waits, struct watched_thread *thread, int64_t time_ns)
{
    struct wait *wait = &thread->wait;
    if (wait->state == STATE_RUNNING || time_ns <= wait->start_ns)
        return;
    wait->end_ns = time_ns;
    VEC_PUSH(&waits->ended, *wait);
    wait->start_ns = time_ns;
}

void waits_note_switch_stack(struct waits *waits, uint32_t tid, uint32_t stack)
{
    thread_of(waits, tid)->next_stack = stack;
}

void waits_note_change(struct waits *waits, enum thread_change change,
                       const struct record_origin *origin, uint32_t labels)
{
    // The idle task has the id 0, and so has any task of another pid namespace.
    if (!origin->tid || origin->tid == NO_ID)
        return;
    struct watched_thread *thread = thread_of(waits, origin->tid);
    int64_t time_ns = (int64_t)origin->time_ns;
    if (change == THREAD_STARTED || change == THREAD_EXITED)
        thread->has_exited = change == THREAD_EXITED;
    if (change == THREAD_SWITCHED_IN || change == THREAD_EXITED)
        cut_wait(waits, thread, time_ns);

    enum thread_state state = change == THREAD_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
    if (change == THREAD_SWITCHED_IN || thread->has_exited)
        state = STATE_RUNNING;
    thread->wait = (struct wait){time_ns, time_ns, thread->next_stack, labels, state};
    thread->next_stack = EMPTY_STACK;
}

void waits_note_running(struct waits *waits, const struct perf_sample *sample)
{
    struct watched_thread *thread = thread_of(waits, sample->origin.tid);
    cut_wait(waits, thread, (int64_t)sample->origin.time_ns);
    thread->wait.state = STATE_RUNNING;
    // A thread that calls exec takes over the id of its process's first thread, which has exited.
    if (sample->mode == PERF_RECORD_MISC_USER)
        thread->has_exited = false;
}

uint32_t waits_label(struct waits *waits, uint32_t labels, enum thread_state state)
{
    size_t place = (size_t)labels * STATE_COUNT + state;
    if (place >= waits->stated_labels.len)
        VEC_RESIZE(&waits->stated_labels, place + 1, 0);
    uint32_t *stated = &waits->stated_labels.items[place];
    if (*stated)
        return *stated;
    struct run *run = waits->run;
    struct label_set own = run_labels(run, labels);
    VEC(struct label) all = {0};
    for (size_t i = 0; i < own.len; i++)
        VEC_PUSH(&all, own.items[i]);
    uint32_t key = run_intern(run, STR(LABEL_STATE));
    VEC_PUSH(&all, label_of_text(key, run_intern(run, str_of(state_words[state].label))));
    *stated = run_add_labels(run, all.items, all.len);
    VEC_FREE(&all);
    return *stated;
}

// Gives the name on top of `stack`, which is empty if unknown, unless that is outside the kernel.
static bool kernel_function_on_top(const struct run *run, uint32_t stack, struct str *function)
{
    if (stack == EMPTY_STACK)
        return false;
    const struct location *top = &run->code.locations.items[run->stacks.nodes.items[stack].item];
    struct frame_list frames = run_frames(run, top->frames);
    *function = run_string(run, frames.len ? frames.items[0].function : 0);
    return module_path_flags(run_string(run, run->code.modules.items[top->module].path)) &
           FRAME_KERNEL;
}

// The scheduler's frames say nothing. Nor do any of the kernel's for a thread that was preempted.
static struct wait_reading read_stack(struct run *run, uint32_t stack, enum thread_state state)
{
    const struct stack_node *nodes = run->stacks.nodes.items;
    struct str function;
    while (kernel_function_on_top(run, stack, &function) &&
           (state == STATE_RUNNABLE || function_is_scheduler(function)))
        stack = nodes[stack].parent;
    for (uint32_t part = stack;
         state == STATE_BLOCKED && kernel_function_on_top(run, part, &function);
         part = nodes[part].parent)
        state = state_in_function(function);
    struct frame mark = {.function = run_intern(run, str_of(state_words[state].frame)),
                         .flags = state == STATE_RUNNABLE ? 0 : FRAME_WAIT};
    return (struct wait_reading){
        stacks_push(&run->stacks, stack, run_add_frame_location(run, mark)), state};
}

static struct wait_reading reading_of(struct waits *waits, const struct wait *wait)
{
    uint32_t key[] = {wait->stack, wait->state};
    uint32_t id = intern_add_array(&waits->reading_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (id == waits->readings.len)
        VEC_PUSH(&waits->readings, read_stack(waits->run, wait->stack, wait->state));
    return waits->readings.items[id];
}

void waits_flush(struct waits *waits, int64_t until_ns)
{
    VEC_EACH (thread, &waits->threads)
        cut_wait(waits, thread, until_ns);
    VEC_EACH (wait, &waits->ended) {
        struct wait_reading reading = reading_of(waits, wait);
        uint32_t labels = waits_label(waits, wait->labels, reading.state);
        uint32_t row = run_add_sample(waits->run, reading.stack, labels, wait->start_ns);
        run_add_whole(waits->run, row, waits->off_cpu_metric, wait->end_ns - wait->start_ns);
        run_add_whole(waits->run, row, waits->wall_metric, wait->end_ns - wait->start_ns);
    }
    waits->ended.len = 0;
}
