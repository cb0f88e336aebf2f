#include "symbols/unwind/code.h"

#include <dwarf.h>

#include "base/vec.h"
#include "symbols/unwind/instruction.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_INSTRUCTIONS = 1 << 14, // an unrolled hash function has a few thousand
    MAX_BRANCHES = 512,
    MAX_STORES = 32,
    MAX_LOAD_DEPTH = 3,
    PROLOGUE_INSTRUCTIONS = 4,
    X86_MAX_CALL_SIZE = 7,
    ARM_CALL_SIZE = 4,
    // The registers that a function must preserve: rbx, rbp and r12 on; x19 to x29.
    X86_PRESERVED = 0xf048,
    ARM_PRESERVED = 0x3ff80000,
};

static struct instruction decode(const struct machine_code *code, uint64_t offset)
{
    struct str bytes = str_skip(code->file, MIN(offset, code->file.len));
    return code->architecture == ARCH_X86_64 ? x86_decode(bytes) : arm_decode(bytes);
}

// A term plus a constant. The first terms are the registers at the start.
struct value {
    uint32_t term;
    int64_t offset;
};

// Any later term is a word that was in memory at the start, or else is unknown.
struct term {
    bool is_loaded;
    struct value address;
};

struct store {
    struct value address, value;
};

// One way through the code, and the machine's state at its end.
struct path {
    uint64_t offset;
    struct value registers[REGISTER_COUNT];
    struct store stores[MAX_STORES];
    unsigned store_count;
    bool is_doubtful;
    bool has_stray_call;     // one that may have been its function's last instruction
    struct value call_stack; // the highest stack pointer at such a call
};

struct search {
    const struct machine_code *code;
    unsigned stack_pointer, frame_pointer;
    VEC(struct term) terms;
    // Paths yet to be followed. A doubtful one assumes that a call returns, or that a computed jump
    // leads to code with the same frame as the code after it.
    VEC(struct path) sure, doubtful;
    VEC(uint64_t) visited;
    unsigned instruction_count;
};

static void search_deinit(struct search *search)
{
    VEC_FREE(&search->terms);
    VEC_FREE(&search->sure);
    VEC_FREE(&search->doubtful);
    VEC_FREE(&search->visited);
}

static bool value_equal(struct value a, struct value b)
{
    return a.term == b.term && a.offset == b.offset;
}

static struct value new_term(struct search *search, struct term term)
{
    VEC_PUSH(&search->terms, term);
    return (struct value){(uint32_t)search->terms.len - 1};
}

static struct store *find_store(struct path *path, struct value address)
{
    for (unsigned i = 0; i < path->store_count; i++)
        if (value_equal(path->stores[i].address, address))
            return &path->stores[i];
    return NULL;
}

static struct value load(struct search *search, struct path *path, struct value address)
{
    const struct store *store = find_store(path, address);
    return store ? store->value : new_term(search, (struct term){true, address});
}

// Other instructions change registers too, but what they leave in a preserved one is overwritten
// before the return.
static void apply(struct search *search, struct path *path, struct effect effect)
{
    struct value operand = path->registers[effect.base];
    struct value *subject = &path->registers[effect.subject];
    operand.offset += effect.offset;
    if (effect.kind == EFFECT_SET) {
        *subject = operand;
    } else if (effect.kind == EFFECT_LOAD) {
        *subject = load(search, path, operand);
    } else if (effect.kind == EFFECT_SPOIL) {
        *subject = new_term(search, (struct term){0});
    } else if (operand.term == path->registers[search->stack_pointer].term ||
               effect.base == search->frame_pointer) {
        struct store *store = find_store(path, operand);
        if (!store && path->store_count < MAX_STORES)
            store = &path->stores[path->store_count++];
        if (store)
            *store = (struct store){operand, *subject};
    }
}

static bool is_first_visit(struct search *search, uint64_t offset)
{
    VEC_EACH (seen, &search->visited)
        if (*seen == offset)
            return false;
    if (search->visited.len == MAX_BRANCHES)
        return false;
    VEC_PUSH(&search->visited, offset);
    return true;
}

