#include "render/text/folded.h"

#include "base/memory.h"
#include "base/pipeline.h"
#include "base/vec.h"

enum { FRAMES_PER_JOB = 4096, STACKS_PER_JOB = 2048, MAX_THREADS = 4, LOOK_AHEAD = 6 };

// Most names are copied as this many bytes, which is faster than a copy of their own length.
enum { COPY_SIZE = 64 };

// A line is a list of tokens. Each name has two: followed by ';', and ending the stack. They are
// numbered in the order that they sort, so comparing two lists of tokens compares two lines.
struct token {
    struct str name;
    uint32_t name_id;
    bool ends_stack;
};

struct line {
    uint64_t key; // while sorting: as many of its next tokens as fit
    const uint32_t *tokens;
    uint32_t len;
    uint32_t entry;
};

// Lines that agree in their first `depth` tokens.
struct line_range {
    size_t start, end, depth;
};

typedef VEC(struct line_range) line_ranges;

struct folding {
    const struct stack_dict *dict;
    const struct vector *vector;
    const struct folded_options *options;
    struct output *output;
    const struct context *context;
    struct token *tokens;
    struct buffer names;     // which the tokens point into; each is followed by ';'
    uint32_t *token_numbers; // two for each name
    VEC(struct line) lines;
    line_ranges unsorted;
    size_t next_line;
    struct {
        _Alignas(64) size_t first, end;
        struct buffer text;
        struct arena tokens; // of lines
    } jobs[MAX_THREADS];
};

static void folding_deinit(struct folding *folding)
{
    free(folding->tokens);
    buffer_deinit(&folding->names);
    free(folding->token_numbers);
    VEC_FREE(&folding->lines);
    VEC_FREE(&folding->unsorted);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        buffer_deinit(&folding->jobs[i].text);
        arena_deinit(&folding->jobs[i].tokens);
    }
}

static void folding_run(struct folding *folding, struct pipeline stages)
{
    stages.arg = folding;
    error_free(pipeline_run(&stages, MIN(folding->context->threads, (unsigned)MAX_THREADS)));
}

static int token_byte(const struct token *token, size_t at)
{
    if (at < token->name.len)
        return (unsigned char)token->name.ptr[at];
    return token->ends_stack ? -1 : ';';
}

static int compare_tokens(const void *left, const void *right, void *arg)
{
    const struct token *a = left;
    const struct token *b = right;
    const struct folding *folding = arg;
    if (folding->options->sort == SORT_LINE && a->name_id != b->name_id)
        return stack_dict_compare_places(folding->dict, a->name_id, b->name_id);
    size_t shared = MIN(a->name.len, b->name.len);
    int order = memcmp(a->name.ptr, b->name.ptr, shared);
    return order ? order : token_byte(a, shared) - token_byte(b, shared);
}

static void folding_make_tokens(struct folding *folding)
{
    size_t count = stack_dict_name_count(folding->dict);
    for (uint32_t id = 0; id < count; id++) {
        buffer_add(&folding->names, stack_dict_name(folding->dict, id));
        buffer_add_char(&folding->names, ';');
    }
    buffer_add_repeated(&folding->names, '\0', COPY_SIZE);
    struct token *next = folding->tokens = NEW(struct token, 2 * count);
    const char *text = folding->names.items;
    for (uint32_t id = 0; id < count; id++) {
        struct str name = {text, stack_dict_name(folding->dict, id).len};
        *next++ = (struct token){name, id, false};
        *next++ = (struct token){name, id, true};
        text += name.len + 1;
    }
}

static void folding_number_tokens(struct folding *folding)
{
    size_t count = 2 * stack_dict_name_count(folding->dict);
    qsort_r(folding->tokens, count, sizeof *folding->tokens, compare_tokens, folding);
    uint32_t *numbers = folding->token_numbers = NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        numbers[2 * (size_t)folding->tokens[i].name_id + folding->tokens[i].ends_stack] =
            (uint32_t)i;
}

static bool entry_is_zero(const struct vector *vector, size_t entry)
{
    return !vector || value_is_zero(vector->entries.items[entry].value, vector->is_float);
}

