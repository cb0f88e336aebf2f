#include "symbols/go_table.h"

#include "base/cursor.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

// The header has 8 bytes and then these words. The last five are the offsets of the table's parts.
enum {
    HEADER_FUNCTION_COUNT,
    HEADER_NAMES = 3,
    HEADER_UNITS,
    HEADER_FILES,
    HEADER_VALUES,
    HEADER_FUNCTIONS,
    HEADER_WORDS,
};

// Words of `moduledata`.
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FUNCDATA_1_18 = 38,
    MODULE_FUNCDATA_1_20 = 40,
    MODULE_WORDS = 56,
};

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    MAX_INLINE_DEPTH = 256,
    MAX_CANDIDATES = 16, // for the header and for `moduledata`, as each costs a pass over the file
};

struct go_table {
    const struct elf_file *file;
    bool is_1_20; // or later
    uint8_t word_size, instruction_unit;
    uint64_t address, function_count;
    struct str bytes; // from the header to the end of its section
    struct str names, units, files, values, functions, funcdata;
    uint64_t text; // the address from which functions' entries count
};

static struct cursor cursor_at(struct str bytes, uint64_t offset)
{
    struct cursor in = cursor_of(bytes);
    cursor_take(&in, offset);
    return in;
}

// Gives UINT32_MAX, which is also Go's mark for "none", beyond the end.
static uint32_t number_at(struct str numbers, uint64_t index)
{
    struct cursor in = cursor_at(numbers, index * sizeof(uint32_t));
    uint32_t number = cursor_u32le(&in);
    return in.failed ? UINT32_MAX : number;
}

static const char *text_at(struct str texts, uint32_t offset)
{
    return offset < texts.len && texts.ptr[offset] ? texts.ptr + offset : NULL;
}

static struct str up_to_last_nul(struct str texts)
{
    while (texts.len && texts.ptr[texts.len - 1])
        texts.len--;
    return texts;
}

// From `address` to the end of its section.
static struct str bytes_at(const struct elf_file *file, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            header.sh_flags & SHF_ALLOC && address - header.sh_addr < header.sh_size) {
            struct str bytes = elf_section_bytes(section);
            return str_skip(bytes, MIN(address - header.sh_addr, bytes.len));
        }
    return STR("");
}

static bool read_header(struct go_table *table, struct str bytes)
{
    struct cursor in = cursor_of(bytes);
    uint32_t magic = cursor_u32le(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16le(&in))
        return false;
    table->is_1_20 = magic == MAGIC_1_20;
    table->instruction_unit = cursor_u8(&in);
    table->word_size = cursor_u8(&in);
    if (!table->instruction_unit || (table->word_size != 4 && table->word_size != 8))
        return false;
    uint64_t words[HEADER_WORDS];
    for (size_t i = 0; i < HEADER_WORDS; i++)
        words[i] = cursor_little_endian(&in, table->word_size);
    struct str *parts[] = {&table->names, &table->units, &table->files, &table->values,
                           &table->functions};
    for (size_t i = HEADER_NAMES; i < HEADER_WORDS; i++) {
        uint64_t end = i + 1 < HEADER_WORDS ? words[i + 1] : bytes.len;
        if (words[i] > end || end > bytes.len)
            return false;
        *parts[i - HEADER_NAMES] = (struct str){bytes.ptr + words[i], end - words[i]};
    }
    table->bytes = bytes;
    table->function_count = words[HEADER_FUNCTION_COUNT];
    return !in.failed && table->function_count &&
           table->function_count < table->functions.len / (2 * sizeof(uint32_t));
}

// In a position-independent file, a linker may leave pointers empty and give their values only in
// the relocations. All zeros, but for the file, is the start.
struct relocations {
    const struct elf_file *file;
    Elf_Scn *section;
    Elf_Data *data;
    int index;
};

