#include "record/runtimes/hotspot/code.h"

#include "record/clock.h"

enum {
    WORD = sizeof(uint64_t),
    FREE_SEGMENT = 0xff,
    MAX_HOPS = 4096,
    MAX_FRAME_WORDS = 1 << 17,
    MAX_PC_TABLE = 4 << 20,
    MAX_INLINING = 128,
    MAX_PROLOGUE = 64,
    CODE_MARGIN = 8, // bytes of machine code that are read on each side of an address
};

struct blob {
    uint64_t address;
    struct vm_struct fields;
    uint64_t identity;
};

// The segment map has a byte for each segment of the heap, which says how far to hop back towards
// the start of its block (CodeHeap::find_block_for). Returns 0 for free memory.
static uint64_t find_block(const struct vm *vm, const struct code_heap *heap, uint64_t pc)
{
    uint8_t map[512] = {0};
    uint64_t segment = (pc - heap->start) >> heap->segment_bits, first = UINT64_MAX;
    for (int hops = 0; hops < MAX_HOPS; hops++) {
        if (segment < first) {
            first = segment - MIN(segment, sizeof map - 1);
            if (!vm_read(vm, heap->segment_map + first, map, segment - first + 1))
                return 0;
        }
        unsigned hop = map[segment - first];
        if (!hop)
            return heap->start + (segment << heap->segment_bits);
        if (hop == FREE_SEGMENT || hop > segment)
            return 0;
        segment -= hop;
    }
    return 0;
}

static bool read_blob(const struct vm *vm, uint64_t pc, struct blob *blob)
{
    const struct code_heap *heap = vm_heap_of(vm, pc);
    uint64_t block = heap ? find_block(vm, heap, pc) : 0;
    char bytes[2 * MAX_VM_STRUCT];
    size_t skip = vm->facts[SIZE_OF_BLOCK], size = vm->facts[SIZE_OF_NMETHOD];
    if (!block || !vm_read(vm, block, bytes, skip + size) || !bytes[vm->facts[BLOCK_IS_USED]])
        return false;
    memcpy(&blob->fields, bytes + skip, size);
    blob->address = block + skip;
    // In a stub, the bytes at the place of the compilation's number are code, and as steady.
    uint64_t blob_size = vm_field(vm, &blob->fields, BLOB_SIZE, 4);
    uint64_t parts[] = {blob->address, blob_size,
                        blob_size < size ? 0 : vm_field(vm, &blob->fields, NMETHOD_COMPILE_ID, 4)};
    blob->identity = hash_bytes(parts, sizeof parts);
    return pc - blob->address < blob_size;
}

// The addresses of an nmethod's parts.
struct nmethod {
    uint64_t method, code, entry, frame_complete, deopt_handler;
    uint64_t pcs, pcs_end, scopes, metadata;
};

static uint64_t locate_metadata(const struct vm *vm, const struct blob *blob)
{
    const struct vm_struct *fields = &blob->fields;
    if (vm->has_metadata_apart)
        return vm_field(vm, fields, BLOB_MUTABLE_DATA, WORD) +
               vm_field(vm, fields, BLOB_RELOCATION_SIZE, 4);
    if (vm->has_data_apart)
        return blob->address + vm_field(vm, fields, BLOB_DATA_OFFSET, 4) +
               vm_field(vm, fields, NMETHOD_METADATA, 2);
    return blob->address + vm_field(vm, fields, NMETHOD_METADATA, 4);
}

