#include "record/runtimes/python/code.h"

#include "base/memory.h"
#include "text/utf8.h"

enum {
    // The same in all versions, apart from the layout's `header_growth`.
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    TYPE_NAME = 24,
    BYTES_DATA = 32,
    STRING_STATE = 32,
    INSTRUCTION_SIZE = 2,

    CODE_HEAD_SIZE = 160, // as far as the last member that is used
    MAX_TEXT_LENGTH = 4096,
    MAX_TABLE_SIZE = 4 << 20,
    MAX_BYTECODE_SIZE = 64 << 20,
    MAX_FUNCTIONS = 1 << 20,
};

// ---- Lines. The formats are in CPython's Objects/lnotab_notes.txt and InternalDocs.

static void add_line(line_start_list *lines, uint64_t offset, uint32_t line)
{
    if (line && line <= INT32_MAX && (!lines->len || VEC_LAST(lines).line != line))
        VEC_PUSH(lines, {offset, line});
}

// Pairs of a length in bytes and a change of line.
static void decode_pairs(struct cursor in, uint32_t line, line_start_list *lines)
{
    for (uint64_t offset = 0; cursor_left(&in) >= 2;) {
        uint8_t length = cursor_u8(&in);
        int8_t change = (int8_t)cursor_u8(&in);
        if (change != INT8_MIN)
            line = (uint32_t)((int64_t)line + change);
        if (change != INT8_MIN && length)
            add_line(lines, offset, line);
        offset += length;
    }
}

