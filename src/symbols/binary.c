#include "symbols/binary.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/vec.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/go_table.h"
#include "symbols/search.h"

enum { MIN_PAGE_SIZE = 4096 };
enum { ENTRY_CODE_SIZE = 80 }; // holds the calls that the dynamic loader's entry code makes

struct binary {
    const struct symbol_options *options;
    char *path, *root;
    bool with_lines;
    struct elf_file *file;
    bool is_hollow;      // the file is only a debug file
    range_list segments; // by offset; each value is the segment's address
    struct plt plt;

    bool has_debug_file, has_symbols, has_debug_info, has_unwind_table; // each was looked for
    bool has_go_table;
    struct go_table *go_table;
    struct elf_file *debug_file, *embedded_file, *supplement;
    struct symbol_table symbols;
    struct debug_info *debug_info;
    Dwarf_CFI *unwind_table;
    struct arena rules;
    bool has_startup_calls;
    uint64_t startup_calls[STARTUP_CALL_COUNT];
};

static void binary_read_segments(struct binary *binary)
{
    GElf_Phdr segment;
    uint64_t end = 0;
    for (int i = 0; gelf_getphdr(binary->file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        // A debug file that stands in for its binary has no code, and has lost the offsets. A
        // linker puts each segment at the first offset that is aligned like its address.
        binary->is_hollow |= !(segment.p_flags & PF_W) && segment.p_filesz < segment.p_memsz;
        if (binary->is_hollow && segment.p_align) {
            segment.p_offset = end + (segment.p_vaddr - end) % segment.p_align;
            segment.p_filesz = segment.p_memsz;
        }
        end = segment.p_offset + segment.p_filesz;
        VEC_PUSH(&binary->segments, {segment.p_offset, end, segment.p_vaddr});
    }
    VEC_SORT_BY_KEY(&binary->segments);
}

struct binary *binary_new(struct elf_file *file, struct str path, const char *root,
                          const struct symbol_options *options, bool with_lines)
{
    struct binary *binary = NEW(struct binary, 1);
    *binary = (struct binary){.options = options,
                              .path = memory_printf("%.*s", STR_ARGS(path)),
                              .root = root ? memory_printf("%s", root) : NULL,
                              .with_lines = with_lines,
                              .file = file};
    binary_read_segments(binary);
    plt_init(&binary->plt, file);
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    arena_deinit(&binary->rules);
    if (binary->unwind_table)
        dwarf_cfi_end(binary->unwind_table);
    debug_info_free(binary->debug_info);
    go_table_free(binary->go_table);
    symbol_table_deinit(&binary->symbols);
    plt_deinit(&binary->plt);
    VEC_FREE(&binary->segments);
    elf_file_free(binary->supplement);
    elf_file_free(binary->embedded_file);
    elf_file_free(binary->debug_file);
    elf_file_free(binary->file);
    free(binary->path);
    free(binary->root);
    free(binary);
}

static struct binary_origin origin_of(const struct binary *binary)
{
    return (struct binary_origin){binary->options, binary->root, binary->path};
}

void binary_move(struct binary *binary, const struct elf_file *file, const char *root,
                 const struct symbol_options *options)
{
    binary->options = options;
    free(binary->root);
    binary->root = memory_printf("%s", root);
    if (binary->file->path) { // which led through a process that has ended
        free(binary->file->path);
        binary->file->path = memory_printf("%s", file->path);
    }
    if (binary->debug_info)
        debug_info_move(binary->debug_info, origin_of(binary));
}

bool binary_is_reusable(const struct binary *binary)
{
    return (!binary->debug_file || elf_file_is_in_place(binary->debug_file)) &&
           (!binary->supplement || elf_file_is_in_place(binary->supplement)) &&
           !(binary->debug_info && debug_info_is_split(binary->debug_info));
}

const struct elf_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

static bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct range *segment = ranges_find(&binary->segments, offset);
    if (segment)
        *address = offset - segment->start + segment->value;
    return segment != NULL;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    VEC_EACH (segment, &binary->segments) {
        *offset = address - segment->value + segment->start;
        if (range_holds(segment, *offset))
            return true;
    }
    return false;
}

bool binary_offset_of_relative(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    return binary->segments.len &&
           binary_offset_of(binary, binary->segments.items[0].value + address, offset);
}

// The separate debug file if one is needed and found, and otherwise the binary's own.
static struct elf_file *binary_debug_file(struct binary *binary)
{
    GElf_Shdr header;
    if (!binary->has_debug_file && !elf_file_section(binary->file, ".debug_info", &header))
        binary->debug_file =
            search_debug_file(binary->options, binary->root, str_of(binary->path), binary->file);
    binary->has_debug_file = true;
    return binary->debug_file ? binary->debug_file : binary->file;
}

static const struct go_table *binary_go_table(struct binary *binary)
{
    if (!binary->has_go_table)
        binary->go_table = go_table_new(binary->file);
    binary->has_go_table = true;
    return binary->go_table;
}

