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

enum ending { ENDS_WHOLE, ENDS_TRUNCATED, ENDS_BROKEN };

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
    VEC_FREE(&walker->locations);
}

// One sample on its way to a stack.
struct walk {
    struct stack_walker *walker;
    const struct perf_event_attr *attr;
    const struct perf_sample *sample;
    const struct address_space *space;
    size_t kernel_frames;
    bool is_deferred; // the chain's user part is in a later record
};

static uint32_t user_location(struct walk *walk, uint64_t address, bool is_after_call)
{
    return location_cache_find(&walk->walker->location_cache, walk->space, address, is_after_call,
                               false);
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
    VEC_PUSH(&walker->locations,
             is_kernel
                 ? location_cache_find(&walker->location_cache, &walker->tasks->kernel, address,
                                       false, true)
                 : location_cache_add(&walker->location_cache, &nowhere, address, false, false));
    walk->kernel_frames = walker->locations.len;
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
        location_cache_rule(&walker->location_cache, VEC_LAST(&walker->locations));
    if (rule && !rule->is_outermost && rule->return_address.kind == RECIPE_REGISTER &&
        (!callers.len || word_at(callers, 0) != caller))
        VEC_PUSH(&walker->locations, user_location(walk, caller, true));
}

static bool reaches_start(struct walk *walk, enum start_match enough)
{
    const id_list *locations = &walk->walker->locations;
    for (size_t i = locations->len, seen = 0; i-- > walk->kernel_frames && seen < START_DISTANCE;) {
        if (!is_mapped(walk, locations->items[i]))
            continue;
        // The innermost frame was not reached by a call, so it gets no benefit of the doubt.
        bool is_outer_caller = !seen++ && i > walk->kernel_frames;
        if (location_cache_start_match(&walk->walker->location_cache, locations->items[i]) >=
            (is_outer_caller ? enough : START_YES))
            return true;
    }
    return false;
}

static enum ending add_user_chain(struct walk *walk, struct str chain)
{
    id_list *locations = &walk->walker->locations;
    size_t count = chain.len / WORD;
    VEC_PUSH(locations, user_location(walk, word_at(chain, 0), false));
    add_link_register(walk, str_skip(chain, WORD));
    struct str calls = walk->sample->branch_calls;
    for (; calls.len; calls = str_skip(calls, sizeof(struct perf_branch_entry)))
        VEC_PUSH(locations, user_location(walk, word_at(calls, 0), false));
    VEC_RESERVE(locations, count);
    for (size_t i = 1; i < count && !walk->sample->branch_calls.len; i++)
        if (word_at(chain, i) < (uint64_t)PERF_CONTEXT_MAX)
            locations->items[locations->len++] = user_location(walk, word_at(chain, i), true);

