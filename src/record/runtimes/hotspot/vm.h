// A running HotSpot VM: the layout of its structures, and where its generated code lies.
//
// For the sake of debuggers, libjvm.so exports tables that give the offset of each field, the
// address of each global and the size of each type (vmStructs.cpp). All offsets come from there.
// What the tables leave out, such as the meaning of a field, is known for versions 17 to 25.
#pragma once

#include "base/cursor.h"
#include "record/runtimes/remote.h"

// An offset, a size, or for a global its address.
enum vm_fact {
    MAJOR_VERSION,
    CALL_STUB_RETURN,
    INTERPRETER_QUEUE,
    QUEUE_BUFFER,
    QUEUE_LIMIT,
    QUEUE_END,
    CODE_HEAPS,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_BITS,
    SPACE_START,
    SPACE_END,
    BLOCK_IS_USED,
    SIZE_OF_BLOCK,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_SIZE,
    BLOB_FRAME_COMPLETE,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_PCS,
    NMETHOD_ORIGINAL_PC,
    SIZE_OF_NMETHOD,
    PC_OFFSET,
    PC_SCOPE,
    SIZE_OF_PC,
    METHOD_CONST,
    CONST_POOL,
    CONST_SIZE,
    CONST_FLAGS,
    CONST_CODE_SIZE,
    CONST_NAME,
    CONST_SIGNATURE,
    SIZE_OF_CONST,
    POOL_CLASS,
    POOL_SOURCE_FILE,
    SIZE_OF_POOL,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,
    FLAGS,
    FLAG_COUNT,
    FLAG_NAME,
    FLAG_ADDRESS,
    FLAG_ORIGIN,
    SIZE_OF_FLAG,
    // Where compiled code holds its own debug information, as up to version 22.
    BLOB_CODE_BEGIN,
    NMETHOD_VERIFIED_ENTRY,
    NMETHOD_DEOPT_HANDLER,
    NMETHOD_SCOPES_BEGIN,
    NMETHOD_DEPENDENCIES,
    // Where that is kept apart, as from version 23.
    BLOB_CODE_OFFSET,
    BLOB_DATA_OFFSET,
    BLOB_RELOCATION_SIZE,
    NMETHOD_VERIFIED_OFFSET,
    NMETHOD_DEOPT_OFFSET,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_SCOPES_OFFSET,
    // The list of the methods in it stays with the code up to version 24, and is then apart too.
    NMETHOD_METADATA,
    BLOB_MUTABLE_DATA,
    VM_FACT_COUNT,
};

enum { MAX_CODE_HEAPS = 8, MAX_VM_STRUCT = 1024 };

struct code_heap {
    uint64_t start, end;
    uint64_t segment_map;
    unsigned segment_bits;
};

enum vm_state { VM_STARTING, VM_READY, VM_UNKNOWN };

// The exported variables that lead to a table, and describe its rows.
enum vm_table { TABLE_OF_FIELDS, TABLE_OF_TYPES, TABLE_COUNT };
enum vm_export {
    EXPORT_ROWS,
    EXPORT_STRIDE,
    EXPORT_TYPE,
    EXPORT_VALUE,
    EXPORT_FIELD,
    EXPORT_ADDRESS
};
enum { EXPORT_COUNT = EXPORT_ADDRESS + 1 };

struct vm {
    struct remote *remote;
    enum vm_state state;
    uint64_t exports[TABLE_COUNT][EXPORT_COUNT];
    unsigned attempts;
    unsigned version; // such as 21; 0 until it is known
    bool has_data_apart, has_metadata_apart;
    uint64_t facts[VM_FACT_COUNT];
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    uint64_t interpreter_start, interpreter_end;
    uint64_t call_stub_return; // where a Java method returns to the native code that called it
};

struct elf_file;

// Borrows `remote`. `bias` is what the process adds to the addresses in `libjvm`.
void vm_init(struct vm *vm, struct remote *remote, const struct elf_file *libjvm, uint64_t bias);

// Looks whether a VM that was starting is ready now. Nothing in `vm` changes once it is.
void vm_catch_up(struct vm *vm);

// Has the compilers say which method each instruction was inlined from, as Java's own agents do.
// They otherwise say so only at calls and safepoints. The machine code stays the same. A user's own
// choice of -XX:DebugNonSafepoints is kept.
void vm_ask_for_inlining_records(const struct vm *vm);

bool vm_read(const struct vm *vm, uint64_t address, void *into, size_t size);

// Reads a number of `size` bytes, or gives 0.
uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size);

// Reads a C string, cut to fit.
struct str vm_text(const struct vm *vm, uint64_t address, char *into, size_t size);

// A copy of a structure. The VM's offsets are known to lie within it.
struct vm_struct {
    char bytes[MAX_VM_STRUCT + sizeof(uint64_t)];
};

static inline uint64_t vm_field(const struct vm *vm, const struct vm_struct *copy,
                                enum vm_fact field, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, copy->bytes + vm->facts[field], size);
    return value;
}

// Takes a number in the VM's compressed form, UNSIGNED5.
uint32_t vm_take_number(const struct vm *vm, struct cursor *in);

// Returns NULL unless the address is in the code cache.
static inline const struct code_heap *vm_heap_of(const struct vm *vm, uint64_t address)
{
    for (size_t i = 0; i < vm->heap_count; i++)
        if (address >= vm->heaps[i].start && address < vm->heaps[i].end)
            return &vm->heaps[i];
    return NULL;
}

static inline bool vm_is_in_interpreter(const struct vm *vm, uint64_t address)
{
    return address >= vm->interpreter_start && address < vm->interpreter_end;
}