static struct nmethod locate_parts(const struct vm *vm, const struct blob *blob)
{
    const struct vm_struct *fields = &blob->fields;
    struct nmethod parts = {.method = vm_field(vm, fields, NMETHOD_METHOD, WORD)};
    if (vm->has_data_apart) {
        uint64_t data = vm_field(vm, fields, NMETHOD_IMMUTABLE_DATA, WORD);
        parts.code = blob->address + vm_field(vm, fields, BLOB_CODE_OFFSET, 4);
        parts.entry = parts.code + vm_field(vm, fields, NMETHOD_VERIFIED_OFFSET, 2);
        parts.deopt_handler = blob->address + vm_field(vm, fields, NMETHOD_DEOPT_OFFSET, 4);
        parts.pcs = data + vm_field(vm, fields, NMETHOD_PCS, 4);
        parts.pcs_end = parts.scopes = data + vm_field(vm, fields, NMETHOD_SCOPES_OFFSET, 4);
    } else {
        parts.code = vm_field(vm, fields, BLOB_CODE_BEGIN, WORD);
        parts.entry = vm_field(vm, fields, NMETHOD_VERIFIED_ENTRY, WORD);
        parts.deopt_handler = vm_field(vm, fields, NMETHOD_DEOPT_HANDLER, WORD);
        parts.pcs = blob->address + vm_field(vm, fields, NMETHOD_PCS, 4);
        parts.pcs_end = blob->address + vm_field(vm, fields, NMETHOD_DEPENDENCIES, 4);
        parts.scopes = vm_field(vm, fields, NMETHOD_SCOPES_BEGIN, WORD);
    }
    parts.metadata = locate_metadata(vm, blob);
    int16_t complete = (int16_t)vm_field(vm, fields, BLOB_FRAME_COMPLETE, 2);
    parts.frame_complete = parts.code + (uint64_t)MAX(complete, 0);
    return parts;
}

// ---- The frame, on x86-64.

// `call rel32`, `call *%reg` or `call *offset(%reg)`.
static bool follows_call(const uint8_t *at)
{
    return at[-5] == 0xe8 || (at[-2] == 0xff && (at[-1] & 0xf8) == 0xd0) ||
           (at[-3] == 0xff && (at[-2] & 0xf8) == 0x50);
}

// A prologue is `push %rbp; sub $N, %rsp`, or else `sub $N, %rsp` and a store of %rbp. Checks of
// the receiver and the stack's depth come before it.
static void measure_prologue(const struct vm *vm, const struct nmethod *parts, uint64_t pc,
                             struct code_site *site)
{
    uint8_t code[MAX_PROLOGUE];
    size_t size = pc > parts->entry ? MIN(pc - parts->entry, sizeof code) : 0;
    if (size && !vm_read(vm, parts->entry, code, size))
        return;
    site->has_saved_fp = false;
    if (memmem(code, size, "\x48\x83\xec", 3) || memmem(code, size, "\x48\x81\xec", 3)) {
        site->has_saved_fp = memchr(code, 0x55, size);
        return;
    }
    // With `mov %rsp, %rbp` after the push, if the method keeps a frame pointer.
    site->has_saved_fp =
        (size && code[size - 1] == 0x55) || memmem(code, size, "\x55\x48\x8b\xec", 4);
    site->frame_size = site->has_saved_fp ? 2 * WORD : WORD;
}

// An epilogue is `add $N, %rsp; pop %rbp; cmp poll(%r15), %rsp; ja slow; ret`.
static void measure_epilogue(const uint8_t *at, struct code_site *site)
{
    bool is_at_poll = at[0] == 0x49 && at[1] == 0x3b && (at[2] == 0xa7 || at[2] == 0x67);
    bool is_at_branch = at[0] == 0x0f && at[1] == 0x87 && at[6] == 0xc3;
    if (at[0] == 0x5d) {
        site->frame_size = 2 * WORD;
    } else if (at[0] == 0xc3 || is_at_poll || is_at_branch) {
        site->frame_size = WORD;
        site->has_saved_fp = false;
    }
}

// ---- The scopes.

