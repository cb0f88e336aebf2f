#include "query/frame_name.h"

#include <inttypes.h>

#include "base/compiler.h"
#include "query/normalize.h"

// The syntax of function names from C++, Rust, Go and JIT compilers.

// The length of "operator" and its sign, if that is what starts at `at`. Otherwise 0.
static size_t operator_length(struct str symbol, size_t at)
{
    // Only the signs that could be taken for brackets or an arrow, longest first.
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                        ">>",  "<=",  ">=",  "->",  "<",  ">"};
    struct str rest = str_skip(symbol, at);
    if (!str_starts_with(rest, "operator") || (at && char_is_word(symbol.ptr[at - 1])))
        return 0;
    rest = str_trim_start(str_skip(rest, strlen("operator")));
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_starts_with(rest, signs[i]))
            return (size_t)(rest.ptr - symbol.ptr) - at + strlen(signs[i]);
    return 0;
}

// Returns the place of the next '(' or "->", from `at` on, that is outside <>, {} and [] and no
// part of an operator's name; or else the symbol's length.
static size_t find_outside_brackets(struct str symbol, size_t at)
{
    size_t depth = 0;
    while (at < symbol.len) {
        char c = symbol.ptr[at];
        bool is_arrow = c == '-' && str_starts_with(str_skip(symbol, at), "->");
        if (!depth && (c == '(' || is_arrow))
            break;
        if (c == '<' || c == '{' || c == '[')
            depth++;
        else if (depth && (c == '>' || c == '}' || c == ']'))
            depth--;
        size_t skipped = c == 'o' ? operator_length(symbol, at) : 0;
        at += skipped ? skipped : 1 + (size_t)is_arrow;
    }
    return at;
}

// Returns the place after the ')' that closes the '(' at `at`, or else the symbol's length.
static size_t skip_parentheses(struct str symbol, size_t at)
{
    for (size_t depth = 0; at < symbol.len; at++) {
        depth += symbol.ptr[at] == '(';
        if (symbol.ptr[at] == ')' && !--depth)
            return at + 1;
    }
    return at;
}

// "f(int)::g" and "f(int) const::g" name something inside f.
static bool continues_as_scope(struct str after)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        str_take_prefix(&after, qualifiers[i]);
    return str_starts_with(after, "::");
}

struct str symbol_without_arguments(struct str symbol)
{
    for (size_t at = 0; (at = find_outside_brackets(symbol, at)) < symbol.len;) {
        if (symbol.ptr[at] != '(') {
            at += strlen("->");
            continue;
        }
        struct str before = str_first(symbol, at);
        size_t end = skip_parentheses(symbol, at);
        struct str after = str_skip(symbol, end);
        bool is_part_of_name = !before.len || continues_as_scope(after) ||
                               str_starts_with(str_skip(symbol, at), "(anonymous namespace)") ||
                               (str_ends_with(before, ".") && str_starts_with(after, ".")) ||
                               str_ends_with(str_trim_end(before), "decltype");
        if (!is_part_of_name)
            return before;
        at = end;
    }
    return symbol;
}

struct str symbol_take_outermost(struct str *rest)
{
    struct str symbol = *rest;
    size_t at = str_find(symbol, "->") ? 0 : symbol.len;
    while ((at = find_outside_brackets(symbol, at)) < symbol.len) {
        size_t after = at + strlen("->");
        if (symbol.ptr[at] == '(') {
            at = skip_parentheses(symbol, at);
        } else if (at && symbol.ptr[at - 1] != ' ' && after < symbol.len) {
            *rest = str_skip(symbol, after);
            return str_first(symbol, at);
        } else { // a return type, as in "fn() -> T"
            at = after;
        }
    }
    *rest = str_skip(symbol, symbol.len);
    return symbol;
}

// Naming frames.

// All that is known of a frame that is being named.
struct frame_details {
    struct str function, file, module;
    uint32_t line, start_line, flags, language;
    uint64_t address;
    bool follows_arrow;
};

void frame_namer_deinit(struct frame_namer *namer)
{
    VEC_FREE(&namer->frames);
    VEC_FREE(&namer->by_location);
    buffer_deinit(&namer->text);
}

