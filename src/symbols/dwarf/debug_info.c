#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/vec.h"
#include "symbols/dwarf/function_name.h"
#include "symbols/dwarf/line_header.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/sections.h"
#include "symbols/dwarf/split.h"
#include "symbols/ranges.h"

enum {
    FAULT_AROUND = 64 << 10, // what the kernel maps in when one byte of a file is touched
    MAX_RESIDENT = 2 << 20,  // of .debug_info
};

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
    struct split_unit *split; // NULL unless the unit is a skeleton whose entries were found
    bool has_lines;           // they were looked for
    struct line_table lines;
};

struct debug_info {
    Dwarf *dwarf, *supplement;
    struct elf_file *file;
    struct str entries;   // .debug_info
    size_t touched_bytes; // of those, since their memory was last given back
    uint64_t code_start;  // linkers move the code that they discard below this, mostly to 0
    struct split_files split_files;
    struct function_names names;
    bool with_lines, has_units;
    struct die_index unit_index;
    struct unit *units;     // in the order of `unit_index.dies`
    const void *function;   // the entry that was last looked into
    struct die_index calls; // those inlined into it, each before the ones that it holds; unsorted
    struct scanner scanner;
    die_list found; // by the last scan
};

bool elf_file_has_dwarf(const struct elf_file *file)
{
    static const char *const names[] = {".debug_info", ".zdebug_info", ".debug_frame"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_file_section(file, names[i], &header))
            return true;
    return false;
}

static uint64_t find_code_start(const struct elf_file *file)
{
    uint64_t start = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            start = MIN(start, header.sh_addr);
    return start && start < UINT64_MAX ? start : 1;
}

struct debug_info *debug_info_new(struct elf_file *file, struct elf_file *supplement,
                                  struct binary_origin origin, bool with_lines)
{
    Dwarf *dwarf = sections_open(file, with_lines);
    if (!dwarf)
        return NULL;
    struct debug_info *info = NEW(struct debug_info, 1);
    *info = (struct debug_info){.dwarf = dwarf, .file = file, .with_lines = with_lines};
    info->entries = sections_find(file, "info");
    info->code_start = find_code_start(file);
    info->split_files = (struct split_files){origin.options, origin.root, origin.path, file};
    if (supplement && (info->supplement = sections_open(supplement, with_lines)))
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
    for (size_t i = 0; i < info->unit_index.dies.len; i++) {
        die_index_deinit(&info->units[i].functions);
        split_unit_free(info->units[i].split);
        line_table_deinit(&info->units[i].lines);
    }
    split_files_deinit(&info->split_files);
    function_names_deinit(&info->names);
    free(info->units);
    die_index_deinit(&info->unit_index);
    die_index_deinit(&info->calls);
    scanner_deinit(&info->scanner);
    VEC_FREE(&info->found);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement);
    free(info);
}

void debug_info_move(struct debug_info *info, struct binary_origin origin)
{
    info->split_files.options = origin.options;
    info->split_files.root = origin.root;
    info->split_files.path = origin.path;
}

bool debug_info_is_split(const struct debug_info *info)
{
    for (size_t i = 0; i < info->unit_index.dies.len; i++)
        if (info->units[i].split)
            return true;
    return info->split_files.missing;
}

Dwarf_CFI *debug_info_unwind_rules(struct debug_info *info)
{
    return dwarf_getcfi(info->dwarf);
}

const char *debug_info_missing_file(const struct debug_info *info)
{
    return info->split_files.missing;
}

static void note_touched(struct debug_info *info, size_t size)
{
    info->touched_bytes += size;
    if (info->touched_bytes < MAX_RESIDENT)
        return;
    elf_file_release(info->file, info->entries);
    info->touched_bytes = 0;
}