// Each PcDesc describes the code that ends at its offset. Returns where its scope is, or 0.
static uint32_t find_scope(struct code_table *code, const struct vm *vm,
                           const struct nmethod *parts, uint64_t end, bool *is_exact)
{
    size_t size = parts->pcs_end - parts->pcs, step = vm->facts[SIZE_OF_PC];
    if (size > MAX_PC_TABLE)
        return 0;
    VEC_RESERVE(&code->scratch, size + MAX_VM_STRUCT + WORD);
    if (!vm_read(vm, parts->pcs, code->scratch.items, size))
        return 0;
    for (size_t at = 0; at + step <= size; at += step) {
        int32_t offset, scope;
        memcpy(&offset, code->scratch.items + at + vm->facts[PC_OFFSET], sizeof offset);
        memcpy(&scope, code->scratch.items + at + vm->facts[PC_SCOPE], sizeof scope);
        if (offset >= (int64_t)(end - parts->code) && scope > 0) {
            *is_exact = parts->code + (uint64_t)offset == end;
            return (uint32_t)scope;
        }
    }
    return 0;
}

// `index` is of the bytecode. Compiled code keeps its methods loaded, so they are as they are now.
static bool add_scope(struct code_table *code, const struct vm *vm, uint64_t address, int64_t index)
{
    bool is_in_doubt;
    int64_t now_ns = clock_now_ns();
    methods_refresh(&code->methods, vm, address, now_ns);
    uint32_t id = methods_find(&code->methods, vm, address, now_ns, &is_in_doubt);
    if (id == NO_ID || code->methods.history.versions.items[id].last_ns < now_ns)
        return false;
    const struct java_method *method = &code->methods.list.items[id];
    VEC_PUSH(&code->scopes, {id, index < 0 ? 0 : method_line(method, vm, (uint32_t)index), NO_ID});
    return true;
}

// A scope starts with its caller's offset, its method's number from 1, and its bytecode's index
// plus 1 (ScopeDesc::decode_body). The outermost must be the nmethod's own method.
static bool add_scopes(struct code_table *code, const struct vm *vm, const struct nmethod *parts,
                       uint32_t offset)
{
    uint64_t method = 0;
    for (int depth = 0; offset && depth < MAX_INLINING; depth++) {
        char bytes[15];
        if (!vm_read(vm, parts->scopes + offset, bytes, sizeof bytes))
            return false;
        struct cursor in = cursor_of((struct str){bytes, sizeof bytes});
        offset = vm_take_number(vm, &in);
        uint64_t number = vm_take_number(vm, &in);
        int64_t index = (int64_t)vm_take_number(vm, &in) - 1;
        method = number ? vm_number(vm, parts->metadata + (number - 1) * WORD, WORD) : 0;
        if (!add_scope(code, vm, method, MAX(index, 0)))
            return false;
    }
    return !offset && method == parts->method;
}

static bool read_method_site(struct code_table *code, const struct vm *vm, const struct blob *blob,
                             uint64_t pc, bool is_after_call, struct code_site *site)
{
    struct nmethod parts = locate_parts(vm, blob);
    bool is_in_prologue = !is_after_call && pc < parts.frame_complete;
    if (is_in_prologue)
        measure_prologue(vm, &parts, pc, site);
    // The handler for calls of method handles comes just after the usual one.
    site->is_deoptimized = is_after_call && pc >= parts.deopt_handler && !site->is_return_address;
    site->is_deoptimized |= is_after_call && pc == parts.deopt_handler;
    site->original_pc_offset = (uint32_t)vm_field(vm, &blob->fields, NMETHOD_ORIGINAL_PC, 4);

    uint32_t scope =
        is_in_prologue ? 0 : find_scope(code, vm, &parts, pc + !is_after_call, &site->is_described);
    site->is_described &= is_after_call;
    site->is_return_address |= site->is_described || site->is_deoptimized;
    site->first_scope = (uint32_t)code->scopes.len;
    if (!scope || !add_scopes(code, vm, &parts, scope)) {
        code->scopes.len = site->first_scope;
        if (!add_scope(code, vm, parts.method, is_in_prologue ? 0 : -1))
            return false;
    }
    site->scope_count = (uint32_t)code->scopes.len - site->first_scope;
    return true;
}