static uint32_t frame_namer_add_name(struct frame_namer *namer)
{
    if (namer->view->noise)
        name_canonicalize(&namer->text, namer->view->noise);
    if (namer->view->for_joining) {
        buffer_replace(&namer->text, 0, ';', ':');
        buffer_replace(&namer->text, 0, '\n', ' ');
    }
    return stack_dict_add_name(namer->dict, buffer_str(&namer->text));
}

// Where perf knows no source, it gives "??" or the module's name as the file.
bool source_is_known(struct str file, uint32_t line, struct str module)
{
    return file.len && !str_is(file, "??") && (line || !str_equal(file, str_base_name(module)));
}

static bool has_source(const struct frame_details *frame)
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

static void add_unknown(struct frame_namer *namer, const struct frame_details *frame)
{
    struct str module = frame->module.len ? str_base_name(frame->module) : STR("unknown");
    buffer_printf(&namer->text, "[%.*s", STR_ARGS(module));
    if (namer->view->unknown_addresses && frame->address != NO_ADDRESS)
        buffer_printf(&namer->text, " <%" PRIx64 ">", frame->address);
    buffer_add_char(&namer->text, ']');
}

// Starts the text anew with the function's name.
static void start_with_function(struct frame_namer *namer, const struct frame_details *frame,
                                enum name_style style)
{
    struct str name = frame->function;
    namer->text.len = 0;
    if (!name.len && (frame->module.len || (frame->flags & FRAME_SYMBOL))) {
        add_unknown(namer, frame);
    } else if (!name.len && frame->file.len) {
        buffer_add_text(&namer->text, "(anonymous)");
    } else if (style == NAMES_FULL || !(frame->flags & FRAME_SYMBOL)) {
        buffer_add(&namer->text, name);
    } else {
        name = symbol_without_arguments(name);
        if (frame->language == LANGUAGE_JAVA && str_starts_with(name, "L") &&
            str_find_char(name, '/'))
            name = str_skip(name, 1); // the JVM's mark for a class
        for (size_t i = 0; i < name.len; i++)
            if (name.ptr[i] != '"' && name.ptr[i] != '\'')
                buffer_add_char(&namer->text, name.ptr[i]);
    }
}

static void add_mark(struct frame_namer *namer, const struct frame_details *frame)
{
    const struct view *view = namer->view;
    const char *mark = "";
    if (frame->follows_arrow)
        mark = "_[i]";
    else if (view->mark_kernel && (frame->flags & FRAME_KERNEL))
        mark = "_[k]";
    else if (view->mark_jit && (frame->flags & FRAME_JIT))
        mark = "_[j]";
    if (!str_ends_with(buffer_str(&namer->text), mark))
        buffer_add_text(&namer->text, mark);
}

static void add_source(struct frame_namer *namer, const struct frame_details *frame, bool with_line)
{
    if (!has_source(frame))
        return;
    buffer_printf(&namer->text, " (%.*s", STR_ARGS(frame->file));
    if (with_line && frame->line)
        buffer_printf(&namer->text, ":%" PRIu32, frame->line);
    buffer_add_char(&namer->text, ')');
}

// As much of a path as names a module, and so is the same in every checkout.
static struct str python_module_file(struct str path)
{
    struct str name = str_base_name(path);
    if (!str_starts_with(name, "__") || name.len == path.len)
        return name;
    return str_between(str_base_name(str_drop_last(path, name.len + 1)).ptr, str_end(path));
}

// Likewise for a script: its own name, or its path from the package that it is in.
static struct str script_file(struct str path)
{
    if (!str_starts_with(path, "/"))
        return path;
    struct str name = str_base_name(path);
    for (const char *at; (at = str_find(path, "/node_modules/"));)
        name = path = str_between(at + strlen("/node_modules/"), str_end(path));
    return name;
}

