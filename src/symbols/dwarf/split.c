#include "symbols/dwarf/split.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "symbols/dwarf/sections.h"

// The sections of a split unit. libdw reads those before PART_RANGE_LISTS.
enum part { PART_ENTRIES, PART_ABBREVIATIONS, PART_OFFSETS, PART_STRINGS, PART_RANGE_LISTS, PARTS };

static const struct {
    const char *section;
    uint32_t column; // its DW_SECT number in a package's index; 0 if all units share the section
} part_kinds[PARTS] = {
    {".debug_info.dwo", 1}, {".debug_abbrev.dwo", 3},   {".debug_str_offsets.dwo", 6},
    {".debug_str.dwo", 0},  {".debug_rnglists.dwo", 8},
};

struct split_unit {
    uint64_t id;
    uint16_t version;
    uint8_t address_size, offset_size;
    uint64_t base_address;
    struct str addresses, ranges; // the skeleton's shares of .debug_addr and .debug_ranges

    struct elf_file *file; // NULL if the unit is in the package
    struct str parts[PARTS];
    struct elf_file *view; // what libdw sees
    Dwarf *dwarf;
    Dwarf_Die root;
};

static struct str skip_bytes(struct str bytes, uint64_t count)
{
    return str_skip(bytes, MIN(count, bytes.len));
}

// Opening a unit.

// An ELF file that has only the parts as its sections, and borrows their contents.
static struct elf_file *view_new(const struct str *parts)
{
    enum { NAMES = PART_RANGE_LISTS + 1, NAME_SIZE = 32 };
    struct view_image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[NAMES + 1];
        char names[NAMES][NAME_SIZE];
    } image = {.header = {
                   .e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct view_image, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = NAMES + 1,
                   .e_shstrndx = NAMES,
               }};
    for (uint32_t i = 1; i < NAMES; i++) {
        memcpy(image.names[i], part_kinds[i - 1].section, strlen(part_kinds[i - 1].section));
        image.sections[i] = (Elf64_Shdr){i * NAME_SIZE, SHT_PROGBITS, .sh_size = 1};
    }
    image.sections[NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                         .sh_offset = offsetof(struct view_image, names),
                                         .sh_size = sizeof image.names};
    struct elf_file *view = elf_file_copy((struct str){(const char *)&image, sizeof image});
    for (size_t i = 1; view && i < NAMES; i++)
        elf_section_set_bytes(elf_getscn(view->elf, i), parts[i - 1]);
    return view;
}

static void unit_close_view(struct split_unit *unit)
{
    dwarf_end(unit->dwarf);
    elf_file_free(unit->view);
    unit->dwarf = NULL;
    unit->view = NULL;
}

// Whether the parts hold the unit.
static bool unit_open_view(struct split_unit *unit)
{
    unit->view = view_new(unit->parts);
    unit->dwarf = unit->view ? dwarf_begin_elf(unit->view->elf, DWARF_C_READ, NULL) : NULL;
    uint64_t id;
    for (Dwarf_CU *next = NULL;
         unit->dwarf && !dwarf_get_units(unit->dwarf, next, &next, NULL, NULL, &unit->root, NULL);)
        if (unit->root.addr && !dwarf_cu_info(next, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
            id == unit->id)
            return true;
    unit_close_view(unit);
    return false;
}

static struct str unpacked(struct elf_file *file, Elf_Scn *section)
{
    return section && elf_file_decompress(file, section) ? elf_section_bytes(section) : STR("");
}

static void unit_take_sections(struct split_unit *unit, struct elf_file *file)
{
    GElf_Shdr header;
    for (size_t i = 0; i < PARTS; i++)
        unit->parts[i] = unpacked(file, elf_file_section(file, part_kinds[i].section, &header));
    unit->parts[PART_STRINGS] = sections_whole_strings(unit->parts[PART_STRINGS]);
}

static bool unit_open_file(struct split_unit *unit, const char *path)
{
    struct elf_file *file = elf_file_open(path);
    if (!file)
        return false;
    unit_take_sections(unit, file);
    // With -fdebug-types-section, each type has a section of the same name as the unit's.
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            strcmp(elf_file_section_name(file, &header), part_kinds[PART_ENTRIES].section) != 0)
            continue;
        unit->parts[PART_ENTRIES] = unpacked(file, section);
        if (unit_open_view(unit)) {
            unit->file = file;
            return true;
        }
    }
    elf_file_free(file);
    return false;
}

// Returns 0 beyond the table's end.
static uint64_t table_item(struct str table, uint64_t index, size_t size)
{
    struct cursor in = cursor_of(table);
    cursor_take(&in, index <= table.len ? index * size : UINT64_MAX);
    return cursor_little_endian(&in, size);
}