static bool read_site(struct code_table *code, const struct vm *vm, const struct blob *blob,
                      uint64_t pc, bool is_after_call, struct code_site *site)
{
    char text[64];
    uint8_t around[2 * CODE_MARGIN];
    struct str name = vm_text(vm, vm_field(vm, &blob->fields, BLOB_NAME, WORD), text, sizeof text);
    if (!name.len || !vm_read(vm, pc - CODE_MARGIN, around, sizeof around))
        return false;
    uint64_t words = vm_field(vm, &blob->fields, BLOB_FRAME_SIZE, 4);
    *site = (struct code_site){.frame_size = words < MAX_FRAME_WORDS ? (uint32_t)words * WORD : 0,
                               .has_saved_fp = true,
                               .is_return_address = follows_call(around + CODE_MARGIN)};
    if (!is_after_call)
        measure_epilogue(around + CODE_MARGIN, site);
    if (str_is(name, "nmethod") || str_is(name, "native nmethod"))
        return read_method_site(code, vm, blob, pc, is_after_call, site);

    site->kind = SITE_STUB;
    if (str_is(name, "flush_icache_stub"))
        site->kind = SITE_HELPER;
    else if (str_find(name, "pcall"))
        site->kind = SITE_UPCALL;
    else if (is_after_call && !site->is_return_address && str_find(name, "ontinuation"))
        site->kind = SITE_RETURN_BARRIER;
    site->is_return_address |= site->kind == SITE_RETURN_BARRIER;
    char *copy = ARENA_NEW(&code->methods.texts, char, name.len);
    site->stub_name = (struct str){memcpy(copy, name.ptr, name.len), name.len};
    return true;
}

// The blob is read again at the end, in case it was replaced meanwhile.
static void catch_up(struct code_table *code, const struct vm *vm, uint64_t key, uint64_t pc,
                     bool is_after_call)
{
    struct blob blob = {0}, again = {0};
    struct code_site site;
    int64_t now_ns = clock_now_ns();
    if (!read_blob(vm, pc, &blob)) {
        if (vm->remote->state == REMOTE_READABLE)
            history_note_absence(&code->history, key);
        return;
    }
    const struct version *seen =
        history_confirm(&code->blobs, blob.address, blob.identity, now_ns)
            ?: history_add(&code->blobs, blob.address, blob.identity, now_ns);
    if (!history_confirm(&code->history, key, blob.identity, now_ns) &&
        read_site(code, vm, &blob, pc, is_after_call, &site) && read_blob(vm, pc, &again) &&
        again.identity == blob.identity) {
        history_add(&code->history, key, blob.identity, now_ns)->first_ns = seen->first_ns;
        VEC_PUSH(&code->sites, site);
    }
}

bool code_find(struct code_table *code, const struct vm *vm, uint64_t pc, bool is_after_call,
               int64_t time_ns, struct code_site *site, bool *is_in_doubt)
{
    if (!vm_heap_of(vm, pc))
        return false;
    uint64_t key = pc * 2 + is_after_call;
    if (history_note_use(&code->history, key, time_ns))
        catch_up(code, vm, key, pc, is_after_call);
    code->history.is_restless = code->methods.history.is_restless;
    code->history.has_reuse |= code->blobs.has_reuse || code->history.is_restless;
    uint32_t id = history_find(&code->history, key, time_ns, is_in_doubt);
    if (id == NO_ID)
        return false;
    *site = code->sites.items[id];
    // Other code would hardly have had a call that returns to the very same byte.
    if (site->is_described && !code->history.is_restless &&
        code->history.versions.items[id].previous == NO_ID)
        *is_in_doubt = false;
    return true;
}

void code_deinit(struct code_table *code)
{
    history_deinit(&code->history);
    history_deinit(&code->blobs);
    VEC_FREE(&code->sites);
    VEC_FREE(&code->scopes);
    methods_deinit(&code->methods);
    buffer_deinit(&code->scratch);
}