static struct symbol_table *binary_symbols(struct binary *binary)
{
    struct symbol_table *symbols = &binary->symbols;
    if (binary->has_symbols)
        return symbols;
    binary->has_symbols = true;
    if (!symbol_table_add_elf(symbols, binary->file, SHT_SYMTAB) &&
        !symbol_table_add_elf(symbols, binary_debug_file(binary), SHT_SYMTAB) &&
        (binary->embedded_file = elf_file_open_embedded(binary->file)))
        symbol_table_add_elf(symbols, binary->embedded_file, SHT_SYMTAB);
    if (!symbols->symbols.len && binary_go_table(binary))
        go_table_add_symbols(binary->go_table, symbols);
    symbol_table_add_elf(symbols, binary->file, SHT_DYNSYM);
    symbol_table_sort(symbols);
    return symbols;
}

static struct debug_info *binary_debug_info(struct binary *binary)
{
    if (binary->has_debug_info)
        return binary->debug_info;
    binary->has_debug_info = true;
    struct elf_file *file = binary_debug_file(binary);
    if (elf_file_has_dwarf(file)) {
        binary->supplement = search_supplement(binary->options, file);
        binary->debug_info =
            debug_info_new(file, binary->supplement, origin_of(binary), binary->with_lines);
    }
    return binary->debug_info;
}

const char *binary_missing_file(const struct binary *binary)
{
    return binary->debug_info ? debug_info_missing_file(binary->debug_info) : NULL;
}

const char *binary_symbol(struct binary *binary, uint64_t offset)
{
    uint64_t address;
    return binary_address_of(binary, offset, &address)
               ? symbol_table_find(binary_symbols(binary), address)
               : NULL;
}

bool binary_next_like(struct binary *binary, uint64_t address, size_t *position, uint64_t *offset)
{
    const range_list *functions = &binary_symbols(binary)->ranges;
    while (*position < functions->len) {
        uint64_t start = functions->items[(*position)++].start;
        if ((start - address) % MIN_PAGE_SIZE == 0 && binary_offset_of(binary, start, offset))
            return true;
    }
    return false;
}

static void binary_expand(struct binary *binary, uint64_t address, code_frame_list *frames)
{
    if (binary_debug_info(binary))
        debug_info_expand(binary->debug_info, address, frames);
    if (frames->len == 1 && !frames->items[0].file && binary_go_table(binary))
        go_table_expand(binary->go_table, address, frames);
}

void binary_frames(struct binary *binary, uint64_t offset, code_frame_list *frames)
{
    frames->len = 0;
    uint64_t address;
    if (!binary_address_of(binary, offset, &address))
        return;
    struct symbol_table *symbols = binary_symbols(binary);
    const char *target = plt_find_target(&binary->plt, binary->file, symbols, address);
    if (target) {
        VEC_PUSH(frames, {.function = target, .is_plt_entry = true});
        return;
    }
    VEC_PUSH(frames, {.function = symbol_table_find(symbols, address)});
    bool omits_inlined = binary->options->omits_inlined;
    if (binary->with_lines || !omits_inlined)
        binary_expand(binary, address, frames);
    if (!frames->items[0].function)
        frames->len = 0;
    else if (omits_inlined)
        frames->len = 1;
}

struct str binary_source_digest(struct binary *binary, uint64_t offset, const char *file)
{
    uint64_t address;
    return binary_address_of(binary, offset, &address) && binary_debug_info(binary)
               ? debug_info_digest(binary->debug_info, address, file)
               : STR("");
}

static enum architecture architecture_of(const struct elf_file *file)
{
    if (file->header.e_machine == EM_X86_64)
        return ARCH_X86_64;
    return file->header.e_machine == EM_AARCH64 ? ARCH_AARCH64 : ARCH_OTHER;
}

static bool has_debug_frame(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_section(file, ".debug_frame", &header) ||
           elf_file_section(file, ".zdebug_frame", &header);
}

const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t offset)
{
    enum architecture architecture = architecture_of(binary->file);
    uint64_t address;
    if (architecture == ARCH_OTHER || !binary_address_of(binary, offset, &address))
        return NULL;
    if (!binary->has_unwind_table)
        binary->unwind_table = dwarf_getcfi_elf(binary->file->elf);
    binary->has_unwind_table = true;

    // Go's own table comes first, as its DWARF says nothing of frame pointers or other stacks.
    const struct unwind_rule *rule =
        binary_go_table(binary)
            ? go_table_unwind_rule(binary->go_table, architecture, address, offset, &binary->rules)
            : NULL;
    if (!rule)
        rule = unwind_rule_read(binary->unwind_table, architecture, address, &binary->rules);
    if (rule)
        return rule;
    // Only GNU ld describes its PLT entries, and only on x86.
    int pushed_bytes = plt_pushed_bytes(&binary->plt, binary->file, address);
    if (pushed_bytes >= 0)
        return unwind_rule_of_entry(architecture, pushed_bytes, &binary->rules);
    if (!has_debug_frame(binary_debug_file(binary)) || !binary_debug_info(binary))
        return NULL;
    return unwind_rule_read(debug_info_unwind_rules(binary->debug_info), architecture, address,
                            &binary->rules);
}

