#include "symbols/jit/formats.h"

#include "base/cursor.h"
#include "symbols/jit/names.h"
#include "text/url.h"

// Java and .NET write "0x" before their numbers.
static bool take_hex(struct str *line, uint64_t *number)
{
    struct str word = str_take_word(line);
    return number_parse_hex(str_starts_with(word, "0x") ? str_skip(word, 2) : word, number);
}

size_t perf_map_read(struct jit_code *code, struct str text, struct period written)
{
    const char *end = str_find_last_char(text, '\n');
    if (!end)
        return 0;
    for (struct str rest = str_between(text.ptr, end); rest.len;) {
        struct str line = str_take_until(&rest, '\n');
        struct jit_symbol symbol = {.written = written};
        if (take_hex(&line, &symbol.start) && take_hex(&line, &symbol.size))
            jit_code_add(code, symbol, str_trim(line));
    }
    return (size_t)(end + 1 - text.ptr);
}

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    HAS_CYCLE_COUNTS = 1, // in place of CLOCK_MONOTONIC
    PREFIX_SIZE = 16,
    ENTRY_SIZE = 16, // of a line, without its file
    ALIGNMENT = 8,
    // V8 adds the size of the ELF header that `perf inject` once put before the code.
    V8_LINE_SHIFT = 0x40,
};

enum record_kind { CODE_LOAD, CODE_MOVE, CODE_LINES };

bool path_is_jitdump(struct str path)
{
    struct str name = str_base_name(path);
    return str_starts_with(name, "jit-") && str_ends_with(name, ".dump");
}

static struct str take_text(struct cursor *in)
{
    struct cursor ahead = *in;
    struct str rest = cursor_str(&ahead, cursor_left(in));
    struct str text = str_take_until(&rest, '\0');
    cursor_take(in, text.len + 1);
    return text;
}

static void drop_unused_lines(struct jitdump_reader *reader, struct jit_code *code)
{
    code->lines.len -= reader->unused_lines;
    reader->unused_lines = 0;
}

// A file's name ends at a NUL. With a `name_size`, it is that long and is passed over. Returns
// whether the entries fill the record.
static bool read_entries(struct jitdump_reader *reader, struct jit_code *code, struct cursor in,
                         uint64_t count, size_t name_size)
{
    drop_unused_lines(reader, code);
    CLEANUP(buffer_deinit) struct buffer path = {0};
    for (struct jit_line line = {0}; count; count--) {
        line.offset = cursor_u64le(&in) - reader->lines_start;
        line.line = cursor_u32le(&in);
        cursor_u32le(&in); // a column or discriminator
        struct str file = name_size ? cursor_str(&in, name_size) : take_text(&in);
        if (in.failed || line.offset > UINT32_MAX)
            return false;
        if (!name_size && !str_is(file, "\xff")) // which stands for the same file again
            line.file = intern_add(&code->texts, url_as_path(file, &path));
        VEC_PUSH(&code->lines, line);
        reader->unused_lines++;
    }
    return cursor_left(&in) < ALIGNMENT;
}

// These come just before the code that they are for. In place of a file's name, Node 20 may write
// as many bytes from elsewhere, with NULs among them. The entries are then all of one size.
static void read_lines(struct jitdump_reader *reader, struct jit_code *code, struct cursor in)
{
    reader->lines_start = cursor_u64le(&in);
    uint64_t count = cursor_u64le(&in);
    if (read_entries(reader, code, in, count, 0) || !count)
        return;
    size_t left = cursor_left(&in);
    for (size_t size = left / count; size > ENTRY_SIZE && left - size * count < ALIGNMENT; size--)
        if (read_entries(reader, code, in, count, size - ENTRY_SIZE))
            return;
    drop_unused_lines(reader, code);
}

static void claim_lines(struct jitdump_reader *reader, struct jit_code *code,
                        struct jit_symbol *symbol, uint64_t shift)
{
    if (!reader->unused_lines || reader->lines_start != symbol->start)
        return;
    symbol->line_count = reader->unused_lines;
    symbol->first_line = (uint32_t)code->lines.len - symbol->line_count;
    reader->unused_lines = 0;
    struct jit_line *lines = code->lines.items + symbol->first_line;
    for (uint32_t i = 0; i < symbol->line_count; i++)
        lines[i].offset -= MIN(lines[i].offset, shift);
    sort_by_key(lines, symbol->line_count, sizeof *lines);
}