static bool relocations_next(struct relocations *all, GElf_Rela *relocation)
{
    while (!all->data || !gelf_getrela(all->data, all->index++, relocation)) {
        GElf_Shdr header;
        if (!(all->section = elf_nextscn(all->file->elf, all->section)))
            return false;
        bool is_wanted = gelf_getshdr(all->section, &header) && header.sh_type == SHT_RELA &&
                         header.sh_flags & SHF_ALLOC;
        all->data = is_wanted ? elf_getdata(all->section, NULL) : NULL;
        all->index = 0;
    }
    return true;
}

static uint64_t funcdata_address(const struct go_table *table, const uint64_t *words)
{
    // Go 1.26 gave `moduledata` a section, and moved this data to the end of the table. Since then
    // the field has moved without a new magic number, but it is the first to point there.
    GElf_Shdr header;
    if (elf_file_section(table->file, ".go.module", &header))
        for (size_t i = MODULE_FUNCDATA_1_20; i < MODULE_WORDS; i++)
            if (words[i] - table->address < table->bytes.len && words[i] != table->address)
                return words[i];
    return words[table->is_1_20 ? MODULE_FUNCDATA_1_20 : MODULE_FUNCDATA_1_18];
}

static bool read_module(struct go_table *table, uint64_t address)
{
    uint64_t words[MODULE_WORDS];
    struct cursor in = cursor_of(bytes_at(table->file, address));
    for (size_t i = 0; i < MODULE_WORDS; i++)
        words[i] = cursor_little_endian(&in, table->word_size);
    GElf_Rela relocation;
    for (struct relocations all = {table->file}; relocations_next(&all, &relocation);) {
        uint64_t index = (relocation.r_offset - address) / table->word_size;
        if (index < MODULE_WORDS && !GELF_R_SYM(relocation.r_info))
            words[index] = (uint64_t)relocation.r_addend;
    }
    if (words[MODULE_NAMES] != table->address + (uint64_t)(table->names.ptr - table->bytes.ptr))
        return false;
    table->text = words[MODULE_TEXT];
    table->funcdata = bytes_at(table->file, funcdata_address(table, words));
    return true;
}

// `moduledata` starts with a pointer to the header.
static bool find_module(struct go_table *table)
{
    static const char *const sections[] = {".go.module", ".noptrdata", ".data"};
    int candidates = 0;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        GElf_Shdr header;
        struct cursor in =
            cursor_of(elf_section_bytes(elf_file_section(table->file, sections[i], &header)));
        for (uint64_t at = 0; cursor_left(&in) >= table->word_size; at += table->word_size)
            if (cursor_little_endian(&in, table->word_size) == table->address &&
                candidates++ < MAX_CANDIDATES && read_module(table, header.sh_addr + at))
                return true;
    }
    GElf_Rela relocation;
    for (struct relocations all = {table->file}; relocations_next(&all, &relocation);)
        if ((uint64_t)relocation.r_addend == table->address && candidates++ < MAX_CANDIDATES &&
            read_module(table, relocation.r_offset))
            return true;
    return false;
}

static bool find_table(struct go_table *table)
{
    // Before Go 1.26, an external linker merges a position-independent table into the last.
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    int candidates = 0;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        GElf_Shdr header;
        struct str bytes = elf_section_bytes(elf_file_section(table->file, sections[i], &header));
        for (size_t at = 0; at < bytes.len && candidates < MAX_CANDIDATES; at += sizeof(uint32_t)) {
            if (!read_header(table, str_skip(bytes, at)))
                continue;
            candidates++;
            table->address = header.sh_addr + at;
            if (find_module(table))
                return true;
        }
    }
    return false;
}

struct go_table *go_table_new(const struct elf_file *file)
{
    GElf_Shdr header;
    struct go_table table = {file};
    bool is_go = elf_file_section(file, ".go.buildinfo", &header) ||
                 elf_file_section(file, ".gopclntab", &header);
    if (!is_go || !find_table(&table))
        return NULL;
    table.names = up_to_last_nul(table.names);
    table.files = up_to_last_nul(table.files);
    return memcpy(NEW(struct go_table, 1), &table, sizeof table);
}