// As stackcollapse-perf.pl adds source lines: perf's own text, less the address in brackets.
static void add_script_source(struct frame_namer *namer, const struct frame_details *frame)
{
    struct str file = namer->view->source_base_names ? str_base_name(frame->file) : frame->file;
    if (file.len)
        buffer_printf(&namer->text, ":%.*s", STR_ARGS(file));
    if (has_source(frame) || str_is(frame->file, "??"))
        buffer_printf(&namer->text, ":%" PRIu32, frame->line);
}

// Leaves in the text: function (file:line) [module] 0xaddress_[mark].
static void print_code(struct frame_namer *namer, const struct frame_details *frame,
                       enum merge_by by, enum name_style style, bool with_line)
{
    start_with_function(namer, frame, style);
    bool has_address = by == BY_ADDRESS && frame->address != NO_ADDRESS;
    if (with_line || style == NAMES_FULL)
        add_source(namer, frame, with_line);
    else if (is_ambiguous(frame->function) && frame->language == LANGUAGE_PYTHON)
        buffer_printf(&namer->text, " (%.*s)", STR_ARGS(python_module_file(frame->file)));
    else if (is_ambiguous(frame->function) && frame->language == LANGUAGE_JAVASCRIPT &&
             frame->file.len)
        buffer_printf(&namer->text, " (%.*s)", STR_ARGS(script_file(frame->file)));
    else if (is_ambiguous(frame->function))
        add_source(namer, frame, false);
    if ((style == NAMES_FULL || has_address) && frame->module.len && frame->function.len) {
        struct str module = str_base_name(frame->module);
        buffer_printf(&namer->text, str_starts_with(module, "[") ? " %.*s" : " [%.*s]",
                      STR_ARGS(module));
    }
    if (has_address)
        buffer_printf(&namer->text, " 0x%" PRIx64, frame->address);
    add_mark(namer, frame);
}

static uint32_t name_of_full_function(struct frame_namer *namer, const struct frame_details *frame)
{
    struct stack_dict *dict = namer->dict;
    print_code(namer, frame, BY_FUNCTION, NAMES_FULL, false);
    uint32_t key = intern_add(&dict->lineless_names, buffer_str(&namer->text));
    VEC_RESIZE(&dict->name_of_lineless, intern_count(&dict->lineless_names), 0xff);
    uint32_t *name = &dict->name_of_lineless.items[key];
    if (*name == NO_ID) {
        print_code(namer, frame, BY_FUNCTION, NAMES_FULL, true);
        *name = frame_namer_add_name(namer);
    }
    return *name;
}

static uint32_t name_of_path(struct frame_namer *namer, struct str path)
{
    namer->text.len = 0;
    buffer_add(&namer->text, path);
    return frame_namer_add_name(namer);
}

// A frame that lacks the file or module to merge by falls back on its module, or its function.
static uint32_t name_of_container(struct frame_namer *namer, const struct frame_details *frame)
{
    const struct view *view = namer->view;
    if (view->by == BY_FILE && has_source(frame))
        return name_of_path(namer, frame->file);
    if (view->by == BY_MODULE &&
        (frame->follows_arrow || ((frame->flags & FRAME_INLINED) && (frame->flags & FRAME_SYMBOL))))
        return NO_ID; // its module is its caller's
    if (!frame->module.len)
        print_code(namer, frame, BY_FUNCTION, view->names, false);
    else if (view->by == BY_MODULE || str_starts_with(frame->module, "["))
        return name_of_path(namer, view->names == NAMES_FULL ? frame->module
                                                             : str_base_name(frame->module));
    else {
        namer->text.len = 0;
        buffer_printf(&namer->text, "[%.*s]", STR_ARGS(str_base_name(frame->module)));
    }
    return frame_namer_add_name(namer);
}

static uint32_t name_of_code(struct frame_namer *namer, const struct frame_details *frame)
{
    const struct view *view = namer->view;
    if (view->by == BY_FUNCTION && view->names == NAMES_FULL && !view->source_lines)
        return name_of_full_function(namer, frame);
    bool with_line = view->by == BY_LINE || (view->by == BY_ADDRESS && view->names == NAMES_FULL);
    print_code(namer, frame, view->by, view->names, with_line);
    if (view->source_lines && !with_line)
        add_script_source(namer, frame);
    return frame_namer_add_name(namer);
}

