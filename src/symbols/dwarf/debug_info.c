#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/vec.h"
#include "symbols/dwarf/line_header.h"
#include "symbols/ranges.h"

enum {
    DEEPEST_NESTING = 1024,
    FAULT_AROUND = 64 << 10, // what the kernel maps in when one byte of a file is touched
    MAX_RESIDENT = 2 << 20,  // of .debug_info
};

typedef VEC(Dwarf_Die) die_list;

// Entries by the addresses that they cover.
struct die_index {
    range_list ranges; // of indexes into `dies`
    die_list dies;
};

// Most functions are defined at the top of a unit or in a namespace. Looking inside types and
// other functions, for lambdas and the like, costs more and is put off until it is needed.
enum search_depth { NOT_SEARCHED, SEARCHED_NAMESPACES, SEARCHED_ALL };

struct unit {
    struct die_index functions;
    enum search_depth depth;
};

struct debug_info {
    Dwarf *dwarf, *supplement;
    struct elf_file *file;
    struct str entries;   // .debug_info
    size_t touched_bytes; // of those, since their memory was last given back
    bool with_lines, has_units;
    struct die_index unit_index;
    struct unit *units;     // in the order of `unit_index.dies`
    const void *function;   // the entry that was last looked into
    struct die_index calls; // those inlined into it, each before the ones that it holds; unsorted
    die_list path;          // scratch for walks
};

static struct str dwarf_section_kind(const char *name)
{
    struct str rest = str_of(name);
    if (str_starts_with(rest, ".debug_"))
        return str_skip(rest, strlen(".debug_"));
    return str_starts_with(rest, ".zdebug_") ? str_skip(rest, strlen(".zdebug_")) : STR("");
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    static const char *const names[] = {".debug_info", ".zdebug_info", ".debug_frame"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_file_section(file, names[i], &header))
            return true;
    return false;
}

static bool is_section_needed(struct str kind, bool with_lines)
{
    static const char *const needed[] = {"info", "abbrev", "str",      "str_offsets", "line_str",
                                         "addr", "ranges", "rnglists", "frame",       "aranges"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (str_is(kind, needed[i]))
            return true;
    return with_lines && str_is(kind, "line");
}

// libdw trusts that a string section ends in a NUL.
static void end_strings(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    while (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
        data->d_size--;
}

// libdw decompresses every debug section that it sees, so those that aren't needed are hidden from
// it.
static Dwarf *dwarf_open(struct elf_file *file, bool with_lines)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = elf_file_section_name(file, &header);
        struct str kind = dwarf_section_kind(name);
        if (!kind.len)
            continue;
        if (!is_section_needed(kind, with_lines) || !elf_file_decompress(file, section)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (!strcmp(name, ".debug_str") || !strcmp(name, ".debug_line_str")) {
            end_strings(section);
        }
    }
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

struct debug_info *debug_info_new(struct elf_file *file, struct elf_file *supplement,
                                  bool with_lines)
{
    Dwarf *dwarf = dwarf_open(file, with_lines);
    if (!dwarf)
        return NULL;
    struct debug_info *info = NEW(struct debug_info, 1);
    *info = (struct debug_info){.dwarf = dwarf, .file = file, .with_lines = with_lines};
    GElf_Shdr header;
    info->entries = elf_section_bytes(elf_file_section(file, ".debug_info", &header));
    if (supplement && (info->supplement = dwarf_open(supplement, with_lines)))
        dwarf_setalt(dwarf, info->supplement);
    return info;
}

static void die_index_deinit(struct die_index *index)
{
    VEC_FREE(&index->ranges);
    VEC_FREE(&index->dies);
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->unit_index.dies.len; i++)
        die_index_deinit(&info->units[i].functions);
    free(info->units);
    die_index_deinit(&info->unit_index);
    die_index_deinit(&info->calls);
    VEC_FREE(&info->path);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement);
    free(info);
}

Dwarf_CFI *debug_info_unwind_rules(struct debug_info *info)
{
    return dwarf_getcfi(info->dwarf);
}

