#include "record/runtimes/python/join.h"

#define NAME_OF_INTERPRETER "[interpreter]"

// One sample while it is edited.
struct edit {
    struct joiner *joiner;
    const struct python_process *process;
    const struct runtime_sample *sample;
    struct unwound_stack *stack;
    size_t known_count; // of its frames, up to the last whose part of the C stack is known
};

// ---- Native frames.

static uint32_t module_of(const struct edit *edit, size_t frame)
{
    uint32_t location = edit->stack->frames.items[frame].location;
    return edit->joiner->host->profile->code.locations.items[location].module;
}

static struct str path_of(const struct edit *edit, size_t frame)
{
    const struct profile *profile = edit->joiner->host->profile;
    return profile_module_path(profile, module_of(edit, frame));
}

// That includes the trampolines of `python -X perf`, and the dynamic loader when it is only asked
// for a thread's variables.
static bool is_of_interpreter(const struct edit *edit, size_t frame)
{
    uint32_t module = edit->process->interpreter->build.module;
    uint32_t location = edit->stack->frames.items[frame].location;
    const struct location_cache *cache = &edit->sample->walker->location_cache;
    if (module_of(edit, frame) == module ||
        (location < cache->info.len && cache->info.items[location].is_trampoline))
        return true;
    return frame + 1 < edit->stack->frames.len && module_of(edit, frame + 1) == module &&
           str_starts_with(str_base_name(path_of(edit, frame)), "ld-");
}

// Whether it is of the code that starts the interpreter or a thread.
static bool is_of_start(const struct edit *edit, size_t frame)
{
    struct str path = path_of(edit, frame);
    return module_is_runtime(path) || str_starts_with(str_base_name(path), "python");
}

static bool is_in_evaluator(const struct edit *edit, size_t frame)
{
    const struct python_build *build = &edit->process->interpreter->build;
    return edit->stack->frames.items[frame].address - edit->process->code_start - build->evaluator <
           build->evaluator_size;
}

// ---- The evidence.

static bool is_anchored_nearby(const struct trail *trail, uint64_t time_ns,
                               const struct evaluation *evaluation)
{
    size_t next = trail_find(trail, time_ns);
    for (size_t i = next - (next > 0); i <= next && i < trail->snapshots.len; i++) {
        const struct snapshot *snapshot = trail->snapshots.items[i];
        for (const struct python_frame *frame = snapshot->frames;
             frame < snapshot->frames + snapshot->count; frame++)
            if (frame->anchor >= evaluation->low && frame->anchor < evaluation->high)
                return true;
    }
    return false;
}

// The compiler moves the evaluator's rare cases elsewhere, where a stripped file has no name for
// them. They are known by the size of their frame, and by an anchor in it.
static void find_evaluations(struct edit *edit, const struct trail *trail)
{
    struct evidence *evidence = &edit->joiner->evidence;
    struct interpreter *interpreter = edit->process->interpreter;
    const struct unwound_frame *frames = edit->stack->frames.items;
    size_t first = edit->stack->kernel_frames, end = first;
    while (end + 1 < edit->stack->frames.len && frames[end].stack_pointer &&
           frames[end + 1].stack_pointer >= frames[end].stack_pointer)
        end++;
    edit->known_count = end;
    evidence->limit = frames[end].stack_pointer;
    evidence->evaluations.len = 0;
    for (size_t i = end; i-- > first;) {
        struct evaluation evaluation = {frames[i].stack_pointer, frames[i + 1].stack_pointer, i};
        uint64_t size = evaluation.high - evaluation.low;
        bool is_named = is_in_evaluator(edit, i);
        if (is_named && i > first)
            interpreter->frame_size = size;
        if (is_named || (size == interpreter->frame_size && is_of_interpreter(edit, i) &&
                         is_anchored_nearby(trail, evidence->time_ns, &evaluation)))
            VEC_PUSH(&evidence->evaluations, evaluation);
    }
}

