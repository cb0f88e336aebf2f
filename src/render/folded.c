#include "render/folded.h"

#include "base/memory.h"
#include "base/pipeline.h"
#include "base/sort.h"

enum { FRAMES_PER_JOB = 4096, MOST_THREADS = 4 };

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

struct folding {
    const struct space *space;
    const struct vector *vector;
    const struct folded_options *options;
    struct output *output;
    struct token *tokens;
    id_list all_tokens;
    VEC(struct line) lines;
    size_t next_line;
    struct {
        _Alignas(64) size_t first, end;
        struct buffer text;
    } jobs[MOST_THREADS];
};

static void folding_deinit(struct folding *folding)
{
    free(folding->tokens);
    VEC_FREE(&folding->all_tokens);
    VEC_FREE(&folding->lines);
    for (size_t i = 0; i < MOST_THREADS; i++)
        buffer_deinit(&folding->jobs[i].text);
}

static int token_byte(const struct token *token, size_t at)
{
    if (at < token->name.len)
        return (unsigned char)token->name.ptr[at];
    return token->ends_stack ? -1 : ';';
}

static int compare_tokens(const void *left, const void *right, void *context)
{
    const struct token *a = left;
    const struct token *b = right;
    const struct folding *folding = context;
    if (folding->options->sort == SORT_LINE && a->name_id != b->name_id)
        return space_compare_places(folding->space, a->name_id, b->name_id);
    size_t shared = MIN(a->name.len, b->name.len);
    int order = memcmp(a->name.ptr, b->name.ptr, shared);
    return order ? order : token_byte(a, shared) - token_byte(b, shared);
}

// Returns each name's two token numbers.
static uint32_t *folding_number_tokens(struct folding *folding)
{
    size_t count = 2 * space_name_count(folding->space);
    folding->tokens = NEW(struct token, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t name = (uint32_t)(i / 2);
        folding->tokens[i] = (struct token){space_name(folding->space, name), name, i % 2};
    }
    qsort_r(folding->tokens, count, sizeof *folding->tokens, compare_tokens, folding);
    uint32_t *numbers = NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        numbers[2 * (size_t)folding->tokens[i].name_id + folding->tokens[i].ends_stack] =
            (uint32_t)i;
    return numbers;
}

static bool entry_is_zero(const struct vector *vector, size_t entry)
{
    return !vector || value_is_zero(vector->entries.items[entry].value, vector->is_real);
}

static void folding_add_line(struct folding *folding, uint32_t entry, const id_list *names,
                             const uint32_t *numbers)
{
    if (entry_is_zero(folding->vector, entry) && entry_is_zero(folding->options->before, entry))
        return;
    id_list *all = &folding->all_tokens;
    VEC_RESERVE(all, names->len);
    uint32_t *tokens = all->items + all->len;
    for (size_t i = 0; i < names->len; i++)
        tokens[i] = numbers[2 * (size_t)names->items[i] + (i + 1 == names->len)];
    all->len += names->len;
    VEC_PUSH(&folding->lines, {.len = (uint32_t)names->len, .entry = entry});
}

static void folding_list_lines(struct folding *folding)
{
    AUTO_FREE uint32_t *numbers = folding_number_tokens(folding);
    const struct vector *vector = folding->vector;
    VEC_RESERVE(&folding->lines, vector->entries.len);
    id_list names[STACKS_IN_STEP] = {0};
    for (size_t first = 0; first < vector->entries.len; first += STACKS_IN_STEP) {
        size_t count = MIN(vector->entries.len - first, (size_t)STACKS_IN_STEP);
        uint32_t stacks[STACKS_IN_STEP] = {EMPTY_STACK};
        for (size_t i = 0; i < count; i++)
            stacks[i] = vector->entries.items[first + i].stack;
        stacks_list_in_step(&folding->space->stacks, stacks, names);
        for (size_t i = 0; i < count; i++)
            folding_add_line(folding, (uint32_t)(first + i), &names[i], numbers);
    }
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        VEC_FREE(&names[i]);

    size_t start = 0;
    VEC_EACH (line, &folding->lines) {
        line->tokens = folding->all_tokens.items + start;
        start += line->len;
    }
}