static bool has_detail(const struct frame_details *frame, enum merge_by by)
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

static bool is_of_jdk(struct str module)
{
    return str_list_has(
        STR("libjvm.so,libjli.so,libjava.so,libjimage.so,libnet.so,libnio.so,libzip.so"),
        str_base_name(module));
}

static bool is_of_runtime(const struct frame_details *frame)
{
    // The last four are for what was linked or inlined into the program.
    return module_is_runtime(frame->module) || is_of_jdk(frame->module) ||
           str_find(frame->module, "/lib-dynload/") || (frame->flags & FRAME_KERNEL) ||
           str_starts_with(frame->function, "std::") || str_starts_with(frame->function, "__") ||
           str_starts_with(frame->function, "alloc::") || str_starts_with(frame->file, "/rustc/");
}

static void note_origin(struct stack_dict *dict, uint32_t name, const struct frame_details *frame)
{
    struct name_origin *origin = &dict->origins.items[name];
    if (!origin->flags && !origin->language) {
        origin->flags = frame->flags | (frame->follows_arrow ? FRAME_INLINED : 0);
        origin->is_runtime = (frame->flags & (FRAME_MACHINERY | FRAME_LIBRARY)) ||
                             ((frame->flags & FRAME_SYMBOL) && is_of_runtime(frame));
    }
    if (frame->language == LANGUAGE_PYTHON) {
        // The program's `run` and the library's have one name, and it is the program's.
        origin->is_runtime &= (frame->flags & (FRAME_MACHINERY | FRAME_LIBRARY)) != 0;
        origin->language = LANGUAGE_PYTHON;
    }
    origin->flags |= frame->flags & (FRAME_GC | FRAME_DISPATCH); // these vary from call to call
    if (!has_source(frame))
        return;
    uint32_t file = intern_add(&dict->files, frame->file);
    if (!origin->file) {
        origin->file = file;
        origin->start_line = frame->start_line;
    }
    if (origin->file == file && frame->line && (!origin->line || frame->line < origin->line))
        origin->line = frame->line;
}

static void frame_namer_add_frame(struct frame_namer *namer, const struct frame_details *frame,
                                  uint32_t location, uint32_t depth)
{
    const struct view *view = namer->view;
    bool is_container = view->by == BY_FILE || view->by == BY_MODULE;
    print_code(namer, frame, BY_FUNCTION, NAMES_SHORT, false);
    uint32_t function = frame_namer_add_name(namer);
    bool is_plain = view->by == BY_FUNCTION && view->names == NAMES_SHORT && !view->source_lines;
    uint32_t name = is_plain       ? function
                    : is_container ? name_of_container(namer, frame)
                                   : name_of_code(namer, frame);
    if (name != NO_ID) {
        if (!is_container)
            namer->dict->origins.items[name].function = function;
        note_origin(namer->dict, name, frame);
    }
    namer->found_detail |= has_detail(frame, view->by);
    VEC_PUSH(&namer->frames, {name, function, location, depth});
}

struct frame_name_range frame_namer_name_location(struct frame_namer *namer, uint32_t location)
{
    const struct profile *profile = namer->profile;
    const struct location *where = &profile->code.locations.items[location];
    struct str module = profile_module_path(profile, where->module);
    struct frame_list frames = profile_frames(profile, where->frames);
    struct frame unresolved = {.flags = FRAME_SYMBOL | module_path_flags(module)};
    if (!frames.len)
        frames = (struct frame_list){&unresolved, 1};

    size_t first = namer->frames.len;
    for (uint32_t depth = 0; depth < frames.len; depth++) {
        const struct frame *frame = &frames.items[depth];
        if ((frame->flags & FRAME_MACHINERY) && !namer->view->shows_machinery)
            continue;
        struct frame_details details = {
            .file = profile_string(profile, frame->file),
            .module = module,
            .line = frame->line,
            .start_line = frame->start_line,
            .flags = frame->flags,
            .address = where->address,
            .language = frame->language,
        };
        struct str rest = profile_string(profile, frame->function);
        do {
            details.function = rest;
            if (frame->flags & FRAME_SYMBOL)
                details.function = symbol_take_outermost(&rest);
            frame_namer_add_frame(namer, &details, location, depth);
            details.follows_arrow = true;
        } while ((frame->flags & FRAME_SYMBOL) && rest.len);
    }
    struct frame_name_range range = {(uint32_t)first, (uint32_t)(namer->frames.len - first),
                                     first < namer->frames.len ? namer->frames.items[first].name
                                                               : NO_ID};
    namer->by_location.items[location] = range;
    return range;
}