static void line_set_tokens(struct line *line, const id_list *names, const uint32_t *numbers,
                            struct arena *arena)
{
    uint32_t *tokens = ARENA_NEW(arena, uint32_t, names->len);
    for (size_t i = 0; i < names->len; i++)
        tokens[i] = numbers[2 * (size_t)names->items[i] + (i + 1 == names->len)];
    line->tokens = tokens;
    line->len = (uint32_t)names->len;
}

static struct error *list_tokens(void *arg, struct pipeline_job job)
{
    struct folding *folding = arg;
    size_t end = MIN(folding->lines.len, (job.number + 1) * STACKS_PER_JOB);
    id_list names[STACKS_IN_STEP] = {0};
    for (size_t first = job.number * STACKS_PER_JOB; first < end; first += STACKS_IN_STEP) {
        struct line *lines = folding->lines.items + first;
        size_t count = MIN(end - first, (size_t)STACKS_IN_STEP);
        uint32_t stacks[STACKS_IN_STEP] = {EMPTY_STACK};
        for (size_t i = 0; i < count; i++)
            stacks[i] = folding->vector->entries.items[lines[i].entry].stack;
        stacks_list_in_step(&folding->dict->stacks, stacks, names);
        for (size_t i = 0; i < count; i++)
            line_set_tokens(&lines[i], &names[i], folding->token_numbers,
                            &folding->jobs[job.worker].tokens);
    }
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        VEC_FREE(&names[i]);
    return NULL;
}

static void folding_list_lines(struct folding *folding)
{
    folding_make_tokens(folding);
    folding_number_tokens(folding);
    const struct vector *vector = folding->vector;
    VEC_RESERVE(&folding->lines, vector->entries.len);
    for (uint32_t entry = 0; entry < vector->entries.len; entry++)
        if (!entry_is_zero(vector, entry) || !entry_is_zero(folding->options->before, entry))
            VEC_PUSH(&folding->lines, {.entry = entry});
    size_t jobs = (folding->lines.len + STACKS_PER_JOB - 1) / STACKS_PER_JOB;
    folding_run(folding, (struct pipeline){.job_count = jobs, .work = list_tokens});
}

// Sorts by just a few tokens, so that the long prefixes that stacks share are read only once. Adds
// the parts that those don't tell apart to `unsorted`.
static void range_sort_step(const struct folding *folding, struct line_range range,
                            line_ranges *unsorted)
{
    size_t token_bits = 64 - (size_t)__builtin_clzll(2 * stack_dict_name_count(folding->dict));
    size_t per_key = 64 / token_bits;
    struct line *lines = folding->lines.items;
    bool any_goes_on = false;
    for (struct line *line = lines + range.start; line < lines + range.end; line++) {
        const struct line *soon = &lines[MIN((size_t)(line - lines) + LOOK_AHEAD, range.end - 1)];
        __builtin_prefetch(soon->tokens + MIN(range.depth, soon->len));
        line->key = 0;
        for (size_t at = range.depth; at < range.depth + per_key; at++)
            line->key = line->key << token_bits | (at < line->len ? line->tokens[at] : 0);
        any_goes_on |= line->len > range.depth + per_key;
    }
    sort_by_key(lines + range.start, range.end - range.start, sizeof *lines);
    for (size_t start = range.start, end = start; any_goes_on && start < range.end; start = end) {
        while (end < range.end && lines[end].key == lines[start].key)
            end++;
        if (end - start > 1)
            VEC_PUSH(unsorted, {start, end, range.depth + per_key});
    }
}

// Each job takes its share of the ranges. A single one would be too little to hand to a thread.
static struct error *sort_ranges(void *arg, struct pipeline_job job)
{
    const struct folding *folding = arg;
    line_ranges own = {0};
    for (size_t i = job.number; i < folding->unsorted.len; i += MAX_THREADS)
        VEC_PUSH(&own, folding->unsorted.items[i]);
    while (own.len)
        range_sort_step(folding, own.items[--own.len], &own);
    VEC_FREE(&own);
    return NULL;
}