// Six bits to a byte, lowest first. The lowest bit of all is the sign.
static uint32_t take_line_change(struct cursor *in)
{
    enum { BITS = 6, MORE = 1 << BITS };
    uint32_t value = 0;
    for (unsigned shift = 0, byte = MORE; (byte & MORE) && shift < 32; shift += BITS) {
        byte = cursor_u8(in);
        value |= (byte & (MORE - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

// Only an entry's first byte has its top bit set. It holds a kind and a number of instructions.
static void decode_locations(struct cursor in, uint32_t line, line_start_list *lines)
{
    enum { FIRST_BYTE = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    for (uint64_t offset = 0; cursor_left(&in) && !in.failed;) {
        unsigned byte = cursor_u8(&in), kind = byte >> 3 & 15;
        if (!(byte & FIRST_BYTE))
            continue;
        if (kind != NO_LOCATION) {
            line += kind >= NO_COLUMNS ? take_line_change(&in) : MAX(kind, SAME_LINE) - SAME_LINE;
            add_line(lines, offset, line);
        }
        offset += (uint64_t)((byte & 7) + 1) * INSTRUCTION_SIZE;
    }
}

// Decodes a code object's co_linetable, as far as it is well formed.
static void python_decode_lines(unsigned minor, struct str table, uint32_t first_line,
                                line_start_list *lines)
{
    (minor == 10 ? decode_pairs : decode_locations)(cursor_of(table), first_line, lines);
}

uint32_t python_function_line(const struct python_function *function, uint64_t offset)
{
    size_t count =
        count_keys_up_to(function->lines, function->line_count, sizeof *function->lines, offset);
    return count ? function->lines[count - 1].line : function->first_line;
}

// ---- Objects.

static size_t past_header(const struct python_codes *reader, size_t offset)
{
    return offset + reader->build->layout.header_growth;
}

// A free-threaded build counts the references of the object's own thread apart from the others'.
static bool has_references(const struct python_codes *reader, const char *head)
{
    enum { LOCAL_COUNT = 12, SHARED_COUNT = 16, SHARED_FLAG_BITS = 2 };
    if (!reader->build->layout.header_growth)
        return word_member(head, 0);
    return int_member(head, LOCAL_COUNT) || word_member(head, SHARED_COUNT) >> SHARED_FLAG_BITS;
}

// Adds a str object as UTF-8. The bytes of a file's name that are not UTF-8 come back as they were.
static bool add_string(const struct python_codes *reader, uint64_t address, struct buffer *text)
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6, ESCAPED_BYTES = 0xdc80 };
    char head[STRING_STATE + sizeof(uint64_t)], units[MAX_TEXT_LENGTH * sizeof(uint32_t)];
    if (!remote_read(reader->remote, address + past_header(reader, 0), head, sizeof head))
        return false;
    const struct python_layout *layout = &reader->build->layout;
    unsigned state = (unsigned)int_member(head, STRING_STATE) >> layout->string_state_shift;
    unsigned width = state >> 2 & 7;
    uint64_t length = MIN(word_member(head, OBJECT_SIZE), MAX_TEXT_LENGTH);
    address += state & ASCII ? layout->ascii_text : layout->other_text;
    if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !remote_read(reader->remote, address, units, length * width))
        return false;
    for (struct cursor in = cursor_of((struct str){units, length * width}); cursor_left(&in);) {
        uint32_t character = (uint32_t)cursor_little_endian(&in, width);
        if (character - ESCAPED_BYTES < 0x80)
            buffer_add_char(text, (char)character);
        else
            utf8_add(text, character);
    }
    return true;
}

static bool add_bytes(const struct python_codes *reader, uint64_t address, struct buffer *bytes)
{
    uint64_t size;
    address += past_header(reader, 0);
    if (!remote_read_word(reader->remote, address + OBJECT_SIZE, &size) || size > MAX_TABLE_SIZE)
        return false;
    VEC_RESERVE(bytes, size);
    bytes->len += size;
    return remote_read(reader->remote, address + BYTES_DATA, bytes->items + bytes->len - size,
                       size);
}

// PyCode_Type is known by its name, since a program that embeds Python may have its own copy.
static bool is_code_type(struct python_codes *reader, uint64_t type)
{
    uint64_t address;
    char name[sizeof "code"];
    if (!reader->code_type &&
        remote_read_word(reader->remote, type + past_header(reader, TYPE_NAME), &address) &&
        remote_read(reader->remote, address, name, sizeof name) &&
        !memcmp(name, "code", sizeof name))
        reader->code_type = type;
    return type && type == reader->code_type;
}

// A function's key is its name, its file, its table of lines and then this.
struct key_end {
    uint32_t name_end, file_end, first_line, minor;
};

static struct python_function *add_function(struct function_table *table, struct str key,
                                            struct key_end end)
{
    struct str texts = str_first(key, end.file_end);
    line_start_list lines = {0};
    python_decode_lines(end.minor, str_drop_last(str_skip(key, end.file_end), sizeof end),
                        end.first_line, &lines);
    struct line_start *kept = ARENA_NEW(&table->arena, struct line_start, lines.len);
    for (size_t i = 0; i < lines.len; i++)
        kept[i] = lines.items[i];
    struct python_function *function = ARENA_NEW(&table->arena, struct python_function, 1);
    *function =
        (struct python_function){str_first(texts, end.name_end), str_skip(texts, end.name_end),
                                 end.first_line, kept, lines.len};
    VEC_FREE(&lines);
    return function;
}

static struct python_function *read_function(struct python_codes *reader, const char *head)
{
    const struct python_layout *layout = &reader->build->layout;
    struct function_table *table = reader->functions;
    CLEANUP(buffer_deinit) struct buffer key = {0};
    struct key_end end = {.first_line = (uint32_t)int_member(head, layout->first_line),
                          .minor = reader->build->minor};
    bool is_whole = add_string(reader, word_member(head, layout->name), &key);
    end.name_end = (uint32_t)key.len;
    is_whole = is_whole && add_string(reader, word_member(head, layout->file), &key);
    end.file_end = (uint32_t)key.len;
    if (!is_whole || !add_bytes(reader, word_member(head, layout->line_table), &key) ||
        table->list.len >= MAX_FUNCTIONS)
        return NULL;
    buffer_add(&key, (struct str){(const char *)&end, sizeof end});
    uint32_t id = intern_add(&table->keys, buffer_str(&key));
    if (id > table->list.len)
        VEC_PUSH(&table->list, add_function(table, intern_get(&table->keys, id), end));
    return table->list.items[id - 1];
}

static bool find_bytecode(const struct python_codes *reader, uint64_t address, const char *head,
                          struct python_code *code)
{
    uint64_t size = word_member(head, past_header(reader, OBJECT_SIZE)) * INSTRUCTION_SIZE;
    code->start = address + reader->build->layout.bytecode;
    if (reader->build->minor == 10) {
        uint64_t bytes = word_member(head, reader->build->layout.bytecode);
        code->start = bytes + BYTES_DATA;
        if (!remote_read_word(reader->remote, bytes + OBJECT_SIZE, &size))
            return false;
    }
    code->end = code->start + size;
    return size <= MAX_BYTECODE_SIZE;
}

// Returns 0 for anything but a live code object.
static uint64_t read_head(struct python_codes *reader, uint64_t address, char *head)
{
    const struct python_layout *layout = &reader->build->layout;
    if (!remote_read(reader->remote, address, head, CODE_HEAD_SIZE) ||
        !has_references(reader, head) ||
        !is_code_type(reader, word_member(head, past_header(reader, OBJECT_TYPE))))
        return 0;
    uint64_t members[] = {word_member(head, past_header(reader, OBJECT_SIZE)),
                          word_member(head, layout->name), word_member(head, layout->file),
                          word_member(head, layout->line_table),
                          (uint64_t)int_member(head, layout->first_line)};
    return hash_bytes(members, sizeof members) | 1;
}

bool python_codes_get(struct python_codes *reader, uint64_t address, struct python_code *code)
{
    char head[CODE_HEAD_SIZE];
    uint64_t digest = read_head(reader, address, head);
    if (!digest)
        return false;
    struct known_code *known = NULL;
    struct index_probe probe = index_probe(&reader->index, hash_integer(address));
    for (uint32_t id; !known && index_next(&reader->index, &probe, &id);)
        if (reader->known.items[id].address == address)
            known = &reader->known.items[id];
    if (known && known->digest == digest) {
        *code = known->code;
        return true;
    }
    // The second look shows that the object wasn't freed while its parts were read.
    if (!find_bytecode(reader, address, head, code) ||
        !(code->function = read_function(reader, head)) ||
        read_head(reader, address, head) != digest)
        return false;
    if (known) {
        *known = (struct known_code){address, digest, *code};
    } else if (reader->known.len < MAX_FUNCTIONS) {
        index_insert(&reader->index, &probe, reader->known.len);
        VEC_PUSH(&reader->known, {address, digest, *code});
    }
    return true;
}

bool python_codes_find_copy(const struct python_codes *reader, uint64_t address, uint32_t index,
                            struct python_code *code)
{
    uint64_t list, start; // the list's length comes before its entries
    if (!remote_read_word(reader->remote, address + reader->build->layout.copies, &list) ||
        !remote_read_word(reader->remote, list + (1 + (uint64_t)index) * sizeof start, &start))
        return false;
    *code = (struct python_code){code->function, start, start + (code->end - code->start)};
    return true;
}

void python_codes_deinit(struct python_codes *reader)
{
    VEC_FREE(&reader->known);
    index_deinit(&reader->index);
}

void function_table_deinit(struct function_table *table)
{
    intern_deinit(&table->keys);
    VEC_FREE(&table->list);
    arena_deinit(&table->arena);
}
