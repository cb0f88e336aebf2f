#include "symbols/unwind/unwind.h"

#include <dwarf.h>

#include "base/compiler.h"
#include "base/memory.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_FRAME_SIZE = 8 << 20,         // an address further beyond the copy is taken for a wild one
    MAX_SIGNAL_FRAME_SIZE = 64 << 10, // the kernel's, with the largest vector registers
    EXPRESSION_DEPTH = 16,
    // From the kernel's struct rt_sigframe: siginfo, then ucontext up to sigcontext's registers.
    ARM_SIGNAL_REGISTERS = 128 + 176 + 8,
};

const struct unwind_rule unwind_rule_of_frame_record = {
    .is_inferred = true, .has_frame_record = true, .lacks_recipes = true};

struct unwind_rule *unwind_rule_new(struct unwind_rule rule, const struct recipe *registers,
                                    unsigned count, struct arena *arena)
{
    rule.registers =
        memcpy(ARENA_NEW(arena, struct recipe, count), registers, count * sizeof *registers);
    rule.register_count = (uint8_t)count;
    return memcpy(ARENA_NEW(arena, struct unwind_rule, 1), &rule, sizeof rule);
}

const struct recipe *unwind_rule_recipe(const struct unwind_rule *rule, unsigned number)
{
    for (unsigned i = 0; i < rule->register_count; i++)
        if (rule->registers[i].target == number)
            return &rule->registers[i];
    return NULL;
}

bool unwind_rule_saves_record(const struct unwind_rule *rule, enum architecture architecture)
{
    const struct recipe *saved = unwind_rule_recipe(rule, frame_pointer_of(architecture));
    return saved && saved->kind == RECIPE_SAVED && rule->return_address.kind == RECIPE_SAVED &&
           (uint64_t)saved->offset + WORD == (uint64_t)rule->return_address.offset;
}

struct recipe recipe_of_expression(enum recipe_kind kind, const Dwarf_Op *operations, size_t count,
                                   struct arena *arena)
{
    Dwarf_Op *copy = ARENA_NEW(arena, Dwarf_Op, count);
    memcpy(copy, operations, count * sizeof *copy);
    return (struct recipe){(uint8_t)kind, .operation_count = (uint32_t)count, .operations = copy};
}

struct recipe recipe_of_register(Dwarf_Word source, Dwarf_Word offset)
{
    return (struct recipe){RECIPE_REGISTER, .source = (uint8_t)MIN(source, (Dwarf_Word)UINT8_MAX),
                           .offset = (int64_t)offset};
}

// libdw gives every kind of rule as an expression. The common ones are turned back.
static struct recipe recipe_of_location(const Dwarf_Op *operations, size_t count,
                                        struct arena *arena)
{
    if (count == 1 && operations[0].atom == DW_OP_regx)
        return recipe_of_register(operations[0].number, 0);
    if (operations[count - 1].atom == DW_OP_stack_value)
        return recipe_of_expression(RECIPE_EXPRESSION, operations, count - 1, arena);
    if (operations[0].atom == DW_OP_call_frame_cfa) {
        if (count == 1)
            return (struct recipe){RECIPE_SAVED};
        if (count == 2 && operations[1].atom == DW_OP_plus_uconst)
            return (struct recipe){RECIPE_SAVED, .offset = (int64_t)operations[1].number};
    }
    return recipe_of_expression(RECIPE_SAVED_AT_EXPRESSION, operations, count, arena);
}

static bool read_base(Dwarf_Frame *row, struct arena *arena, struct recipe *base)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(row, &operations, &count) || !count)
        return false;
    *base = count == 1 && operations[0].atom == DW_OP_bregx
                ? recipe_of_register(operations[0].number, operations[0].number2)
                : recipe_of_expression(RECIPE_EXPRESSION, operations, count, arena);
    return true;
}

enum register_fate { REGISTER_KEPT, REGISTER_LOST, REGISTER_MOVED };

