#include "symbols/kernel.h"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/number.h"
#include "profile/profile.h"
#include "symbols/lines.h"
#include "symbols/search.h"

enum { MAX_FUNCTION_SIZE = 1 << 20, NOTES_SIZE = 4096 };

#define RUNNING_LIST "/proc/kallsyms"

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) & ~(uint64_t)3;
}

static void read_running_build_id(struct buffer *build_id)
{
    char bytes[NOTES_SIZE];
    struct stat status;
    int fd = open_regular_file("/sys/kernel/notes", &status);
    if (fd < 0)
        return;
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    struct cursor notes = cursor_of((struct str){bytes, size > 0 ? (size_t)size : 0});
    while (cursor_left(&notes) && !build_id->len) {
        uint32_t name_size = cursor_u32le(&notes), value_size = cursor_u32le(&notes);
        uint32_t type = cursor_u32le(&notes);
        struct str name = cursor_str(&notes, padded(name_size));
        struct str value = cursor_str(&notes, padded(value_size));
        if (!notes.failed && type == NT_GNU_BUILD_ID && str_equal(name, STR("GNU\0")))
            buffer_add_hex(build_id, str_first(value, value_size));
    }
}

bool kernel_is_running(const struct kernel_identity *identity, const struct symbol_options *options)
{
    CLEANUP(buffer_deinit) struct buffer running = {0};
    read_running_build_id(&running);
    if (identity->build_id.len && running.len)
        return build_id_matches(identity->build_id, buffer_str(&running));
    struct utsname system;
    if (identity->release.len)
        return uname(&system) == 0 && str_is(identity->release, system.release);
    return !options->symfs;
}

// A line is "ADDRESS TYPE NAME", and perhaps "\t[MODULE]". Those who may not know see address 0.
static void add_listed_symbol(struct kernel_symbols *kernel, struct range known, struct str line)
{
    const struct kernel_identity *identity = kernel->identity;
    uint64_t address;
    if (!number_parse_hex(str_take_until(&line, ' '), &address) || !address ||
        range_holds(&known, address))
        return;
    struct str type = str_take_until(&line, ' ');
    // Half of a list can be the padding before each function, which never runs.
    if (str_starts_with(line, "__pfx_"))
        return;
    struct str name = str_take_until(&line, '\t');
    if (identity->anchor_address && str_equal(name, identity->anchor))
        kernel->shift = address - identity->anchor_address;
    if (str_is(name, "_etext"))
        kernel->text_end = address;
    bool is_code = type.len == 1 && ((type.ptr[0] | 0x20) == 't' || (type.ptr[0] | 0x20) == 'w');
    if (!is_code || !name.len || name.ptr[0] == '$')
        return;
    // perf takes the last of several names for one address.
    struct symbol_table *table = &kernel->table;
    struct symbol symbol = {.name = arena_copy(&table->names, name).ptr};
    if (table->ranges.len && VEC_LAST(&table->ranges).start == address)
        VEC_LAST(&table->symbols) = symbol;
    else
        symbol_table_add(table, address, address + MIN(~address, (uint64_t)MAX_FUNCTION_SIZE),
                         symbol);
}

// Leaves out the symbols at `known` addresses.
static bool read_list(struct kernel_symbols *kernel, const char *path, struct range known)
{
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(path ? open_regular_file(path, &status) : -1);
    if (reader.fd < 0)
        return false;
    for (struct str line; line_reader_next(&reader, &line);)
        add_listed_symbol(kernel, known, line);
    close(reader.fd);
    return kernel->table.symbols.len > 0;
}

static bool read_image(struct kernel_symbols *kernel, const struct kernel_identity *identity,
                       const struct symbol_options *options)
{
    bool saw_other_build;
    AUTO_FREE char *path =
        memory_printf("/lib/modules/%.*s/build/vmlinux", STR_ARGS(identity->release));
    if (!identity->build_id.len ||
        !(kernel->image =
              search_binary(options, str_of(path), identity->build_id, true, &saw_other_build)))
        return false;
    struct symbol_table *table = &kernel->table;
    symbol_table_add_elf(table, kernel->image, SHT_SYMTAB);
    VEC_EACH (range, &table->ranges)
        if (identity->anchor_address &&
            str_is(identity->anchor, table->symbols.items[range->value].name))
            kernel->shift = range->start - identity->anchor_address;
    return table->symbols.len > 0;
}

