// Reads and writes the chunks that hold digests and excerpts of source files.

#include "formats/scorch/payloads.h"

static void add_text(struct buffer *column, struct str text)
{
    buffer_add_varint(column, text.len);
    buffer_add(column, text);
}

bool excerpts_write(const struct excerpts *excerpts, size_t *written, struct payload *payload)
{
    struct buffer columns[EXCERPTS_COLUMN_COUNT] = {0};
    for (; *written < excerpts_count(excerpts); ++*written) {
        struct excerpt excerpt = excerpts_get(excerpts, *written);
        if (!excerpt.digest.len)
            continue;
        add_text(&columns[COLUMN_EXCERPT_PATH], excerpt.path);
        add_text(&columns[COLUMN_EXCERPT_DIGEST], excerpt.digest);
        buffer_add_varint(&columns[COLUMN_EXCERPT_LINE], excerpt.first_line);
        add_text(&columns[COLUMN_EXCERPT_TEXT], excerpt.text);
    }
    bool has_any = columns[COLUMN_EXCERPT_PATH].len;
    for (unsigned tag = COLUMN_EXCERPT_PATH; has_any && tag < COUNT_OF(columns); tag++) {
        payload_add_bytes(payload, tag, buffer_str(&columns[tag]));
        buffer_deinit(&columns[tag]);
    }
    return has_any;
}

static struct str take_text(struct cursor *column)
{
    return cursor_str(column, cursor_varint(column));
}

struct error *excerpts_read(struct excerpts *excerpts, struct str payload)
{
    struct cursor columns[EXCERPTS_COLUMN_COUNT], in = cursor_of(payload);
    for (size_t tag = 0; tag < COUNT_OF(columns); tag++)
        columns[tag] = cursor_of(STR(""));
    while (cursor_left(&in) && !in.failed) {
        uint64_t tag;
        struct str bytes = payload_take(&in, &tag);
        if (tag < COUNT_OF(columns) && !in.failed)
            columns[tag] = cursor_of(bytes);
    }
    while (!in.failed && cursor_left(&columns[COLUMN_EXCERPT_PATH])) {
        struct excerpt excerpt = {take_text(&columns[COLUMN_EXCERPT_PATH]),
                                  take_text(&columns[COLUMN_EXCERPT_DIGEST])};
        uint64_t line = cursor_varint(&columns[COLUMN_EXCERPT_LINE]);
        excerpt.first_line = line <= UINT32_MAX ? (uint32_t)line : 0;
        excerpt.text = take_text(&columns[COLUMN_EXCERPT_TEXT]);
        for (size_t tag = 0; tag < COUNT_OF(columns); tag++)
            in.failed |= columns[tag].failed;
        if (!in.failed)
            excerpts_add(excerpts, excerpt);
    }
    return in.failed ? error_new("a column is cut short") : NULL;
}
