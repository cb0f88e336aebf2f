#include "record/runtimes/python/build.h"

#include "base/memory.h"
#include "symbols/elf/symbol_table.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum { OLDEST_MINOR = 10, OLDEST_FREE_THREADED = 13, FIRST_WITH_DEBUG_OFFSETS = 13 };
enum { MAX_EVALUATOR_SIZE = 1 << 20 };

// clang-format off
static const struct python_layout layouts[] = {
    {   // 3.10
        .first_interpreter = 32, .first_thread = 8,
        .pthread = 176, .thread_frame = 24, .cframe = 48, .cframe_previous = 8,
        .code = 32, .previous = 24, .instruction = 96, .state = 108,
        .name = 112, .file = 104, .first_line = 40, .line_table = 120, .bytecode = 48,
        .ascii_text = 48, .other_text = 72,
    },
    {   // 3.11
        .first_interpreter = 40, .first_thread = 16,
        .pthread = 152, .tid = 160, .cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
        .code = 32, .previous = 48, .instruction = 56, .stack_top = 64, .is_entry = 68, .owner = 69,
        .name = 128, .file = 112, .first_line = 72, .line_table = 136, .bytecode = 184,
        .ascii_text = 48, .other_text = 72,
    },
    {   // 3.12
        .first_interpreter = 40, .first_thread = 72,
        .pthread = 136, .tid = 144, .cframe = 56,
        .previous = 8, .instruction = 56, .stack_top = 64, .owner = 70,
        .name = 128, .file = 112, .first_line = 68, .line_table = 136, .bytecode = 192,
        .ascii_text = 40, .other_text = 56,
    },
    {   // 3.13
        .pthread = 152, .tid = 160, .thread_frame = 72,
        .previous = 8, .instruction = 56, .stack_top = 64, .owner = 70,
        .name = 128, .file = 112, .first_line = 68, .line_table = 136, .bytecode = 200,
        .ascii_text = 40, .other_text = 56,
    },
    {   // 3.14
        .pthread = 152, .tid = 160, .thread_frame = 72,
        .previous = 8, .instruction = 56, .owner = 74,
        .name = 128, .file = 112, .first_line = 68, .line_table = 136, .bytecode = 208,
        .ascii_text = 40, .other_text = 56,
    },
};

static const struct python_layout free_threaded_layouts[] = {
    {   // 3.13
        .pthread = 152, .tid = 160, .thread_frame = 72,
        .previous = 8, .instruction = 56, .stack_top = 64, .owner = 70,
        .name = 144, .file = 128, .first_line = 84, .line_table = 152, .bytecode = 216,
        .ascii_text = 56, .other_text = 72, .header_growth = 16,
    },
    {   // 3.14
        .pthread = 152, .tid = 160, .thread_frame = 72,
        .previous = 8, .instruction = 56, .owner = 78, .copy_index = 72,
        .name = 144, .file = 128, .first_line = 84, .line_table = 152, .bytecode = 232, .copies = 224,
        .ascii_text = 56, .other_text = 72, .header_growth = 16, .string_state_shift = 6,
    },
};
// clang-format on

static uint64_t initial_word(const struct elf_file *file, const char *variable, size_t offset)
{
    uint64_t word = 0;
    runtime_read_variable(file, variable, offset, &word, sizeof word);
    return word;
}

static bool has_symbol(const struct elf_file *file, const char *name)
{
    return elf_find_symbol(file, str_of(name), &(uint64_t){0});
}

// Returns 0 for anything before 3.10, which is the first to export Py_NewRef. Py_Version came next.
static unsigned find_minor_version(const struct elf_file *file)
{
    uint64_t version = initial_word(file, "Py_Version", 0);
    if (version)
        return version >> 24 == 3 ? version >> 16 & UINT8_MAX : UINT8_MAX;
    return has_symbol(file, "Py_NewRef") ? OLDEST_MINOR : 0;
}

// _PyRuntime starts with _Py_DebugOffsets, which has the offsets in the two structures that are too
// large and too private to stay as they are.
static void read_debug_offsets(struct python_layout *layout, const struct elf_file *file)
{
    enum { INTERPRETERS_HEAD = 40, INTERPRETER_NEXT = 64, THREADS_HEAD = 72 };
    layout->first_interpreter = (uint16_t)initial_word(file, "_PyRuntime", INTERPRETERS_HEAD);
    layout->next_interpreter = (uint16_t)initial_word(file, "_PyRuntime", INTERPRETER_NEXT);
    layout->first_thread = (uint16_t)initial_word(file, "_PyRuntime", THREADS_HEAD);
}

bool python_build_read(struct python_build *build, const struct elf_file *file,
                       const struct mmap_record *mapping)
{
    uint64_t start, evaluator, runtime;
    if (!elf_code_address(file, mapping->offset, &start) ||
        !elf_find_symbol(file, STR(EVALUATOR), &evaluator) || evaluator - start >= mapping->size ||
        !elf_find_symbol(file, STR("_PyRuntime"), &runtime) ||
        file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    unsigned minor = find_minor_version(file);
    bool is_free_threaded = has_symbol(file, "_Py_MergeZeroLocalRefcount");
    size_t row = minor - (is_free_threaded ? OLDEST_FREE_THREADED : OLDEST_MINOR);
    if (row >= (is_free_threaded ? COUNT_OF(free_threaded_layouts) : COUNT_OF(layouts)))
        return false;
    *build = (struct python_build){
        .minor = minor,
        .layout = is_free_threaded ? free_threaded_layouts[row] : layouts[row],
        .path = memory_printf("%.*s", STR_ARGS(mapping->path)),
        .offset = mapping->offset,
        .runtime = runtime - start,
        .evaluator = evaluator - start,
    };
    if (minor >= FIRST_WITH_DEBUG_OFFSETS)
        read_debug_offsets(&build->layout, file);
    return true;
}

static uint64_t measure_evaluator(const struct runtime_mapping *mapping, uint64_t offset)
{
    uint64_t inside = 0, outside = MAX_EVALUATOR_SIZE;
    while (outside - inside > 1) {
        uint64_t middle = (inside + outside) / 2;
        const char *name = binary_symbol(mapping->binary, offset + middle);
        *(name && !strcmp(name, EVALUATOR) ? &inside : &outside) = middle;
    }
    return outside;
}

bool python_build_init(struct python_build *build, const struct runtime_mapping *mapping,
                       struct runtime_host *host)
{
    const struct mmap_record *record = mapping->record;
    uint64_t evaluator = runtime_find_symbol(mapping, EVALUATOR);
    if (!evaluator && runtime_find_symbol(mapping, "PyEval_EvalFrameEx"))
        evaluator = record->start; // before 3.6
    if (evaluator - record->start >= record->size)
        return false;
    if (!python_build_read(build, binary_file(mapping->binary), record)) {
        runtime_note(host,
                     "%.*s has only native frames; scorch reads those of 64-bit CPython 3.%d to "
                     "3.%zu",
                     STR_ARGS(str_base_name(record->path)), OLDEST_MINOR,
                     OLDEST_MINOR + COUNT_OF(layouts) - 1);
        return false;
    }
    build->module = mapping->module;
    build->evaluator_size = measure_evaluator(mapping, build->evaluator + record->offset);
    return true;
}

void python_build_deinit(struct python_build *build)
{
    free(build->path);
}