void go_table_free(struct go_table *table)
{
    free(table);
}

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t frame_sizes, files, lines,
        inline_indexes; // offsets in the table's `values`; 0 if none
    uint32_t unit, start_line;
    uint32_t inline_tree; // an offset in the table's `funcdata`
    uint8_t flags;
};

// The list holds an entry and the offset of a record for each function, and then the last one's
// end.
static uint64_t function_start(const struct go_table *table, uint64_t index)
{
    return table->text + number_at(table->functions, 2 * index);
}

static bool read_function(const struct go_table *table, uint64_t index,
                          struct go_function *function)
{
    struct cursor in = cursor_at(table->functions, number_at(table->functions, 2 * index + 1));
    *function =
        (struct go_function){function_start(table, index), function_start(table, index + 1)};
    cursor_u32le(&in); // the entry again
    function->name = text_at(table->names, cursor_u32le(&in));
    cursor_u64le(&in); // the size of its arguments, and where it runs deferred calls
    function->frame_sizes = cursor_u32le(&in);
    function->files = cursor_u32le(&in);
    function->lines = cursor_u32le(&in);
    uint64_t pcdata_count = cursor_u32le(&in);
    function->unit = cursor_u32le(&in);
    function->start_line = table->is_1_20 ? cursor_u32le(&in) : 0;
    cursor_u8(&in); // an id, whose meaning changes between versions
    function->flags = cursor_u8(&in);
    cursor_u8(&in);
    uint64_t funcdata_count = cursor_u8(&in);
    struct str pcdata = cursor_str(&in, pcdata_count * sizeof(uint32_t));
    struct str funcdata = cursor_str(&in, funcdata_count * sizeof(uint32_t));
    if (in.failed)
        return false;
    function->inline_indexes = number_at(pcdata, PCDATA_INLINE_INDEX);
    function->inline_tree = number_at(funcdata, FUNCDATA_INLINE_TREE);
    return function->name && function->start < function->end;
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct go_function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    return read_function(table, low, function) && function->start <= address &&
           address < function->end;
}

// A list of values is pairs of numbers: a change of the value, and for how much code it then holds.
// Returns a negative number if it has none for `address`.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t list, uint64_t address)
{
    struct cursor in = cursor_at(table->values, list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start; list && address < function->end;) {
        uint64_t change = cursor_varint(&in), length = cursor_varint(&in);
        if (in.failed || (!change && end != function->start))
            break;
        value += (uint32_t)unzigzag(change);
        end += length * table->instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

void go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
    struct go_function function;
    for (uint64_t i = 0; i < table->function_count; i++)
        if (read_function(table, i, &function))
            symbol_table_add(symbols, function.start, function.end,
                             (struct symbol){function.name, STB_GLOBAL, true});
}

static struct code_frame source_at(const struct go_table *table, const struct go_function *function,
                                   uint64_t address)
{
    int32_t file = value_at(table, function, function->files, address);
    int32_t line = value_at(table, function, function->lines, address);
    if (file < 0 || line < 0)
        return (struct code_frame){0};
    uint32_t path = number_at(table->units, (uint64_t)function->unit + (uint64_t)file);
    return (struct code_frame){.file = text_at(table->files, path), .line = (uint32_t)line};
}

// If `*address` is in an inlined call, names `frame` after it and moves to an instruction that has
// the call's own position.
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
                               uint64_t *address, struct code_frame *frame)
{
    int32_t index = value_at(table, function, function->inline_indexes, *address);
    if (index < 0)
        return false;
    uint64_t size = table->is_1_20 ? 16 : 20, name_offset = table->is_1_20 ? 4 : 12;
    struct cursor in =
        cursor_at(table->funcdata, function->inline_tree + (uint64_t)index * size + name_offset);
    const char *name = text_at(table->names, cursor_u32le(&in));
    uint64_t call = function->start + cursor_u32le(&in);
    uint32_t start_line = table->is_1_20 ? cursor_u32le(&in) : 0;
    // A call comes after its caller in the tree.
    if (in.failed || !name || value_at(table, function, function->inline_indexes, call) >= index)
        return false;
    frame->function = name;
    frame->start_line = start_line;
    *address = call;
    return true;
}

