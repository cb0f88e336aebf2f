#include "symbols/elf/symbol_table.h"

#include "base/cursor.h"
#include "base/vec.h"
#include "symbols/demangle.h"

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
                      struct symbol symbol)
{
    VEC_PUSH(&table->ranges, {start, end, table->symbols.len});
    VEC_PUSH(&table->symbols, symbol);
}

// The string table that a symbol table's header links to, cut after its last NUL.
static struct str elf_symbol_names(const struct elf_file *file, const GElf_Shdr *header)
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
                           const GElf_Sym *symbol, struct str names, bool is_obsolete)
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
        symbol_table_add(table, start, end,
                         (struct symbol){name, (uint8_t)GELF_ST_BIND(symbol->st_info),
                                         symbol->st_size != 0, is_obsolete});
}

// Whether a dynamic symbol is hidden from the linker, by its entry in .gnu.version.
static bool has_old_version(Elf_Data *versions, int symbol)
{
    enum { HIDDEN = 0x8000 };
    GElf_Versym version;
    return versions && gelf_getversym(versions, symbol, &version) && (version & HIDDEN);
}

bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, unsigned type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        struct str names = elf_symbol_names(file, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Data *versions =
            type == SHT_DYNSYM ? elf_getdata(elf_file_section(file, ".gnu.version", &header), NULL)
                               : NULL;
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            add_elf_symbol(table, file, &symbol, names, has_old_version(versions, i));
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

// In .symtab, "name@@VERSION" is the current version of a function and "name@VERSION" an old one.
// This waits until a symbol is wanted, so that most names are never read.
static void drop_version(struct symbol_table *table, struct symbol *symbol)
{
    const char *sign = strchr(symbol->name, '@');
    if (!sign || sign == symbol->name || strchr(symbol->name, '/')) // Go's paths may have one
        return;
    symbol->is_obsolete = sign[1] != '@';
    symbol->name = arena_copy(&table->names, str_between(symbol->name, sign)).ptr;
}

// Higher is better: sized, exported, current, few leading underscores, not weak. C libraries make
// the name in the manual a weak alias, as "write" is of "__GI___libc_write". Then the shortest
// exported name wins, "open" over "open64", or the longest private one, which is perf's choice.
static uint64_t symbol_merit(const struct symbol *symbol, struct buffer *scratch)
{
    struct str name = demangle(symbol->name, false, scratch);
    if (str_starts_with(name, "__GI_")) // glibc's alias for calls within itself
        return 1;
    bool is_exported = symbol->binding != STB_LOCAL;
    uint64_t underscores = 0;
    while (underscores < MIN(name.len, (size_t)UINT8_MAX) && name.ptr[underscores] == '_')
        underscores++;
    return (uint64_t)symbol->has_size << 43 | (uint64_t)is_exported << 42 |
           (uint64_t)!symbol->is_obsolete << 41 | (UINT8_MAX - underscores) << 33 |
           (uint64_t)(symbol->binding != STB_WEAK) << 32 |
           (uint32_t)(is_exported ? ~name.len : name.len);
}

// Makes all the ranges from `first` to `last` stand for the best of their symbols.
static void settle_aliases(struct symbol_table *table, struct range *first, struct range *last)
{
    struct range best = *first;
    uint64_t best_merit = 0;
    for (const struct range *alias = first; alias <= last; alias++) {
        drop_version(table, &table->symbols.items[alias->value]);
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
    drop_version(table, &table->symbols.items[last->value]);
    return table->symbols.items[last->value].name;
}

void symbol_table_deinit(struct symbol_table *table)
{
    VEC_FREE(&table->ranges);
    VEC_FREE(&table->symbols);
    arena_deinit(&table->names);
    buffer_deinit(&table->scratch);
}

enum {
    X86_ENTRY_SIZE = 16,
    X86_SHORT_ENTRY_SIZE = 8,
    ARM_MAX_ENTRY_SIZE = 24,
    ARM_INSTRUCTION = 4
};

void plt_init(struct plt *plt, const struct elf_file *file)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    *plt = (struct plt){0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_section(file, names[i], &header);
        if (section)
            VEC_PUSH(&plt->sections,
                     {header.sh_addr, header.sh_addr + header.sh_size, elf_ndxscn(section)});
    }
    VEC_SORT_BY_KEY(&plt->sections);
}

void plt_deinit(struct plt *plt)
{
    VEC_FREE(&plt->sections);
    VEC_FREE(&plt->slots);
    VEC_FREE(&plt->targets);
}

static struct str code_from(const struct elf_file *file, const struct range *section,
                            uint64_t address)
{
    struct str code = elf_section_bytes(elf_getscn(file->elf, section->value));
    return str_skip(code, MIN(address - section->start, code.len));
}

// The section's head, which PLT entries jump to on a first call, does `stp x16, x30, [sp, #-16]!`.
static int arm_pushed_bytes(struct str code, uint64_t offset)
{
    enum { HEAD_SIZE = 32 };
    bool has_pushed = offset < MIN(code.len, (size_t)HEAD_SIZE) &&
                      str_find(str_first(code, offset), "\xf0\x7b\xbf\xa9");
    return has_pushed ? 16 : 0;
}

int plt_pushed_bytes(const struct plt *plt, const struct elf_file *file, uint64_t address)
{
    const struct range *section = ranges_find(&plt->sections, address);
    if (!section)
        return -1;
    if (file->header.e_machine != EM_X86_64)
        return arm_pushed_bytes(code_from(file, section, section->start), address - section->start);
    // On a first call a PLT entry pushes its number and jumps to the section's head, which pushes
    // too.
    if (str_starts_with(code_from(file, section, section->start), "\xff\x35") &&
        address - section->start < X86_ENTRY_SIZE)
        return address == section->start ? 8 : 16;
    return str_starts_with(code_from(file, section, address), "\xe9") ? 8 : 0;
}

static void plt_add_relocations(struct plt *plt, const struct elf_file *file, Elf_Data *relocations,
                                Elf_Scn *symbols)
{
    GElf_Shdr header;
    struct str names = gelf_getshdr(symbols, &header) ? elf_symbol_names(file, &header) : STR("");
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        struct plt_target target = {.resolver = (uint64_t)relocation.r_addend};
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        int number = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if (number && gelf_getsym(elf_getdata(symbols, NULL), number, &symbol) &&
            symbol.st_name < names.len)
            target.name = names.ptr + symbol.st_name;
        else if (type != R_X86_64_IRELATIVE && type != R_AARCH64_IRELATIVE)
            continue;
        VEC_PUSH(&plt->slots, {relocation.r_offset, relocation.r_offset + 1, plt->targets.len});
        VEC_PUSH(&plt->targets, target);
    }
}

