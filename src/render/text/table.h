// Lays out tables and paragraphs for a terminal.
//
// A table collects its cells row by row, and aligns the columns when it is written. Text from a
// profile could hold escape sequences, so control characters are always shown as escapes and never
// sent.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "io/output.h"

enum text_style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_GOOD };

// Adds `text`, made printable, and in its style if `has_colour`.
void styled_print(struct buffer *buffer, struct str text, enum text_style style, bool has_colour);

// Adds `text`, made printable, in lines that fit a terminal, and a newline.
void paragraph_print(struct buffer *buffer, struct str text, size_t first_indent, size_t indent);

struct table_cell {
    size_t start; // in the table's `text`; it ends where the next starts
    enum text_style style;
};

struct table {
    const char *alignment; // a letter for each column: 'l' for left, 'r' for right
    bool has_colour;
    struct buffer text;
    VEC(struct table_cell) cells;
};

// Returns an empty table. `alignment` is borrowed.
static inline struct table table_of(const char *alignment, bool has_colour)
{
    return (struct table){.alignment = alignment, .has_colour = has_colour};
}

// Starts the next cell, row by row, and returns the buffer to add its text to.
struct buffer *table_cell(struct table *table, enum text_style style);

// Adds a row of headings, one for each column.
void table_add_headings(struct table *table, const char *const *headings);

void table_write(const struct table *table, struct output *output);
void table_print(const struct table *table, struct buffer *out);
void table_deinit(struct table *table);
