// HotSpot's tables, code cache and methods, and a stack that runs through them. The first byte
// picks a version, and the rest are edits. Without edits, the stack must have the right frames.
#include "fake_memory.h"
#include "record/clock.h"
#include "record/runtimes/hotspot/names.h"
#include "record/runtimes/hotspot/vm.c" // NOLINT(bugprone-suspicious-include): for what it wants

enum { SEGMENT_BITS = 9, BLOB_SEGMENTS = 8, BLOB_ROOM = BLOB_SEGMENTS << SEGMENT_BITS, BLOBS = 3 };
// Where the parts of a blob lie in it.
enum { CODE = 1024, RETURN = CODE + 17, METADATA = 1280, PCS = 1536, SCOPES = 2560 };
enum { STRUCT_ROOM = WORD * (VM_FACT_COUNT + 1), STACK_WORDS = 24, SAMPLES = 3 };

static unsigned version;
static uint64_t globals;

// Any layout will do in which no members overlap, and each size comes after its members.
static uint64_t offset_of(enum vm_fact fact)
{
    static const uint64_t others[VM_FACT_COUNT] = {
        [HEAP_SEGMENT_MAP] = 256, [SIZE_OF_NMETHOD] = 768, [SYMBOL_LENGTH] = 4, [SYMBOL_BODY] = 6};
    return others[fact] ?: WORD * (fact + UINT64_C(1));
}

static uint64_t new_struct(void)
{
    return fake_new(STRUCT_ROOM);
}

static void set(uint64_t structure, enum vm_fact fact, size_t size, uint64_t value)
{
    fake_set(structure + offset_of(fact), size, value);
}

static bool has_fact(enum vm_fact fact)
{
    return fact == BLOB_MUTABLE_DATA
               ? version >= 25
               : version >= 23 || fact < BLOB_CODE_OFFSET || fact == NMETHOD_METADATA;
}

// A row has a type's name, a field's name and a value.
static void add_table(struct vm *vm, enum vm_table table)
{
    uint64_t row[3], rows = fake_new((COUNT_OF(wanted) + 1) * sizeof row), end = rows;
    for (const struct wanted_fact *fact = wanted; fact < wanted + COUNT_OF(wanted); fact++) {
        if ((table == TABLE_OF_TYPES) != !fact->field || !has_fact(fact->fact))
            continue;
        row[0] = fake_text(fact->type);
        row[1] = fake_text(fact->field ?: "");
        memcpy(fake_at(end), row, 2 * sizeof *row);
        end += sizeof row;
        fake_set_word(end - WORD, (fact->is_global ? globals : 0) + offset_of(fact->fact));
    }
    const uint64_t shape[EXPORT_COUNT] = {rows, sizeof row, 0, 16, 8, 16};
    for (size_t i = 0; i < EXPORT_COUNT; i++)
        fake_set_word(vm->exports[table][i] = fake_new(WORD), shape[i]);
}

static uint64_t new_symbol(const char *text)
{
    uint64_t symbol = fake_new(offset_of(SYMBOL_BODY) + strlen(text));
    set(symbol, SYMBOL_LENGTH, 2, strlen(text));
    fake_set_bytes(symbol + offset_of(SYMBOL_BODY), str_of(text));
    return symbol;
}

// A number below 191, in the VM's compressed form.
static void set_number(uint64_t address, uint64_t number)
{
    fake_set(address, 1, number + (version >= 20));
}

// Its lines are 3 from the first bytecode, and 8 from the fifth.
static uint64_t new_method(const char *class_name, const char *name)
{
    enum { BYTECODES = 16 };
    uint64_t method = new_struct(), fixed = new_struct(), pool = new_struct(), class = new_struct();
    set(method, METHOD_CONST, WORD, fixed);
    set(fixed, CONST_POOL, WORD, pool);
    set(fixed, CONST_SIZE, 4, STRUCT_ROOM / WORD);
    set(fixed, CONST_FLAGS, 1, 1);
    set(fixed, CONST_CODE_SIZE, 2, BYTECODES);
    set(fixed, CONST_NAME, 2, 1);
    set(fixed, CONST_SIGNATURE, 2, 2);
    uint64_t lines = fixed + offset_of(SIZE_OF_CONST) + BYTECODES;
    fake_set_bytes(lines, STR("\x03\xff"));
    set_number(lines + 2, 8); // both are doubled, for the sign
    set_number(lines + 3, 10);
    set(pool, POOL_CLASS, WORD, class);
    set(pool, POOL_SOURCE_FILE, 2, 3);
    const char *const entries[] = {name, "([ILa/B;)V", "A.java"};
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        fake_set_word(pool + offset_of(SIZE_OF_POOL) + (i + 1) * WORD, new_symbol(entries[i]));
    set(class, CLASS_NAME, WORD, new_symbol(class_name));
    return method;
}