// The address of one of the running kernel's first symbols, or 0.
static uint64_t find_early_symbol(struct str name)
{
    enum { MAX_LINES = 2000 }; // only the variables of each CPU are listed before the code
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(open_regular_file(RUNNING_LIST, &status));
    if (reader.fd < 0)
        return 0;
    uint64_t address = 0;
    struct str line = {0};
    for (int count = 0; count < MAX_LINES && line_reader_next(&reader, &line); count++)
        if (str_equal(str_take_last_word(&line), name) &&
            number_parse_hex(str_take_word(&line), &address))
            break;
    close(reader.fd);
    return address;
}

static void recall_text(struct kernel_symbols *kernel)
{
    const struct kernel_identity *identity = kernel->identity;
    uint64_t start = find_early_symbol(STR("_stext"));
    uint64_t anchor = start && identity->anchor_address ? find_early_symbol(identity->anchor) : 0;
    if (!start || (identity->anchor_address && !anchor))
        return;
    CLEANUP(buffer_deinit) struct buffer build_id = {0};
    read_running_build_id(&build_id);
    kernel->text = kernel_text_recall(buffer_str(&build_id), start);
    kernel->shift = anchor - identity->anchor_address;
}

static void keep_text(const struct kernel_symbols *kernel)
{
    CLEANUP(buffer_deinit) struct buffer build_id = {0};
    read_running_build_id(&build_id);
    if (kernel->text.start && kernel->text.start < kernel->text_end)
        kernel_text_keep(buffer_str(&build_id), &kernel->table, kernel->text.start,
                         kernel->text_end);
}

static void read_table(struct kernel_symbols *kernel)
{
    const struct kernel_identity *identity = kernel->identity;
    const char *symfs = kernel->options->symfs;
    AUTO_FREE char *cached = search_perf_cache_path(identity->build_id, "kallsyms");
    AUTO_FREE char *copied = symfs ? memory_printf("%s" RUNNING_LIST, symfs) : NULL;
    kernel->has_table = true;
    // Modules and BPF programs come and go, and only the end of the whole list tells of them.
    struct range known = kernel_text_span(kernel->text), none = {0};
    bool is_running = !kernel->saw_other_build && read_list(kernel, RUNNING_LIST, known);
    if (is_running || read_list(kernel, cached, none) ||
        read_image(kernel, identity, kernel->options) || read_list(kernel, copied, none))
        symbol_table_sort(&kernel->table);
    if (is_running)
        keep_text(kernel);
}

void kernel_symbols_load(struct kernel_symbols *kernel, const struct kernel_identity *identity,
                         const struct symbol_options *options)
{
    kernel->identity = identity;
    kernel->options = options;
    kernel->saw_other_build = !kernel_is_running(identity, options);
    if (!kernel->saw_other_build)
        recall_text(kernel);
    if (!kernel_text_find(kernel->text, kernel->highest + kernel->shift))
        read_table(kernel);
}

const char *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address, bool is_core)
{
    if (!is_core && (kernel->shift || kernel->image))
        return NULL;
    const char *name = kernel_text_find(kernel->text, address + kernel->shift);
    if (!name && kernel->text.packed.len && !kernel->has_table)
        read_table(kernel);
    return name ?: symbol_table_find(&kernel->table, address + kernel->shift);
}

void kernel_symbols_deinit(struct kernel_symbols *kernel)
{
    symbol_table_deinit(&kernel->table);
    elf_file_free(kernel->image);
    *kernel = (struct kernel_symbols){0};
}

struct kernel_origin kernel_origin_find(void)
{
    struct kernel_origin origin = {find_early_symbol(STR("_stext"))};
    if (getrandom(&origin.random, sizeof origin.random, GRND_NONBLOCK) < 0)
        origin.random = hash_integer((uintptr_t)&origin); // the stack is at a random place too
    origin.random |= 1;
    return origin;
}

uint64_t kernel_origin_offset(struct kernel_origin origin, uint64_t address)
{
    const uint64_t text_size = 32 << 20, elsewhere = UINT64_C(1) << 40;
    if (!origin.random || !address_is_of_kernel(address))
        return address;
    return origin.text && address - origin.text < text_size
               ? address - origin.text
               : elsewhere + (address + origin.random) % elsewhere;
}
