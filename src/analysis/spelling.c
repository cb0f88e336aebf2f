#include "analysis/spelling.h"

#include <inttypes.h>

#include "analysis/stable_name.h"
#include "analysis/symbol_name.h"

// All that is known of a frame that is being spelled.
struct frame_facts {
    struct str function, file, module;
    uint32_t line, start_line, flags;
    uint64_t address;
    bool is_java;
    bool follows_arrow;
};

void speller_deinit(struct speller *speller)
{
    VEC_FREE(&speller->frames);
    VEC_FREE(&speller->by_location[0]);
    VEC_FREE(&speller->by_location[1]);
    buffer_deinit(&speller->text);
}

static uint32_t speller_add_name(struct speller *speller)
{
    if (speller->view->noise)
        name_stabilize(&speller->text, speller->view->noise);
    if (speller->view->for_joining) {
        buffer_replace(&speller->text, 0, ';', ':');
        buffer_replace(&speller->text, 0, '\n', ' ');
    }
    return space_add_name(speller->space, buffer_str(&speller->text));
}

// Where perf knows no source, it gives "??" or the module's name as the file.
bool source_is_known(struct str file, uint32_t line, struct str module)
{
    return file.len && !str_is(file, "??") && (line || !str_equal(file, str_base_name(module)));
}

static bool has_source(const struct frame_facts *frame)
{
    return source_is_known(frame->file, frame->line, frame->module);
}

// Every script has a "<module>", and many have a "<lambda>" or an "(anonymous)".
static bool is_ambiguous(struct str function)
{
    return !function.len || str_is(function, "(anonymous)") ||
           (str_starts_with(function, "<") && str_ends_with(function, ">") &&
            !str_find_char(function, ' '));
}

static void add_unknown(struct speller *speller, const struct frame_facts *frame)
{
    struct str module = frame->module.len ? str_base_name(frame->module) : STR("unknown");
    buffer_printf(&speller->text, "[%.*s", STR_ARGS(module));
    if (speller->view->unknown_addresses && frame->address != NO_ADDRESS)
        buffer_printf(&speller->text, " <%" PRIx64 ">", frame->address);
    buffer_add_char(&speller->text, ']');
}

// Starts the text anew with the function's name.
static void start_with_function(struct speller *speller, const struct frame_facts *frame,
                                enum name_style style)
{
    struct str name = frame->function;
    speller->text.len = 0;
    if (!name.len && (frame->module.len || (frame->flags & FRAME_SYMBOL))) {
        add_unknown(speller, frame);
    } else if (!name.len && frame->file.len) {
        buffer_add_text(&speller->text, "(anonymous)");
    } else if (style == NAMES_FULL || !(frame->flags & FRAME_SYMBOL)) {
        buffer_add(&speller->text, name);
    } else {
        name = symbol_without_arguments(name);
        if (frame->is_java && str_starts_with(name, "L") && str_find_char(name, '/'))
            name = str_skip(name, 1); // the JVM's mark for a class
        for (size_t i = 0; i < name.len; i++)
            if (name.ptr[i] != '"' && name.ptr[i] != '\'')
                buffer_add_char(&speller->text, name.ptr[i]);
    }
}

static void add_mark(struct speller *speller, const struct frame_facts *frame)
{
    const struct view *view = speller->view;
    const char *mark = "";
    if (frame->follows_arrow)
        mark = "_[i]";
    else if (view->mark_kernel && (frame->flags & FRAME_KERNEL))
        mark = "_[k]";
    else if (view->mark_jit && (frame->flags & FRAME_JIT))
        mark = "_[j]";
    if (!str_ends_with(buffer_str(&speller->text), mark))
        buffer_add_text(&speller->text, mark);
}

static void add_source(struct speller *speller, const struct frame_facts *frame, bool with_line)
{
    if (!has_source(frame))
        return;
    buffer_printf(&speller->text, " (%.*s", STR_ARGS(frame->file));
    if (with_line && frame->line)
        buffer_printf(&speller->text, ":%" PRIu32, frame->line);
    buffer_add_char(&speller->text, ')');
}

