#include "record/runtimes/hotspot/vm.h"

#include "base/memory.h"
#include "symbols/elf/symbol_table.h"

enum {
    WORD = sizeof(uint64_t),
    OLDEST_VERSION = 17,
    NEWEST_VERSION = 25,
    MAX_ROWS = 4096,
    MAX_ROW_SIZE = 128,
    MAX_NAME = 64,
    MAX_ATTEMPTS = 100, // the tables are filled in while libjvm is loaded
    MAX_INTERPRETER_SLACK = 64,
};

#define NO_FACT UINT64_MAX

// A row without a field is for the type's size. Some facts have moved between versions.
static const struct wanted_fact {
    enum vm_fact fact;
    const char *type, *field;
    bool is_global;
} wanted[] = {
    {MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version", true},
    {CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address", true},
    {INTERPRETER_QUEUE, "AbstractInterpreter", "_code", true},
    {QUEUE_BUFFER, "StubQueue", "_stub_buffer"},
    {QUEUE_LIMIT, "StubQueue", "_buffer_limit"},
    {QUEUE_END, "StubQueue", "_queue_end"},
    {CODE_HEAPS, "CodeCache", "_heaps", true},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {ARRAY_DATA, "GrowableArray<int>", "_data"},
    {HEAP_MEMORY, "CodeHeap", "_memory"},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {HEAP_SEGMENT_BITS, "CodeHeap", "_log2_segment_size"},
    {SPACE_START, "VirtualSpace", "_low_boundary"},
    {SPACE_END, "VirtualSpace", "_high_boundary"},
    {BLOCK_IS_USED, "HeapBlock::Header", "_used"},
    {SIZE_OF_BLOCK, "HeapBlock"},
    {BLOB_NAME, "CodeBlob", "_name"},
    {BLOB_SIZE, "CodeBlob", "_size"},
    {BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"},
    {BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {NMETHOD_METHOD, "CompiledMethod", "_method"},
    {NMETHOD_METHOD, "nmethod", "_method"},
    {NMETHOD_COMPILE_ID, "nmethod", "_compile_id"},
    {NMETHOD_PCS, "nmethod", "_scopes_pcs_offset"},
    {NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"},
    {SIZE_OF_NMETHOD, "nmethod"},
    {PC_OFFSET, "PcDesc", "_pc_offset"},
    {PC_SCOPE, "PcDesc", "_scope_decode_offset"},
    {SIZE_OF_PC, "PcDesc"},
    {METHOD_CONST, "Method", "_constMethod"},
    {CONST_POOL, "ConstMethod", "_constants"},
    {CONST_SIZE, "ConstMethod", "_constMethod_size"},
    {CONST_FLAGS, "ConstMethod", "_flags"},
    {CONST_FLAGS, "ConstMethod", "_flags._flags"},
    {CONST_CODE_SIZE, "ConstMethod", "_code_size"},
    {CONST_NAME, "ConstMethod", "_name_index"},
    {CONST_SIGNATURE, "ConstMethod", "_signature_index"},
    {SIZE_OF_CONST, "ConstMethod"},
    {POOL_CLASS, "ConstantPool", "_pool_holder"},
    {POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index"},
    {SIZE_OF_POOL, "ConstantPool"},
    {CLASS_NAME, "Klass", "_name"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_BODY, "Symbol", "_body"},
    {FLAGS, "JVMFlag", "flags", true},
    {FLAG_COUNT, "JVMFlag", "numFlags", true},
    {FLAG_NAME, "JVMFlag", "_name"},
    {FLAG_ADDRESS, "JVMFlag", "_addr"},
    {FLAG_ORIGIN, "JVMFlag", "_flags"},
    {SIZE_OF_FLAG, "JVMFlag"},
    {BLOB_CODE_BEGIN, "CodeBlob", "_code_begin"},
    {NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_point"},
    {NMETHOD_DEOPT_HANDLER, "CompiledMethod", "_deopt_handler_begin"},
    {NMETHOD_SCOPES_BEGIN, "CompiledMethod", "_scopes_data_begin"},
    {NMETHOD_METADATA, "nmethod", "_metadata_offset"},
    {NMETHOD_DEPENDENCIES, "nmethod", "_dependencies_offset"},
    {BLOB_CODE_OFFSET, "CodeBlob", "_code_offset"},
    {BLOB_DATA_OFFSET, "CodeBlob", "_data_offset"},
    {BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data"},
    {BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size"},
    {NMETHOD_VERIFIED_OFFSET, "nmethod", "_verified_entry_offset"},
    {NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_offset"},
    {NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data"},
    {NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset"},
};

bool vm_read(const struct vm *vm, uint64_t address, void *into, size_t size)
{
    return remote_read(vm->remote, address, into, size);
}

uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return vm_read(vm, address, &number, size) ? number : 0;
}

struct str vm_text(const struct vm *vm, uint64_t address, char *into, size_t size)
{
    return (struct str){into, strnlen(into, remote_read_some(vm->remote, address, into, size))};
}

// A byte below 192 is the last of at most five. Since version 20 no byte is zero.
uint32_t vm_take_number(const struct vm *vm, struct cursor *in)
{
    enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS = 6 };
    uint32_t number = 0, excluded = vm->version >= 20;
    for (int i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = cursor_u8(in);
        number += (byte - excluded) << (BITS * i);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return number;
}

void vm_init(struct vm *vm, struct remote *remote, const struct elf_file *libjvm, uint64_t bias)
{
    static const char *const names[TABLE_COUNT][EXPORT_COUNT] = {
        {"Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset",
         "StructEntryOffsetOffset", "StructEntryFieldNameOffset", "StructEntryAddressOffset"},
        {"Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset", "TypeEntrySizeOffset"},
    };
    *vm = (struct vm){.remote = remote};
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < EXPORT_COUNT && names[table][i]; i++) {
            AUTO_FREE char *name = memory_printf("gHotSpotVM%s", names[table][i]);
            if (!elf_find_symbol(libjvm, str_of(name), &vm->exports[table][i])) {
                vm->state = VM_UNKNOWN;
                return;
            }
            vm->exports[table][i] += bias;
        }
    }
}

static uint64_t column_of(const char *row, uint64_t offset)
{
    uint64_t value = 0;
    if (offset <= MAX_ROW_SIZE - WORD)
        memcpy(&value, row + offset, WORD);
    return value;
}

static void take_row(struct vm *vm, enum vm_table table, const uint64_t *shape, const char *row,
                     struct str type)
{
    char text[MAX_NAME];
    struct str field = {0};
    for (const struct wanted_fact *fact = wanted; fact < wanted + COUNT_OF(wanted); fact++) {
        if ((table == TABLE_OF_TYPES) != !fact->field || !str_is(type, fact->type))
            continue;
        if (fact->field && !field.ptr)
            field = vm_text(vm, column_of(row, shape[EXPORT_FIELD]), text, sizeof text);
        uint64_t value = column_of(row, shape[fact->is_global ? EXPORT_ADDRESS : EXPORT_VALUE]);
        if ((!fact->field || str_is(field, fact->field)) &&
            (fact->is_global || value <= MAX_VM_STRUCT))
            vm->facts[fact->fact] = value;
    }
}

static void read_table(struct vm *vm, enum vm_table table)
{
    uint64_t shape[EXPORT_COUNT];
    for (size_t i = 0; i < EXPORT_COUNT; i++)
        shape[i] = vm_number(vm, vm->exports[table][i], WORD);
    size_t stride = shape[EXPORT_STRIDE];
    if (!stride || stride > MAX_ROW_SIZE)
        return;
    AUTO_FREE char *rows = NEW(char, (MAX_ROWS * stride) + MAX_ROW_SIZE);
    size_t size = remote_read_some(vm->remote, shape[EXPORT_ROWS], rows, MAX_ROWS * stride);
    char text[MAX_NAME];
    struct str type = STR("");
    for (uint64_t at = 0, last_name = 0; at + stride <= size; at += stride) {
        uint64_t name = column_of(rows + at, shape[EXPORT_TYPE]);
        if (!name)
            break;
        if (name != last_name)
            type = vm_text(vm, last_name = name, text, sizeof text);
        take_row(vm, table, shape, rows + at, type);
    }
}

static void read_tables(struct vm *vm)
{
    for (size_t i = 0; i < VM_FACT_COUNT; i++)
        vm->facts[i] = NO_FACT;
    read_table(vm, TABLE_OF_FIELDS);
    read_table(vm, TABLE_OF_TYPES);
}

static bool has_facts(const struct vm *vm, enum vm_fact first, enum vm_fact end)
{
    for (enum vm_fact fact = first; fact < end; fact++)
        if (vm->facts[fact] == NO_FACT)
            return false;
    return true;
}

static bool is_known_layout(struct vm *vm)
{
    vm->version = (unsigned)vm_number(vm, vm->facts[MAJOR_VERSION], 4);
    vm->has_data_apart = has_facts(vm, BLOB_CODE_OFFSET, NMETHOD_METADATA);
    vm->has_metadata_apart = vm->has_data_apart && vm->facts[BLOB_MUTABLE_DATA] != NO_FACT;
    return vm->version >= OLDEST_VERSION && vm->version <= NEWEST_VERSION &&
           has_facts(vm, 0, BLOB_CODE_BEGIN) && vm->facts[SIZE_OF_PC] &&
           (vm->has_metadata_apart || vm->facts[NMETHOD_METADATA] != NO_FACT) &&
           (vm->has_data_apart || has_facts(vm, BLOB_CODE_BEGIN, BLOB_CODE_OFFSET));
}

// The interpreter is generated at the start, and then gives back the room that it didn't need.
static bool find_interpreter(struct vm *vm)
{
    uint64_t queue = vm_number(vm, vm->facts[INTERPRETER_QUEUE], WORD);
    uint64_t limit = vm_number(vm, queue + vm->facts[QUEUE_LIMIT], 4);
    uint64_t used = vm_number(vm, queue + vm->facts[QUEUE_END], 4);
    vm->interpreter_start = vm_number(vm, queue + vm->facts[QUEUE_BUFFER], WORD);
    vm->interpreter_end = vm->interpreter_start + used;
    return used && limit - used <= MAX_INTERPRETER_SLACK;
}

static bool find_code_heaps(struct vm *vm)
{
    const uint64_t *facts = vm->facts;
    uint64_t array = vm_number(vm, facts[CODE_HEAPS], WORD);
    uint64_t items = vm_number(vm, array + facts[ARRAY_DATA], WORD);
    vm->heap_count = MIN(vm_number(vm, array + facts[ARRAY_LENGTH], 4), (uint64_t)MAX_CODE_HEAPS);
    for (size_t i = 0; i < vm->heap_count; i++) {
        uint64_t heap = vm_number(vm, items + i * WORD, WORD);
        vm->heaps[i] = (struct code_heap){
            vm_number(vm, heap + facts[HEAP_MEMORY] + facts[SPACE_START], WORD),
            vm_number(vm, heap + facts[HEAP_MEMORY] + facts[SPACE_END], WORD),
            vm_number(vm, heap + facts[HEAP_SEGMENT_MAP] + facts[SPACE_START], WORD),
            (unsigned)vm_number(vm, heap + facts[HEAP_SEGMENT_BITS], 4) % 32};
    }
    return vm_heap_of(vm, vm->interpreter_start);
}

// The tables are surely whole only once the VM has made its first stub, which they must be read to
// find. So they are read twice.
void vm_catch_up(struct vm *vm)
{
    if (vm->state != VM_STARTING || vm->remote->state != REMOTE_READABLE)
        return;
    if (!vm->facts[CALL_STUB_RETURN] || vm->facts[CALL_STUB_RETURN] == NO_FACT) {
        read_tables(vm);
        if (++vm->attempts > MAX_ATTEMPTS)
            vm->state = VM_UNKNOWN;
    }
    if (!vm->call_stub_return) {
        vm->call_stub_return = vm_number(vm, vm->facts[CALL_STUB_RETURN], WORD);
        if (!vm->call_stub_return)
            return;
        read_tables(vm);
        if (!is_known_layout(vm) && vm->remote->state == REMOTE_READABLE)
            vm->state = VM_UNKNOWN;
    }
    if (vm->state == VM_STARTING && find_interpreter(vm) && find_code_heaps(vm))
        vm->state = VM_READY;
}

void vm_ask_for_inlining_records(const struct vm *vm)
{
    enum { ORIGIN_BITS = 0xf }; // all clear for a default
    const uint64_t *facts = vm->facts;
    uint64_t first = vm_number(vm, facts[FLAGS], WORD);
    uint64_t count = MIN(vm_number(vm, facts[FLAG_COUNT], WORD), (uint64_t)MAX_ROWS);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t flag = first + i * facts[SIZE_OF_FLAG];
        char text[MAX_NAME];
        uint64_t name = vm_number(vm, flag + facts[FLAG_NAME], WORD);
        if (!str_is(vm_text(vm, name, text, sizeof text), "DebugNonSafepoints"))
            continue;
        if (!(vm_number(vm, flag + facts[FLAG_ORIGIN], 4) & ORIGIN_BITS))
            remote_write_byte(vm->remote, vm_number(vm, flag + facts[FLAG_ADDRESS], WORD), true);
        return;
    }
}
