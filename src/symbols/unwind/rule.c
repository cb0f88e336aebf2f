#include "symbols/unwind/rule.h"

#include <dwarf.h>

#include "base/memory.h"

static struct recipe recipe_of_expression(enum recipe_kind kind, const Dwarf_Op *operations,
                                          size_t count, struct arena *arena)
{
    Dwarf_Op *copy = ARENA_NEW(arena, Dwarf_Op, count);
    memcpy(copy, operations, count * sizeof *copy);
    return (struct recipe){(uint8_t)kind, .operation_count = (uint32_t)count, .operations = copy};
}

static struct recipe recipe_of_register(Dwarf_Word source, Dwarf_Word offset)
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
static void read_registers(Dwarf_Frame *row, enum architecture architecture, struct arena *arena,
                           struct unwind_rule *rule)
{
    bool is_x86 = architecture == ARCH_X86_64;
    struct recipe recipes[REGISTER_COUNT];
    for (int number = 0; number < (is_x86 ? X86_RETURN_ADDRESS : REGISTER_COUNT); number++) {
        bool is_base = number == (is_x86 ? X86_STACK_POINTER : ARM_STACK_POINTER);
        struct recipe *recipe = &recipes[rule->register_count];
        if (!is_base && read_register(row, number, arena, recipe) == REGISTER_MOVED)
            rule->register_count++;
    }
    rule->registers = memcpy(ARENA_NEW(arena, struct recipe, rule->register_count), recipes,
                             rule->register_count * sizeof *recipes);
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
    struct unwind_rule *rule = ARENA_NEW(arena, struct unwind_rule, 1);
    int column = dwarf_frame_info(row, NULL, NULL, &rule->is_signal_frame);
    if (column < 0 || !read_base(row, arena, &rule->base))
        return NULL;
    rule->return_address = recipe_of_register((Dwarf_Word)column, 0);
    rule->is_outermost = read_register(row, column, arena, &rule->return_address) == REGISTER_LOST;
    read_registers(row, architecture, arena, rule);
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
