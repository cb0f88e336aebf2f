#include "perf/walker.h"

#include <time.h>

#include "base/memory.h"
#include "perf/frame_pointer.h"
#include "symbols/unwind/unwind.h"

#define MARK_OTHER_STACK "[other stack]"

enum {
    WORD = sizeof(uint64_t),
    CHAIN_CACHE_SIZE = 1 << 16,
    CONTEXT_USER_DEFERRED = -640, // newer than some systems' headers
    MAX_FRAMES = 1 << 16,
    START_DISTANCE = 3, // beyond a thread's start, frame pointers may lead to a few stray frames
    // The kernel's own numbers, in asm/perf_regs.h.
    X86_SAMPLED_FRAME_POINTER = 6,
    X86_SAMPLED_PC = 8,
    ARM_SAMPLED_PC = 32,
};

void walker_init(struct stack_walker *walker, struct file_table *files, struct task_table *tasks)
{
    *walker = (struct stack_walker){.profile = files->module_cache->profile,
                                    .tasks = tasks,
                                    .chains = NEW(struct cached_chain, CHAIN_CACHE_SIZE)};
    location_cache_init(&walker->location_cache, files);
}

void walker_deinit(struct stack_walker *walker)
{
    location_cache_deinit(&walker->location_cache);
    free(walker->chains);
    VEC_FREE(&walker->unwound.frames);
    VEC_FREE(&walker->locations);
}

// One sample on its way to a stack.
struct walk {
    struct stack_walker *walker;
    const struct perf_event_attr *attr;
    const struct perf_sample *sample;
    const struct address_space *space;
    const struct walker_guide *guide;
    struct unwound_stack *stack;
    struct str user_chain; // the sampled address, and then the one in each frame record
    size_t sure_frames; // how many were found before the first doubtful step; 0 if there was none
    bool is_deferred;   // the chain's user part is in a later record
};

static uint32_t user_location(struct walk *walk, uint64_t address, bool is_after_call)
{
    return location_cache_find(&walk->walker->location_cache, walk->space, address, is_after_call,
                               false);
}

static inline struct unwound_frame chain_frame(struct walk *walk, uint64_t address,
                                               bool is_after_call)
{
    return (struct unwound_frame){.address = address,
                                  .location = user_location(walk, address, is_after_call)};
}

static bool is_mapped(const struct walk *walk, uint32_t location)
{
    return walk->walker->profile->code.locations.items[location].module != 0;
}

static void add_outside_process(struct walk *walk, uint64_t address, bool is_kernel)
{
    struct stack_walker *walker = walk->walker;
    // A guest's or hypervisor's addresses mean nothing here. Their empty space can't share the
    // cache with the kernel's, which may be empty too.
    static const struct address_space nowhere;
    uint32_t location =
        is_kernel ? location_cache_find(&walker->location_cache, &walker->tasks->kernel, address,
                                        false, true)
                  : location_cache_add(&walker->location_cache, &nowhere, address, false, false);
    VEC_PUSH(&walk->stack->frames, {.address = address, .location = location});
    walk->stack->kernel_frames = walk->stack->frames.len;
}

// Adds the chain's frames up to those of the process, and returns what is left.
static struct str add_kernel_chain(struct walk *walk)
{
    struct str chain = walk->sample->chain;
    uint64_t context = PERF_CONTEXT_USER;
    for (; chain.len; chain = str_skip(chain, WORD)) {
        uint64_t address = word_at(chain, 0);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            context = address;
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            break;
        else if (context == (uint64_t)CONTEXT_USER_DEFERRED)
            walk->is_deferred = true;
        else
            add_outside_process(walk, address, context == (uint64_t)PERF_CONTEXT_KERNEL);
    }
    return chain;
}

static bool sampled_register(const struct walk *walk, unsigned number, uint64_t *value)
{
    uint64_t mask = walk->attr->sample_regs_user, bit = UINT64_C(1) << number;
    if (!(mask & bit) || !walk->sample->registers.len)
        return false;
    *value = word_at(walk->sample->registers, count_bits(mask & (bit - 1)));
    return true;
}

