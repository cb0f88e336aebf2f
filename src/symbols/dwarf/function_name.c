#include "symbols/dwarf/function_name.h"

#include <dwarf.h>

#include "symbols/demangle.h"

// Damaged entries can refer to each other in circles, so each of these has a bound.
enum { MAX_LINKS = 8, MAX_SCOPES = 64, MAX_STEPS = 256 };

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct str name_of(Dwarf_Die *die)
{
    return str_of(text_of(die, DW_AT_name) ?: "");
}

static const char *symbol_of(Dwarf_Die *die)
{
    return text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, name, &attribute), target) != NULL;
}

// The entry that stands where the source declares the thing.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_LINKS; i++)
        if (!follow(&die, DW_AT_abstract_origin, &die) && !follow(&die, DW_AT_specification, &die))
            break;
    return die;
}

// Ids count from 0. Returns whether the entry is new to the table.
static bool add_entry(struct intern_table *table, const Dwarf_Die *die, size_t count, size_t *id)
{
    *id = intern_add(table, (struct str){(const char *)&die->addr, sizeof die->addr}) - 1;
    return *id == count;
}

// Scopes.

static void forget_children(struct function_names *names)
{
    VEC_EACH (list, &names->children)
        VEC_FREE(list);
    VEC_FREE(&names->children);
    intern_deinit(&names->parents);
    names->parents = (struct intern_table){0};
}

// In the order of their addresses. The list lasts until another function is named.
static die_list children_of(struct function_names *names, Dwarf_Die *parent)
{
    size_t id;
    if (add_entry(&names->parents, parent, names->children.len, &id)) {
        die_list list = {0};
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child);
             !end && (!list.len || child.addr > VEC_LAST(&list).addr);
             end = dwarf_siblingof(&child, &child))
            VEC_PUSH(&list, child);
        VEC_PUSH(&names->children, list);
    }
    return names->children.items[id];
}

// The nearest entry around `die` that is no mere block. It may be the unit's.
static bool find_scope(struct function_names *names, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die at;
    if (!dwarf_diecu(die, &at, NULL, NULL))
        return false;
    *scope = at;
    for (int depth = 0; depth < MAX_SCOPES && at.addr != die->addr; depth++) {
        if (dwarf_tag(&at) != DW_TAG_lexical_block)
            *scope = at;
        die_list children = children_of(names, &at);
        size_t count = VEC_COUNT_UP_TO(&children, (uintptr_t)die->addr);
        if (!count)
            return false;
        at = children.items[count - 1];
    }
    return at.addr == die->addr;
}

static bool is_unit(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_compile_unit || dwarf_tag(die) == DW_TAG_partial_unit ||
           dwarf_tag(die) == DW_TAG_type_unit;
}

// C++.

struct printer {
    struct function_names *names;
    struct buffer *out;
    unsigned steps;
};

// GCC spells the integer types in its own way.
static void add_respelled(struct buffer *out, struct str name)
{
    static const char *const spellings[][2] = {
        {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},           {"long int", "long"},
        {"short unsigned int", "unsigned short"},         {"short int", "short"},
    };
    while (name.len) {
        size_t i = name.ptr[0] == 'l' || name.ptr[0] == 's' ? 0 : COUNT_OF(spellings);
        while (i < COUNT_OF(spellings) && !str_starts_with(name, spellings[i][0]))
            i++;
        bool differs = i < COUNT_OF(spellings);
        buffer_add(out, differs ? str_of(spellings[i][1]) : str_first(name, 1));
        name = str_skip(name, differs ? strlen(spellings[i][0]) : 1);
    }
}

// Whether `type` is a lambda's, and if so its operator().
static bool find_lambda_body(struct function_names *names, Dwarf_Die *type, Dwarf_Die *body)
{
    int tag = dwarf_tag(type);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) || name_of(type).len)
        return false;
    die_list members = children_of(names, type);
    VEC_EACH (member, &members) {
        *body = *member;
        if (str_starts_with(name_of(member), "operator()"))
            return true;
    }
    return false;
}

static uint64_t place_of(Dwarf_Die *die)
{
    int line = 0, column = 0;
    dwarf_decl_line(die, &line);
    dwarf_decl_column(die, &column);
    return (uint64_t)(uint32_t)line << 32 | (uint32_t)column;
}

