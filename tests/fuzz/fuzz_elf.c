// Symbols, lines, inlining and unwinding, at places all through a binary's code. The binary may be
// followed by SPLIT_MARK and a file with its split DWARF.
#include "base/memory.h"
#include "fuzz.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/unwind/unwind.h"

#define SPLIT_MARK "split DWARF:"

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

static void visit_all(struct str bytes, const char *path)
{
    struct elf_file *file = elf_file_copy(bytes);
    if (!file)
        return;
    struct symbol_options options = {0};
    struct binary *binary = binary_new(file, str_of(path), NULL, &options, true);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            for (uint64_t i = 0; i < PLACES_IN_A_SECTION; i++)
                visit(binary, header.sh_offset + header.sh_size / PLACES_IN_A_SECTION * i + i % 4);
    binary_free(binary);
}

// The second file goes by the names of both a package and a single unit.
static void visit_with_split(struct str bytes, struct str split)
{
    char folder[] = "/tmp/scorch-fuzz-XXXXXX";
    REQUIRE(mkdtemp(folder));
    AUTO_FREE char *program = memory_printf("%s/program", folder);
    AUTO_FREE char *package = memory_printf("%s.dwp", program);
    AUTO_FREE char *unit = memory_printf("%s.dwo", program);
    const char *file = fuzz_file_of(split);
    REQUIRE(!symlink(file, package) && !symlink(file, unit));
    visit_all(bytes, program);
    REQUIRE(!unlink(package) && !unlink(unit) && !rmdir(folder));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    const char *mark = str_find(bytes, SPLIT_MARK);
    if (mark)
        visit_with_split(str_between(bytes.ptr, mark),
                         str_between(mark + strlen(SPLIT_MARK), str_end(bytes)));
    else
        visit_all(bytes, "/nowhere/program");
    return 0;
}