static void plt_read_slots(struct plt *plt, const struct elf_file *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            plt_add_relocations(plt, file, elf_getdata(section, NULL),
                                elf_getscn(file->elf, header.sh_link));
    }
    VEC_SORT_BY_KEY(&plt->slots);
    plt->has_slots = true;
}

// A PLT entry is `jmp *slot(%rip)`, perhaps after `endbr64` and with the `bnd` prefix.
static uint64_t x86_slot(const struct elf_file *file, const struct range *section, uint64_t address)
{
    GElf_Shdr header;
    bool is_short = gelf_getshdr(elf_getscn(file->elf, section->value), &header) &&
                    header.sh_entsize == X86_SHORT_ENTRY_SIZE;
    uint64_t start = address - (address - section->start) %
                                   (uint64_t)(is_short ? X86_SHORT_ENTRY_SIZE : X86_ENTRY_SIZE);
    struct cursor code = cursor_of(code_from(file, section, start));
    struct cursor ahead = code;
    if (str_is(cursor_str(&ahead, 4), "\xf3\x0f\x1e\xfa"))
        code = ahead;
    ahead = code;
    if (cursor_u8(&ahead) == 0xf2)
        code = ahead;
    if (!str_is(cursor_str(&code, 2), "\xff\x25"))
        return 0;
    int32_t distance = (int32_t)cursor_u32le(&code);
    return code.failed ? 0 : start + cursor_offset(&code) + (uint64_t)distance;
}