// The lambdas in `scope` and its blocks that come before `lambda` in the source.
static unsigned count_lambdas_before(struct function_names *names, Dwarf_Die *scope,
                                     Dwarf_Die *lambda)
{
    unsigned count = 0;
    uint64_t place = place_of(lambda);
    die_list blocks = {0};
    VEC_PUSH(&blocks, *scope);
    for (size_t i = 0; i < blocks.len && i < MAX_STEPS; i++) {
        die_list children = children_of(names, &blocks.items[i]);
        Dwarf_Die body;
        VEC_EACH (child, &children) {
            if (dwarf_tag(child) == DW_TAG_lexical_block)
                VEC_PUSH(&blocks, *child);
            else if (find_lambda_body(names, child, &body))
                count += place_of(child) < place ||
                         (place_of(child) == place && child->addr < lambda->addr);
        }
    }
    VEC_FREE(&blocks);
    return count;
}

// NOLINTBEGIN(misc-no-recursion): names nest, and the printer's steps are bounded
static void print_qualified(struct printer *printer, Dwarf_Die die);

// Prints the type of `user`. A parameter's own const is no part of its function's type.
static void print_type_of(struct printer *printer, Dwarf_Die *user, bool is_parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (++printer->steps > MAX_STEPS ||
        !dwarf_formref_die(dwarf_attr_integrate(user, DW_AT_type, &attribute), &type)) {
        buffer_add_text(printer->out, "void");
        return;
    }
    static const struct {
        int tag;
        const char *suffix;
    } modifiers[] = {
        {DW_TAG_pointer_type, "*"},           {DW_TAG_reference_type, "&"},
        {DW_TAG_rvalue_reference_type, "&&"}, {DW_TAG_const_type, " const"},
        {DW_TAG_volatile_type, " volatile"},  {DW_TAG_typedef, ""},
        {DW_TAG_restrict_type, ""},
    };
    for (size_t i = 0; i < COUNT_OF(modifiers); i++) {
        if (modifiers[i].tag != dwarf_tag(&type))
            continue;
        const char *suffix = modifiers[i].suffix;
        bool is_dropped = is_parameter && (!suffix[0] || suffix[0] == ' ');
        print_type_of(printer, &type, is_dropped);
        buffer_add_text(printer->out, is_dropped ? "" : suffix);
        return;
    }
    print_qualified(printer, type);
}

static void print_parameters(struct printer *printer, Dwarf_Die *function)
{
    const char *separator = "";
    buffer_add_char(printer->out, '(');
    die_list children = children_of(printer->names, function);
    VEC_EACH (child, &children) {
        if (dwarf_tag(child) != DW_TAG_formal_parameter ||
            dwarf_hasattr_integrate(child, DW_AT_artificial))
            continue;
        buffer_add_text(printer->out, separator);
        print_type_of(printer, child, true);
        separator = ", ";
    }
    buffer_add_char(printer->out, ')');
}

// Whether its `this`, which may itself be const, points to const.
static bool is_const_method(Dwarf_Die *function)
{
    Dwarf_Die method = declaration_of(*function), type;
    return follow(&method, DW_AT_object_pointer, &type) && follow(&type, DW_AT_type, &type) &&
           !dwarf_peel_type(&type, &type) && follow(&type, DW_AT_type, &type) &&
           dwarf_tag(&type) == DW_TAG_const_type;
}

static void print_scope(struct printer *printer, Dwarf_Die *scope)
{
    const char *symbol = dwarf_tag(scope) == DW_TAG_subprogram ? symbol_of(scope) : NULL;
    if (symbol) {
        CLEANUP(buffer_deinit) struct buffer scratch = {0};
        buffer_add(printer->out, demangle(symbol, true, &scratch));
    } else {
        print_qualified(printer, *scope);
        // main and C's functions are public, and their symbols have no parameters.
        if (dwarf_tag(scope) == DW_TAG_subprogram &&
            !dwarf_hasattr_integrate(scope, DW_AT_external)) {
            print_parameters(printer, scope);
            buffer_add_text(printer->out, is_const_method(scope) ? " const" : "");
        }
    }
    buffer_add_text(printer->out, "::");
}

