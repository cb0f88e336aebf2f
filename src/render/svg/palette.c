#include "render/svg/palette.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "profile/profile.h"
#include "text/utf8.h"

void colour_print(struct buffer *buffer, struct colour colour)
{
    const uint8_t channels[] = {colour.red, colour.green, colour.blue};
    buffer_add_text(buffer, "rgb(");
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        value_print(buffer, (union value){.integer = channels[i]}, false);
        buffer_add_char(buffer, i + 1 < COUNT_OF(channels) ? ',' : ')');
    }
}

static bool parse_channel(struct str text, uint8_t *channel)
{
    int64_t number;
    if (!number_parse_int(str_trim(text), &number) || number < 0 || number > UINT8_MAX)
        return false;
    *channel = (uint8_t)number;
    return true;
}

bool colour_parse(struct str text, struct colour *colour)
{
    uint64_t bits;
    if (text.len == 7 && text.ptr[0] == '#' && number_parse_hex(str_skip(text, 1), &bits)) {
        *colour = (struct colour){(uint8_t)(bits >> 16), (uint8_t)(bits >> 8), (uint8_t)bits};
        return true;
    }
    if (!str_starts_with(text, "rgb(") || !str_ends_with(text, ")"))
        return false;
    struct str rest = str_drop_last(str_skip(text, strlen("rgb(")), 1);
    return parse_channel(str_take_until(&rest, ','), &colour->red) &&
           parse_channel(str_take_until(&rest, ','), &colour->green) &&
           parse_channel(rest, &colour->blue);
}

static uint8_t blend(uint8_t from, uint8_t to, double part)
{
    return (uint8_t)lround(from + (to - from) * part);
}

struct colour colour_of_change(double share)
{
    // The ends are light enough for black labels.
    static const struct colour none = {226, 226, 226}, more = {240, 84, 44}, less = {56, 140, 226};
    struct colour end = share > 0 ? more : less;
    // The root lets a change of a few percent be seen on a scale that also holds large ones.
    double part = isnan(share) ? 0 : sqrt(fmin(1, fabs(share) / COLOUR_FULL_CHANGE));
    return (struct colour){blend(none.red, end.red, part), blend(none.green, end.green, part),
                           blend(none.blue, end.blue, part)};
}

const char *const palette_words[] = {
    "hot", "mem",   "io",   "wakeup", "chain",  "java",   "js",     "perl", "julia",
    "red", "green", "blue", "aqua",   "yellow", "purple", "orange", NULL,
};

// A colour is chosen from a range by three dials, each from 0 to 1.
struct dials {
    double at[3];
};

struct channel_range {
    uint8_t least, span, dial;
};

static const struct channel_range ranges[][3] = {
    [PALETTE_HOT] = {{205, 50, 2}, {0, 230, 0}, {0, 55, 1}},
    [PALETTE_MEM] = {{0, 0, 0}, {190, 50, 1}, {0, 210, 0}},
    [PALETTE_IO] = {{80, 60, 0}, {80, 60, 0}, {190, 55, 1}},
    [PALETTE_RED] = {{200, 55}, {50, 80}, {50, 80}},
    [PALETTE_GREEN] = {{50, 60}, {200, 55}, {50, 60}},
    [PALETTE_BLUE] = {{80, 60}, {80, 60}, {205, 50}},
    [PALETTE_AQUA] = {{50, 60}, {165, 55}, {165, 55}},
    [PALETTE_YELLOW] = {{175, 55}, {175, 55}, {50, 20}},
    [PALETTE_PURPLE] = {{190, 65}, {80, 60}, {190, 65}},
    [PALETTE_ORANGE] = {{190, 65}, {90, 65}, {0, 0}},
};

void palette_deinit(struct palette *palette)
{
    intern_deinit(&palette->names);
    VEC_FREE(&palette->colours);
}

// The letter of a name's "_[k]", or 0.
static char name_mark(struct str name)
{
    if (name.len < 4 || !str_ends_with(name, "]") || !str_ends_with(str_drop_last(name, 2), "_["))
        return 0;
    char mark = name.ptr[name.len - 2];
    if (mark != 'k' && mark != 'j' && mark != 'i' && mark != 'w')
        return 0;
    return mark;
}

struct str name_without_mark(struct str name)
{
    return name_mark(name) ? str_drop_last(name, 4) : name;
}