    if (reaches_start(walk, START_PERHAPS))
        return ENDS_WHOLE;
    // In the first exec, the frames are of a program whose mappings were never recorded.
    if (walk->kernel_frames && !is_mapped(walk, locations->items[walk->kernel_frames]))
        return ENDS_WHOLE;
    size_t limit =
        walk->attr->sample_max_stack ? walk->attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    // A chain that has strayed into data can go round in circles until it reaches the limit.
    bool is_valid = is_mapped(walk, VEC_LAST(locations));
    return is_valid && walk->kernel_frames + count >= limit ? ENDS_TRUNCATED : ENDS_BROKEN;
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

static enum ending ending_without_caller(struct walk *walk)
{
    return reaches_start(walk, START_YES) ? ENDS_WHOLE : ENDS_BROKEN;
}

static enum ending exit_of_failure(struct walk *walk, const struct unwinder *unwinder,
                                   const struct unwind_rule *rule)
{
    // The kernel also stops copying at a page that was never touched. Without a rule, though, an
    // address beyond a short copy is more likely a wrong guess.
    if (unwinder->ran_off_copy && (rule || walk->sample->is_stack_copy_full))
        return ENDS_TRUNCATED;
    return ending_without_caller(walk);
}

static enum ending add_unwound(struct walk *walk)
{
    struct stack_walker *walker = walk->walker;
    struct unwinder unwinder = {.architecture = walker->architecture, .stack = walk->sample->stack};
    if (walker->architecture == ARCH_OTHER || !load_registers(walk, &unwinder))
        return ENDS_BROKEN;
    uint32_t location = user_location(walk, unwinder.pc, false);
    if (walk->kernel_frames && (!unwinder.stack.len || !is_mapped(walk, location)))
        return ENDS_WHOLE; // in exec or exit, where the program's stack is gone
    while (walker->locations.len < MAX_FRAMES) {
        VEC_PUSH(&walker->locations, location);
        if (walk->sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
            break;
        const struct unwind_rule *rule = location_cache_rule(&walker->location_cache, location);
        if (!rule && location_cache_start_match(&walker->location_cache, location) == START_YES &&
            walker->locations.len > walk->kernel_frames + 1)
            return ENDS_WHOLE;
        if (!rule && walker->location_cache.info.items[location].is_trampoline)
            rule = unwind_rule_of_trampoline(&unwinder);
        enum unwind_step step = unwind_step(&unwinder, rule);
        if (step == UNWIND_FINISHED)
            return ENDS_WHOLE;
        if (step == UNWIND_FAILED)
            return exit_of_failure(walk, &unwinder, rule);
        location = user_location(walk, unwinder.pc, unwinder.is_after_call);
        if (!is_mapped(walk, location) && !unwind_is_at_arm_signal(&unwinder))
            break;
    }
    return ending_without_caller(walk);
}

static uint32_t walk_to_stack(struct walk *walk)
{
    const struct perf_sample *sample = walk->sample;
    struct stack_walker *walker = walk->walker;
    id_list *locations = &walker->locations;
    locations->len = 0;
    struct str user_chain = add_kernel_chain(walk);
    enum ending ending = walk->is_deferred ? ENDS_BROKEN : ENDS_WHOLE;
    if (user_chain.len)
        ending = add_user_chain(walk, user_chain);
    else if (sample->registers.len && (walk->attr->sample_type & PERF_SAMPLE_STACK_USER))
        ending = add_unwound(walk);

    if (!locations->len && sample->mode == PERF_RECORD_MISC_USER)
        VEC_PUSH(locations, user_location(walk, sample->ip, false));
    else if (!locations->len && (walk->attr->sample_type & PERF_SAMPLE_IP))
        add_outside_process(walk, sample->ip, sample->mode == PERF_RECORD_MISC_KERNEL);
    if (ending != ENDS_WHOLE) {
        struct str mark = ending == ENDS_TRUNCATED ? STR(MARK_TRUNCATED) : STR(MARK_BROKEN);
        struct frame frame = {.function = profile_intern(walker->profile, mark)};
        VEC_PUSH(locations, profile_add_frame_location(walker->profile, frame));
    }
    ids_reverse(locations->items, locations->len);
    return stacks_extend(&walker->profile->stacks, EMPTY_STACK, locations->items, locations->len);
}

uint32_t walker_stack(struct stack_walker *walker, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, const struct address_space *space)
{
    struct walk walk = {walker, attr, sample, space};
    if (sample->chain.len <= WORD || sample->registers.len || sample->branch_calls.len)
        return walk_to_stack(&walk);

    // Most chains have been seen before. As with text, 64 bits of hash stand for the bytes.
    uint64_t hash = hash_bytes(sample->chain.ptr, sample->chain.len) ^
                    hash_pair(space->version, walker->tasks->kernel.version);
    struct cached_chain *slot = &walker->chains[hash % CHAIN_CACHE_SIZE];
    if (slot->hash != hash)
        *slot = (struct cached_chain){hash, walk_to_stack(&walk)};
    return slot->stack;
}