static void print_qualified(struct printer *printer, Dwarf_Die die)
{
    Dwarf_Die scope, body;
    die = declaration_of(die);
    bool has_scope = ++printer->steps <= MAX_STEPS && find_scope(printer->names, &die, &scope);
    if (has_scope && !is_unit(&scope))
        print_scope(printer, &scope);
    if (name_of(&die).len) {
        add_respelled(printer->out, name_of(&die));
    } else if (has_scope && find_lambda_body(printer->names, &die, &body)) {
        buffer_add_text(printer->out, "{lambda");
        print_parameters(printer, &body);
        buffer_printf(printer->out, "#%u}", 1 + count_lambdas_before(printer->names, &scope, &die));
    } else {
        bool is_namespace = dwarf_tag(&die) == DW_TAG_namespace;
        buffer_add_text(printer->out, is_namespace ? "(anonymous namespace)" : "{unnamed type}");
    }
}
// NOLINTEND(misc-no-recursion)

static bool is_cplusplus(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    Dwarf_Word language;
    if (!dwarf_diecu(die, &unit, NULL, NULL) ||
        dwarf_formudata(dwarf_attr(&unit, DW_AT_language, &attribute), &language))
        return false;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

// Rust.

#define RUST_CLOSURE "::{{closure}}"

static bool is_rust_closure(const char *symbol)
{
    return symbol && strstr(symbol, "$u7b$$u7b$closure$u7d$$u7d$17h");
}

// Replaces each "{{closure}}" at the end of the name by what its entry is called, such as
// "{closure#1}" or "{async_fn#0}".
static void print_rust_closure(struct function_names *names, Dwarf_Die die, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct str path = demangle(symbol_of(&die) ?: "", false, &scratch), levels[MAX_LINKS];
    size_t count = 0;
    Dwarf_Die scope;
    while (count < MAX_LINKS && str_ends_with(path, RUST_CLOSURE) &&
           str_starts_with(name_of(&die), "{")) {
        struct str name = name_of(&die);
        levels[count++] = str_take_until(&name, '<');
        path = str_drop_last(path, strlen(RUST_CLOSURE));
        if (!str_ends_with(path, RUST_CLOSURE) || !find_scope(names, &die, &scope))
            break;
        die = scope;
    }
    buffer_add(out, path);
    while (count--)
        buffer_printf(out, "::%.*s", STR_ARGS(levels[count]));
}

// Both.

static const char *made_name(struct function_names *names, Dwarf_Die die)
{
    size_t id;
    if (!add_entry(&names->named, &die, names->names.len, &id))
        return names->names.items[id];
    if (names->unit != die.cu)
        forget_children(names);
    names->unit = die.cu;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (symbol_of(&die))
        print_rust_closure(names, die, &name);
    else
        print_qualified(&(struct printer){names, &name}, die);
    VEC_PUSH(&names->names, arena_copy(&names->text, buffer_str(&name)).ptr);
    return VEC_LAST(&names->names);
}

static const char *entry_name(struct function_names *names, Dwarf_Die *die)
{
    const char *symbol = symbol_of(die);
    if (symbol && !is_rust_closure(symbol)) // glibc has this prefix on calls within itself
        return symbol + (str_starts_with(str_of(symbol), "__GI_") ? strlen("__GI_") : 0);
    Dwarf_Die declaration = declaration_of(*die);
    if (symbol)
        return symbol_of(&declaration) ? made_name(names, declaration) : symbol;
    const char *name = text_of(die, DW_AT_name);
    return name && is_cplusplus(&declaration) ? made_name(names, declaration) : name;
}

const char *function_names_of_function(struct function_names *names, Dwarf_Die *function,
                                       const char *symbol)
{
    bool is_better = !symbol || (is_rust_closure(symbol) && is_rust_closure(symbol_of(function)));
    return is_better ? entry_name(names, function) : symbol;
}

const char *function_names_of_call(struct function_names *names, Dwarf_Die *call, const char *owner)
{
    const char *name = entry_name(names, call);
    if (!name || !owner || strcmp(name, "operator()") != 0)
        return name;
    // With -g1 there are no scopes, and all that is known of a lambda is where it ended up.
    size_t id;
    if (add_entry(&names->named, call, names->names.len, &id)) {
        CLEANUP(buffer_deinit) struct buffer scratch = {0};
        struct str place = demangle(owner, false, &scratch);
        AUTO_FREE char *text = memory_printf("%s in %.*s", name, STR_ARGS(place));
        VEC_PUSH(&names->names, arena_copy(&names->text, str_of(text)).ptr);
    }
    return names->names.items[id];
}

void function_names_deinit(struct function_names *names)
{
    forget_children(names);
    intern_deinit(&names->named);
    VEC_FREE(&names->names);
    arena_deinit(&names->text);
}
