#include "record/runtimes/node/node.h"

#include "base/memory.h"
#include "record/runtimes/node/files.h"
#include "record/runtimes/node/flags.h"
#include "record/runtimes/node/growth.h"
#include "record/runtimes/node/survey.h"
#include "symbols/jit/names.h"

enum code_kind {
    CODE_UNASKED,
    CODE_FOREIGN,   // such as an addon or the C library
    CODE_NATIVE,    // the C and C++ of Node, V8 and libuv
    CODE_BUILTIN,   // a function of the language, such as Array.prototype.map
    CODE_MACHINERY, // a part of running a function: a bytecode, a call or the load of a property
};

enum embedding { EMBEDDING_UNASKED, EMBEDS_NOTHING, EMBEDS_NODE };

struct node {
    struct runtime_host *host;
    struct node_request request;
    struct node_files files;
    struct map_growth growth;
    VEC(uint8_t) kinds;      // by location
    VEC(uint8_t) embeddings; // by module
};

struct node_process {
    uint32_t pid;
};

static void *node_open(struct runtime_host *host)
{
    struct node *node = NEW(struct node, 1);
    node->host = host;
    node_files_init(&node->files);
    pthread_mutex_init(&node->growth.lock, NULL);
    return node;
}

static void node_prepare(void *state, struct environment *environment)
{
    struct node *node = state;
    node->request = node_add_flags(node->host->command, environment);
    node->files.may_be_wanted = node->request.script_asks_too;
}

static bool node_preview(void *state, const struct mmap_record *mapping)
{
    struct node *node = state;
    if (node->request.asks_for_map && path_is_of_node(mapping->path))
        node_files_add_process(&node->files, mapping->pid);
    else if (node->request.asks_for_map)
        node_files_notice(&node->files, mapping);
    return false;
}

static bool node_preview_sample(void *state, const struct perf_event_attr *attr,
                                const struct perf_sample *sample)
{
    return map_growth_look(&((struct node *)state)->growth, sample->origin.pid);
}

static bool has_node(struct node *node, const struct runtime_mapping *mapping)
{
    enum { SMALLEST_WITH_V8 = 8 << 20 };
    if (path_is_of_node(mapping->record->path))
        return true;
    if (!mapping->binary || mapping->record->size < SMALLEST_WITH_V8)
        return false;
    if (mapping->module >= node->embeddings.len)
        VEC_RESIZE(&node->embeddings, (size_t)mapping->module + 1, EMBEDDING_UNASKED);
    uint8_t *embedding = &node->embeddings.items[mapping->module];
    if (*embedding == EMBEDDING_UNASKED)
        *embedding =
            runtime_find_symbol(mapping, "node_module_register") ? EMBEDS_NODE : EMBEDS_NOTHING;
    return *embedding == EMBEDS_NODE;
}

static void *node_notice(void *state, void *known, const struct runtime_mapping *mapping)
{
    struct node *node = state;
    struct node_process *process = known;
    if (!process && has_node(node, mapping)) {
        process = NEW(struct node_process, 1);
        process->pid = mapping->record->pid;
        map_growth_add(&node->growth, process->pid);
        if (node->request.obstacle)
            runtime_note(node->host, "JavaScript functions have no names, as %s",
                         node->request.obstacle);
    }
    return process;
}