static void read_places(const struct edit *edit)
{
    struct evidence *evidence = &edit->joiner->evidence;
    const struct runtime_sample *sample = edit->sample;
    const struct evaluation *innermost = &VEC_LAST(&evidence->evaluations);
    walker_kept_registers(sample->walker, sample->attr, sample->sample, innermost->frame,
                          evidence->places);
    struct str copy = edit->stack->copy;
    struct str words = str_skip(copy, MIN(innermost->low - edit->stack->copy_address, copy.len));
    size_t count = MIN(MIN(words.len, innermost->high - innermost->low) / sizeof(uint64_t),
                       MAX_PLACES - REGISTER_COUNT);
    for (size_t i = 0; i < count; i++)
        evidence->places[REGISTER_COUNT + i] = word_at(words, i);
    evidence->place_count = REGISTER_COUNT + count;
}

static bool has_native_callee(const struct edit *edit)
{
    const struct evidence *evidence = &edit->joiner->evidence;
    size_t first = edit->stack->kernel_frames;
    size_t end = evidence->evaluations.len ? VEC_LAST(&evidence->evaluations).frame : first + 1;
    for (size_t i = first; i < end; i++)
        if (!is_of_interpreter(edit, i))
            return true;
    return first;
}

// Whether the thread was leaving its CPU, or was waiting.
static bool is_at_rest(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_DUMMY);
}

// ---- Joining.

// Packages that were installed beside it are not part of it.
static bool is_in_standard_library(struct str file)
{
    return str_starts_with(file, "<frozen ") ||
           ((str_find(file, "/lib/python3.") || str_find(file, "/lib64/python3.")) &&
            !str_find(file, "-packages/"));
}

static void add_python_frame(struct joiner *joiner, const struct match *match, size_t index)
{
    const struct python_frame *frame = &match->snapshot->frames[index];
    struct python_function *function = frame->code.function;
    if (!function->name_id) {
        function->name_id = profile_intern(joiner->host->profile, function->name);
        function->file_id = profile_intern(joiner->host->profile, function->file);
        function->flags = is_in_standard_library(function->file) ? FRAME_LIBRARY : 0;
        // From 3.13, a frame of the interpreter's own checks what a constructor returns.
        function->flags |= str_is(function->file, "__init__") ? FRAME_MACHINERY : 0;
    }
    uint64_t offset = index + 1 == match->count ? match->offset : frame->offset;
    struct frame named = {.function = function->name_id,
                          .file = function->file_id,
                          .line = python_function_line(function, offset),
                          .flags = function->flags,
                          .start_line = function->first_line,
                          .language = LANGUAGE_PYTHON};
    VEC_PUSH(&joiner->joined, runtime_frame(joiner->host, named));
}

// Adds the frames from `*next` on whose anchors are at least `low`.
static void add_python_frames(struct joiner *joiner, const struct match *match, size_t *next,
                              uint64_t low)
{
    for (; *next < match->count && match->snapshot->frames[*next].anchor >= low; ++*next)
        add_python_frame(joiner, match, *next);
}

// Adds the native frames from just inside `*outside` to `last`.
static void add_native_frames(const struct edit *edit, size_t *outside, size_t last, bool is_start)
{
    while (*outside > last) {
        struct unwound_frame frame = edit->stack->frames.items[--*outside];
        if (is_of_interpreter(edit, *outside) || (is_start && is_of_start(edit, *outside)))
            runtime_fold(edit->joiner->host, &frame);
        VEC_PUSH(&edit->joiner->joined, frame);
    }
}

// Where the C stack is cut short, Python's own list still leads to the root.
static size_t add_frames_beyond_copy(const struct edit *edit, const struct match *match,
                                     size_t *next)
{
    struct joiner *joiner = edit->joiner;
    struct unwound_stack *stack = edit->stack;
    if (stack->end == STACK_COMPLETE || !match->count)
        return stack->frames.len;
    bool has_evaluations = joiner->evidence.evaluations.len;
    add_python_frames(joiner, match, next, has_evaluations ? joiner->evidence.limit : 0);
    struct str mark = stack->end == STACK_TRUNCATED ? STR(MARK_TRUNCATED) : STR(MARK_BROKEN);
    struct frame gap = {profile_intern(joiner->host->profile, mark), .flags = FRAME_MACHINERY};
    VEC_PUSH(&joiner->joined, runtime_frame(joiner->host, gap));
    stack->end = STACK_COMPLETE;
    return has_evaluations ? edit->known_count : stack->frames.len;
}