static void folding_sort_by_stack(struct folding *folding)
{
    line_ranges large = {0};
    VEC_PUSH(&large, {0, folding->lines.len, 0});
    while (large.len) {
        struct line_range range = large.items[--large.len];
        if (range.end - range.start > folding->lines.len / 3 * 2)
            range_sort_step(folding, range, &large);
        else
            VEC_PUSH(&folding->unsorted, range);
    }
    VEC_FREE(&large);
    folding_run(folding, (struct pipeline){.job_count = MAX_THREADS, .work = sort_ranges});
}

static int compare_stacks(const struct line *a, const struct line *b)
{
    // Two stacks differ at the latest where the shorter one ends.
    size_t at = 0;
    while (at + 1 < a->len && a->tokens[at] == b->tokens[at])
        at++;
    return COMPARE(a->tokens[at], b->tokens[at]);
}

static int compare_values(const void *left, const void *right, void *arg)
{
    const struct vector *vector = arg;
    int order = value_compare(vector->entries.items[((const struct line *)right)->entry].value,
                              vector->entries.items[((const struct line *)left)->entry].value,
                              vector->is_float);
    return order ? order : compare_stacks(left, right);
}

static struct error *take_lines(void *arg, struct pipeline_job job, bool *taken)
{
    struct folding *folding = arg;
    folding->jobs[job.worker].first = folding->next_line;
    size_t frames = 0;
    while (frames < FRAMES_PER_JOB && folding->next_line < folding->lines.len)
        frames += folding->lines.items[folding->next_line++].len;
    folding->jobs[job.worker].end = folding->next_line;
    *taken = frames > 0;
    return NULL;
}

static void add_value(struct buffer *text, const struct vector *vector, uint32_t entry)
{
    buffer_add_char(text, ' ');
    value_print(text, vector->entries.items[entry].value, vector->is_float);
}

static void add_names(struct buffer *buffer, const struct token *tokens, struct line line)
{
    struct buffer text = *buffer; // a copy can stay in registers
    for (size_t depth = 0; depth < line.len; depth++) {
        struct str name = tokens[line.tokens[depth]].name;
        VEC_RESERVE(&text, name.len + COPY_SIZE);
        memcpy(text.items + text.len, name.ptr, COPY_SIZE);
        if (name.len >= COPY_SIZE)
            memcpy(text.items + text.len, name.ptr, name.len + 1);
        text.len += name.len + 1;
    }
    text.len--;
    *buffer = text;
}

static struct error *print_lines(void *arg, struct pipeline_job job)
{
    struct folding *folding = arg;
    __auto_type own = &folding->jobs[job.worker];
    struct buffer *text = &own->text;
    text->len = 0;
    for (size_t i = own->first; i < own->end; i++) {
        const struct line *line = &folding->lines.items[i];
        // Sorting has left neighbouring lines far apart in memory.
        const struct line *soon = &folding->lines.items[MIN(i + LOOK_AHEAD, own->end - 1)];
        __builtin_prefetch(&folding->vector->entries.items[soon->entry]);
        __builtin_prefetch(soon->tokens);
        __builtin_prefetch(soon->tokens + soon->len / 2);
        __builtin_prefetch(soon->tokens + soon->len);
        add_names(text, folding->tokens, *line);
        if (folding->options->before)
            add_value(text, folding->options->before, line->entry);
        add_value(text, folding->vector, line->entry);
        buffer_add_char(text, '\n');
    }
    return NULL;
}

static struct error *write_lines(void *arg, struct pipeline_job job)
{
    struct folding *folding = arg;
    output_write(folding->output, buffer_str(&folding->jobs[job.worker].text));
    return NULL;
}

void folded_write(const struct stack_dict *dict, const struct vector *vector,
                  const struct folded_options *options, struct output *output,
                  const struct context *context)
{
    CLEANUP(folding_deinit) struct folding folding = {dict, vector, options, output, context};
    folding_list_lines(&folding);
    if (!folding.lines.len)
        return;
    if (!vector->is_chart && options->sort == SORT_VALUE)
        qsort_r(folding.lines.items, folding.lines.len, sizeof(struct line), compare_values,
                (void *)vector);
    else if (!vector->is_chart && options->sort != SORT_TIME)
        folding_sort_by_stack(&folding);

    folding_run(&folding,
                (struct pipeline){.take = take_lines, .work = print_lines, .commit = write_lines});
}