// Arm's pointer authentication signs a return address in the bits above the kernel's address width,
// which may be anything from 36 to 52. No recording states it, but the highest address in use fits
// in it, and so does all code.
static uint64_t signature_bits(const struct walk *walk, uint64_t stack_pointer)
{
    enum { TAG_BITS = 8 };
    if (walk->walker->architecture != ARCH_AARCH64)
        return 0;
    uint64_t used = stack_pointer | 1;
    const struct mapping_list *lists[] = {walk->space->current, walk->space->stale};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i] && lists[i]->all.len)
            used |= VEC_LAST(&lists[i]->all).end - 1;
    return ~(UINT64_MAX >> __builtin_clzll(used & UINT64_MAX >> TAG_BITS));
}

// On Arm a function that has made no frame is missing its caller, so perf also samples x30.
static void add_link_register(struct walk *walk, struct str callers)
{
    struct stack_walker *walker = walk->walker;
    uint64_t caller;
    if (walker->architecture != ARCH_AARCH64 || !sampled_register(walk, ARM_LINK_REGISTER, &caller))
        return;
    caller &= ~signature_bits(walk, 0);
    const struct unwind_rule *rule =
        location_cache_rule(&walker->location_cache, VEC_LAST(&walk->stack->frames).location);
    if (rule && !rule->is_outermost && rule->return_address.kind == RECIPE_REGISTER &&
        rule->return_address.source == ARM_LINK_REGISTER &&
        (!callers.len || word_at(callers, 0) != caller))
        VEC_PUSH(&walk->stack->frames, chain_frame(walk, caller, true));
}

static bool reaches_start(struct walk *walk, enum start_match enough)
{
    const struct unwound_stack *stack = walk->stack;
    for (size_t i = stack->frames.len, seen = 0;
         i-- > stack->kernel_frames && seen < START_DISTANCE;) {
        if (!is_mapped(walk, stack->frames.items[i].location))
            continue;
        // The innermost frame was not reached by a call, so it gets no benefit of the doubt.
        bool is_outer_caller = !seen++ && i > stack->kernel_frames;
        if (location_cache_start_match(&walk->walker->location_cache,
                                       stack->frames.items[i].location) >=
            (is_outer_caller ? enough : START_YES))
            return true;
    }
    return false;
}

static enum stack_end add_user_chain(struct walk *walk, struct str chain)
{
    struct unwound_stack *stack = walk->stack;
    size_t count = chain.len / WORD;
    VEC_PUSH(&stack->frames, chain_frame(walk, word_at(chain, 0), false));
    add_link_register(walk, str_skip(chain, WORD));
    struct str calls = walk->sample->branch_calls;
    for (; calls.len; calls = str_skip(calls, sizeof(struct perf_branch_entry)))
        VEC_PUSH(&stack->frames, chain_frame(walk, word_at(calls, 0), false));
    VEC_RESERVE(&stack->frames, count);
    for (size_t i = 1; i < count && !walk->sample->branch_calls.len; i++)
        if (word_at(chain, i) < (uint64_t)PERF_CONTEXT_MAX)
            stack->frames.items[stack->frames.len++] = chain_frame(walk, word_at(chain, i), true);

    if (reaches_start(walk, START_PERHAPS))
        return STACK_COMPLETE;
    // In the first exec, the frames are of a program whose mappings were never recorded.
    if (stack->kernel_frames &&
        !is_mapped(walk, stack->frames.items[stack->kernel_frames].location))
        return STACK_COMPLETE;
    size_t limit =
        walk->attr->sample_max_stack ? walk->attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    // A chain that has strayed into data can go round in circles until it reaches the limit.
    bool is_valid = is_mapped(walk, VEC_LAST(&stack->frames).location);
    return is_valid && stack->kernel_frames + count >= limit ? STACK_TRUNCATED : STACK_BROKEN;
}