// The index is a hash table from ids to rows, which give a unit's share of each section (7.3.5.3).
static bool unit_open_in_package(struct split_unit *unit, struct elf_file *package)
{
    GElf_Shdr header;
    struct cursor in =
        cursor_of(unpacked(package, elf_file_section(package, ".debug_cu_index", &header)));
    cursor_u32le(&in); // versions 2 and 5 agree in all that is read here
    uint64_t columns = cursor_u32le(&in), units = cursor_u32le(&in), slots = cursor_u32le(&in);
    struct str ids = cursor_str(&in, 8 * slots), rows = cursor_str(&in, 4 * slots);
    struct str kinds = cursor_str(&in, 4 * columns);
    struct str offsets = cursor_str(&in, kinds.len * units), sizes = cursor_str(&in, offsets.len);
    uint64_t row = 0, slot = unit->id, step = unit->id >> 32 | 1;
    for (uint64_t tries = 0; !in.failed && !row && tries < slots; tries++, slot += step)
        if (table_item(ids, slot & (slots - 1), 8) == unit->id)
            row = table_item(rows, slot & (slots - 1), 4);
    if (!row)
        return false;

    unit_take_sections(unit, package);
    for (uint64_t column = 0; column < columns; column++)
        for (size_t i = 0; i < PARTS; i++) {
            if (!part_kinds[i].column || part_kinds[i].column != table_item(kinds, column, 4))
                continue;
            uint64_t cell = (row - 1) * columns + column;
            struct str rest = skip_bytes(unit->parts[i], table_item(offsets, cell, 4));
            unit->parts[i] = str_first(rest, MIN(rest.len, table_item(sizes, cell, 4)));
        }
    return unit_open_view(unit);
}

// Searching for it.

PRINTF_LIKE(3)
static bool try_package(struct split_files *files, struct split_unit *unit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = memory_vprintf(format, arguments);
    va_end(arguments);
    struct elf_file *package = elf_file_open(path);
    if (package && unit_open_in_package(unit, package))
        files->package = package;
    else
        elf_file_free(package);
    return files->package != NULL;
}

// A package is named after its binary, and lies beside that or its debug file.
static bool find_in_package(struct split_files *files, struct split_unit *unit)
{
    if (files->package)
        return unit_open_in_package(unit, files->package);
    const char *name = str_base_name(str_of(files->path)).ptr;
    VEC_EACH (folder, &files->options->debug_dirs)
        if (try_package(files, unit, "%s/%s.dwp", *folder, name))
            return true;
    struct str actual = str_of(files->file->path ? files->file->path : files->path);
    struct str folder = str_drop_last(actual, str_base_name(actual).len);
    return try_package(files, unit, "%s.dwp", actual.ptr) ||
           try_package(files, unit, "%.*s%s.dwp", STR_ARGS(folder), name) ||
           (files->root && try_package(files, unit, "%s/%s.dwp", files->root, files->path)) ||
           try_package(files, unit, "%s.dwp", files->path);
}

enum { MAX_FOLDERS = 12 }; // how far up from a binary, and down to a .dwo file, the search goes

// A prefix map replaces the start of `path`, so each of its ends is tried below the folder.
static bool find_below(struct split_unit *unit, struct str folder, const char *path)
{
    size_t tries = 0;
    for (size_t at = strlen(path); at-- && tries < MAX_FOLDERS;) {
        if (at && path[at - 1] != '/')
            continue;
        tries++;
        AUTO_FREE char *candidate = memory_printf("%.*s/%s", STR_ARGS(folder), path + at);
        if (unit_open_file(unit, candidate))
            return true;
    }
    return false;
}

// The build's folder is most often one of those that hold the binary.
static bool find_around(struct split_unit *unit, const char *root, const char *binary,
                        const char *path)
{
    struct str rest = str_of(binary);
    const char *slash;
    for (size_t up = 0; up < MAX_FOLDERS && (slash = str_find_last_char(rest, '/')); up++) {
        rest = str_between(rest.ptr, slash);
        AUTO_FREE char *folder = memory_printf("%s%.*s", root, STR_ARGS(rest));
        if (find_below(unit, str_of(folder), path))
            return true;
    }
    return false;
}

static bool find_file(const struct split_files *files, struct split_unit *unit, const char *path)
{
    if (unit_open_file(unit, path))
        return true;
    VEC_EACH (folder, &files->options->debug_dirs)
        if (find_below(unit, str_of(*folder), path))
            return true;
    VEC_EACH (move, &files->options->source_moves)
        if (find_below(unit, move->to, path))
            return true;
    return find_around(unit, "", files->path, path) ||
           (files->root && find_around(unit, files->root, files->path, path)) ||
           (files->file->path && find_around(unit, "", files->file->path, path));
}

// An attribute has one name in DWARF 5, and another in GNU's extension.
static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned name, unsigned gnu_name,
                                         Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, dwarf_hasattr(die, name) ? name : gnu_name, attribute);
}