// Where the input said what kind of code a frame is, it needs no mark.
static char frame_mark(const struct stack_dict *dict, uint32_t name)
{
    char mark = name_mark(stack_dict_name(dict, name));
    uint32_t flags = dict->origins.items[name].flags;
    if (mark)
        return mark;
    if (flags & FRAME_KERNEL)
        return 'k';
    return flags & FRAME_JIT ? 'j' : 0;
}

static bool is_java_class(struct str name)
{
    static const char *const packages[] = {"java/", "javax/", "jdk/", "net/",
                                           "org/",  "com/",   "io/",  "sun/"};
    if (str_starts_with(name, "L"))
        name = str_skip(name, 1);
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (str_starts_with(name, packages[i]))
            return true;
    return false;
}

static enum palette_kind java_hue(struct str name, char mark)
{
    if (mark == 'i')
        return PALETTE_AQUA;
    if (mark == 'j' || is_java_class(name) || str_find(name, ":::"))
        return PALETTE_GREEN;
    if (str_find(name, "::"))
        return PALETTE_YELLOW;
    return mark == 'k' ? PALETTE_ORANGE : PALETTE_RED;
}

static enum palette_kind js_hue(struct str name, char mark)
{
    const char *slash = str_find_char(name, '/');
    if (mark == 'j')
        return slash ? PALETTE_GREEN : PALETTE_AQUA;
    if (str_find(name, "::"))
        return PALETTE_YELLOW;
    if ((slash && str_find(str_between(slash, str_end(name)), ".js")) || str_is(name, " "))
        return PALETTE_GREEN;
    if (str_find_char(name, ':'))
        return PALETTE_AQUA;
    return mark == 'k' ? PALETTE_ORANGE : PALETTE_RED;
}

static enum palette_kind perl_hue(struct str name, char mark)
{
    if (str_find(name, "::"))
        return PALETTE_YELLOW;
    if (str_find(name, "Perl") || str_find(name, ".pl"))
        return PALETTE_GREEN;
    return mark == 'k' ? PALETTE_ORANGE : PALETTE_RED;
}

static enum palette_kind julia_hue(uint32_t flags)
{
    if (flags & FRAME_DISPATCH)
        return PALETTE_RED;
    return flags & FRAME_GC ? PALETTE_YELLOW : PALETTE_BLUE;
}

// In a chain graph, the frames after a "--" are those of the thread that did the waking.
static bool follows_separator(const struct stack_dict *dict, const struct tree *tree, uint32_t box)
{
    for (; box; box = tree->boxes.items[box].parent)
        if (str_is(stack_dict_name(dict, tree->boxes.items[box].name), "--"))
            return true;
    return false;
}

// The palette with a range of its own that stands for `kind` at this box.
static enum palette_kind box_hue(enum palette_kind kind, const struct stack_dict *dict,
                                 const struct tree *tree, uint32_t box)
{
    uint32_t name = tree->boxes.items[box].name;
    char mark = frame_mark(dict, name);
    switch (kind) {
    case PALETTE_JAVA:
        return java_hue(stack_dict_name(dict, name), mark);
    case PALETTE_JS:
        return js_hue(stack_dict_name(dict, name), mark);
    case PALETTE_PERL:
        return perl_hue(stack_dict_name(dict, name), mark);
    case PALETTE_JULIA:
        return julia_hue(dict->origins.items[name].flags);
    case PALETTE_CHAIN:
        return mark == 'w' || follows_separator(dict, tree, box) ? PALETTE_AQUA : PALETTE_BLUE;
    case PALETTE_WAKEUP:
        return PALETTE_AQUA;
    default:
        return kind;
    }
}

// The first number of POSIX's drand48, which is Perl's rand, seeded with the sum of the characters.
static struct dials dials_from_sum(struct str name)
{
    uint32_t sum = 0;
    for (; name.len && (unsigned char)name.ptr[0] < 0x80; name = str_skip(name, 1))
        sum += (unsigned char)name.ptr[0];
    while (name.len)
        sum += utf8_take(&name);
    unsigned short state[] = {0x330e, (unsigned short)sum, (unsigned short)(sum >> 16)};
    double dial = erand48(state);
    return (struct dials){{dial, dial, dial}};
}