bool walker_load_registers(const struct perf_event_attr *attr, const struct perf_sample *sample,
                           struct unwinder *unwinder)
{
    // DWARF's number for each of the kernel's: ax, bx, cx, dx, si, di, bp, sp, and later r8 on.
    static const uint8_t x86_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
    enum { X86_SAMPLED_R8 = 16, X86_SAMPLED_COUNT = 24 };
    bool is_x86 = unwinder->architecture == ARCH_X86_64;
    unsigned pc = is_x86 ? X86_SAMPLED_PC : ARM_SAMPLED_PC;
    struct str values = sample->registers;
    uint64_t mask = attr->sample_regs_user;
    for (size_t i = 0; i < values.len / WORD; i++, mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        if (number == pc)
            unwinder->pc = word_at(values, i);
        else if (number < pc)
            unwinder->registers[is_x86 ? x86_numbers[number] : number] = word_at(values, i);
        else if (is_x86 && number >= X86_SAMPLED_R8 && number < X86_SAMPLED_COUNT)
            unwinder->registers[number - COUNT_OF(x86_numbers)] = word_at(values, i);
    }
    unwinder->stack_address = unwinder->registers[stack_pointer_of(unwinder->architecture)];
    return unwinder->pc != 0;
}

static uint32_t mark_location(struct profile *profile, struct str mark)
{
    return profile_add_frame_location(profile,
                                      (struct frame){.function = profile_intern(profile, mark)});
}

static void add_mark(struct walk *walk, struct str mark)
{
    VEC_PUSH(&walk->stack->frames, {.location = mark_location(walk->walker->profile, mark)});
}

// `caller` comes from a frame record that may not be the last frame's own, and would then skip at
// least one function. Adds that function if the code shows it. Otherwise adds a mark, and returns
// false.
static bool add_skipped_caller(struct walk *walk, struct unwound_frame caller)
{
    const struct unwound_frame *last = &VEC_LAST(&walk->stack->frames);
    bool has_inner = walk->stack->frames.len > walk->stack->kernel_frames + 1;
    struct call_gap gap = {caller.location, last->location, has_inner ? last[-1].location : NO_ID};
    uint64_t distance;
    enum call_link link = location_cache_link(&walk->walker->location_cache, gap, &distance);
    if (link == LINK_THROUGH_ONE)
        VEC_PUSH(&walk->stack->frames, chain_frame(walk, caller.address + distance, true));
    else if (link == LINK_UNKNOWN)
        add_mark(walk, STR(MARK_BROKEN));
    return link != LINK_UNKNOWN;
}

// Whose record the frame pointer points at, while a function runs.
enum record_owner { RECORD_OWN, RECORD_OF_ANY_CALLER, RECORD_NONE };

static enum record_owner record_owner(const struct walk *walk, uint32_t location,
                                      const struct unwind_rule *rule)
{
    // Code that can't be read is mostly a JIT's, and those keep frame pointers.
    if (!rule)
        return walk->walker->location_cache.info.items[location].has_code ? RECORD_OF_ANY_CALLER
                                                                          : RECORD_OWN;
    if (rule->has_frame_record)
        return RECORD_OWN;
    bool has_other_use = unwind_rule_recipe(rule, frame_pointer_of(walk->walker->architecture));
    return has_other_use && !rule->is_signal_frame ? RECORD_NONE : RECORD_OF_ANY_CALLER;
}

// The rest of the chain, from the address that the kernel read in the frame record at `record`.
// The chain doesn't say where its records were, so the kernel's walk is repeated on the copy.
static struct str chain_from_record(const struct walk *walk, const struct unwinder *unwinder,
                                    uint64_t record)
{
    bool is_x86 = unwinder->architecture == ARCH_X86_64;
    uint64_t at, address;
    if (!record || !walk->user_chain.len ||
        !sampled_register(walk, is_x86 ? X86_SAMPLED_FRAME_POINTER : ARM_FRAME_POINTER, &at))
        return STR("");
    struct str chain = str_skip(walk->user_chain, WORD);
    for (; chain.len && at != record; chain = str_skip(chain, WORD))
        if ((unwind_peek(unwinder, at + WORD, &address) &&
             (address ^ word_at(chain, 0)) & ~unwinder->signature_bits) ||
            !unwind_peek(unwinder, at, &at))
            return STR("");
    return chain;
}