// Lines that agree in their first `depth` tokens.
struct line_range {
    size_t start, end, depth;
};

// Sorts a few tokens at a time, so that the long prefixes that stacks share are read only once.
static void folding_sort_by_stack(struct folding *folding)
{
    size_t token_bits = 64 - (size_t)__builtin_clzll(2 * space_name_count(folding->space));
    size_t per_key = 64 / token_bits;
    struct line *lines = folding->lines.items;
    VEC(struct line_range) unsorted = {0};
    VEC_PUSH(&unsorted, {0, folding->lines.len, 0});
    while (unsorted.len) {
        struct line_range range = unsorted.items[--unsorted.len];
        bool any_goes_on = false;
        for (struct line *line = lines + range.start; line < lines + range.end; line++) {
            line->key = 0;
            for (size_t at = range.depth; at < range.depth + per_key; at++)
                line->key = line->key << token_bits | (at < line->len ? line->tokens[at] : 0);
            any_goes_on |= line->len > range.depth + per_key;
        }
        sort_by_key(lines + range.start, range.end - range.start, sizeof *lines);
        for (size_t start = range.start, end = start; any_goes_on && start < range.end;
             start = end) {
            while (end < range.end && lines[end].key == lines[start].key)
                end++;
            if (end - start > 1)
                VEC_PUSH(&unsorted, {start, end, range.depth + per_key});
        }
    }
    VEC_FREE(&unsorted);
}

static int compare_stacks(const struct line *a, const struct line *b)
{
    // Two stacks differ at the latest where the shorter one ends.
    size_t at = 0;
    while (at + 1 < a->len && a->tokens[at] == b->tokens[at])
        at++;
    return COMPARE(a->tokens[at], b->tokens[at]);
}

static int compare_values(const void *left, const void *right, void *context)
{
    const struct vector *vector = context;
    int order = value_compare(vector->entries.items[((const struct line *)right)->entry].value,
                              vector->entries.items[((const struct line *)left)->entry].value,
                              vector->is_real);
    return order ? order : compare_stacks(left, right);
}

static struct error *take_lines(void *context, struct pipeline_job job, bool *taken)
{
    struct folding *folding = context;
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
    value_print(text, vector->entries.items[entry].value, vector->is_real);
}

static struct error *print_lines(void *context, struct pipeline_job job)
{
    struct folding *folding = context;
    __auto_type own = &folding->jobs[job.worker];
    struct buffer *text = &own->text;
    text->len = 0;
    for (size_t i = own->first; i < own->end; i++) {
        const struct line *line = &folding->lines.items[i];
        for (size_t depth = 0; depth < line->len; depth++) {
            buffer_add(text, folding->tokens[line->tokens[depth]].name);
            buffer_add_char(text, ';');
        }
        text->len--;
        if (folding->options->before)
            add_value(text, folding->options->before, line->entry);
        add_value(text, folding->vector, line->entry);
        buffer_add_char(text, '\n');
    }
    return NULL;
}

static struct error *write_lines(void *context, struct pipeline_job job)
{
    struct folding *folding = context;
    output_write(folding->output, buffer_str(&folding->jobs[job.worker].text));
    return NULL;
}

void folded_write(const struct space *space, const struct vector *vector,
                  const struct folded_options *options, struct output *output)
{
    CLEANUP(folding_deinit) struct folding folding = {space, vector, options, output};
    folding_list_lines(&folding);
    if (!folding.lines.len)
        return;
    if (!vector->is_chart && options->sort == SORT_VALUE)
        qsort_r(folding.lines.items, folding.lines.len, sizeof(struct line), compare_values,
                (void *)vector);
    else if (!vector->is_chart && options->sort != SORT_TIME)
        folding_sort_by_stack(&folding);

    struct pipeline pipeline = {
        .context = &folding, .take = take_lines, .work = print_lines, .commit = write_lines};
    error_free(pipeline_run(&pipeline, MIN(options->threads, (unsigned)MOST_THREADS)));
}