static bool is_machinery(struct str builtin)
{
    static const char *const starts[] = {
        "Adaptor",     "Allocate",      "ArgumentsAdaptor", "AsyncFunction", "AsyncGenerator",
        "CEntry",      "Call",          "CompileLazy",      "Construct",     "ContinueTo",
        "CreateEmpty", "CreateShallow", "Deoptimization",   "FastNew",       "HandleApiCall",
        "Interpreter", "JSBuiltins",    "JSConstruct",      "JSEntry",       "JSRunMicrotasks",
        "Maglev",      "RecordWrite",   "ResumeGenerator",  "RunMicrotasks", "ToBoolean",
        NULL};
    static const char *const parts[] = {"IC", "Baseline", "WithFeedback", "ReactionJob"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (str_find(builtin, parts[i]))
            return true;
    return str_ends_with(builtin, "Handler") || str_starts_with_any(builtin, starts);
}

static struct str name_of(struct runtime_host *host, uint32_t location)
{
    struct frame_list frames =
        profile_frames(host->profile, decoder_frames_now(host->decoder, location));
    return profile_string(host->profile, frames.len ? frames.items[0].function : 0);
}

static enum code_kind judge_code(struct runtime_host *host, uint32_t location)
{
    const struct profile *profile = host->profile;
    uint32_t module = profile->code.locations.items[location].module;
    struct str path = profile_module_path(profile, module);
    if (!path_is_of_node(path) && !str_starts_with(str_base_name(path), "libuv.so"))
        return CODE_FOREIGN;
    struct str name = name_of(host, location);
    if (!str_starts_with(name, "Builtins_"))
        return CODE_NATIVE;
    return is_machinery(str_skip(name, strlen("Builtins_"))) ? CODE_MACHINERY : CODE_BUILTIN;
}

static enum code_kind kind_of(struct node *node, uint32_t location)
{
    if (location >= node->kinds.len)
        VEC_RESIZE(&node->kinds, (size_t)location + 1, CODE_UNASKED);
    if (node->kinds.items[location] == CODE_UNASKED)
        node->kinds.items[location] = (uint8_t)judge_code(node->host, location);
    return node->kinds.items[location];
}

static bool is_gap(const struct profile *profile, const struct unwound_frame *frame)
{
    struct frame_list frames =
        profile_frames(profile, profile->code.locations.items[frame->location].frames);
    return !frame->address && frames.len &&
           str_is(profile_string(profile, frames.items[0].function), MARK_BROKEN);
}

// Builtins have no unwind tables, so the walker may doubt that a frame record is their own. But
// one that has made a call always has a record.
static void close_gaps(struct node *node, struct unwound_stack *stack)
{
    struct unwound_frame *frames = stack->frames.items;
    size_t count = MIN(stack->kernel_frames + 2, stack->frames.len);
    for (size_t i = count; i < stack->frames.len; i++) {
        enum code_kind callee = kind_of(node, frames[count - 1].location);
        if ((callee != CODE_BUILTIN && callee != CODE_MACHINERY) ||
            !is_gap(node->host->profile, &frames[i]))
            frames[count++] = frames[i];
    }
    stack->frames.len = count;
}

// Many builtins make no frame. On x86-64, their caller's address is then on top of the stack.
static void find_caller_of_leaf(struct node *node, const struct runtime_sample *sample)
{
    struct unwound_stack *stack = sample->stack;
    struct location_cache *cache = &sample->walker->location_cache;
    if (sample->walker->architecture != ARCH_X86_64 || stack->copy.len < sizeof(uint64_t) ||
        stack->frames.len < stack->kernel_frames + 3)
        return;
    struct unwound_frame *leaf = &stack->frames.items[stack->kernel_frames];
    if (kind_of(node, leaf->location) != CODE_MACHINERY || !is_gap(node->host->profile, leaf + 1))
        return;
    uint64_t address = word_at(stack->copy, 0);
    uint32_t location = location_cache_find(cache, sample->space, address, true, false);
    if (location_cache_is_jit(cache, location))
        leaf[1] = (struct unwound_frame){.address = address, .location = location};
}

// The map that scorch asks for leaves out regular expressions, so one that is where a function was
// would get that function's name. But just below a function's frame record are its context and the
// function itself, and both are pointers with the lowest bit set.
static bool is_regular_expression(struct node *node, const struct unwound_stack *stack, size_t at)
{
    enum { WORDS_TO_FUNCTION = 4 }; // from the caller's stack pointer
    if (!node->request.asks_for_map || at + 1 >= stack->frames.len)
        return false;
    const struct unwound_frame *frame = &stack->frames.items[at], *caller = frame + 1;
    uint64_t address = caller->stack_pointer - WORDS_TO_FUNCTION * sizeof(uint64_t);
    if (!caller->stack_pointer || address < frame->stack_pointer ||
        caller->stack_pointer - stack->copy_address > stack->copy.len ||
        kind_of(node, caller->location) == CODE_FOREIGN ||
        !str_find(name_of(node->host, caller->location), "RegExp"))
        return false;
    struct str words = str_skip(stack->copy, address - stack->copy_address);
    return !(word_at(words, 0) & word_at(words, 1) & 1);
}

// Returns the place of the innermost frame that V8 generated, or else the number of frames.
static size_t find_generated_code(const struct runtime_sample *sample)
{
    const struct unwound_stack *stack = sample->stack;
    size_t at = stack->kernel_frames;
    while (at < stack->frames.len && !location_cache_is_jit(&sample->walker->location_cache,
                                                            stack->frames.items[at].location))
        at++;
    return at;
}

// Native code that leads to JavaScript is machinery. What JavaScript calls last is real work, such
// as reading a file or collecting garbage, and so is all of a stack that has no JavaScript.
static void node_edit(void *state, void *known, const struct runtime_sample *sample)
{
    struct node *node = state;
    const struct node_process *process = known;
    struct unwound_stack *stack = sample->stack;
    find_caller_of_leaf(node, sample);
    close_gaps(node, stack);
    size_t innermost = find_generated_code(sample);
    bool has_javascript = innermost < stack->frames.len;
    if (has_javascript)
        map_growth_hand_over(&node->growth, process->pid,
                             location_cache_jit(&sample->walker->location_cache,
                                                stack->frames.items[innermost].location));
    if (is_regular_expression(node, stack, innermost))
        stack->frames.items[innermost] = runtime_frame(
            node->host,
            (struct frame){profile_intern(node->host->profile, STR(NAME_OF_GENERATED_CODE)),
                           .flags = FRAME_JIT | FRAME_LIBRARY});
    for (size_t i = stack->kernel_frames; i < stack->frames.len; i++) {
        struct unwound_frame *frame = &stack->frames.items[i];
        enum code_kind kind = kind_of(node, frame->location);
        if ((kind == CODE_MACHINERY && has_javascript) || (kind == CODE_NATIVE && i > innermost))
            runtime_fold(node->host, frame);
        else if (kind != CODE_FOREIGN)
            runtime_mark_as_library(node->host, frame);
    }
}

static void node_forget(void *state, void *known)
{
    struct node *node = state;
    struct node_process *process = known;
    if (node->request.asks_for_map)
        node_files_catch_up(&node->files, process->pid);
    map_growth_remove(&node->growth, process->pid);
    free(process);
}

static void node_close(void *state)
{
    struct node *node = state;
    node_files_close(&node->files);
    VEC_FREE(&node->kinds);
    VEC_FREE(&node->embeddings);
    free(node);
}

const struct runtime runtime_node = {
    .name = "Node",
    .open = node_open,
    .prepare = node_prepare,
    .preview_server = node_preview,
    .preview_mapping = node_preview,
    .preview_sample = node_preview_sample,
    .notice = node_notice,
    .edit = node_edit,
    .forget = node_forget,
    .close = node_close,
};