static enum register_fate read_register(Dwarf_Frame *row, int number, struct arena *arena,
                                        struct recipe *recipe)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, room, &operations, &count))
        return REGISTER_KEPT;
    if (!count)
        return operations ? REGISTER_LOST : REGISTER_KEPT;
    *recipe = recipe_of_location(operations, count, arena);
    recipe->target = (uint8_t)number;
    return REGISTER_MOVED;
}

// A lost register is treated as kept: libdw calls x86's %rbx lost wherever no rule names it.
static unsigned read_registers(Dwarf_Frame *row, enum architecture architecture,
                               struct arena *arena, struct recipe *recipes)
{
    unsigned count = 0;
    int end = architecture == ARCH_X86_64 ? X86_RETURN_ADDRESS : REGISTER_COUNT;
    for (int number = 0; number < end; number++)
        if (number != stack_pointer_of(architecture) &&
            read_register(row, number, arena, &recipes[count]) == REGISTER_MOVED)
            count++;
    return count;
}

// On Arm the frame's base counts from the stack pointer even where there is a record.
static bool describes_frame_record(const struct unwind_rule *rule, enum architecture architecture)
{
    if (architecture == ARCH_AARCH64)
        return unwind_rule_saves_record(rule, architecture);
    // GCC realigns a stack by making a record below the gap, with a copy of the return address.
    const struct recipe *saved = unwind_rule_recipe(rule, X86_FRAME_POINTER);
    if (saved && saved->kind == RECIPE_SAVED_AT_EXPRESSION)
        return !rule->is_signal_frame;
    return rule->base.kind == RECIPE_REGISTER && rule->base.source == X86_FRAME_POINTER &&
           rule->base.offset == WORD + WORD;
}

// The rules of glibc 2.36's _dl_runtime_resolve leave out the 16 bytes that the PLT has pushed,
// and so put the return address above the frame, where no other function has it.
static void mend_lazy_binding(struct unwind_rule *rule)
{
    enum { PUSHED = 16 };
    if (rule->is_signal_frame || rule->base.kind != RECIPE_REGISTER ||
        rule->return_address.kind != RECIPE_SAVED || rule->return_address.offset != PUSHED / 2)
        return;
    rule->base.offset = (int64_t)((uint64_t)rule->base.offset + PUSHED);
    rule->return_address.offset -= PUSHED;
    rule->register_count = 0; // it saves only arguments, which no caller's rule needs
}

const struct unwind_rule *unwind_rule_read(Dwarf_CFI *table, enum architecture architecture,
                                           uint64_t address, struct arena *arena)
{
    AUTO_FREE Dwarf_Frame *row = NULL;
    if (!table || architecture == ARCH_OTHER || dwarf_cfi_addrframe(table, address, &row))
        return NULL;
    struct unwind_rule head = {0};
    int column = dwarf_frame_info(row, NULL, NULL, &head.is_signal_frame);
    if (column < 0 || !read_base(row, arena, &head.base))
        return NULL;
    head.return_address = recipe_of_register((Dwarf_Word)column, 0);
    head.is_outermost = read_register(row, column, arena, &head.return_address) == REGISTER_LOST;
    struct recipe recipes[REGISTER_COUNT];
    struct unwind_rule *rule =
        unwind_rule_new(head, recipes, read_registers(row, architecture, arena, recipes), arena);
    rule->has_frame_record = describes_frame_record(rule, architecture);
    if (architecture == ARCH_AARCH64)
        mend_lazy_binding(rule);
    return rule;
}

const struct unwind_rule *unwind_rule_of_entry(enum architecture architecture, int pushed_bytes,
                                               struct arena *arena)
{
    struct unwind_rule *rule = ARENA_NEW(arena, struct unwind_rule, 1);
    if (architecture == ARCH_X86_64) {
        rule->base = recipe_of_register(X86_STACK_POINTER, (Dwarf_Word)pushed_bytes + 8);
        rule->return_address = (struct recipe){RECIPE_SAVED, .offset = -8};
    } else {
        rule->base = recipe_of_register(ARM_STACK_POINTER, (Dwarf_Word)pushed_bytes);
        rule->return_address = recipe_of_register(ARM_LINK_REGISTER, 0);
    }
    return rule;
}