// The path has just passed a call. Returns false if that can't return, as the function ends there.
static bool return_from_call(struct search *search, struct path *path)
{
    const struct machine_code *code = search->code;
    if (code->architecture == ARCH_AARCH64)
        path->registers[ARM_LINK_REGISTER] = new_term(search, (struct term){0});
    if (path->offset <= code->function_start || path->offset > code->function_end) {
        struct value now = path->registers[search->stack_pointer];
        if (!path->has_stray_call ||
            (now.term == path->call_stack.term && now.offset > path->call_stack.offset))
            path->call_stack = now;
        path->has_stray_call = true;
    }
    return path->offset != code->function_end;
}

// Returns whether the path comes to a return. Leaves its forks for later.
static bool follow_path(struct search *search, struct path *path)
{
    while (search->instruction_count++ < MAX_INSTRUCTIONS) {
        struct instruction instruction = decode(search->code, path->offset);
        for (unsigned i = 0; i < instruction.effect_count; i++)
            apply(search, path, instruction.effects[i]);
        uint64_t target = path->offset + (uint64_t)instruction.distance;
        path->offset += instruction.size;
        enum flow flow = instruction.flow;
        if (flow == FLOW_NEXT)
            continue;
        if (flow == FLOW_RETURN || flow == FLOW_STOP)
            return flow == FLOW_RETURN;
        if (flow == FLOW_CALL || !instruction.is_direct) {
            path->is_doubtful = true;
            if ((flow != FLOW_CALL || return_from_call(search, path)) &&
                is_first_visit(search, path->offset))
                VEC_PUSH(&search->doubtful, *path);
            return false;
        }
        if (is_first_visit(search, target)) {
            VEC_PUSH(&search->sure, *path);
            VEC_LAST(&search->sure).offset = target;
        }
        if (flow == FLOW_JUMP)
            return false;
    }
    return false;
}

// Returns false if the value is unknown.
static bool recipe_of_value(const struct search *search, struct value value, struct arena *arena,
                            struct recipe *recipe)
{
    // Written from the end, as the outermost load is met first.
    Dwarf_Op operations[2 * MAX_LOAD_DEPTH + 1];
    Dwarf_Op *end = operations + COUNT_OF(operations), *first = end;
    for (; value.term >= REGISTER_COUNT; value = search->terms.items[value.term].address) {
        if (!search->terms.items[value.term].is_loaded || first == operations + 1)
            return false;
        *--first = (Dwarf_Op){DW_OP_plus_uconst, (Dwarf_Word)value.offset};
        *--first = (Dwarf_Op){DW_OP_deref};
    }
    *--first = (Dwarf_Op){DW_OP_bregx, value.term, (Dwarf_Word)value.offset};
    *recipe = first + 1 == end
                  ? recipe_of_register(value.term, (Dwarf_Word)value.offset)
                  : recipe_of_expression(RECIPE_EXPRESSION, first, (size_t)(end - first), arena);
    return true;
}

static bool recipe_in_frame(const struct search *search, struct value value, struct value base,
                            struct arena *arena, struct recipe *recipe)
{
    const struct term *term = &search->terms.items[value.term];
    if (!term->is_loaded || value.offset || term->address.term != base.term)
        return recipe_of_value(search, value, arena, recipe);
    *recipe = (struct recipe){RECIPE_SAVED, .offset = term->address.offset - base.offset};
    return true;
}

static bool is_in_record(const struct search *search, struct value value, int64_t offset)
{
    const struct term *term = &search->terms.items[value.term];
    return term->is_loaded && !value.offset &&
           value_equal(term->address, (struct value){search->frame_pointer, offset});
}