// As stackcollapse-perf.pl's --srcline: perf's own text, less the address in brackets.
static void add_script_source(struct speller *speller, const struct frame_facts *frame)
{
    struct str file = speller->view->source_base_names ? str_base_name(frame->file) : frame->file;
    if (file.len)
        buffer_printf(&speller->text, ":%.*s", STR_ARGS(file));
    if (has_source(frame) || str_is(frame->file, "??"))
        buffer_printf(&speller->text, ":%" PRIu32, frame->line);
}

// Leaves in the text: function (file:line) [module] 0xaddress_[mark].
static void spell_code(struct speller *speller, const struct frame_facts *frame, enum merge_by by,
                       enum name_style style, bool with_line)
{
    start_with_function(speller, frame, style);
    bool has_address = by == BY_ADDRESS && frame->address != NO_ADDRESS;
    if (with_line || style == NAMES_FULL || is_ambiguous(frame->function))
        add_source(speller, frame, with_line);
    if ((style == NAMES_FULL || has_address) && frame->module.len && frame->function.len) {
        struct str module = str_base_name(frame->module);
        buffer_printf(&speller->text, str_starts_with(module, "[") ? " %.*s" : " [%.*s]",
                      STR_ARGS(module));
    }
    if (has_address)
        buffer_printf(&speller->text, " 0x%" PRIx64, frame->address);
    add_mark(speller, frame);
}

static uint32_t name_of_full_function(struct speller *speller, const struct frame_facts *frame)
{
    struct space *space = speller->space;
    spell_code(speller, frame, BY_FUNCTION, NAMES_FULL, false);
    uint32_t key = intern_add(&space->lineless_spellings, buffer_str(&speller->text));
    VEC_RESIZE(&space->name_of_lineless_spelling, intern_count(&space->lineless_spellings), 0xff);
    uint32_t *name = &space->name_of_lineless_spelling.items[key];
    if (*name == NO_ID) {
        spell_code(speller, frame, BY_FUNCTION, NAMES_FULL, true);
        *name = speller_add_name(speller);
    }
    return *name;
}

static uint32_t name_of_path(struct speller *speller, struct str path)
{
    speller->text.len = 0;
    buffer_add(&speller->text, path);
    return speller_add_name(speller);
}

// A frame that lacks the file or module to merge by falls back on its module, or its function.
static uint32_t name_of_container(struct speller *speller, const struct frame_facts *frame)
{
    const struct view *view = speller->view;
    if (view->by == BY_FILE && has_source(frame))
        return name_of_path(speller, frame->file);
    if (view->by == BY_MODULE &&
        (frame->follows_arrow || ((frame->flags & FRAME_INLINED) && (frame->flags & FRAME_SYMBOL))))
        return NO_ID; // its module is its caller's
    if (!frame->module.len)
        spell_code(speller, frame, BY_FUNCTION, view->names, false);
    else if (view->by == BY_MODULE || str_starts_with(frame->module, "["))
        return name_of_path(speller, view->names == NAMES_FULL ? frame->module
                                                               : str_base_name(frame->module));
    else {
        speller->text.len = 0;
        buffer_printf(&speller->text, "[%.*s]", STR_ARGS(str_base_name(frame->module)));
    }
    return speller_add_name(speller);
}

static uint32_t name_of_code(struct speller *speller, const struct frame_facts *frame)
{
    const struct view *view = speller->view;
    if (view->by == BY_FUNCTION && view->names == NAMES_FULL && !view->source_lines)
        return name_of_full_function(speller, frame);
    bool with_line = view->by == BY_LINE || (view->by == BY_ADDRESS && view->names == NAMES_FULL);
    spell_code(speller, frame, view->by, view->names, with_line);
    if (view->source_lines && !with_line)
        add_script_source(speller, frame);
    return speller_add_name(speller);
}

