// The colours of a flame graph's boxes.
//
// In a differential graph, a colour shows a change on a fixed scale from blue to red. In any other
// graph it comes from a *palette*, and mostly serves to tell neighbours apart. The palettes are
// those of flamegraph.pl, and give a name the colour that it has there, except that Julia's follows
// ProfileCanvas. A palette can also remember its colours in a palette.map file, so that several
// graphs agree.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/str.h"
#include "query/stack_dict.h"
#include "views/tree.h"

struct colour {
    uint8_t red, green, blue;
};

// Adds "rgb(1,2,3)".
void colour_print(struct buffer *buffer, struct colour colour);

// Takes "rgb(1,2,3)" or "#rrggbb".
bool colour_parse(struct str text, struct colour *colour);

// A change of this share of the total, or more, gets the strongest colour.
#define COLOUR_FULL_CHANGE 0.2

// For a change as a share of the total: grey for none, towards red for more and blue for less,
// which stay apart in each kind of colour blindness. The scale is fixed, so noise stays pale.
struct colour colour_of_change(double share);

enum palette_kind {
    PALETTE_HOT,
    PALETTE_MEM,
    PALETTE_IO,
    PALETTE_WAKEUP,
    PALETTE_CHAIN,
    PALETTE_JAVA,
    PALETTE_JS,
    PALETTE_PERL,
    PALETTE_JULIA,
    PALETTE_RED,
    PALETTE_GREEN,
    PALETTE_BLUE,
    PALETTE_AQUA,
    PALETTE_YELLOW,
    PALETTE_PURPLE,
    PALETTE_ORANGE,
};

// By value, ending with NULL.
extern const char *const palette_words[];

// All zeros is the default.
struct palette {
    enum palette_kind kind;
    bool by_name;   // names that start and end alike look alike
    bool is_random; // unless `by_name`
    uint64_t random_state;

    bool remembers; // a name keeps the first colour that it gets, or the one that was read
    struct intern_table names;
    VEC(struct colour) colours; // by name
};

void palette_deinit(struct palette *palette);

struct colour palette_colour(struct palette *palette, const struct stack_dict *dict,
                             const struct tree *tree, uint32_t box);

// The name of the background that suits the palette.
const char *palette_background(const struct palette *palette);

// The remembered colours, as lines of "name->rgb(1,2,3)".
MUST_CHECK struct error *palette_read_map(struct palette *palette, struct str text);
void palette_print_map(const struct palette *palette, struct buffer *buffer);

// A name without the "_[k]", "_[j]", "_[i]" or "_[w]" that steers its colour.
struct str name_without_mark(struct str name);