// `path` has come to a return.
static const struct unwind_rule *rule_of_path(struct search *search, struct path *path,
                                              struct arena *arena)
{
    bool is_x86 = search->code->architecture == ARCH_X86_64;
    struct value base = path->registers[search->stack_pointer];
    // Compiled code never calls without a frame, so this path has run on into another function.
    if (path->has_stray_call && value_equal(base, path->call_stack))
        return NULL;
    struct value caller = is_x86 ? load(search, path, base) : path->registers[ARM_LINK_REGISTER];
    base.offset += is_x86 ? WORD : 0;
    struct unwind_rule rule = {.is_inferred = true,
                               .is_doubtful = path->is_doubtful || path->has_stray_call};
    if (!recipe_of_value(search, base, arena, &rule.base) ||
        !recipe_in_frame(search, caller, base, arena, &rule.return_address)) {
        // A function that also pops a varying number of arguments, as V8's do, still has a record.
        bool has_record = is_in_record(search, path->registers[search->frame_pointer], 0) &&
                          is_in_record(search, caller, WORD);
        return has_record ? &unwind_rule_of_frame_record : NULL;
    }
    struct recipe recipes[REGISTER_COUNT];
    unsigned count = 0;
    for (uint32_t left = is_x86 ? X86_PRESERVED : ARM_PRESERVED; left; left &= left - 1) {
        uint8_t number = (uint8_t)__builtin_ctz(left);
        if (!value_equal(path->registers[number], (struct value){number}) &&
            recipe_in_frame(search, path->registers[number], base, arena, &recipes[count]))
            recipes[count++].target = number;
    }
    struct unwind_rule *whole = unwind_rule_new(rule, recipes, count, arena);
    whole->has_frame_record = unwind_rule_saves_record(whole, search->code->architecture);
    return whole;
}

static const struct unwind_rule *search_for_return(const struct machine_code *code, uint64_t offset,
                                                   bool is_after_call, struct arena *arena)
{
    CLEANUP(search_deinit)
    struct search search = {code, stack_pointer_of(code->architecture),
                            frame_pointer_of(code->architecture)};
    struct path path = {offset};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        path.registers[i] = new_term(&search, (struct term){0});
    if (is_after_call && !return_from_call(&search, &path))
        return NULL;
    for (size_t doubts = 0;;) {
        const struct unwind_rule *rule =
            follow_path(&search, &path) ? rule_of_path(&search, &path, arena) : NULL;
        if (rule || (!search.sure.len && doubts == search.doubtful.len))
            return rule;
        path = search.sure.len ? search.sure.items[--search.sure.len]
                               : search.doubtful.items[doubts++];
    }
}

// Whether the function begins by pointing the frame pointer at a new record, before `offset`.
static bool has_set_frame_pointer(const struct machine_code *code, uint64_t offset)
{
    uint64_t at = code->function_start;
    for (int i = 0; code->function_end && i < PROLOGUE_INSTRUCTIONS && at < offset; i++) {
        struct instruction instruction = decode(code, at);
        const struct effect *effect = instruction.effects;
        if (instruction.flow != FLOW_NEXT)
            return false;
        if (instruction.effect_count && effect->subject == frame_pointer_of(code->architecture)) {
            if (effect->kind == EFFECT_SET)
                return effect->base == stack_pointer_of(code->architecture) && !effect->offset;
        } else if (instruction.effect_count && code->architecture == ARCH_X86_64) {
            return false; // the record would not lie next to the return address
        }
        at += instruction.size;
    }
    return false;
}

const struct unwind_rule *code_infer_rule(const struct machine_code *code, uint64_t offset,
                                          bool is_after_call, struct arena *arena)
{
    const struct unwind_rule *rule = search_for_return(code, offset, is_after_call, arena);
    // On x86 the record is at the frame's top, so it leads to the caller as well as any rule.
    bool is_record_better =
        !rule || (rule->is_doubtful && code->architecture == ARCH_X86_64 && is_after_call);
    if (is_record_better && has_set_frame_pointer(code, offset))
        return &unwind_rule_of_frame_record;
    return rule;
}

bool code_follows_call(const struct machine_code *code, uint64_t offset, uint64_t *callee)
{
    bool is_x86 = code->architecture == ARCH_X86_64, is_call = false;
    *callee = 0;
    // x86 can't be decoded backwards, so each size is tried.
    for (unsigned size = is_x86 ? 2 : ARM_CALL_SIZE;
         size <= (is_x86 ? X86_MAX_CALL_SIZE : ARM_CALL_SIZE); size++) {
        struct instruction instruction = decode(code, offset - size);
        if (instruction.flow != FLOW_CALL || instruction.size != size)
            continue;
        is_call = true;
        if (instruction.is_direct)
            *callee = offset - size + (uint64_t)instruction.distance;
    }
    return is_call;
}