// Its code has a prologue, a call that returns to RETURN, and an epilogue.
static uint64_t add_blob(uint64_t block, const char *name, uint64_t frame_words)
{
    uint64_t blob = block + offset_of(SIZE_OF_BLOCK);
    set(block, BLOCK_IS_USED, 1, true);
    set(blob, BLOB_NAME, WORD, fake_text(name));
    set(blob, BLOB_SIZE, 4, block + BLOB_ROOM - blob);
    set(blob, BLOB_FRAME_SIZE, 4, frame_words);
    set(blob, BLOB_FRAME_COMPLETE, 2, 8);
    fake_set_bytes(blob + CODE, STR("\x55\x48\x8b\xec\x48\x83\xec\x10\x90\x90\x90\x90\xe8\0\0\0\0"
                                    "\x90\x5d\x49\x3b\xa7\0\0\0\0\x0f\x87\0\0\0\0\xc3"));
    return blob;
}

static void add_debug_information(uint64_t blob, uint64_t outer, uint64_t inlined)
{
    set(blob, NMETHOD_METHOD, WORD, outer);
    set(blob, NMETHOD_COMPILE_ID, 4, 1);
    set(blob, NMETHOD_ORIGINAL_PC, 4, 0);
    set(blob, NMETHOD_PCS, 4, PCS);
    set(blob, NMETHOD_METADATA, 4, METADATA);
    if (version < 23) {
        set(blob, BLOB_CODE_BEGIN, WORD, blob + CODE);
        set(blob, NMETHOD_VERIFIED_ENTRY, WORD, blob + CODE);
        set(blob, NMETHOD_DEOPT_HANDLER, WORD, blob + RETURN + 16);
        set(blob, NMETHOD_DEPENDENCIES, 4, SCOPES);
        set(blob, NMETHOD_SCOPES_BEGIN, WORD, blob + SCOPES);
    } else {
        set(blob, BLOB_CODE_OFFSET, 4, CODE);
        set(blob, NMETHOD_VERIFIED_OFFSET, 2, 0);
        set(blob, NMETHOD_DEOPT_OFFSET, 4, RETURN + 16);
        set(blob, NMETHOD_IMMUTABLE_DATA, WORD, blob);
        set(blob, NMETHOD_SCOPES_OFFSET, 4, SCOPES);
        set(blob, BLOB_MUTABLE_DATA, WORD, blob + METADATA);
    }
    fake_set_word(blob + METADATA, outer);
    fake_set_word(blob + METADATA + WORD, inlined);
    set(blob + PCS, PC_OFFSET, 4, RETURN - CODE);
    set(blob + PCS, PC_SCOPE, 4, 4);
    const uint64_t scopes[] = {0, 0, 1, 1, 1, 2, 6}; // after a gap: caller, method and bytecode
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        set_number(blob + SCOPES + i, scopes[i]);
}

// The interpreter and the call stub share the first block.
static uint64_t new_code_heap(void)
{
    uint64_t start = fake_new((size_t)BLOBS * BLOB_ROOM), heap = new_struct();
    uint64_t map = fake_new((size_t)BLOBS * BLOB_SEGMENTS), array = new_struct();
    for (size_t i = 0; i < (size_t)BLOBS * BLOB_SEGMENTS; i++)
        fake_set(map + i, 1, i % BLOB_SEGMENTS);
    set(heap + offset_of(HEAP_MEMORY), SPACE_START, WORD, start);
    set(heap + offset_of(HEAP_MEMORY), SPACE_END, WORD, start + (uint64_t)BLOBS * BLOB_ROOM);
    set(heap + offset_of(HEAP_SEGMENT_MAP), SPACE_START, WORD, map);
    set(heap, HEAP_SEGMENT_BITS, 4, SEGMENT_BITS);
    set(globals, CODE_HEAPS, WORD, array);
    set(array, ARRAY_LENGTH, 4, 1);
    set(array, ARRAY_DATA, WORD, array);
    fake_set_word(array, heap);
    uint64_t queue = new_struct();
    set(globals, INTERPRETER_QUEUE, WORD, queue);
    set(queue, QUEUE_BUFFER, WORD, start);
    set(queue, QUEUE_LIMIT, 4, CODE);
    set(queue, QUEUE_END, 4, CODE);
    set(globals, CALL_STUB_RETURN, WORD, start + RETURN);
    return start;
}