// A PLT entry starts with `adrp x16, page` and `ldr x17, [x16, offset]`.
static uint64_t arm_slot(const struct elf_file *file, const struct range *section, uint64_t address)
{
    for (uint64_t back = 0; back < ARM_MAX_ENTRY_SIZE && back <= address - section->start;
         back += ARM_INSTRUCTION) {
        uint64_t start = (address - back) & ~(uint64_t)(ARM_INSTRUCTION - 1);
        struct cursor code = cursor_of(code_from(file, section, start));
        uint32_t adrp = cursor_u32le(&code), load = cursor_u32le(&code);
        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        pages = (pages ^ 0x100000) - 0x100000; // 21 bits, signed
        return ((start >> 12) + pages) << 12 | (uint64_t)(load >> 10 & 0xfff) * sizeof(uint64_t);
    }
    return 0;
}

const char *plt_find_target(struct plt *plt, const struct elf_file *file,
                            struct symbol_table *symbols, uint64_t address)
{
    const struct range *section = ranges_find(&plt->sections, address);
    if (!section)
        return NULL;
    if (!plt->has_slots)
        plt_read_slots(plt, file);
    const struct range *slot = NULL;
    if (file->header.e_machine == EM_X86_64)
        slot = ranges_find(&plt->slots, x86_slot(file, section, address));
    else if (file->header.e_machine == EM_AARCH64)
        slot = ranges_find(&plt->slots, arm_slot(file, section, address));
    if (!slot)
        return NULL;
    const struct plt_target *target = &plt->targets.items[slot->value];
    return target->name ? target->name : symbol_table_find(symbols, target->resolver);
}

// Where the search for a name can start among the dynamic symbols, which are in order of their
// buckets in .gnu.hash. A large program has tens of thousands.
static uint32_t first_in_bucket(const struct elf_file *file, struct str name)
{
    enum { BUCKET_COUNT, FILTER_SIZE = 2, HEADER_SIZE = 4 };
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".gnu.hash", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    size_t count = data && data->d_buf ? data->d_size / sizeof(uint32_t) : 0;
    const uint32_t *words = count >= HEADER_SIZE ? data->d_buf : NULL;
    if (!words || data->d_type != ELF_T_GNUHASH || !words[BUCKET_COUNT])
        return 0;
    uint32_t hash = 5381;
    for (size_t i = 0; i < name.len; i++)
        hash = hash * 33 + (uint8_t)name.ptr[i];
    uint64_t place = HEADER_SIZE + 2 * (uint64_t)words[FILTER_SIZE] + hash % words[BUCKET_COUNT];
    return place < count ? words[place] : 0;
}

bool elf_find_symbol(const struct elf_file *file, struct str name, uint64_t *address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
            continue;
        struct str names = elf_symbol_names(file, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        int first = header.sh_type == SHT_DYNSYM ? (int)first_in_bucket(file, name) : 0;
        for (int i = first; data && gelf_getsym(data, i, &symbol); i++) {
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.len &&
                str_is(name, names.ptr + symbol.st_name)) {
                *address = symbol.st_value;
                return true;
            }
        }
    }
    return false;
}

bool elf_holds_address(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

const char *elf_find_variable(const struct elf_file *file, uint64_t address, uint64_t *inside)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
            continue;
        struct str names = elf_symbol_names(file, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            *inside = address - symbol.st_value;
            if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
                *inside < symbol.st_size && symbol.st_name < names.len)
                return names.ptr + symbol.st_name;
        }
    }
    return NULL;
}

// A mapping starts at a page, and so perhaps a little before its segment.
bool elf_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            offset < segment.p_offset + segment.p_filesz) {
            *address = segment.p_vaddr - segment.p_offset + offset;
            return true;
        }
    }
    return false;
}
