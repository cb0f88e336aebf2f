#include "record/runtimes/hotspot/methods.h"

#include "record/clock.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_SYMBOL = 4096,
    MAX_LINE_TABLE = 32 << 10,
    HAS_LINE_TABLE = 1, // among a ConstMethod's flags
    LONG_LINE_ENTRY = 0xff,
};

// A method as far as it must be read to tell it from another at the same address.
struct method_head {
    uint64_t address, pool; // of the ConstMethod and the ConstantPool
    struct vm_struct fields;
    uint64_t class, name; // Symbols
    uint64_t identity;
};

static uint64_t pool_entry(const struct vm *vm, uint64_t pool, uint64_t index)
{
    return index ? vm_number(vm, pool + vm->facts[SIZE_OF_POOL] + index * WORD, WORD) : 0;
}

static bool read_head(const struct vm *vm, uint64_t method, struct method_head *head)
{
    head->address = method % WORD ? 0 : vm_number(vm, method + vm->facts[METHOD_CONST], WORD);
    if (!head->address || !vm_read(vm, head->address, &head->fields, vm->facts[SIZE_OF_CONST]))
        return false;
    head->pool = vm_field(vm, &head->fields, CONST_POOL, WORD);
    uint64_t class = vm_number(vm, head->pool + vm->facts[POOL_CLASS], WORD);
    head->class = class ? vm_number(vm, class + vm->facts[CLASS_NAME], WORD) : 0;
    head->name = pool_entry(vm, head->pool, vm_field(vm, &head->fields, CONST_NAME, 2));
    // Symbols are freed too. Each starts with a count of its users, a random hash and its length.
    uint64_t parts[] = {head->address, head->class, head->name, vm_number(vm, head->class + 2, 4)};
    head->identity = hash_bytes(parts, sizeof parts);
    return head->class && head->name && parts[3];
}

static struct str keep(struct method_table *methods, struct str text)
{
    char *copy = ARENA_NEW(&methods->texts, char, text.len + 1);
    return (struct str){memcpy(copy, text.ptr, text.len), text.len};
}

// Gives nothing for what can't be a name.
static struct str read_symbol(const struct vm *vm, uint64_t symbol, char text[static MAX_SYMBOL])
{
    size_t length = symbol ? vm_number(vm, symbol + vm->facts[SYMBOL_LENGTH], 2) : 0;
    length = MIN(length, (size_t)MAX_SYMBOL);
    if (!length || !vm_read(vm, symbol + vm->facts[SYMBOL_BODY], text, length))
        return STR("");
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)text[i] < ' ')
            return STR("");
    return (struct str){text, length};
}

// The table follows the bytecode. Other tables follow it, so its end is found only by decoding.
static struct str read_lines(struct method_table *methods, const struct vm *vm,
                             const struct method_head *head, uint64_t start)
{
    uint64_t end = head->address + vm_field(vm, &head->fields, CONST_SIZE, 4) * WORD;
    if (!(vm_field(vm, &head->fields, CONST_FLAGS, 1) & HAS_LINE_TABLE) || end <= start)
        return STR("");
    size_t size = MIN(end - start, (uint64_t)MAX_LINE_TABLE);
    char *table = ARENA_NEW(&methods->texts, char, size);
    return vm_read(vm, start, table, size) ? (struct str){table, size} : STR("");
}

static bool read_method(struct method_table *methods, const struct vm *vm,
                        const struct method_head *head, struct java_method *method)
{
    char texts[4][MAX_SYMBOL];
    uint64_t signature_index = vm_field(vm, &head->fields, CONST_SIGNATURE, 2);
    uint64_t source_index = vm_number(vm, head->pool + vm->facts[POOL_SOURCE_FILE], 2);
    struct str source = read_symbol(vm, pool_entry(vm, head->pool, source_index), texts[0]);
    struct str class = read_symbol(vm, head->class, texts[1]);
    struct str name = read_symbol(vm, head->name, texts[2]);
    struct str signature = read_symbol(vm, pool_entry(vm, head->pool, signature_index), texts[3]);
    if (!class.len || !name.len || !str_starts_with(signature, "("))
        return false;
    *method = (struct java_method){.class = keep(methods, class),
                                   .name = keep(methods, name),
                                   .signature = keep(methods, signature),
                                   .source = keep(methods, source),
                                   .bytecode = head->address + vm->facts[SIZE_OF_CONST],
                                   .bytecode_size =
                                       (uint32_t)vm_field(vm, &head->fields, CONST_CODE_SIZE, 2)};
    method->lines = read_lines(methods, vm, head, method->bytecode + method->bytecode_size);
    return true;
}

static void catch_up(struct method_table *methods, const struct vm *vm, uint64_t address)
{
    struct method_head head = {0};
    struct java_method method;
    int64_t now_ns = clock_now_ns();
    bool has_head = read_head(vm, address, &head);
    if (has_head && history_confirm(&methods->history, address, head.identity, now_ns))
        return;
    if (has_head && read_method(methods, vm, &head, &method)) {
        history_add(&methods->history, address, head.identity, now_ns);
        VEC_PUSH(&methods->list, method);
    } else if (vm->remote->state == REMOTE_READABLE) {
        history_note_absence(&methods->history, address);
    }
    methods->history.is_restless = methods->history.has_reuse;
}

void methods_refresh(struct method_table *methods, const struct vm *vm, uint64_t address,
                     int64_t time_ns)
{
    if (!history_was_read_since(&methods->history, address, time_ns))
        catch_up(methods, vm, address);
}

uint32_t methods_find(struct method_table *methods, const struct vm *vm, uint64_t address,
                      int64_t time_ns, bool *is_in_doubt)
{
    if (methods->history.is_restless)
        methods_refresh(methods, vm, address, time_ns);
    else if (history_note_use(&methods->history, address, time_ns))
        catch_up(methods, vm, address);
    return history_find(&methods->history, address, time_ns, is_in_doubt);
}

// Each entry moves the index and the line on, mostly in one byte (CompressedLineNumberReadStream).
// They need not be in order.
uint32_t method_line(const struct java_method *method, const struct vm *vm, uint32_t index)
{
    struct cursor in = cursor_of(method->lines);
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (unsigned byte; (byte = cursor_u8(&in));) {
        bool is_long = byte == LONG_LINE_ENTRY;
        start += is_long ? (uint32_t)unzigzag(vm_take_number(vm, &in)) : byte >> 3;
        line += is_long ? (uint32_t)unzigzag(vm_take_number(vm, &in)) : byte & 7;
        if (!in.failed && start <= index && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line <= UINT16_MAX ? best_line : 0;
}

void methods_deinit(struct method_table *methods)
{
    history_deinit(&methods->history);
    VEC_FREE(&methods->list);
    arena_deinit(&methods->texts);
}
