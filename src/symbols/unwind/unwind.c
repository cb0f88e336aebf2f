#include "symbols/unwind/unwind.h"

#include <dwarf.h>

#include "base/compiler.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_FRAME_SIZE = 8 << 20, // an address further beyond the copy is taken for a wild one
    EXPRESSION_DEPTH = 16,
    // From the kernel's struct rt_sigframe: siginfo, then ucontext up to sigcontext's registers.
    ARM_SIGNAL_REGISTERS = 128 + 176 + 8,
};

static bool peek(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - unwinder->stack_address;
    if (unwinder->stack.len < WORD || offset > unwinder->stack.len - WORD)
        return false;
    memcpy(value, unwinder->stack.ptr + offset, WORD);
    return true;
}

static bool load(struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    if (LIKELY(peek(unwinder, address, value)))
        return true;
    unwinder->ran_off_copy |= address - unwinder->stack_address < MAX_FRAME_SIZE;
    return false;
}

static bool register_value(const struct unwinder *unwinder, uint64_t number, uint64_t offset,
                           uint64_t *value)
{
    if (number >= REGISTER_COUNT)
        return false;
    bool is_pc = unwinder->architecture == ARCH_X86_64 && number == X86_RETURN_ADDRESS;
    *value = (is_pc ? unwinder->pc : unwinder->registers[number]) + offset;
    return true;
}

// Operations that take nothing from the expression's stack.
static bool evaluate_operand(const struct unwinder *unwinder, const Dwarf_Op *operation,
                             uint64_t base, uint64_t *value)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return register_value(unwinder, atom - DW_OP_breg0, operation->number, value);
    if (atom == DW_OP_bregx)
        return register_value(unwinder, operation->number, operation->number2, value);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else if (atom == DW_OP_call_frame_cfa)
        *value = base;
    else
        return false;
    return true;
}

static bool evaluate_binary(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_lt:
        *left = (int64_t)*left < (int64_t)right;
        return true;
    default:
        return false;
    }
}

// Knows what linkers write for PLT entries, compilers for realigned stacks, and libc for signals.
static bool evaluate(struct unwinder *unwinder, const struct recipe *recipe, uint64_t base,
                     uint64_t *result)
{
    uint64_t values[EXPRESSION_DEPTH + 1] = {base};
    uint64_t *top = values;
    for (uint32_t i = 0; i < recipe->operation_count; i++) {
        const Dwarf_Op *operation = &recipe->operations[i];
        if (operation->atom == DW_OP_deref) {
            if (!load(unwinder, *top, top))
                return false;
        } else if (operation->atom == DW_OP_plus_uconst) {
            *top += operation->number;
        } else if (top < values + EXPRESSION_DEPTH &&
                   evaluate_operand(unwinder, operation, base, top + 1)) {
            top++;
        } else if (top > values && (operation->atom == DW_OP_drop ||
                                    evaluate_binary(operation->atom, top - 1, *top))) {
            top--;
        } else {
            return false;
        }
    }
    *result = *top;
    return true;
}

static inline bool follow(struct unwinder *unwinder, const struct recipe *recipe, uint64_t base,
                          uint64_t *value)
{
    if (recipe->kind == RECIPE_SAVED)
        return load(unwinder, base + (uint64_t)recipe->offset, value);
    if (recipe->kind == RECIPE_REGISTER)
        return register_value(unwinder, recipe->source, (uint64_t)recipe->offset, value);
    return evaluate(unwinder, recipe, base, value) &&
           (recipe->kind == RECIPE_EXPRESSION || load(unwinder, *value, value));
}

static uint64_t *stack_pointer(struct unwinder *unwinder)
{
    bool is_x86 = unwinder->architecture == ARCH_X86_64;
    return &unwinder->registers[is_x86 ? X86_STACK_POINTER : ARM_STACK_POINTER];
}

static bool find_base(struct unwinder *unwinder, const struct unwind_rule *rule, uint64_t *base)
{
    // On Arm the frame pointer points at its own saved value, wherever in the frame that is.
    for (unsigned i = 0; UNLIKELY(unwinder->is_stack_pointer_unsure) && i < rule->register_count;
         i++) {
        const struct recipe *saved = &rule->registers[i];
        if (saved->target == ARM_FRAME_POINTER && saved->kind == RECIPE_SAVED)
            return register_value(unwinder, ARM_FRAME_POINTER, -(uint64_t)saved->offset, base);
    }
    return follow(unwinder, &rule->base, 0, base);
}