// `split` is the unit of `die` if that is a split one, and otherwise NULL.
static void die_index_add(const struct debug_info *info, struct die_index *index,
                          const struct split_unit *split, Dwarf_Die *die)
{
    range_list *ranges = &index->ranges;
    size_t before = ranges->len, kept = before;
    Dwarf_Addr base, start, end;
    if (split)
        split_unit_add_ranges(split, die, index->dies.len, ranges);
    else
        for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
            VEC_PUSH(ranges, {start, end, index->dies.len});
    for (size_t i = before; i < ranges->len; i++)
        if (info->code_start <= ranges->items[i].start &&
            ranges->items[i].start < ranges->items[i].end)
            ranges->items[kept++] = ranges->items[i];
    ranges->len = kept;
    if (kept > before)
        VEC_PUSH(&index->dies, *die);
}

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

static void die_index_fill(struct debug_info *info, struct die_index *index,
                           const struct split_unit *split, Dwarf_Die *root, struct scan scan)
{
    index->ranges.len = index->dies.len = 0;
    size_t passed = scanner_find(&info->scanner, root, scan, &info->found);
    VEC_EACH (die, &info->found)
        die_index_add(info, index, split, die);
    note_touched(info, passed + FAULT_AROUND / 4); // neighbours share the pages
}

// An entry of .debug_aranges.
struct listed_range {
    uint64_t unit; // the offset of its header
    uint64_t start, size;
};

typedef VEC(struct listed_range) listed_ranges;

// Adds one unit's set of ranges (DWARF 5, section 6.1.2). libdw would sort them, and take far
// longer.
static void read_listed_set(struct cursor *sets, listed_ranges *listed)
{
    size_t start = cursor_offset(sets);
    uint64_t length = cursor_u32le(sets);
    size_t offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    struct cursor in = cursor_part(sets, length == UINT32_MAX ? cursor_u64le(sets) : length);
    unsigned version = cursor_u16le(&in);
    uint64_t unit = cursor_little_endian(&in, offset_size);
    size_t address_size = cursor_u8(&in), segment_size = cursor_u8(&in);
    if (version != 2 || (address_size != 4 && address_size != 8) || segment_size)
        return;
    cursor_take(&in, (start - cursor_offset(&in)) % (2 * address_size)); // pairs are aligned
    while (cursor_left(&in) >= 2 * address_size) {
        uint64_t address = cursor_little_endian(&in, address_size);
        VEC_PUSH(listed, {unit, address, cursor_little_endian(&in, address_size)});
    }
}

static listed_ranges read_listed_ranges(const struct elf_file *file)
{
    listed_ranges listed = {0};
    for (struct cursor sets = cursor_of(sections_find(file, "aranges")); cursor_left(&sets);)
        read_listed_set(&sets, &listed);
    VEC_SORT_BY_KEY(&listed);
    return listed;
}

// Clang writes no .debug_aranges, so a unit that isn't listed there is asked what it covers.
static void index_units(struct debug_info *info)
{
    struct die_index *index = &info->unit_index;
    listed_ranges listed = read_listed_ranges(info->file);
    size_t next = 0;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        if (!die.addr)
            continue;
        note_touched(info, FAULT_AROUND);
        size_t before = index->ranges.len;
        uint64_t offset = dwarf_dieoffset(&die) - dwarf_cuoffset(&die);
        for (; next < listed.len && listed.items[next].unit <= offset; next++) {
            const struct listed_range *range = &listed.items[next];
            if (range->unit == offset && range->start >= info->code_start)
                VEC_PUSH(&index->ranges,
                         {range->start, range->start + range->size, index->dies.len});
        }
        if (index->ranges.len > before)
            VEC_PUSH(&index->dies, die);
        else
            die_index_add(info, index, NULL, &die);
    }
    VEC_FREE(&listed);
    VEC_SORT_BY_KEY(&info->unit_index.ranges);
    info->units = NEW(struct unit, info->unit_index.dies.len + 1);
    info->has_units = true;
}