static bool has_detail(const struct frame_facts *frame, enum merge_by by)
{
    switch (by) {
    case BY_LINE:
        return frame->line;
    case BY_FILE:
        return has_source(frame);
    case BY_MODULE:
        return frame->module.len;
    case BY_ADDRESS:
        return frame->address != NO_ADDRESS;
    default:
        return true;
    }
}

static bool is_of_runtime(const struct frame_facts *frame)
{
    // The last two are for what was linked or inlined into the program.
    return module_is_runtime(frame->module) || (frame->flags & FRAME_KERNEL) ||
           str_starts_with(frame->function, "std::") || str_starts_with(frame->function, "__");
}

static void note_origin(struct space *space, uint32_t name, const struct frame_facts *frame)
{
    struct name_origin *origin = &space->origins.items[name];
    if (!origin->flags) {
        origin->flags = frame->flags | (frame->follows_arrow ? FRAME_INLINED : 0);
        origin->is_runtime = (frame->flags & FRAME_SYMBOL) && is_of_runtime(frame);
    }
    origin->flags |= frame->flags & (FRAME_GC | FRAME_DISPATCH); // these vary from call to call
    if (!has_source(frame))
        return;
    uint32_t file = intern_add(&space->files, frame->file);
    if (!origin->file) {
        origin->file = file;
        origin->start_line = frame->start_line;
    }
    if (origin->file == file && frame->line && (!origin->line || frame->line < origin->line))
        origin->line = frame->line;
}

static void speller_add_frame(struct speller *speller, const struct frame_facts *frame,
                              uint32_t location, uint32_t depth)
{
    const struct view *view = speller->view;
    bool is_container = view->by == BY_FILE || view->by == BY_MODULE;
    spell_code(speller, frame, BY_FUNCTION, NAMES_SHORT, false);
    uint32_t function = speller_add_name(speller);
    bool is_plain = view->by == BY_FUNCTION && view->names == NAMES_SHORT && !view->source_lines;
    uint32_t name = is_plain       ? function
                    : is_container ? name_of_container(speller, frame)
                                   : name_of_code(speller, frame);
    if (name != NO_ID) {
        if (!is_container)
            speller->space->origins.items[name].function = function;
        note_origin(speller->space, name, frame);
    }
    speller->found_detail |= has_detail(frame, view->by);
    VEC_PUSH(&speller->frames, {name, function, location, depth});
}

struct spelled_range speller_spell_location(struct speller *speller, uint32_t location,
                                            bool is_java)
{
    const struct run *run = speller->run;
    const struct location *where = &run->code.locations.items[location];
    struct str module = run_string(run, run->code.modules.items[where->module].path);
    struct frame_list frames = run_frames(run, where->frames);
    struct frame unresolved = {.flags = FRAME_SYMBOL | module_path_flags(module)};
    if (!frames.len)
        frames = (struct frame_list){&unresolved, 1};

    size_t first = speller->frames.len;
    for (uint32_t depth = 0; depth < frames.len; depth++) {
        const struct frame *frame = &frames.items[depth];
        struct frame_facts facts = {
            .file = run_string(run, frame->file),
            .module = module,
            .line = frame->line,
            .start_line = frame->start_line,
            .flags = frame->flags,
            .address = where->address,
            .is_java = is_java,
        };
        struct str rest = run_string(run, frame->function);
        do {
            facts.function = rest;
            if (frame->flags & FRAME_SYMBOL)
                facts.function = symbol_take_outermost(&rest);
            speller_add_frame(speller, &facts, location, depth);
            facts.follows_arrow = true;
        } while ((frame->flags & FRAME_SYMBOL) && rest.len);
    }
    struct spelled_range range = {(uint32_t)first, (uint32_t)(speller->frames.len - first),
                                  speller->frames.items[first].name};
    speller->by_location[is_java].items[location] = range;
    return range;
}