// Naming the locations in order of line gives each function's full name its lowest one.
static int compare_lines(const void *a, const void *b, void *arg)
{
    const struct profile *profile = arg;
    uint32_t ids[] = {*(const uint32_t *)a, *(const uint32_t *)b};
    uint32_t lines[2];
    for (int i = 0; i < 2; i++)
        lines[i] =
            profile_frames(profile, profile->code.locations.items[ids[i]].frames).items[0].line;
    return lines[0] != lines[1] ? COMPARE(lines[0], lines[1]) : COMPARE(ids[0], ids[1]);
}

void frame_namer_init(struct frame_namer *namer, const struct profile *profile,
                      const struct view *view, struct stack_dict *dict)
{
    *namer = (struct frame_namer){.profile = profile, .view = view, .dict = dict};
    VEC_RESIZE(&namer->by_location, profile->code.locations.len, 0xff);
    if (namer->view->by != BY_FUNCTION || namer->view->names != NAMES_FULL)
        return;

    CLEANUP(id_list_deinit) id_list with_lines = {0};
    for (uint32_t id = 0; id < profile->code.locations.len; id++) {
        struct frame_list frames =
            profile_frames(profile, profile->code.locations.items[id].frames);
        if (frames.len && frames.items[0].line)
            VEC_PUSH(&with_lines, id);
    }
    if (with_lines.len)
        qsort_r(with_lines.items, with_lines.len, sizeof(uint32_t), compare_lines, (void *)profile);
    VEC_EACH (id, &with_lines)
        frame_namer_name_location(namer, *id);
}

static void add_id(struct frame_namer *namer, const struct label *id)
{
    if (id)
        label_print(namer->profile, id, &namer->text);
    else
        buffer_add_char(&namer->text, '?');
}

static void add_thread(struct frame_namer *namer, uint32_t labels, struct str comm)
{
    const struct view *view = namer->view;
    if (view->merge_threads)
        name_mask_numbers(comm, &namer->text);
    else
        buffer_add(&namer->text, comm);
    buffer_replace(&namer->text, 0, ' ', '_');
    if (!view->with_pid && !view->with_tid)
        return;
    const struct label *pid = profile_find_label(namer->profile, labels, STR(LABEL_PID));
    const struct label *tid = profile_find_label(namer->profile, labels, STR(LABEL_TID));
    bool is_idle_task =
        tid && tid->is_number && !tid->number; // stackcollapse-perf.pl gives it no pid
    buffer_add_char(&namer->text, '-');
    add_id(namer, is_idle_task ? NULL : pid);
    if (view->with_tid) {
        buffer_add_char(&namer->text, '/');
        add_id(namer, tid);
    }
}

struct frame_name_range frame_namer_roots(struct frame_namer *namer, uint32_t labels)
{
    const struct profile *profile = namer->profile;
    const char *root = namer->view->root;
    size_t first = namer->frames.len;
    for (struct str keys = root ? str_of(root) : profile_string(profile, profile->default_root);
         keys.len;) {
        struct str key = str_take_until(&keys, ',');
        const struct label *label = profile_find_label(profile, labels, key);
        if (!label || str_is(key, "none"))
            continue;
        namer->text.len = 0;
        if (str_is(key, LABEL_COMM) && !label->is_number)
            add_thread(namer, labels, profile_string(profile, label->text));
        else
            label_print(profile, label, &namer->text);
        uint32_t name = frame_namer_add_name(namer);
        VEC_PUSH(&namer->frames, {name, name, NO_ID, 0});
    }
    return (struct frame_name_range){(uint32_t)first, (uint32_t)(namer->frames.len - first)};
}
