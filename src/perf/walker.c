#include "perf/walker.h"

#include "base/memory.h"
#include "symbols/unwind/unwind.h"

enum {
    WORD = sizeof(uint64_t),
    CHAIN_CACHE_SIZE = 1 << 16,
    CONTEXT_USER_DEFERRED = -640, // newer than some systems' headers
    MAX_FRAMES = 1 << 16,
    START_DISTANCE = 3, // beyond a thread's start, frame pointers may lead to a few stray frames
    // The kernel's own numbers, in asm/perf_regs.h.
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
    struct unwound_stack *stack;
    bool is_deferred; // the chain's user part is in a later record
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

// On Arm a function that has made no frame is missing its caller, so perf also samples x30.
static void add_link_register(struct walk *walk, struct str callers)
{
    struct stack_walker *walker = walk->walker;
    uint64_t caller;
    if (walker->architecture != ARCH_AARCH64 || !sampled_register(walk, ARM_LINK_REGISTER, &caller))
        return;
    caller = arm_strip_signature(caller);
    const struct unwind_rule *rule =
        location_cache_rule(&walker->location_cache, VEC_LAST(&walk->stack->frames).location);
    if (rule && !rule->is_outermost && rule->return_address.kind == RECIPE_REGISTER &&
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

static bool load_registers(const struct walk *walk, struct unwinder *unwinder)
{
    // DWARF's number for each of the kernel's: ax, bx, cx, dx, si, di, bp, sp, and later r8 on.
    static const uint8_t x86_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
    enum { X86_SAMPLED_R8 = 16, X86_SAMPLED_COUNT = 24 };
    bool is_x86 = unwinder->architecture == ARCH_X86_64;
    unsigned pc = is_x86 ? X86_SAMPLED_PC : ARM_SAMPLED_PC;
    struct str values = walk->sample->registers;
    uint64_t mask = walk->attr->sample_regs_user;
    for (size_t i = 0; i < values.len / WORD; i++, mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        if (number == pc)
            unwinder->pc = word_at(values, i);
        else if (number < pc)
            unwinder->registers[is_x86 ? x86_numbers[number] : number] = word_at(values, i);
        else if (is_x86 && number >= X86_SAMPLED_R8 && number < X86_SAMPLED_COUNT)
            unwinder->registers[number - COUNT_OF(x86_numbers)] = word_at(values, i);
    }
    unwinder->stack_address = unwinder->registers[is_x86 ? X86_STACK_POINTER : ARM_STACK_POINTER];
    return unwinder->pc != 0;
}

static enum stack_end end_without_caller(struct walk *walk)
{
    return reaches_start(walk, START_YES) ? STACK_COMPLETE : STACK_BROKEN;
}

static enum stack_end end_after_failure(struct walk *walk, const struct unwinder *unwinder,
                                        const struct unwind_rule *rule)
{
    // The kernel also stops copying at a page that was never touched. Without a rule, though, an
    // address beyond a short copy is more likely a wrong guess.
    if (unwinder->ran_off_copy && (rule || walk->sample->is_stack_copy_full))
        return STACK_TRUNCATED;
    return end_without_caller(walk);
}

static enum stack_end add_unwound(struct walk *walk)
{
    struct stack_walker *walker = walk->walker;
    struct unwound_stack *stack = walk->stack;
    struct unwinder unwinder = {.architecture = walker->architecture, .stack = walk->sample->stack};
    if (walker->architecture == ARCH_OTHER || !load_registers(walk, &unwinder))
        return STACK_BROKEN;
    uint32_t location = user_location(walk, unwinder.pc, false);
    if (stack->kernel_frames && (!unwinder.stack.len || !is_mapped(walk, location)))
        return STACK_COMPLETE; // in exec or exit, where the program's stack is gone
    stack->copy = unwinder.stack;
    stack->copy_address = unwinder.stack_address;
    unsigned stack_pointer =
        walker->architecture == ARCH_X86_64 ? X86_STACK_POINTER : ARM_STACK_POINTER;
    while (stack->frames.len < MAX_FRAMES) {
        VEC_PUSH(&stack->frames,
                 {unwinder.pc,
                  unwinder.is_stack_pointer_unsure ? 0 : unwinder.registers[stack_pointer],
                  location});
        if (walk->sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
            break;
        const struct unwind_rule *rule = location_cache_rule(&walker->location_cache, location);
        if (!rule && location_cache_start_match(&walker->location_cache, location) == START_YES &&
            stack->frames.len > stack->kernel_frames + 1)
            return STACK_COMPLETE;
        if (!rule && walker->location_cache.info.items[location].is_trampoline)
            rule = unwind_rule_of_trampoline(&unwinder);
        enum unwind_step step = unwind_step(&unwinder, rule);
        if (step == UNWIND_FINISHED)
            return STACK_COMPLETE;
        if (step == UNWIND_FAILED)
            return end_after_failure(walk, &unwinder, rule);
        location = user_location(walk, unwinder.pc, unwinder.is_after_call);
        if (!is_mapped(walk, location) && !unwind_is_at_arm_signal(&unwinder))
            break;
    }
    return end_without_caller(walk);
}

struct unwound_stack *walker_unwind(struct stack_walker *walker, const struct perf_event_attr *attr,
                                    const struct perf_sample *sample,
                                    const struct address_space *space)
{
    struct unwound_stack *stack = &walker->unwound;
    *stack = (struct unwound_stack){.frames = stack->frames};
    stack->frames.len = 0;
    struct walk walk = {
        .walker = walker, .attr = attr, .sample = sample, .space = space, .stack = stack};
    struct str user_chain = add_kernel_chain(&walk);
    if (user_chain.len)
        stack->end = add_user_chain(&walk, user_chain);
    else if (sample->registers.len && (attr->sample_type & PERF_SAMPLE_STACK_USER))
        stack->end = add_unwound(&walk);
    else if (walk.is_deferred)
        stack->end = STACK_BROKEN;

    if (!stack->frames.len && sample->mode == PERF_RECORD_MISC_USER)
        VEC_PUSH(&stack->frames, chain_frame(&walk, sample->ip, false));
    else if (!stack->frames.len && (attr->sample_type & PERF_SAMPLE_IP))
        add_outside_process(&walk, sample->ip, sample->mode == PERF_RECORD_MISC_KERNEL);
    return stack;
}

uint32_t walker_intern(struct stack_walker *walker, const struct unwound_stack *unwound)
{
    id_list *locations = &walker->locations;
    locations->len = 0;
    VEC_RESERVE(locations, unwound->frames.len + 1);
    if (unwound->end != STACK_COMPLETE) {
        struct str mark = unwound->end == STACK_TRUNCATED ? STR(MARK_TRUNCATED) : STR(MARK_BROKEN);
        struct frame frame = {.function = profile_intern(walker->profile, mark)};
        VEC_PUSH(locations, profile_add_frame_location(walker->profile, frame));
    }
    for (size_t i = unwound->frames.len; i-- > 0;)
        locations->items[locations->len++] = unwound->frames.items[i].location;
    return stacks_extend(&walker->profile->stacks, EMPTY_STACK, locations->items, locations->len);
}

uint32_t walker_stack(struct stack_walker *walker, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, const struct address_space *space)
{
    if (sample->chain.len <= WORD || sample->registers.len || sample->branch_calls.len)
        return walker_intern(walker, walker_unwind(walker, attr, sample, space));

    // Most chains have been seen before. The cache compares only their 64-bit hashes, which makes a
    // collision too unlikely to matter.
    uint64_t hash = hash_bytes(sample->chain.ptr, sample->chain.len) ^
                    hash_pair(space->version, walker->tasks->kernel.version);
    struct cached_chain *slot = &walker->chains[hash % CHAIN_CACHE_SIZE];
    if (slot->hash != hash)
        *slot = (struct cached_chain){
            hash, walker_intern(walker, walker_unwind(walker, attr, sample, space))};
    return slot->stack;
}