// The rest of a section, from the offset that an attribute gives.
static struct str share_of(const struct split_files *files, const char *kind, Dwarf_Attribute *base)
{
    Dwarf_Word offset;
    return skip_bytes(sections_find(files->file, kind),
                      dwarf_formudata(base, &offset) ? 0 : offset);
}

struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(
        either_attribute(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return NULL;
    struct split_unit *unit = NEW(struct split_unit, 1);
    dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &unit->id, &unit->address_size,
                  &unit->offset_size);
    unit->address_size = MIN(unit->address_size, (uint8_t)sizeof(uint64_t));
    dwarf_lowpc(skeleton, &unit->base_address);
    unit->addresses =
        share_of(files, "addr",
                 either_attribute(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));
    unit->ranges =
        share_of(files, "ranges", dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));

    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    bool is_in_folder = folder && *folder && name[0] != '/';
    AUTO_FREE char *path =
        memory_printf("%s%s%s", is_in_folder ? folder : "", is_in_folder ? "/" : "", name);
    if (find_in_package(files, unit) || find_file(files, unit, path))
        return unit;
    if (!files->missing)
        files->missing = memory_printf("%s", path);
    free(unit);
    return NULL;
}

void split_unit_free(struct split_unit *unit)
{
    if (!unit)
        return;
    unit_close_view(unit);
    elf_file_free(unit->file);
    free(unit);
}

void split_files_deinit(struct split_files *files)
{
    elf_file_free(files->package);
    free(files->missing);
}

Dwarf_Die split_unit_root(const struct split_unit *unit)
{
    return unit->root;
}

// Addresses.

static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
    return table_item(unit->addresses, index, unit->address_size);
}

// Pairs of addresses, in the binary (DWARF 4, 2.17.3).
static void add_old_list(const struct split_unit *unit, uint64_t offset, uint64_t value,
                         range_list *ranges)
{
    struct cursor in = cursor_of(skip_bytes(unit->ranges, offset));
    uint64_t base = unit->base_address,
             sets_base = unit->address_size == 8 ? UINT64_MAX : UINT32_MAX;
    for (;;) {
        uint64_t start = cursor_little_endian(&in, unit->address_size);
        uint64_t end = cursor_little_endian(&in, unit->address_size);
        if (in.failed || (!start && !end))
            return;
        if (start == sets_base)
            base = end;
        else
            VEC_PUSH(ranges, {base + start, base + end, value});
    }
}

// DWARF 5, 2.17.3. A split unit has no relocations, so it can't use the kinds that hold addresses.
static void add_list(const struct split_unit *unit, struct str list, uint64_t value,
                     range_list *ranges)
{
    struct cursor in = cursor_of(list);
    uint64_t base = unit->base_address;
    for (unsigned kind; (kind = cursor_u8(&in)) && kind <= DW_RLE_offset_pair;) {
        uint64_t first = cursor_varint(&in);
        if (kind == DW_RLE_base_addressx) {
            base = address_at(unit, first);
            continue;
        }
        uint64_t second = cursor_varint(&in);
        uint64_t from = kind == DW_RLE_offset_pair ? base : address_at(unit, first);
        uint64_t start = kind == DW_RLE_offset_pair ? from + first : from;
        uint64_t end = kind == DW_RLE_startx_endx ? address_at(unit, second) : from + second;
        VEC_PUSH(ranges, {start, end, value});
    }
}

static void add_listed_ranges(const struct split_unit *unit, const Dwarf_Attribute *attribute,
                              uint64_t value, range_list *ranges)
{
    // libdw would check the offset against a section that it doesn't have.
    struct str entries = unit->parts[PART_ENTRIES], lists = unit->parts[PART_RANGE_LISTS];
    struct cursor in =
        cursor_of(skip_bytes(entries, (uintptr_t)attribute->valp - (uintptr_t)entries.ptr));
    if (attribute->form == DW_FORM_rnglistx) {
        struct str table = skip_bytes(lists, unit->offset_size == 8 ? 20 : 12); // after the header
        uint64_t offset = table_item(table, cursor_varint(&in), unit->offset_size);
        add_list(unit, skip_bytes(table, offset), value, ranges);
        return;
    }
    uint64_t offset = cursor_little_endian(&in, unit->offset_size);
    if (unit->version < 5)
        add_old_list(unit, offset, value, ranges);
    else
        add_list(unit, skip_bytes(lists, offset), value, ranges);
}

void split_unit_add_ranges(const struct split_unit *unit, Dwarf_Die *die, uint64_t value,
                           range_list *ranges)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, size;
    if (dwarf_attr(die, DW_AT_ranges, &attribute))
        add_listed_ranges(unit, &attribute, value, ranges);
    else if (!dwarf_formudata(dwarf_attr(die, DW_AT_low_pc, &attribute), &index) &&
             !dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &attribute), &size))
        VEC_PUSH(ranges, {address_at(unit, index), address_at(unit, index) + size, value});
}
