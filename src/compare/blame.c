#include "compare/blame.h"

#include "base/memory.h"
#include "profile/profile.h"
#include "symbols/jit/code.h"

enum role { ROLE_OWN, ROLE_RUNTIME, ROLE_KERNEL_ENTRY, ROLE_MARK };

static const struct name_origin *leaf_origin(const struct stack_dict *dict, uint32_t stack)
{
    return &dict->origins.items[dict->stacks.nodes.items[stack].item];
}

// Folded text has only names to go by. "[libc.so.6]" is unnamed code in that file.
static enum role role_of(const struct stack_dict *dict, uint32_t function)
{
    static const char *const marks[] = {
        MARK_TRUNCATED, MARK_BROKEN, MARK_DOUBTFUL,       "[unknown]",    "[unknown <", "[lost]",
        MARK_UNSAMPLED, MARK_KERNEL, NAME_OF_EMPTY_STACK, MARK_AMBIGUOUS, NULL};
    static const char *const entries[] = {"entry_SYSCALL", "asm_exc_", "el0t_64_sync", NULL};
    struct str name = stack_dict_name(dict, function);
    if (str_starts_with_any(name, marks))
        return ROLE_MARK;
    if (str_starts_with_any(name, entries))
        return ROLE_KERNEL_ENTRY;
    bool is_runtime = dict->origins.items[function].is_runtime || str_is(name, "_start") ||
                      str_ends_with(name, "_[k]") || str_starts_with(name, "[kernel.") ||
                      (str_starts_with(name, "[") && module_is_runtime(str_skip(name, 1)));
    return is_runtime ? ROLE_RUNTIME : ROLE_OWN;
}

// Under a view by line, it is the line's name that knows where its code is from.
static enum role role_of_frame(const struct stack_dict *dict, uint32_t name)
{
    const struct name_origin *origin = &dict->origins.items[name];
    enum role role = role_of(dict, origin->function);
    return role == ROLE_OWN && origin->is_runtime ? ROLE_RUNTIME : role;
}

// To a Python program, native code is a library unless it was built with its source at hand.
// `*is_in_python` is carried from each frame to the next.
static enum role role_in_stack(const struct stack_dict *dict, uint32_t name, enum role role,
                               bool *is_in_python)
{
    const struct name_origin *origin = &dict->origins.items[name];
    *is_in_python |= origin->language == LANGUAGE_PYTHON;
    return role == ROLE_OWN && *is_in_python && !origin->file ? ROLE_RUNTIME : role;
}

bool name_is_wait(const struct stack_dict *dict, uint32_t name)
{
    return (dict->origins.items[name].flags & FRAME_WAIT) ||
           str_starts_with(stack_dict_name(dict, name), "[waiting");
}

bool stack_is_wait(const struct stack_dict *dict, uint32_t stack)
{
    return stack != EMPTY_STACK && (leaf_origin(dict, stack)->flags & FRAME_WAIT);
}

uint32_t stack_blamed_part(const struct stack_dict *dict, uint32_t stack)
{
    if (!stack_is_wait(dict, stack))
        return stack;
    const struct stack_node *nodes = dict->stacks.nodes.items;
    uint32_t part = nodes[stack].parent;
    while (part != EMPTY_STACK && role_of_frame(dict, nodes[part].item) != ROLE_OWN)
        part = nodes[part].parent;
    if (part == EMPTY_STACK)
        return stack;
    const struct name_origin *origin = leaf_origin(dict, part);
    return (origin->flags & FRAME_SYMBOL) || origin->language ? part : stack;
}

// What is known of a stack from its frames, outermost first.
struct stack_facts {
    uint32_t plain;            // the stack without marks
    uint32_t cut;              // and without what follows the last entry into the runtime
    uint32_t depth, own_depth; // of `plain`, and of the last of the program's own frames in it
    bool is_in_kernel, is_in_python;
};

static struct stack_facts read_frame(struct stack_dict *dict, struct stack_facts at, uint32_t name,
                                     enum role role)
{
    if (role == ROLE_MARK)
        return at;
    role = role_in_stack(dict, name, role, &at.is_in_python);
    at.is_in_kernel = !name_is_wait(dict, name) && (at.is_in_kernel || role == ROLE_KERNEL_ENTRY);
    at.plain = stacks_push(&dict->stacks, at.plain, name);
    at.depth++;
    if (role == ROLE_OWN && !at.is_in_kernel)
        at.own_depth = at.depth;
    if (at.depth <= at.own_depth + 1)
        at.cut = at.plain;
    return at;
}

// Inputs without labels have the thread's name as an ordinary outermost frame.
static uint32_t blamed_stack(const struct stack_facts *facts, const struct compared_stack *column)
{
    if (facts->plain != column->stack && facts->depth <= MAX(column->root_depth, 1))
        return EMPTY_STACK;
    return facts->own_depth > MAX(column->root_depth, 1) ? facts->cut : facts->plain;
}

static struct stack_facts *read_stacks(struct stack_dict *dict)
{
    size_t count = dict->stacks.nodes.len;
    AUTO_FREE enum role *roles = NEW(enum role, stack_dict_name_count(dict));
    for (uint32_t name = 0; name < stack_dict_name_count(dict); name++)
        roles[name] = role_of_frame(dict, name);
    struct stack_facts *facts = NEW(struct stack_facts, count);
    for (size_t stack = 1; stack < count; stack++) {
        struct stack_node node = dict->stacks.nodes.items[stack];
        facts[stack] = read_frame(dict, facts[node.parent], node.item, roles[node.item]);
    }
    return facts;
}

void blame_prepare(struct counts *counts, double *unplaced)
{
    struct run_set *set = counts->set;
    AUTO_FREE struct stack_facts *facts = read_stacks(&set->dict);
    AUTO_FREE uint32_t *stacks = NEW(uint32_t, counts->slots.len);
    AUTO_FREE bool *is_unplaced = NEW(bool, counts->slots.len);
    for (size_t i = 0; i < set->columns.len; i++) {
        const struct compared_stack *column = &set->columns.items[i];
        uint32_t slot = counts->slot_of_column.items[i];
        if (slot == NO_ID)
            continue;
        stacks[slot] = blamed_stack(&facts[column->stack], column);
        is_unplaced[slot] = stacks[slot] == EMPTY_STACK;
    }
    counts_sum(counts, is_unplaced, unplaced);
    counts_restack(counts, stacks);
}

uint32_t blame_own_caller(const struct stack_dict *dict, uint32_t stack, uint32_t function)
{
    CLEANUP(id_list_deinit) id_list names = {0};
    stacks_append_items(&dict->stacks, stack, &names);
    uint32_t own = NO_ID, caller = NO_ID;
    bool is_in_kernel = false, is_in_python = false;
    VEC_EACH (name, &names) {
        enum role role = role_in_stack(dict, *name, role_of_frame(dict, *name), &is_in_python);
        uint32_t here = dict->origins.items[*name].function;
        is_in_kernel |= role == ROLE_KERNEL_ENTRY;
        if (role == ROLE_OWN && !is_in_kernel && name != names.items)
            own = here;
        if (here == function)
            caller = own == function || name_is_wait(dict, *name) ? NO_ID : own;
    }
    return caller;
}