static void note_touched(struct debug_info *info, size_t size)
{
    info->touched_bytes += size;
    if (info->touched_bytes < MAX_RESIDENT)
        return;
    elf_file_release(info->file, info->entries);
    info->touched_bytes = 0;
}

static void die_index_add(struct die_index *index, Dwarf_Die *die)
{
    if (!dwarf_hasattr(die, DW_AT_high_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return; // most are only declarations, and this asks just their abbreviation
    size_t before = index->ranges.len;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end) // linkers move the code that they discard to address 0
            VEC_PUSH(&index->ranges, {start, end, index->dies.len});
    if (index->ranges.len > before)
        VEC_PUSH(&index->dies, *die);
}

// What to collect below an entry, and which entries to look inside.
struct walk {
    int wanted_tag;
    bool (*enters)(int tag);
};

static bool is_namespace(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool is_block(int tag)
{
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool may_hold_functions(int tag)
{
    return is_namespace(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

// Moves to the next entry that isn't below the current one, climbing `path` as needed.
static bool walk_advance(die_list *path, Dwarf_Die *die)
{
    const char *visited = die->addr;
    while (dwarf_siblingof(die, die) != 0) {
        if (!path->len)
            return false;
        *die = path->items[--path->len];
    }
    // Damaged sibling links could otherwise have the same entries walked again and again.
    return (const char *)die->addr > visited;
}

static void die_index_fill(struct debug_info *info, struct die_index *index, Dwarf_Die *root,
                           struct walk walk)
{
    die_list *path = &info->path;
    const char *reached = root->addr;
    index->ranges.len = index->dies.len = path->len = 0;
    note_touched(info, FAULT_AROUND / 4); // neighbours share the pages
    Dwarf_Die die, child;
    for (bool has_more = dwarf_child(root, &die) == 0; has_more;) {
        if ((const char *)die.addr - reached >= FAULT_AROUND) {
            note_touched(info, FAULT_AROUND);
            reached = die.addr;
        }
        int tag = dwarf_tag(&die);
        if (tag == walk.wanted_tag)
            die_index_add(index, &die);
        if (walk.enters(tag) && path->len < DEEPEST_NESTING && dwarf_child(&die, &child) == 0) {
            VEC_PUSH(path, die);
            die = child;
        } else {
            has_more = walk_advance(path, &die);
        }
    }
}

// An entry of .debug_aranges.
struct listed_range {
    uint64_t unit; // the offset of its entry
    uint64_t start, size;
};

typedef VEC(struct listed_range) listed_ranges;

static listed_ranges read_listed_ranges(Dwarf *dwarf)
{
    listed_ranges listed = {0};
    Dwarf_Aranges *table;
    size_t count;
    if (dwarf_getaranges(dwarf, &table, &count))
        return listed;
    for (size_t i = 0; i < count; i++) {
        struct listed_range range;
        if (!dwarf_getarangeinfo(dwarf_onearange(table, i), &range.start, &range.size, &range.unit))
            VEC_PUSH(&listed, range);
    }
    VEC_SORT_BY_KEY(&listed);
    return listed;
}

// Clang writes no .debug_aranges, so a unit that isn't listed there is asked what it covers.
static void index_units(struct debug_info *info)
{
    struct die_index *index = &info->unit_index;
    listed_ranges listed = read_listed_ranges(info->dwarf);
    size_t next = 0;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        if (!die.addr)
            continue;
        note_touched(info, FAULT_AROUND);
        size_t before = index->ranges.len;
        uint64_t offset = dwarf_dieoffset(&die);
        for (; next < listed.len && listed.items[next].unit <= offset; next++) {
            const struct listed_range *range = &listed.items[next];
            if (range->unit == offset && range->start)
                VEC_PUSH(&index->ranges,
                         {range->start, range->start + range->size, index->dies.len});
        }
        if (index->ranges.len > before)
            VEC_PUSH(&index->dies, die);
        else
            die_index_add(index, &die);
    }
    VEC_FREE(&listed);
    VEC_SORT_BY_KEY(&info->unit_index.ranges);
    info->units = NEW(struct unit, info->unit_index.dies.len + 1);
    info->has_units = true;
}

// With -gsplit-dwarf a unit is only a skeleton, and its entries are in a .dwo file.
static Dwarf_Die unit_contents(Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    bool is_split = !dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
                    type == DW_UT_skeleton && split.addr;
    return is_split ? split : *unit;
}

static Dwarf_Die *find_function(struct debug_info *info, size_t unit_number, uint64_t address)
{
    struct unit *unit = &info->units[unit_number];
    const struct range *range;
    while (!(range = ranges_find(&unit->functions.ranges, address))) {
        if (unit->depth == SEARCHED_ALL)
            return NULL;
        unit->depth++;
        struct walk walk = {DW_TAG_subprogram,
                            unit->depth == SEARCHED_ALL ? may_hold_functions : is_namespace};
        Dwarf_Die root = unit_contents(&info->unit_index.dies.items[unit_number]);
        die_index_fill(info, &unit->functions, &root, walk);
        VEC_SORT_BY_KEY(&unit->functions.ranges);
    }
    return &unit->functions.dies.items[range->value];
}

static const char *function_name(Dwarf_Die *die)
{
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(kinds) && !name; i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));
    return name;
}

static uint32_t start_line(const struct debug_info *info, Dwarf_Die *function)
{
    int line;
    return info->with_lines && !dwarf_decl_line(function, &line) ? (uint32_t)line : 0;
}

static void frame_set_source(struct code_frame *frame, Dwarf_Die *unit, const char *file,
                             uint64_t line)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    // A relative folder, as reproducible builds have, is already part of the file's name.
    frame->folder = file && file[0] != '/' && folder && folder[0] == '/' ? folder : NULL;
    frame->file = file;
    frame->line = line <= UINT32_MAX ? (uint32_t)line : 0;
}

static void frame_set_call_site(struct code_frame *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
        line = 0;
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
        !dwarf_getsrcfiles(unit, &files, NULL))
        frame_set_source(caller, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

static void add_inlined_calls(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *function,
                              uint64_t address, code_frame_list *frames)
{
    if (info->function != function->addr) {
        info->function = function->addr;
        die_index_fill(info, &info->calls, function,
                       (struct walk){DW_TAG_inlined_subroutine, is_block});
    }
    VEC_EACH (range, &info->calls.ranges) {
        if (!range_holds(range, address))
            continue;
        Dwarf_Die *call = &info->calls.dies.items[range->value];
        const char *name = function_name(call);
        if (!name)
            continue;
        if (info->with_lines)
            frame_set_call_site(&VEC_LAST(frames), unit, call);
        VEC_PUSH(frames, {.function = name, .start_line = start_line(info, call)});
    }
}

void debug_info_expand(struct debug_info *info, uint64_t address, code_frame_list *frames)
{
    if (!info->has_units)
        index_units(info);
    const struct range *range = ranges_find(&info->unit_index.ranges, address);
    if (!range)
        return;
    Dwarf_Die *unit = &info->unit_index.dies.items[range->value];
    Dwarf_Die *function = find_function(info, range->value, address);
    if (function) {
        if (!VEC_LAST(frames).function)
            VEC_LAST(frames).function = function_name(function);
        VEC_LAST(frames).start_line = start_line(info, function);
        add_inlined_calls(info, unit, function, address, frames);
    }
    int line;
    Dwarf_Line *row = info->with_lines ? dwarf_getsrc_die(unit, address) : NULL;
    if (row && !dwarf_lineno(row, &line))
        frame_set_source(&VEC_LAST(frames), unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

struct str debug_info_digest(struct debug_info *info, uint64_t address, const char *file)
{
    const struct range *range = ranges_find(&info->unit_index.ranges, address);
    Dwarf_Die *unit = range ? &info->unit_index.dies.items[range->value] : NULL;
    GElf_Shdr header;
    struct str tables = elf_section_bytes(elf_file_section(info->file, ".debug_line", &header));
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    Dwarf_Files *files;
    size_t count;
    if (!unit || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) ||
        offset >= tables.len || dwarf_getsrcfiles(unit, &files, &count))
        return STR("");
    for (size_t number = 0; number < count; number++)
        if (dwarf_filesrc(files, number, NULL, NULL) == file)
            return line_header_digest(str_skip(tables, offset), number);
    return STR("");
}