void go_table_expand(const struct go_table *table, uint64_t address, code_frame_list *frames)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return;
    struct code_frame inlined[MAX_INLINE_DEPTH], frame = source_at(table, &function, address);
    size_t count = 0;
    while (count < MAX_INLINE_DEPTH && leave_inlined_call(table, &function, &address, &frame)) {
        inlined[count++] = frame;
        frame = source_at(table, &function, address);
    }
    frame.function = frames->items[0].function ?: function.name;
    frame.start_line = function.start_line;
    frames->items[0] = frame;
    while (count)
        VEC_PUSH(frames, inlined[--count]);
}

static bool is_named(const struct go_function *function, const char *name, const char *other)
{
    return !strcmp(function->name, name) || !strcmp(function->name, other);
}

// A function with a frame keeps a frame record: on x86 at the frame's top, and on Arm at its
// bottom, with the frame pointer just below the stack pointer.
static const struct unwind_rule *rule_of_frame(enum architecture architecture, int64_t size,
                                               bool is_injected, struct arena *arena)
{
    enum { WORD = 8, ARM_INJECTED_SIZE = 16 };
    bool is_x86 = architecture == ARCH_X86_64;
    // On Arm, the runtime pushes the link register of the code that it interrupts.
    int64_t extra = is_injected ? ARM_INJECTED_SIZE : 0;
    int64_t height = size + (is_x86 ? WORD : extra);
    struct unwind_rule rule = {
        .base = recipe_of_register(stack_pointer_of(architecture), (Dwarf_Word)height),
        .return_address = {RECIPE_SAVED, .offset = is_x86 ? -WORD : -height},
        .is_signal_frame = is_injected,
        .has_frame_record = size > 0,
    };
    struct recipe saved[2];
    unsigned count = 0;
    if (size)
        saved[count++] = (struct recipe){RECIPE_SAVED, frame_pointer_of(architecture),
                                         .offset = rule.return_address.offset - WORD};
    else if (!is_x86)
        rule.return_address = recipe_of_register(ARM_LINK_REGISTER, 0);
    if (!is_x86 && is_injected)
        saved[count++] = (struct recipe){RECIPE_SAVED, ARM_LINK_REGISTER, .offset = -extra};
    return unwind_rule_new(rule, saved, count, arena);
}

const struct unwind_rule *go_table_unwind_rule(const struct go_table *table,
                                               enum architecture architecture, uint64_t address,
                                               uint64_t offset, struct arena *arena)
{
    static const struct unwind_rule outermost = {.is_outermost = true};
    static const struct unwind_rule switched[] = {
        {.switches_stack = true, .lacks_recipes = true},
        {.switches_stack = true, .lacks_recipes = true, .has_frame_record = true}};
    struct go_function function;
    if (!find_function(table, address, &function))
        return NULL;
    // These two leave their goroutine, which another thread may then run.
    if (function.flags & FLAG_TOP_FRAME ||
        is_named(&function, "runtime.mcall", "runtime.morestack"))
        return &outermost;
    int32_t size = value_at(table, &function, function.frame_sizes, address);
    if (size < 0)
        return NULL;
    uint64_t start = offset - (address - function.start);
    struct machine_code code = {architecture, {table->file->image, table->file->size}, start};
    if (function.flags & FLAG_WRITES_STACK_POINTER && code_replaces_stack_pointer(&code, offset))
        return &switched[size > 0];
    return rule_of_frame(architecture, size,
                         is_named(&function, "runtime.asyncPreempt", "runtime.sigpanic"), arena);
}