bool binary_code(struct binary *binary, uint64_t offset, struct machine_code *code)
{
    const struct elf_file *file = binary->file;
    *code = (struct machine_code){architecture_of(file), {file->image, file->size}};
    uint64_t address;
    if (code->architecture == ARCH_OTHER || binary->is_hollow ||
        !binary_address_of(binary, offset, &address))
        return false;
    const struct range *function = ranges_find(&binary_symbols(binary)->ranges, address);
    if (function) {
        code->function_start = function->start - address + offset;
        code->function_end = function->end - address + offset;
    }
    return true;
}

// .eh_frame_hdr lists the functions in order. Linkers write it in only one way: after a head of 12
// bytes come pairs of a function and its entry, each as 32 bits that count from the section.
static bool find_unwound_function(const struct elf_file *file, uint64_t address, uint64_t *start,
                                  uint64_t *end)
{
    enum { HEAD_SIZE = 12, PAIR_SIZE = 8 };
    GElf_Shdr header;
    struct str table = elf_section_bytes(elf_file_section(file, ".eh_frame_hdr", &header));
    if (table.len < HEAD_SIZE || !str_starts_with(table, "\x01\x1b\x03\x3b"))
        return false;
    size_t low = 0;
    *end = address + 1; // for the last function
    for (size_t high = (table.len - HEAD_SIZE) / PAIR_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct cursor pair = cursor_of(str_skip(table, HEAD_SIZE + middle * PAIR_SIZE));
        uint64_t function = header.sh_addr + (uint64_t)(int32_t)cursor_u32le(&pair);
        if (function <= address) {
            *start = function;
            low = middle + 1;
        } else {
            *end = function;
            high = middle;
        }
    }
    return low > 0;
}

bool binary_function_code(struct binary *binary, uint64_t offset, struct machine_code *code)
{
    uint64_t address, start, end;
    if (!binary_code(binary, offset, code))
        return false;
    if (!code->function_end && binary_address_of(binary, offset, &address) &&
        find_unwound_function(binary->file, address, &start, &end)) {
        code->function_start = start - address + offset;
        code->function_end = end - address + offset;
    }
    return code->function_end;
}

const char *binary_variable(struct binary *binary, uint64_t code_offset, uint64_t distance,
                            uint64_t *inside)
{
    uint64_t address;
    if (!elf_code_address(binary->file, code_offset, &address) ||
        !elf_holds_address(binary->file, address += distance))
        return NULL;
    return elf_find_variable(binary->file, address, inside)
               ?: elf_find_variable(binary_debug_file(binary), address, inside);
}

bool binary_is_only_function_start(struct binary *binary, uint64_t offset)
{
    struct machine_code code;
    uint64_t callee;
    return architecture_of(binary->file) == ARCH_X86_64 && binary_code(binary, offset, &code) &&
           code.function_start == offset && !code_follows_call(&code, offset, &callee);
}

static bool find_function(const struct binary *binary, const char *name, uint64_t *offset)
{
    uint64_t address;
    return elf_find_symbol(binary->file, str_of(name), &address) &&
           binary_offset_of(binary, address, offset);
}

// The shared library doesn't name __libc_start_call_main, but there it lies just before its caller.
// The first call that it makes through a pointer is that of `main`.
static void find_calls_in_libc(struct binary *binary, uint64_t *calls)
{
    enum { MAX_HELPER_SIZE = 512 };
    uint64_t start, callee, helper = 0;
    struct machine_code code;
    if (!find_function(binary, "__libc_start_main", &start) || !binary_code(binary, start, &code))
        return;
    if (!find_function(binary, "__libc_start_call_main", &helper))
        for (uint64_t at = start; (at = code_next_call(&code, at, code.function_end, &callee));)
            if (start - callee < MAX_HELPER_SIZE)
                helper = MAX(helper, callee);
    if (!helper || !code_count_calls(&code, helper, &calls[CALL_IN_LIBC]))
        return;
    uint64_t at = helper;
    do
        at = code_next_call(&code, at, helper + MAX_HELPER_SIZE, &callee);
    while (at && callee);
    calls[CALL_OF_MAIN] = at;
}

uint64_t binary_startup_call(struct binary *binary, enum startup_call call)
{
    uint64_t *calls = binary->startup_calls, entry, callee;
    if (binary->has_startup_calls)
        return calls[call];
    binary->has_startup_calls = true;
    find_calls_in_libc(binary, calls);
    struct machine_code code;
    if (binary_offset_of(binary, binary->file->header.e_entry, &entry) &&
        binary_code(binary, entry, &code))
        calls[CALL_AT_ENTRY] = code_next_call(&code, entry, entry + ENTRY_CODE_SIZE, &callee);
    return calls[call];
}

bool binary_is_entry(const struct binary *binary, uint64_t offset)
{
    uint64_t address, entry = binary->file->header.e_entry;
    return entry && binary_address_of(binary, offset, &address) &&
           address - entry < ENTRY_CODE_SIZE;
}