// In a call chain, which has no stack pointers, all Python frames go at the innermost evaluator.
static size_t find_evaluator(const struct edit *edit)
{
    size_t frame = edit->stack->kernel_frames;
    while (frame < edit->stack->frames.len && !is_in_evaluator(edit, frame))
        frame++;
    return frame;
}

// Adds the rest of the native frames, and makes the result the sample's stack.
static void finish_stack(const struct edit *edit, size_t outside)
{
    struct joiner *joiner = edit->joiner;
    struct unwound_stack *stack = edit->stack;
    add_native_frames(edit, &outside, stack->kernel_frames, false);
    stack->frames.len = stack->kernel_frames;
    while (joiner->joined.len)
        VEC_PUSH(&stack->frames, joiner->joined.items[--joiner->joined.len]);
}

static void join(const struct edit *edit, const struct match *match)
{
    struct joiner *joiner = edit->joiner;
    struct unwound_stack *stack = edit->stack;
    const struct evidence *evidence = &joiner->evidence;
    size_t next = 0, outside = add_frames_beyond_copy(edit, match, &next);
    VEC_EACH (evaluation, &evidence->evaluations) {
        add_native_frames(edit, &outside, evaluation->frame, !next);
        bool is_innermost = evaluation == &VEC_LAST(&evidence->evaluations);
        add_python_frames(joiner, match, &next, is_innermost ? 0 : evaluation->low);
    }
    if (!evidence->evaluations.len) {
        if (next)
            outside = find_evaluator(edit);
        add_native_frames(edit, &outside, find_evaluator(edit), true);
        add_python_frames(joiner, match, &next, 0);
    }
    if (match->is_doubtful)
        VEC_PUSH(&joiner->joined, runtime_doubt(joiner->host));
    finish_stack(edit, outside);
    if (match->count && match->snapshot->is_cut)
        stack->end = STACK_TRUNCATED;
}

bool python_may_be_in(const struct python_process *process, const struct runtime_sample *sample)
{
    const struct unwound_stack *stack = sample->stack;
    struct edit edit = {.process = process, .stack = sample->stack};
    return stack->frames.len > stack->kernel_frames &&
           (stack->end != STACK_COMPLETE || find_evaluator(&edit) < stack->frames.len);
}

void python_fold(struct joiner *joiner, const struct python_process *process,
                 const struct runtime_sample *sample)
{
    struct edit edit = {joiner, process, sample, sample->stack};
    size_t outside = sample->stack->frames.len, innermost = sample->stack->kernel_frames;
    while (innermost < outside && !is_of_interpreter(&edit, innermost))
        innermost++;
    if (innermost == outside)
        return;
    add_native_frames(&edit, &outside, innermost, true);
    struct frame frame = {profile_intern(joiner->host->profile, STR(NAME_OF_INTERPRETER)),
                          .flags = FRAME_LIBRARY, .language = LANGUAGE_PYTHON};
    VEC_PUSH(&joiner->joined, runtime_frame(joiner->host, frame));
    finish_stack(&edit, outside);
}

void python_join(struct joiner *joiner, const struct python_process *process,
                 const struct runtime_sample *sample, const struct trail *trail)
{
    struct edit edit = {joiner, process, sample, sample->stack};
    struct evidence *evidence = &joiner->evidence;
    evidence->time_ns = sample->sample->origin.time_ns;
    find_evaluations(&edit, trail);
    if (evidence->evaluations.len)
        read_places(&edit);
    evidence->has_native_callee = has_native_callee(&edit);
    evidence->is_at_rest = is_at_rest(sample->attr);
    evidence->was_waiting = evidence->is_at_rest && sample->sample->raw.len;
    struct match match = trail_match(trail, evidence, &process->interpreter->votes);
    if (match.count || find_evaluator(&edit) < sample->stack->frames.len)
        join(&edit, &match);
}

void joiner_deinit(struct joiner *joiner)
{
    VEC_FREE(&joiner->evidence.evaluations);
    VEC_FREE(&joiner->joined);
}