static bool is_outermost(struct walk *walk, uint32_t location, const struct unwind_rule *rule)
{
    if (rule && !rule->is_inferred)
        return rule->is_outermost;
    return location_cache_start_match(&walk->walker->location_cache, location) == START_YES;
}

// Carries on from the last frame, whose record is `owner`'s. Returns whether that leads to the
// thread's start. If not, nothing is kept from beyond a gap, as it may have been no chain at all.
static bool add_rest_of_chain(struct walk *walk, struct str chain, enum record_owner owner)
{
    struct location_cache *cache = &walk->walker->location_cache;
    struct unwound_stack *stack = walk->stack;
    size_t first = stack->frames.len, sure = SIZE_MAX;
    for (; chain.len && owner != RECORD_NONE; chain = str_skip(chain, WORD)) {
        struct unwound_frame frame = chain_frame(walk, word_at(chain, 0), true);
        if (!is_mapped(walk, frame.location))
            break;
        if (owner != RECORD_OWN) {
            if (!location_cache_may_be_caller(cache, frame.location))
                break;
            if (!add_skipped_caller(walk, frame))
                sure = MIN(sure, stack->frames.len - 1);
        }
        VEC_PUSH(&stack->frames, frame);
        const struct unwind_rule *rule = location_cache_rule(cache, frame.location);
        if (is_outermost(walk, frame.location, rule))
            return true;
        owner = record_owner(walk, frame.location, rule);
        if (owner != RECORD_OWN && location_cache_start_match(cache, frame.location) == START_YES)
            return true;
    }
    if (stack->frames.len > first && reaches_start(walk, START_PERHAPS))
        return true;
    stack->frames.len = MIN(stack->frames.len, sure);
    return false;
}

// Frame pointers stop in the C library, short of where unwinding ends. The rest is added, so that a
// function doesn't stand under two roots.
static enum stack_end end_after_chain(struct walk *walk)
{
    struct stack_walker *walker = walk->walker;
    uint32_t last = VEC_LAST(&walk->stack->frames).location;
    uint64_t addresses[STARTUP_CALL_COUNT];
    size_t count =
        location_cache_startup_callers(&walker->location_cache, walk->space, last, addresses);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&walk->stack->frames, chain_frame(walk, addresses[i], true));
    if (walker->thread_root.caller && last == walker->thread_root.callee)
        VEC_PUSH(&walk->stack->frames, {.location = walker->thread_root.caller});
    return STACK_COMPLETE;
}

// Only an unwound stack shows whether the C library starts threads with clone or with clone3.
static enum stack_end end_at_outermost(struct walk *walk)
{
    struct stack_walker *walker = walk->walker;
    const struct unwound_frame *last = &VEC_LAST(&walk->stack->frames);
    if (walk->stack->frames.len > walk->stack->kernel_frames + 2 &&
        walk->sample->origin.tid != walk->sample->origin.pid)
        walker->thread_root = (struct call_gap){last->location, last[-1].location, NO_ID};
    return STACK_COMPLETE;
}

// A doubtful step is borne out only by a stack that goes on to the thread's start.
static enum stack_end end_without_caller(struct walk *walk)
{
    if (reaches_start(walk, START_YES))
        return STACK_COMPLETE;
    if (walk->sure_frames)
        walk->stack->frames.len = walk->sure_frames;
    return STACK_BROKEN;
}

