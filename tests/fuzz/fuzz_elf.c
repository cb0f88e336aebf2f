// Symbols, lines, inlining and unwinding, at places all through a binary's code.
#include "fuzz.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/unwind/unwind.h"

enum { PLACES_IN_A_SECTION = 24, MAX_STEPS = 8, STACK_ADDRESS = 0x7000 };

// The binary's own bytes stand in for a stack.
static void unwind_from(struct binary *binary, uint64_t offset)
{
    const struct elf_file *file = binary_file(binary);
    struct unwinder unwinder = {
        .architecture = file->header.e_machine == EM_AARCH64 ? ARCH_AARCH64 : ARCH_X86_64,
        .pc = offset,
        .stack = {file->image, file->size},
        .stack_address = STACK_ADDRESS,
    };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        unwinder.registers[i] = STACK_ADDRESS + offset;
    const struct unwind_rule *rule = binary_unwind_rule(binary, offset);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct machine_code code;
    if ((!rule || offset % 2) && binary_code(binary, offset, &code)) {
        uint64_t callee, after_call;
        bool is_after_call = code_follows_call(&code, offset, &callee);
        code_count_calls(&code, callee, &after_call);
        rule = code_infer_rule(&code, offset, is_after_call, &arena);
    }
    if (rule)
        unwind_frame_record(&unwinder, rule);
    for (int step = 0; step < MAX_STEPS && unwind_step(&unwinder, rule) == UNWIND_MOVED; step++) {
        unwind_is_at_arm_signal(&unwinder);
        rule = binary_unwind_rule(binary, unwinder.pc) ?: unwind_rule_of_trampoline(&unwinder);
    }
}

static void visit(struct binary *binary, uint64_t offset)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0}, text = {0};
    code_frame_list frames = {0};
    binary_frames(binary, offset, &frames);
    VEC_EACH (frame, &frames) {
        buffer_add(&text, demangle(frame->function ?: "", offset % 2, &scratch));
        buffer_add_text(&text, frame->folder ?: "");
        buffer_add_text(&text, frame->file ?: "");
    }
    VEC_FREE(&frames);
    binary_is_only_function_start(binary, offset);
    binary_is_entry(binary, offset);
    unwind_from(binary, offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file *file = elf_file_copy((struct str){(const char *)data, size});
    if (!file)
        return 0;
    struct symbol_options options = {0};
    struct binary *binary = binary_new(file, STR("/nowhere/program"), NULL, &options, true);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            for (uint64_t i = 0; i < PLACES_IN_A_SECTION; i++)
                visit(binary, header.sh_offset + header.sh_size / PLACES_IN_A_SECTION * i + i % 4);
    binary_free(binary);
    return 0;
}