uint64_t code_next_call(const struct machine_code *code, uint64_t offset, uint64_t end,
                        uint64_t *callee)
{
    for (int i = 0; i < MAX_INSTRUCTIONS && offset < end; i++) {
        struct instruction instruction = decode(code, offset);
        if (instruction.flow == FLOW_CALL) {
            *callee = instruction.is_direct ? offset + (uint64_t)instruction.distance : 0;
            return offset + instruction.size;
        }
        offset += instruction.size;
    }
    return 0;
}

unsigned code_count_calls(const struct machine_code *code, uint64_t callee, uint64_t *after_call)
{
    unsigned count = 0;
    uint64_t at = code->function_start;
    for (int i = 0; i < MAX_INSTRUCTIONS && at < code->function_end; i++) {
        struct instruction instruction = decode(code, at);
        if (instruction.flow == FLOW_CALL && instruction.is_direct &&
            at + (uint64_t)instruction.distance == callee) {
            *after_call = at + instruction.size;
            count++;
        }
        at += instruction.size;
    }
    return count;
}

bool code_replaces_stack_pointer(const struct machine_code *code, uint64_t offset)
{
    unsigned stack_pointer = stack_pointer_of(code->architecture);
    uint64_t at = code->function_start;
    for (int count = 0; count < MAX_INSTRUCTIONS && at < offset; count++) {
        struct instruction instruction = decode(code, at);
        for (unsigned i = 0; i < instruction.effect_count; i++) {
            struct effect effect = instruction.effects[i];
            if (effect.subject == stack_pointer && effect.kind != EFFECT_STORE &&
                (effect.kind != EFFECT_SET || effect.base != stack_pointer))
                return true;
        }
        at += instruction.size;
    }
    return false;
}

// The frame is made between setting the frame pointer and the first jump or call. Later, only the
// arguments that are pushed for a call add to it, unless the function allocates on the stack.
struct frame_depth code_frame_depth(const struct machine_code *code, uint64_t offset)
{
    enum { BEFORE_PROLOGUE, IN_PROLOGUE, IN_BODY } part = BEFORE_PROLOGUE;
    uint64_t frame = 0, pushed = 0, at = code->function_start;
    bool is_exact = true;
    for (int count = 0; count < MAX_INSTRUCTIONS && at < offset; count++) {
        struct instruction instruction = decode(code, at);
        at += instruction.size;
        for (unsigned i = 0; i < instruction.effect_count; i++) {
            struct effect effect = instruction.effects[i];
            bool is_from_stack = effect.kind == EFFECT_SET && effect.base == X86_STACK_POINTER;
            if (part == BEFORE_PROLOGUE && is_from_stack && effect.subject == X86_FRAME_POINTER)
                part = IN_PROLOGUE;
            if (part == BEFORE_PROLOGUE || effect.subject != X86_STACK_POINTER)
                continue;
            is_exact &= effect.kind != EFFECT_SPOIL;
            pushed += is_from_stack && effect.offset < 0 ? (uint64_t) - (int64_t)effect.offset : 0;
        }
        if (instruction.flow == FLOW_NEXT || at > offset)
            continue;
        if (part == IN_PROLOGUE) {
            frame = pushed;
            part = IN_BODY;
            // A large frame may be made by a loop that touches each page.
            is_exact &= instruction.flow != FLOW_BRANCH || instruction.distance > 0;
        }
        pushed = 0;
    }
    is_exact &= part != BEFORE_PROLOGUE && at >= offset;
    return (struct frame_depth){frame + (is_exact ? pushed : 0), is_exact};
}

bool code_has_tail_call(const struct machine_code *code)
{
    uint64_t at = code->function_start;
    for (int count = 0; count < MAX_INSTRUCTIONS && at < code->function_end; count++) {
        struct instruction instruction = decode(code, at);
        uint64_t target = at + (uint64_t)instruction.distance;
        if (instruction.flow == FLOW_JUMP && instruction.is_direct &&
            (target < code->function_start || target >= code->function_end))
            return true;
        // On x86 a return is shorter than a jump through the global offset table.
        if (instruction.flow == FLOW_RETURN && instruction.size > ARM_CALL_SIZE)
            return true;
        at += instruction.size;
    }
    return false;
}