// Returns the address of its value.
static uint64_t add_flag(void)
{
    uint64_t flag = new_struct();
    set(globals, FLAGS, WORD, flag);
    set(globals, FLAG_COUNT, WORD, 1);
    set(flag, FLAG_NAME, WORD, fake_text("DebugNonSafepoints"));
    set(flag, FLAG_ADDRESS, WORD, flag);
    set(flag, FLAG_ORIGIN, 4, 0);
    return flag;
}

// From the inside: a stub, a compiled method, an interpreted one and the call stub. The registers
// follow the stack, with the program counter first.
static uint64_t new_thread(uint64_t heap)
{
    uint64_t stub = add_blob(heap + BLOB_ROOM, "stub", 2);
    uint64_t nmethod = add_blob(heap + BLOB_ROOM + BLOB_ROOM, "nmethod", 4);
    add_debug_information(nmethod, new_method("a/A", "run"), new_method("A$$Lambda+0x1", "get"));
    uint64_t method = new_method("java/A", "lambda$m$1");
    uint64_t bytecode = fake_get(method + offset_of(METHOD_CONST), WORD) + offset_of(SIZE_OF_CONST);
    uint64_t words[STACK_WORDS + 1 + X86_STACK_POINTER + 1] = {0}, sp = fake_new(sizeof words);
    uint64_t fp = sp + 15 * sizeof fp, *registers = words + STACK_WORDS + 1;
    words[1] = nmethod + RETURN;
    words[4] = fp;
    words[5] = heap + 1;
    words[15 - 8] = bytecode + 4;
    words[15 - 3] = method;
    words[15 - 1] = fp + 16;
    words[15] = fp + 32;
    words[15 + 1] = heap + RETURN;
    registers[-1] = stub + RETURN;
    registers[X86_STACK_POINTER] = sp;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        fake_set_word(sp + i * WORD, words[i]);
    return sp;
}

static void describe_stack(const struct java_walk *walk, struct profile *profile,
                           struct buffer *text)
{
    java_frame_list frames = {0};
    frames_read_ahead(walk);
    struct unwound_stack stack = {.end = frames_unwind(walk, &frames)};
    struct runtime_host host = {profile};
    VEC_EACH (frame, &frames)
        names_add_frame(&(struct java_namer){&host, walk->code, &(struct source_roots){0}}, frame,
                        &stack);
    VEC_EACH (unwound, &stack.frames) {
        uint32_t list = profile->code.locations.items[unwound->location].frames;
        const struct frame *frame = profile_frames(profile, list).items;
        buffer_printf(text, "%.*s:%u ", STR_ARGS(profile_string(profile, frame->function)),
                      frame->line);
    }
    buffer_add_text(text, stack.end == STACK_COMPLETE ? "complete" : "cut");
    VEC_FREE(&frames);
    VEC_FREE(&stack.frames);
}

static void take_samples(const struct vm *vm, uint64_t sp)
{
    CLEANUP(code_deinit) struct code_table code = {0};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    for (int64_t i = 0; i < SAMPLES; i++) {
        uint64_t copy[STACK_WORDS], registers = sp + sizeof copy + WORD;
        memcpy(copy, fake_at(sp), sizeof copy);
        struct unwinder unwinder = {ARCH_X86_64, fake_get(registers - WORD, WORD),
                                    .stack = {(const char *)copy, sizeof copy},
                                    .stack_address = sp};
        memcpy(unwinder.registers, fake_at(registers), (X86_STACK_POINTER + 1) * sizeof sp);
        // They are far enough apart that each has the memory read again.
        int64_t time_ns = clock_now_ns() + i * SECOND_NS;
        CLEANUP(buffer_deinit) struct buffer text = {0};
        describe_stack(&(struct java_walk){vm, &code, time_ns, &unwinder}, &profile, &text);
        REQUIRE(fake.is_edited || str_is(buffer_str(&text),
                                         "stub:0 A$$Lambda.get(int[], a.B):8 a.A.run(int[], a.B):3 "
                                         "java.A.lambda$m(int[], a.B):8 call_stub:0 complete"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    fake_reset((struct str){(const char *)data + 1, size - 1});
    version = OLDEST_VERSION + *data % (NEWEST_VERSION - OLDEST_VERSION + 1U);
    globals = new_struct();
    set(globals, MAJOR_VERSION, 4, version);
    struct vm vm = {&(struct remote){0}};
    add_table(&vm, TABLE_OF_FIELDS);
    add_table(&vm, TABLE_OF_TYPES);
    uint64_t flag = add_flag(), sp = new_thread(new_code_heap());

    for (int i = 0; i < 2; i++)
        vm_catch_up(&vm);
    if (vm.state == VM_READY) {
        vm_ask_for_inlining_records(&vm);
        take_samples(&vm, sp);
    }
    REQUIRE(fake.is_edited || fake_get(flag, 1));
    return 0;
}