static uint32_t *symbol_of_index(struct jitdump_reader *reader, uint64_t index)
{
    uint32_t id = intern_add_array(&reader->indexes, &index, 1, sizeof index);
    if (id >= reader->symbols.len)
        VEC_RESIZE(&reader->symbols, (size_t)id + 1, 0xff);
    return &reader->symbols.items[id];
}

static void read_load(struct jitdump_reader *reader, struct jit_code *code, struct cursor in,
                      struct period written)
{
    cursor_take(&in, 16); // the process, the thread and the address once more
    struct jit_symbol symbol = {.start = cursor_u64le(&in), .written = written};
    symbol.size = cursor_u64le(&in);
    uint64_t index = cursor_u64le(&in);
    struct str name = take_text(&in);
    if (in.failed)
        return;
    claim_lines(reader, code, &symbol, jit_name_is_javascript(name) ? V8_LINE_SHIFT : 0);
    size_t id = code->symbols.len;
    jit_code_add(code, symbol, name);
    *symbol_of_index(reader, index) = code->symbols.len > id ? (uint32_t)id : NO_ID;
}

static void read_move(struct jitdump_reader *reader, struct jit_code *code, struct cursor in,
                      struct period written)
{
    cursor_take(&in, 24); // as above, and the old address
    uint64_t start = cursor_u64le(&in), size = cursor_u64le(&in);
    uint32_t id = *symbol_of_index(reader, cursor_u64le(&in));
    if (in.failed || id == NO_ID)
        return;
    struct jit_symbol symbol = code->symbols.items[id];
    symbol.start = start;
    symbol.size = size;
    symbol.written = written;
    jit_code_add(code, symbol, intern_get(&code->texts, symbol.name));
}

// These two return the size of what they read, or 0 if it is not all there.
static size_t read_header(struct jitdump_reader *reader, struct str bytes)
{
    struct cursor in = cursor_of(bytes);
    uint32_t magic = cursor_u32le(&in);
    cursor_u32le(&in); // the version
    uint32_t size = cursor_u32le(&in);
    cursor_take(&in, 20); // the machine, the process and the time
    uint64_t flags = cursor_u64le(&in);
    reader->is_damaged = !in.failed && (magic != MAGIC || size < HEADER_SIZE);
    if (in.failed || reader->is_damaged || size > bytes.len)
        return 0;
    reader->has_header = true;
    reader->ignores_times |= flags & HAS_CYCLE_COUNTS;
    return size;
}

static size_t read_record(struct jitdump_reader *reader, struct jit_code *code, struct str bytes)
{
    struct cursor in = cursor_of(bytes);
    uint32_t kind = cursor_u32le(&in), size = cursor_u32le(&in);
    uint64_t time_ns = cursor_u64le(&in);
    reader->is_damaged = !in.failed && size < PREFIX_SIZE;
    if (in.failed || reader->is_damaged || size > bytes.len)
        return 0;
    struct cursor body = cursor_part(&in, size - PREFIX_SIZE);
    struct period written = reader->ignores_times ? ANY_TIME : (struct period){time_ns, time_ns};
    reader->latest_ns = MAX(reader->latest_ns, written.from_ns);
    if (kind == CODE_LOAD)
        read_load(reader, code, body, written);
    else if (kind == CODE_MOVE)
        read_move(reader, code, body, written);
    else if (kind == CODE_LINES)
        read_lines(reader, code, body);
    return size;
}

size_t jitdump_read(struct jitdump_reader *reader, struct jit_code *code, struct str bytes)
{
    struct str rest = bytes;
    for (size_t size = 1; size && !reader->is_damaged; rest = str_skip(rest, size))
        size = reader->has_header ? read_record(reader, code, rest) : read_header(reader, rest);
    return reader->is_damaged ? bytes.len : bytes.len - rest.len;
}

void jitdump_reader_deinit(struct jitdump_reader *reader)
{
    intern_deinit(&reader->indexes);
    VEC_FREE(&reader->symbols);
    *reader = (struct jitdump_reader){0};
}