// Spelling the locations in order of line gives each function's full name its lowest one.
static int compare_lines(const void *a, const void *b, void *context)
{
    const struct run *run = context;
    uint32_t ids[] = {*(const uint32_t *)a, *(const uint32_t *)b};
    uint32_t lines[2];
    for (int i = 0; i < 2; i++)
        lines[i] = run_frames(run, run->code.locations.items[ids[i]].frames).items[0].line;
    return lines[0] != lines[1] ? COMPARE(lines[0], lines[1]) : COMPARE(ids[0], ids[1]);
}

void speller_start(struct speller *speller)
{
    const struct run *run = speller->run;
    VEC_RESIZE(&speller->by_location[0], run->code.locations.len, 0xff);
    VEC_RESIZE(&speller->by_location[1], run->code.locations.len, 0xff);
    if (speller->view->by != BY_FUNCTION || speller->view->names != NAMES_FULL)
        return;

    CLEANUP(id_list_deinit) id_list with_lines = {0};
    for (uint32_t id = 0; id < run->code.locations.len; id++) {
        struct frame_list frames = run_frames(run, run->code.locations.items[id].frames);
        if (frames.len && frames.items[0].line)
            VEC_PUSH(&with_lines, id);
    }
    if (with_lines.len)
        qsort_r(with_lines.items, with_lines.len, sizeof(uint32_t), compare_lines, (void *)run);
    VEC_EACH (id, &with_lines)
        speller_spell_location(speller, *id, false);
}

bool labels_are_of_java(const struct run *run, uint32_t labels)
{
    const struct label *comm = run_find_label(run, labels, STR(LABEL_COMM));
    return comm && str_starts_with(run_string(run, comm->text), "java");
}

static void add_id(struct speller *speller, const struct label *id)
{
    if (id)
        label_print(speller->run, id, &speller->text);
    else
        buffer_add_char(&speller->text, '?');
}

static void add_thread(struct speller *speller, uint32_t labels, struct str comm)
{
    const struct view *view = speller->view;
    for (size_t i = 0; i < comm.len; i++) {
        char c = comm.ptr[i];
        if (!view->merge_threads || !char_is_digit(c))
            buffer_add_char(&speller->text, (char)(c == ' ' ? '_' : c));
        else if (!i || !char_is_digit(comm.ptr[i - 1]))
            buffer_add_char(&speller->text, 'N');
    }
    if (!view->with_pid && !view->with_tid)
        return;
    const struct label *pid = run_find_label(speller->run, labels, STR(LABEL_PID));
    const struct label *tid = run_find_label(speller->run, labels, STR(LABEL_TID));
    bool is_idle_task = tid && tid->is_number && !tid->number; // the script gives it no pid
    buffer_add_char(&speller->text, '-');
    add_id(speller, is_idle_task ? NULL : pid);
    if (view->with_tid) {
        buffer_add_char(&speller->text, '/');
        add_id(speller, tid);
    }
}

struct spelled_range speller_roots(struct speller *speller, uint32_t labels)
{
    const struct run *run = speller->run;
    const char *root = speller->view->root;
    size_t first = speller->frames.len;
    for (struct str keys = root ? str_of(root) : run_string(run, run->default_root); keys.len;) {
        struct str key = str_take_until(&keys, ',');
        const struct label *label = run_find_label(run, labels, key);
        if (!label || str_is(key, "none"))
            continue;
        speller->text.len = 0;
        if (str_is(key, LABEL_COMM) && !label->is_number)
            add_thread(speller, labels, run_string(run, label->text));
        else
            label_print(run, label, &speller->text);
        uint32_t name = speller_add_name(speller);
        VEC_PUSH(&speller->frames, {name, name, NO_ID, 0});
    }
    return (struct spelled_range){(uint32_t)first, (uint32_t)(speller->frames.len - first)};
}