static Dwarf_Die *find_function(struct debug_info *info, size_t unit_number, uint64_t address)
{
    struct unit *unit = &info->units[unit_number];
    const struct range *range;
    while (!(range = ranges_find(&unit->functions.ranges, address))) {
        if (unit->depth == SEARCHED_ALL)
            return NULL;
        Dwarf_Die *skeleton = &info->unit_index.dies.items[unit_number];
        if (unit->depth++ == NOT_SEARCHED)
            unit->split = split_unit_open(&info->split_files, skeleton);
        struct scan scan = {DW_TAG_subprogram,
                            unit->depth == SEARCHED_ALL ? may_hold_functions : is_namespace};
        Dwarf_Die root = unit->split ? split_unit_root(unit->split) : *skeleton;
        die_index_fill(info, &unit->functions, unit->split, &root, scan);
        VEC_SORT_BY_KEY(&unit->functions.ranges);
    }
    return &unit->functions.dies.items[range->value];
}

static uint32_t start_line(const struct debug_info *info, Dwarf_Die *function)
{
    int line;
    return info->with_lines && !dwarf_decl_line(function, &line) ? (uint32_t)line : 0;
}

static void frame_set_source(struct code_frame *frame, Dwarf_Die *unit, uint64_t file_number,
                             uint64_t line)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL))
        return;
    const char *file = dwarf_filesrc(files, file_number, NULL, NULL);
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
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
        line = 0;
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file))
        frame_set_source(caller, unit, file, line);
}

static void add_inlined_calls(struct debug_info *info, size_t unit_number, Dwarf_Die *function,
                              uint64_t address, code_frame_list *frames)
{
    Dwarf_Die *unit = &info->unit_index.dies.items[unit_number];
    if (info->function != function->addr) {
        info->function = function->addr;
        die_index_fill(info, &info->calls, info->units[unit_number].split, function,
                       (struct scan){DW_TAG_inlined_subroutine, is_block});
    }
    VEC_EACH (range, &info->calls.ranges) {
        if (!range_holds(range, address))
            continue;
        Dwarf_Die *call = &info->calls.dies.items[range->value];
        const char *name = function_names_of_call(&info->names, call, frames->items[0].function);
        if (!name)
            continue;
        if (info->with_lines)
            frame_set_call_site(&VEC_LAST(frames), unit, call);
        VEC_PUSH(frames, {.function = name, .start_line = start_line(info, call)});
    }
}

static const struct line_row *find_line(struct debug_info *info, size_t unit_number,
                                        uint64_t address)
{
    struct unit *unit = &info->units[unit_number];
    if (!unit->has_lines) {
        Dwarf_Die *die = &info->unit_index.dies.items[unit_number];
        struct str tables = sections_find(info->file, "line");
        Dwarf_Attribute attribute;
        Dwarf_Word offset;
        if (!dwarf_formudata(dwarf_attr(die, DW_AT_stmt_list, &attribute), &offset) &&
            offset < tables.len)
            line_table_read(&unit->lines, str_skip(tables, offset), info->code_start);
        unit->has_lines = true;
    }
    return line_table_find(&unit->lines, address);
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
        VEC_LAST(frames).function =
            function_names_of_function(&info->names, function, VEC_LAST(frames).function);
        VEC_LAST(frames).start_line = start_line(info, function);
        add_inlined_calls(info, range->value, function, address, frames);
    }
    const struct line_row *row = info->with_lines ? find_line(info, range->value, address) : NULL;
    if (row)
        frame_set_source(&VEC_LAST(frames), unit, row->file, row->line);
}

struct str debug_info_digest(struct debug_info *info, uint64_t address, const char *file)
{
    const struct range *range = ranges_find(&info->unit_index.ranges, address);
    Dwarf_Die *unit = range ? &info->unit_index.dies.items[range->value] : NULL;
    struct str tables = sections_find(info->file, "line");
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
