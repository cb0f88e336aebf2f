#include "formats/perf_script/splitter.h"

#include "base/memory.h"

void splitter_deinit(void *state)
{
    struct splitter *splitter = state;
    text_cache_deinit(&splitter->locations);
    text_cache_deinit(&splitter->stacks);
    VEC_FREE(&splitter->paragraphs);
    VEC_FREE(&splitter->lines);
    VEC_FREE(&splitter->extensions);
    VEC_FREE(&splitter->extension_items);
}

// Where most stacks are new but their lines are known, hashing them costs more than it saves. Every
// few chunks still try.
static void splitter_start_chunk(struct splitter *splitter)
{
    enum { WARM_CACHE = 4096, IDLE_CHUNKS = 7 };
    if (splitter->idle_chunks)
        splitter->idle_chunks--;
    else if (splitter->stacks.count > WARM_CACHE &&
             splitter->extensions.len * 4 > splitter->paragraphs.len * 3)
        splitter->idle_chunks = IDLE_CHUNKS;
    splitter->paragraphs.len = splitter->lines.len = 0;
    splitter->extensions.len = splitter->extension_items.len = 0;
}

static void paragraph_divide(struct paragraph *paragraph)
{
    struct str rest = paragraph->top;
    for (int lines = 0; rest.len && (lines < 2 || rest.ptr[0] != '\t'); lines++)
        str_take_until(&rest, '\n');
    paragraph->callers = rest;
    if (rest.len)
        paragraph->top.len -= rest.len + 1;
}

static size_t split_lines(struct splitter *splitter, const struct scanner *scanner, struct str text)
{
    size_t before = splitter->lines.len;
    scanner->split(text, '\n', &splitter->locations, &splitter->lines);
    return splitter->lines.len - before;
}

static void take_paragraph(struct splitter *splitter, const struct scanner *scanner,
                           struct str *chunk)
{
    const char *blank = scanner->find_blank_line(*chunk);
    struct paragraph paragraph = {.known.id = NO_ID, .ends_in_blank_line = blank != NULL};
    paragraph.top = str_between(chunk->ptr, blank ? blank : str_end(*chunk) - 1);
    *chunk = str_skip(*chunk, paragraph.top.len + (blank ? 2 : 1));
    if (blank)
        paragraph_divide(&paragraph);
    if (paragraph.callers.len && !splitter->idle_chunks) {
        paragraph.known.hash = scanner->hash(paragraph.callers);
        text_cache_prefetch(&splitter->stacks, paragraph.known.hash);
    }
    VEC_PUSH(&splitter->paragraphs, paragraph);
}

static void look_up_paragraph(struct splitter *splitter, const struct scanner *scanner,
                              struct paragraph *paragraph)
{
    // The header is new each time, so it isn't looked up.
    struct str frames = paragraph->top;
    struct str header = str_take_until(&frames, '\n');
    VEC_PUSH(&splitter->lines, {(uint32_t)header.len, NO_ID});
    paragraph->top_lines = 1;
    if (header.len < paragraph->top.len)
        paragraph->top_lines += split_lines(splitter, scanner, frames);
    if (!paragraph->callers.len)
        return;
    const struct text_cache_entry *known =
        splitter->idle_chunks ? NULL : text_cache_find(&splitter->stacks, paragraph->known.hash);
    if (known)
        paragraph->known = *known;
    else
        paragraph->caller_lines = split_lines(splitter, scanner, paragraph->callers);
}

// Returns NULL unless every line is a known frame. The splitter's lists must have room.
static struct stack_extension *splitter_add_extension(struct splitter *splitter,
                                                      const struct piece *lines, size_t count)
{
    uint32_t *items = splitter->extension_items.items + splitter->extension_items.len;
    for (size_t i = 0; i < count; i++)
        if ((items[count - 1 - i] = lines[i].id) == NO_ID)
            return NULL;
    splitter->extension_items.len += count;
    VEC_PUSH(&splitter->extensions, {EMPTY_STACK, items, count});
    return &VEC_LAST(&splitter->extensions);
}

static void find_extensions(struct splitter *splitter)
{
    VEC_RESERVE(&splitter->extensions, splitter->paragraphs.len);
    VEC_RESERVE(&splitter->extension_items, splitter->lines.len);
    const struct piece *lines = splitter->lines.items;
    VEC_EACH (paragraph, &splitter->paragraphs) {
        lines += paragraph->top_lines;
        if (paragraph->caller_lines)
            paragraph->frames = splitter_add_extension(splitter, lines, paragraph->caller_lines);
        lines += paragraph->caller_lines;
    }
}

void splitter_scan(void *state, struct str chunk)
{
    enum { LOOK_AHEAD = 1 };
    struct splitter *splitter = state;
    const struct scanner *scanner = scanner_fastest();
    splitter_start_chunk(splitter);
    // Taking turns lets the look-ups go on while more text comes from memory.
    for (size_t done = 0; chunk.len || done < splitter->paragraphs.len; done++) {
        while (chunk.len && splitter->paragraphs.len <= done + LOOK_AHEAD)
            take_paragraph(splitter, scanner, &chunk);
        look_up_paragraph(splitter, scanner, &splitter->paragraphs.items[done]);
    }
    find_extensions(splitter);
}

void splitter_remember_callers(struct splitter *splitter, const struct paragraph *paragraph,
                               uint32_t stack)
{
    struct text_cache_entry entry = {paragraph->known.hash, stack,
                                     (uint32_t)paragraph->caller_lines};
    if (!splitter->idle_chunks)
        text_cache_put(&splitter->stacks, entry);
}