// From the first three characters, each counting less than the one before. A module's name, which
// ends with a backquote, is passed over.
static double dial_from_start(const id_list *characters)
{
    size_t start = 0;
    for (size_t i = 1; i < characters->len && !start; i++)
        if (characters->items[i] == '`')
            start = i + 1;

    double sum = 0, limit = 1, weight = 1;
    for (uint32_t i = 0; i < 3 && start + i < characters->len; i++) {
        sum += (double)(characters->items[start + i] % (10 + i)) / (9 + i) * weight;
        limit += weight;
        weight *= 0.7;
    }
    return 1 - sum / limit;
}

static struct dials dials_from_letters(struct str name)
{
    CLEANUP(id_list_deinit) id_list characters = {0};
    while (name.len)
        VEC_PUSH(&characters, utf8_take(&name));
    double start = dial_from_start(&characters);
    ids_reverse(characters.items, characters.len);
    double end = dial_from_start(&characters);
    return (struct dials){{start, end, end}};
}

static struct dials palette_dials(struct palette *palette, struct str name)
{
    if (palette->by_name)
        return dials_from_letters(name);
    if (!palette->is_random)
        return dials_from_sum(name);
    struct dials dials;
    for (size_t i = 0; i < COUNT_OF(dials.at); i++)
        dials.at[i] = (double)(hash_integer(palette->random_state++) >> 11) * 0x1p-53;
    return dials;
}

static uint8_t channel_at(struct channel_range range, const struct dials *dials)
{
    return (uint8_t)(range.least + (int)(range.span * dials->at[range.dial]));
}

static void palette_remember(struct palette *palette, struct str name, struct colour colour)
{
    uint32_t id = intern_add(&palette->names, name);
    if (id >= palette->colours.len)
        VEC_RESIZE(&palette->colours, id + 1, 0);
    palette->colours.items[id] = colour;
}

struct colour palette_colour(struct palette *palette, const struct stack_dict *dict,
                             const struct tree *tree, uint32_t box)
{
    struct str name = stack_dict_name(dict, tree->boxes.items[box].name);
    if (str_is(name, "--"))
        return (struct colour){160, 160, 160};
    if (str_is(name, "-"))
        return (struct colour){200, 200, 200};

    bool remembers = palette->remembers && name.len && !str_find_char(name, '\n');
    uint32_t known = remembers ? intern_find(&palette->names, name) : NO_ID;
    if (known != NO_ID)
        return palette->colours.items[known];

    const struct channel_range *range = ranges[box_hue(palette->kind, dict, tree, box)];
    struct dials dials = palette_dials(palette, name);
    struct colour colour = {channel_at(range[0], &dials), channel_at(range[1], &dials),
                            channel_at(range[2], &dials)};
    if (remembers)
        palette_remember(palette, name, colour);
    return colour;
}

const char *palette_background(const struct palette *palette)
{
    switch (palette->kind) {
    case PALETTE_HOT:
    case PALETTE_JAVA:
    case PALETTE_JS:
    case PALETTE_PERL:
        return "yellow";
    case PALETTE_MEM:
        return "green";
    case PALETTE_IO:
    case PALETTE_WAKEUP:
    case PALETTE_CHAIN:
        return "blue";
    default:
        return "grey";
    }
}

struct error *palette_read_map(struct palette *palette, struct str text)
{
    for (size_t number = 1; text.len; number++) {
        struct str line = str_trim_end(str_take_until(&text, '\n'));
        if (!line.len)
            continue;
        // The last arrow, since "operator->" has one too.
        const char *tip = str_find_last_char(line, '>');
        struct colour colour;
        if (!tip || tip == line.ptr || tip[-1] != '-' ||
            !colour_parse(str_between(tip + 1, str_end(line)), &colour))
            return error_new("line %zu: expected NAME->rgb(R,G,B)", number);
        palette_remember(palette, str_between(line.ptr, tip - 1), colour);
    }
    return NULL;
}

static int compare_names(const void *a, const void *b, void *names)
{
    return str_compare(intern_get(names, *(const uint32_t *)a),
                       intern_get(names, *(const uint32_t *)b));
}

void palette_print_map(const struct palette *palette, struct buffer *buffer)
{
    size_t count = intern_count(&palette->names) - 1;
    AUTO_FREE uint32_t *order = NEW(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof *order, compare_names, (void *)&palette->names);
    for (size_t i = 0; i < count; i++) {
        buffer_add(buffer, intern_get(&palette->names, order[i]));
        buffer_add_text(buffer, "->");
        colour_print(buffer, palette->colours.items[order[i]]);
        buffer_add_char(buffer, '\n');
    }
}