bool unwind_peek(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - unwinder->stack_address;
    if (unwinder->stack.len < WORD || offset > unwinder->stack.len - WORD)
        return false;
    memcpy(value, unwinder->stack.ptr + offset, WORD);
    return true;
}

static bool load(struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    if (LIKELY(unwind_peek(unwinder, address, value)))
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
    return &unwinder->registers[stack_pointer_of(unwinder->architecture)];
}

static inline bool find_base(struct unwinder *unwinder, const struct unwind_rule *rule,
                             uint64_t *base)
{
    // On Arm the frame pointer points at its own saved value, wherever in the frame that is.
    if (UNLIKELY(unwinder->is_stack_pointer_unsure)) {
        const struct recipe *saved = unwind_rule_recipe(rule, ARM_FRAME_POINTER);
        if (saved && saved->kind == RECIPE_SAVED)
            return register_value(unwinder, ARM_FRAME_POINTER, -(uint64_t)saved->offset, base);
    }
    return follow(unwinder, &rule->base, 0, base);
}

uint64_t unwind_frame_record(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    unsigned frame_pointer = frame_pointer_of(unwinder->architecture);
    const struct recipe *saved = unwind_rule_recipe(rule, frame_pointer);
    uint64_t base;
    if (saved && saved->kind == RECIPE_SAVED && rule->has_frame_record)
        return find_base(unwinder, rule, &base) ? base + (uint64_t)saved->offset : 0;
    return rule->has_frame_record ? unwinder->registers[frame_pointer] : 0;
}

// A handler may run on a stack of its own, at any address. Only one such switch is allowed, so that
// every walk ends.
static bool may_return_from_signal(struct unwinder *unwinder, uint64_t old_base, uint64_t base)
{
    if (base - old_base <= MAX_SIGNAL_FRAME_SIZE)
        return base != old_base;
    bool is_first = !unwinder->has_left_stack;
    unwinder->has_left_stack = true;
    return is_first;
}

static bool step_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    uint64_t base, pc;
    if (!find_base(unwinder, rule, &base) || !follow(unwinder, &rule->return_address, base, &pc))
        return false;
    // Only a function that was interrupted can be without a frame, so every walk ends.
    uint64_t old_base = *stack_pointer(unwinder);
    if (UNLIKELY(rule->is_signal_frame)
            ? !may_return_from_signal(unwinder, old_base, base)
            : base < old_base || (base == old_base && unwinder->is_after_call))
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
    uint64_t *frame_pointer = &unwinder->registers[frame_pointer_of(unwinder->architecture)];
    uint64_t record = *frame_pointer;
    uint64_t pc;
    if (record < *stack_pointer(unwinder) || record % WORD || !load(unwinder, record + WORD, &pc) ||
        !load(unwinder, record, frame_pointer))
        return false;
    unwinder->pc = pc;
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
        if (!unwind_peek(unwinder, saved + (ARM_FRAME_POINTER + i) * WORD, &first) ||
            !unwind_peek(unwinder, record + i * WORD, &second) || first != second || (i && !first))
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
    return may_return_from_signal(unwinder, old_base, unwinder->registers[ARM_STACK_POINTER]);
}

enum unwind_step unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    unwinder->ran_off_copy = false;
    if (rule && rule->is_outermost)
        return UNWIND_FINISHED;
    bool has_moved;
    if ((!rule || rule->is_signal_frame) && unwind_is_at_arm_signal(unwinder))
        has_moved = step_over_arm_signal(unwinder);
    else if (LIKELY(rule && !rule->lacks_recipes))
        has_moved = step_by_rule(unwinder, rule);
    else
        has_moved = (!rule || rule->has_frame_record) && step_by_frame_pointer(unwinder);
    if (!has_moved)
        return UNWIND_FAILED;
    unwinder->pc &= ~unwinder->signature_bits;
    if (unwinder->pc)
        return UNWIND_MOVED;
    // Some runtimes end a stack with a null return address, but a guess may find one anywhere.
    return rule && !rule->is_inferred ? UNWIND_FINISHED : UNWIND_FAILED;
}