// The copy doesn't lead to the last frame's caller.
static enum stack_end end_after_failure(struct walk *walk, struct unwinder *unwinder,
                                        const struct unwind_rule *rule)
{
    struct unwound_stack *stack = walk->stack;
    bool has_switched = unwinder->has_left_stack || (rule && rule->switches_stack);
    // The kernel also stops copying at a page that was never touched. Without a rule, though, an
    // address beyond a short copy is more likely a wrong guess.
    bool is_cut = unwinder->ran_off_copy && (rule || walk->sample->is_stack_copy_full);
    size_t count = stack->frames.len;
    if (has_switched || is_cut || !rule) {
        enum record_owner owner = record_owner(walk, VEC_LAST(&stack->frames).location, rule);
        uint64_t record = rule && owner == RECORD_OWN
                              ? unwind_frame_record(unwinder, rule)
                              : unwinder->registers[frame_pointer_of(unwinder->architecture)];
        if (add_rest_of_chain(walk, chain_from_record(walk, unwinder, record), owner))
            return end_after_chain(walk);
    }
    if (stack->frames.len > count || (is_cut && !has_switched))
        return STACK_TRUNCATED;
    if (!has_switched)
        return end_without_caller(walk);
    add_mark(walk, STR(MARK_OTHER_STACK));
    return STACK_BROKEN;
}

static bool is_at_caller(struct walk *walk, const struct unwinder *unwinder)
{
    return !unwinder->is_after_call || unwind_is_at_arm_signal(unwinder) ||
           location_cache_may_be_caller(&walk->walker->location_cache,
                                        user_location(walk, unwinder->pc, true));
}

// Takes a step only if it ends after a call. If it doesn't, clears the rule, which was wrong.
static bool step_by_inference(struct walk *walk, struct unwinder *unwinder,
                              const struct unwind_rule **rule)
{
    struct unwinder next = *unwinder;
    bool has_moved = unwind_step(&next, *rule) == UNWIND_MOVED;
    if (has_moved && is_at_caller(walk, &next)) {
        if ((*rule)->is_doubtful && !walk->sure_frames)
            walk->sure_frames = walk->stack->frames.len;
        *unwinder = next;
        return true;
    }
    unwinder->ran_off_copy = next.ran_off_copy && next.pc == unwinder->pc;
    if (!unwinder->ran_off_copy)
        *rule = NULL;
    return false;
}

static enum unwind_step step_without_table(struct walk *walk, struct unwinder *unwinder,
                                           uint32_t location, const struct unwind_rule **rule)
{
    struct location_cache *cache = &walk->walker->location_cache;
    if (unwind_is_at_arm_signal(unwinder))
        return unwind_step(unwinder, *rule = NULL);
    if (*rule && step_by_inference(walk, unwinder, rule))
        return UNWIND_MOVED;
    if (walk->stack->frames.len > walk->stack->kernel_frames + 1 &&
        location_cache_start_match(cache, location) == START_YES)
        return UNWIND_FINISHED;
    if (*rule)
        return UNWIND_FAILED;
    if (cache->info.items[location].is_trampoline)
        *rule = unwind_rule_of_trampoline(unwinder);
    if (!cache->info.items[location].has_code)
        return unwind_step(unwinder, *rule);
    if (unwind_step(unwinder, NULL) != UNWIND_MOVED || !is_at_caller(walk, unwinder))
        return UNWIND_FAILED;
    add_skipped_caller(walk, chain_frame(walk, unwinder->pc, true));
    return UNWIND_MOVED;
}

// Whether the rule starts from the frame pointer, which the sample lacks and no callee has saved.
static bool needs_frame_pointer(const struct walk *walk, const struct unwinder *unwinder,
                                const struct unwind_rule *rule)
{
    uint64_t sampled;
    return !unwinder->registers[X86_FRAME_POINTER] && unwinder->architecture == ARCH_X86_64 &&
           rule && (rule->has_frame_record || rule->base.source == X86_FRAME_POINTER) &&
           !sampled_register(walk, X86_SAMPLED_FRAME_POINTER, &sampled);
}