static bool step_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    uint64_t base, pc;
    if (!find_base(unwinder, rule, &base) || !follow(unwinder, &rule->return_address, base, &pc))
        return false;
    // Only a function that was interrupted can be without a frame, so every walk ends.
    uint64_t old_base = *stack_pointer(unwinder);
    if (base < old_base || (base == old_base && (unwinder->is_after_call || rule->is_signal_frame)))
        return false;

    // A register that an epilogue has popped lies below the copy, and already has its value.
    uint64_t values[REGISTER_COUNT];
    for (unsigned i = 0; i < rule->register_count; i++)
        if (!follow(unwinder, &rule->registers[i], base, &values[i]))
            values[i] = unwinder->registers[rule->registers[i].target];
    for (unsigned i = 0; i < rule->register_count; i++)
        unwinder->registers[rule->registers[i].target] = values[i];
    *stack_pointer(unwinder) = base;
    unwinder->pc = pc;
    unwinder->is_after_call = !rule->is_signal_frame;
    unwinder->is_stack_pointer_unsure = false;
    return true;
}

static bool step_by_frame_pointer(struct unwinder *unwinder)
{
    bool is_x86 = unwinder->architecture == ARCH_X86_64;
    uint64_t *frame_pointer = &unwinder->registers[is_x86 ? X86_FRAME_POINTER : ARM_FRAME_POINTER];
    uint64_t record = *frame_pointer;
    if (record < *stack_pointer(unwinder) || record % WORD ||
        !load(unwinder, record + WORD, &unwinder->pc) || !load(unwinder, record, frame_pointer))
        return false;
    *stack_pointer(unwinder) = record + WORD + WORD;
    unwinder->is_after_call = true;
    unwinder->is_stack_pointer_unsure = !is_x86;
    return true;
}

// On x86, Python 3.12's is `sub $8, %rsp; call *%rcx; add $8, %rsp; ret`.
const struct unwind_rule *unwind_rule_of_trampoline(const struct unwinder *unwinder)
{
    static const struct unwind_rule rule = {
        .base = {RECIPE_REGISTER, .source = X86_STACK_POINTER, .offset = WORD + WORD},
        .return_address = {RECIPE_SAVED, .offset = -WORD},
    };
    const uint64_t *registers = unwinder->registers;
    bool has_frame = registers[X86_FRAME_POINTER] == registers[X86_STACK_POINTER];
    return unwinder->architecture == ARCH_X86_64 && !has_frame ? &rule : NULL;
}

// The kernel saves the interrupted x29 and x30 twice: with all the registers, and in a frame
// record above them. That tells its frame from any other, even where the vDSO isn't at hand.
bool unwind_is_at_arm_signal(const struct unwinder *unwinder)
{
    if (unwinder->architecture != ARCH_AARCH64 || !unwinder->is_after_call)
        return false;
    uint64_t saved = unwinder->registers[ARM_STACK_POINTER] + ARM_SIGNAL_REGISTERS;
    uint64_t record = unwinder->registers[ARM_FRAME_POINTER];
    for (uint64_t i = 0, first, second; i < 2; i++)
        if (!peek(unwinder, saved + (ARM_FRAME_POINTER + i) * WORD, &first) ||
            !peek(unwinder, record + i * WORD, &second) || first != second || (i && !first))
            return false;
    return record > saved + (uint64_t)REGISTER_COUNT * WORD;
}

static bool step_over_arm_signal(struct unwinder *unwinder)
{
    uint64_t old_base = unwinder->registers[ARM_STACK_POINTER];
    uint64_t saved = old_base + ARM_SIGNAL_REGISTERS;
    for (uint64_t i = 0; i <= REGISTER_COUNT; i++)
        if (!load(unwinder, saved + i * WORD,
                  i < REGISTER_COUNT ? &unwinder->registers[i] : &unwinder->pc))
            return false;
    unwinder->is_after_call = false;
    return unwinder->registers[ARM_STACK_POINTER] > old_base;
}

enum unwind_step unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    unwinder->ran_off_copy = false;
    if (rule && rule->is_outermost)
        return UNWIND_FINISHED;
    bool has_moved;
    if ((!rule || rule->is_signal_frame) && unwind_is_at_arm_signal(unwinder))
        has_moved = step_over_arm_signal(unwinder);
    else
        has_moved = rule ? step_by_rule(unwinder, rule) : step_by_frame_pointer(unwinder);
    if (!has_moved)
        return UNWIND_FAILED;
    if (unwinder->architecture == ARCH_AARCH64)
        unwinder->pc = arm_strip_signature(unwinder->pc);
    if (unwinder->pc)
        return UNWIND_MOVED;
    // Some runtimes end a stack with a null return address, but a guess may find one anywhere.
    return rule ? UNWIND_FINISHED : UNWIND_FAILED;
}
