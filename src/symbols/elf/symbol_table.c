#include "symbols/elf/symbol_table.h"

#include "base/sort.h"
#include "symbols/demangle.h"

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
                      struct symbol symbol)
{
    VEC_PUSH(&table->ranges, {start, end, table->symbols.len});
    VEC_PUSH(&table->symbols, symbol);
}

struct str elf_symbol_names(const struct elf_file *file, const GElf_Shdr *header)
{
    struct str names = elf_section_bytes(elf_getscn(file->elf, header->sh_link));
    while (names.len && names.ptr[names.len - 1])
        names.len--;
    return names;
}

// Where the code of a symbol without a size must end at the latest, or 0 if it isn't code.
static uint64_t section_code_end(const struct elf_file *file, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) ||
        !(header.sh_flags & SHF_EXECINSTR))
        return 0;
    return header.sh_addr + header.sh_size;
}

static void add_elf_symbol(struct symbol_table *table, const struct elf_file *file,
                           const GElf_Sym *symbol, struct str names)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if ((!is_function && type != STT_NOTYPE) || symbol->st_shndx == SHN_UNDEF || !symbol->st_name ||
        symbol->st_name >= names.len)
        return;
    const char *name = names.ptr + symbol->st_name;
    // Assembly often has only labels. Hidden ones are annobin's notes, and "$x" is Arm's mark.
    if (!is_function && (GELF_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN || name[0] == '$'))
        return;
    uint64_t start = symbol->st_value;
    if (file->header.e_machine == EM_ARM)
        start &= ~(uint64_t)1; // the Thumb bit
    uint64_t end = symbol->st_size ? start + symbol->st_size : section_code_end(file, symbol);
    if (start < end)
        symbol_table_add(
            table, start, end,
            (struct symbol){name, (uint8_t)GELF_ST_BIND(symbol->st_info), symbol->st_size != 0});
}

bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, unsigned type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        struct str names = elf_symbol_names(file, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            add_elf_symbol(table, file, &symbol, names);
        return true;
    }
    return false;
}

// A label inside a function is no function itself.
static void drop_inner_labels(struct symbol_table *table)
{
    struct range function = {0};
    size_t kept = 0;
    VEC_EACH (range, &table->ranges) {
        if (table->symbols.items[range->value].has_size)
            function = *range;
        else if (function.start < range->start && range->start < function.end)
            continue;
        table->ranges.items[kept++] = *range;
    }
    table->ranges.len = kept;
}

void symbol_table_sort(struct symbol_table *table)
{
    VEC_SORT_BY_KEY(&table->ranges);
    drop_inner_labels(table);
    uint64_t next_start = UINT64_MAX;
    for (size_t i = table->ranges.len; i--;) {
        struct range *range = &table->ranges.items[i];
        if (i + 1 < table->ranges.len && range[1].start > range->start)
            next_start = range[1].start;
        if (!table->symbols.items[range->value].has_size)
            range->end = MIN(range->end, next_start);
    }
}

// Higher is better: sized, not weak, global, few leading underscores, long.
static uint64_t symbol_merit(const struct symbol *symbol, struct buffer *scratch)
{
    struct str name = demangle(symbol->name, false, scratch);
    uint64_t underscores = 0;
    while (underscores < MIN(name.len, (size_t)UINT8_MAX) && name.ptr[underscores] == '_')
        underscores++;
    return (uint64_t)symbol->has_size << 42 | (uint64_t)(symbol->binding != STB_WEAK) << 41 |
           (uint64_t)(symbol->binding == STB_GLOBAL) << 40 | (UINT8_MAX - underscores) << 32 |
           (uint32_t)name.len;
}

// Makes all the ranges from `first` to `last` stand for the best of their symbols.
static void settle_aliases(struct symbol_table *table, struct range *first, struct range *last)
{
    struct range best = *first;
    uint64_t best_merit = 0;
    for (const struct range *alias = first; alias <= last; alias++) {
        uint64_t merit = symbol_merit(&table->symbols.items[alias->value], &table->scratch);
        if (merit > best_merit) {
            best = *alias;
            best_merit = merit;
        }
    }
    for (struct range *alias = first; alias <= last; alias++)
        alias->value = best.value;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    struct range *last = ranges_find(&table->ranges, address), *first = last;
    if (!last)
        return NULL;
    while (first > table->ranges.items && first[-1].start == last->start &&
           first[-1].value != last->value)
        first--;
    if (first < last)
        settle_aliases(table, first, last);
    return table->symbols.items[last->value].name;
}

void symbol_table_deinit(struct symbol_table *table)
{
    VEC_FREE(&table->ranges);
    VEC_FREE(&table->symbols);
    arena_deinit(&table->names);
    buffer_deinit(&table->scratch);
}