static enum stack_end add_unwound(struct walk *walk)
{
    struct stack_walker *walker = walk->walker;
    struct unwound_stack *stack = walk->stack;
    struct unwinder unwinder = {.architecture = walker->architecture, .stack = walk->sample->stack};
    if (walker->architecture == ARCH_OTHER ||
        !walker_load_registers(walk->attr, walk->sample, &unwinder))
        return STACK_BROKEN;
    unwinder.signature_bits = signature_bits(walk, unwinder.stack_address);
    // In exec or exit, the program's stack is gone. Nothing is copied while it grows by a page
    // either, but then the kernel starts a chain.
    bool has_stack = unwinder.stack.len || (walk->user_chain.len && !walk->space->stale);
    if (stack->kernel_frames && (!has_stack || !address_space_find(walk->space, unwinder.pc)))
        return STACK_COMPLETE;
    stack->copy = unwinder.stack;
    stack->copy_address = unwinder.stack_address;
    unsigned stack_pointer = stack_pointer_of(walker->architecture);
    const struct walker_guide *guide = walk->guide;
    while (stack->frames.len < MAX_FRAMES) {
        if (guide && guide->unwind(guide->arg, walk->sample, &unwinder, stack)) {
            if (stack->end != STACK_COMPLETE)
                return stack->end;
            continue;
        }
        uint32_t location = user_location(walk, unwinder.pc, unwinder.is_after_call);
        if (stack->frames.len > stack->kernel_frames && !is_mapped(walk, location) &&
            !unwind_is_at_arm_signal(&unwinder))
            break;
        VEC_PUSH(&stack->frames,
                 {unwinder.pc,
                  unwinder.is_stack_pointer_unsure ? 0 : unwinder.registers[stack_pointer],
                  location});
        if (walk->sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
            break;
        const struct unwind_rule *rule = location_cache_rule(&walker->location_cache, location);
        if (UNLIKELY(needs_frame_pointer(walk, &unwinder, rule)))
            unwinder.registers[X86_FRAME_POINTER] =
                frame_pointer_recover(&walker->location_cache, walk->space, location, &unwinder);
        enum unwind_step step = LIKELY(rule && !rule->is_inferred)
                                    ? unwind_step(&unwinder, rule)
                                    : step_without_table(walk, &unwinder, location, &rule);
        if (step == UNWIND_FINISHED)
            return end_at_outermost(walk);
        if (step == UNWIND_FAILED)
            return end_after_failure(walk, &unwinder, rule);
    }
    return end_without_caller(walk);
}

static enum truncation cause_of_truncation(const struct walk *walk)
{
    enum { NEARLY_LARGEST_COPY = 60 << 10 }; // a record has at most 64 KiB
    if (walk->sample->is_stack_copy_full && walk->attr->sample_stack_user < NEARLY_LARGEST_COPY)
        return TRUNCATED_BY_COPY_SIZE;
    size_t length = walk->stack->kernel_frames + walk->user_chain.len / WORD;
    return length >= (size_t)(walk->attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH)
               ? TRUNCATED_BY_CHAIN_LENGTH
               : TRUNCATED_BY_KERNELS_COPY;
}

// The chain alone serves for a program whose stack can't be unwound here, such as a 32-bit one.
static bool should_unwind(const struct walk *walk)
{
    if (!walk->sample->registers.len || !(walk->attr->sample_type & PERF_SAMPLE_STACK_USER))
        return false;
    return !walk->user_chain.len || (walk->walker->architecture != ARCH_OTHER &&
                                     walk->sample->register_abi == PERF_SAMPLE_REGS_ABI_64);
}

struct unwound_stack *walker_unwind(struct stack_walker *walker, const struct perf_event_attr *attr,
                                    const struct perf_sample *sample,
                                    const struct address_space *space,
                                    const struct walker_guide *guide)
{
    struct unwound_stack *stack = &walker->unwound;
    *stack = (struct unwound_stack){.frames = stack->frames};
    stack->frames.len = 0;
    stack->moment = (struct jit_moment){sample->origin.time_ns, space->exec_ns,
                                        attr->use_clockid && attr->clockid == CLOCK_MONOTONIC};
    struct walk walk = {.walker = walker,
                        .attr = attr,
                        .sample = sample,
                        .space = space,
                        .guide = guide,
                        .stack = stack};
    walk.user_chain = add_kernel_chain(&walk);
    if (should_unwind(&walk))
        stack->end = add_unwound(&walk);
    else if (walk.user_chain.len)
        stack->end = add_user_chain(&walk, walk.user_chain);
    else if (walk.is_deferred)
        stack->end = STACK_BROKEN;
    if (stack->end == STACK_TRUNCATED && should_unwind(&walk))
        walker->truncations[cause_of_truncation(&walk)]++;

    if (!stack->frames.len && sample->mode == PERF_RECORD_MISC_USER)
        VEC_PUSH(&stack->frames, chain_frame(&walk, sample->ip, false));
    else if (!stack->frames.len && (attr->sample_type & PERF_SAMPLE_IP))
        add_outside_process(&walk, sample->ip, sample->mode == PERF_RECORD_MISC_KERNEL);
    return stack;
}

void walker_kept_registers(struct stack_walker *walker, const struct perf_event_attr *attr,
                           const struct perf_sample *sample, size_t frame,
                           uint64_t registers[REGISTER_COUNT])
{
    enum { X86_KEPT = 0xf048, ARM_KEPT = 0x3ff80000 }; // bx, bp and r12 to r15; x19 to x29
    const struct unwound_stack *stack = &walker->unwound;
    struct unwinder unwinder = {.architecture = walker->architecture, .stack = sample->stack};
    bool is_known = walker_load_registers(attr, sample, &unwinder);
    for (size_t i = stack->kernel_frames; is_known && i < frame; i++) {
        const struct unwound_frame *inner = &stack->frames.items[i];
        is_known = inner->stack_pointer &&
                   unwind_step(&unwinder, location_cache_rule(&walker->location_cache,
                                                              inner->location)) == UNWIND_MOVED;
    }
    uint32_t kept = walker->architecture == ARCH_X86_64 ? X86_KEPT : ARM_KEPT;
    if (frame == stack->kernel_frames)
        kept = UINT32_MAX;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers[i] = is_known && (kept >> i & 1) ? unwinder.registers[i] : 0;
}

uint32_t walker_intern(struct stack_walker *walker, const struct unwound_stack *unwound)
{
    id_list *locations = &walker->locations;
    locations->len = 0;
    VEC_RESERVE(locations, unwound->frames.len + 1);
    if (unwound->end != STACK_COMPLETE) {
        struct str mark = unwound->end == STACK_TRUNCATED ? STR(MARK_TRUNCATED) : STR(MARK_BROKEN);
        VEC_PUSH(locations, mark_location(walker->profile, mark));
    }
    walker->is_timeless = true;
    for (size_t i = unwound->frames.len; i-- > 0;) {
        uint32_t location = unwound->frames.items[i].location;
        struct location_cache *cache = &walker->location_cache;
        if (location_cache_is_jit(cache, location))
            location = jit_process_locate(location_cache_jit(cache, location), location,
                                          cache->info.items[location].is_in_call, unwound->moment,
                                          &walker->is_timeless);
        locations->items[locations->len++] = location;
    }
    return stacks_extend(&walker->profile->stacks, EMPTY_STACK, locations->items, locations->len);
}

uint32_t walker_stack(struct stack_walker *walker, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, const struct address_space *space)
{
    if (sample->chain.len <= WORD || sample->registers.len || sample->branch_calls.len)
        return walker_intern(walker, walker_unwind(walker, attr, sample, space, NULL));

    // Most chains have been seen before. The cache compares only their 64-bit hashes, which makes a
    // collision too unlikely to matter.
    uint64_t hash = hash_bytes(sample->chain.ptr, sample->chain.len) ^
                    hash_pair(space->version, walker->tasks->kernel.version);
    struct cached_chain *slot = &walker->chains[hash % CHAIN_CACHE_SIZE];
    if (slot->hash != hash) {
        slot->stack = walker_intern(walker, walker_unwind(walker, attr, sample, space, NULL));
        slot->hash = walker->is_timeless ? hash : 0;
    }
    return slot->stack;
}
