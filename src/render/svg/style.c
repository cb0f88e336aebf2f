// flamegraph.pl pastes these values into its output as they are. Here they are parsed and written
// again, so that no file can make the SVG ill-formed.
#include "render/svg/style.h"

#include <float.h>

#include "profile/profile.h"
#include "render/svg/xml.h"
#include "render/text/amount.h"

struct attribute {
    struct str key, value;
};

typedef VEC(struct attribute) attribute_list;

static void attribute_list_deinit(attribute_list *list)
{
    VEC_FREE(list);
}

// An element can have a key only once, so the last value wins.
static void attribute_set(attribute_list *list, struct str key, struct str value)
{
    VEC_EACH (known, list) {
        if (str_equal(known->key, key)) {
            known->value = value;
            return;
        }
    }
    VEC_PUSH(list, {key, value});
}

// Files written for flamegraph.pl have had to escape their own text.
static struct str unescape(struct arena *arena, struct str text)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    while (text.len) {
        char character = text.ptr[0];
        size_t size = 1;
        for (size_t i = 0; i < COUNT_OF(entities); i++) {
            if (str_starts_with(text, entities[i] + 1)) {
                character = entities[i][0];
                size = strlen(entities[i] + 1);
            }
        }
        buffer_add_char(&plain, character);
        text = str_skip(text, size);
    }
    return arena_copy(arena, buffer_str(&plain));
}

// Only prefixes that the SVG declares are well-formed, and no namespace may be declared anew.
static bool is_attribute_name(struct str key)
{
    if (str_starts_with(key, "xlink:") || str_starts_with(key, "xml:"))
        str_take_until(&key, ':');
    if (!key.len || !char_is_word(key.ptr[0]) || char_is_digit(key.ptr[0]) || str_is(key, "xmlns"))
        return false;
    for (size_t i = 0; i < key.len; i++)
        if (!char_is_word(key.ptr[i]) && key.ptr[i] != '-' && key.ptr[i] != '.')
            return false;
    return true;
}

// Takes text such as: opacity="0.5" data-owner='me'
static bool parse_extra(struct str text, attribute_list *list)
{
    while ((text = str_trim_start(text)).len) {
        struct str key = str_trim_end(str_take_until(&text, '='));
        text = str_trim_start(text);
        if (!is_attribute_name(key) || !text.len || (text.ptr[0] != '"' && text.ptr[0] != '\''))
            return false;
        const char *close = str_find_char(str_skip(text, 1), text.ptr[0]);
        if (!close)
            return false;
        attribute_set(list, key, str_between(text.ptr + 1, close));
        text = str_between(close + 1, str_end(text));
    }
    return true;
}

enum field { TITLE, ID, CLASS, HREF, TARGET, G_EXTRA, A_EXTRA, FIELD_COUNT };

static const char *const field_keys[FIELD_COUNT] = {"title",  "id",      "class",  "href",
                                                    "target", "g_extra", "a_extra"};

// Like flamegraph.pl, this passes over keys that it doesn't know.
static void parse_fields(struct str pairs, struct str fields[FIELD_COUNT])
{
    while (pairs.len) {
        struct str value = str_take_until(&pairs, '\t');
        struct str key = str_take_until(&value, '=');
        for (size_t field = 0; field < FIELD_COUNT; field++)
            if (str_is(key, field_keys[field]))
                fields[field] = value;
    }
}

static struct error *box_attributes_parse(struct box_attributes *box, struct arena *arena,
                                          struct str pairs)
{
    struct str fields[FIELD_COUNT] = {0};
    parse_fields(pairs, fields);
    box->is_link = fields[HREF].len > 0;
    box->title = unescape(arena, fields[TITLE]);

    CLEANUP(attribute_list_deinit) attribute_list list = {0};
    if (box->is_link) {
        attribute_set(&list, STR("xlink:href"), fields[HREF]);
        // Otherwise the link would open inside an <object> that shows the SVG.
        attribute_set(&list, STR("target"), fields[TARGET].len ? fields[TARGET] : STR("_top"));
    }
    for (enum field field = ID; field <= CLASS; field++)
        if (fields[field].len)
            attribute_set(&list, str_of(field_keys[field]), fields[field]);
    for (enum field field = G_EXTRA; field <= (box->is_link ? A_EXTRA : G_EXTRA); field++)
        if (!parse_extra(fields[field], &list))
            return error_new("%s must be attributes such as opacity=\"0.5\"", field_keys[field]);

    CLEANUP(buffer_deinit) struct buffer markup = {0};
    VEC_EACH (attribute, &list)
        xml_add_attribute(&markup, attribute->key, unescape(arena, attribute->value));
    box->markup = arena_copy(arena, buffer_str(&markup));
    return NULL;
}

static struct error *read_line(struct name_attributes *table, struct str line)
{
    if (!str_find_char(line, '\t'))
        return error_new("expected a name, a tab and key=value pairs");
    uint32_t name = intern_add(&table->names, str_take_until(&line, '\t'));
    if (name >= table->list.len)
        VEC_RESIZE(&table->list, name + 1, 0);
    return box_attributes_parse(&table->list.items[name], &table->arena, line);
}

struct error *name_attributes_read(struct name_attributes *table, struct str text)
{
    for (size_t number = 1; text.len; number++) {
        struct str line = str_take_until(&text, '\n');
        if (str_ends_with(line, "\r"))
            line.len--;
        if (line.len)
            TRY(error_at_place("line", number, read_line(table, line)));
    }
    return NULL;
}

struct box_attributes name_attributes_find(const struct name_attributes *table, struct str name)
{
    uint32_t id = table->list.len ? intern_find(&table->names, name) : NO_ID;
    return id < table->list.len ? table->list.items[id] : (struct box_attributes){0};
}

static void name_attributes_deinit(struct name_attributes *table)
{
    intern_deinit(&table->names);
    VEC_FREE(&table->list);
    arena_deinit(&table->arena);
}

enum {
    // Browsers stop drawing near 32,767 pixels, and the headings and captions need some.
    MAX_ROWS_HEIGHT = 32000,
    // Listed for searching, at about ten bytes each.
    MAX_UNDRAWN_BOXES = 60000,
};

void svg_style_init(struct svg_style *style)
{
    *style = (struct svg_style){
        .font = "Verdana",
        .font_size = 12,
        .font_width = 0.59,
        .width = 1200,
        .row_height = 16,
        .min_width = {.amount = 0.1},
        .name_type = "Function:",
        .factor = 1,
    };
}

void svg_style_deinit(struct svg_style *style)
{
    name_attributes_deinit(&style->attributes);
}

bool svg_background(const char *name, struct colour *top, struct colour *bottom)
{
    static const struct {
        const char *name;
        struct colour top, bottom;
    } gradients[] = {
        {"yellow", {0xee, 0xee, 0xee}, {0xee, 0xee, 0xb0}},
        {"blue", {0xee, 0xee, 0xee}, {0xe0, 0xe0, 0xff}},
        {"green", {0xee, 0xf2, 0xee}, {0xe0, 0xff, 0xe0}},
        {"grey", {0xf8, 0xf8, 0xf8}, {0xe8, 0xe8, 0xe8}},
    };
    for (size_t i = 0; i < COUNT_OF(gradients); i++) {
        if (!strcmp(name, gradients[i].name)) {
            *top = gradients[i].top;
            *bottom = gradients[i].bottom;
            return true;
        }
    }
    return colour_parse(str_of(name), top) && colour_parse(str_of(name), bottom);
}

struct tree_options svg_tree_options(const struct svg_style *style, enum sort_order sort,
                                     double full_value, size_t graph_count)
{
    double full_width = style->min_width.is_percent ? 100 : style->width - 2 * SVG_MARGIN;
    size_t rows = MAX_ROWS_HEIGHT / graph_count / style->row_height;
    return (struct tree_options){
        .sort = sort,
        .min_value = full_value * style->min_width.amount / full_width,
        .max_depth = (uint32_t)MAX(rows, 2) - 1,
        .max_undrawn = MAX_UNDRAWN_BOXES / graph_count,
    };
}

void svg_units_init(struct svg_units *units, const struct svg_style *style,
                    const struct vector *vector)
{
    bool is_samples = vector_counts_samples(vector);
    bool is_count = !strcmp(vector->unit, UNIT_COUNT);
    *units = (struct svg_units){
        .unit = vector->unit,
        .factor = style->factor,
        .is_samples = is_samples,
    };
    // "samples" is flamegraph.pl's default, and must not become the name of nanoseconds.
    if (style->count_name && strcmp(style->count_name, METRIC_SAMPLES) != 0)
        units->word = style->count_name;
    else if (is_count)
        units->word = is_samples ? METRIC_SAMPLES : vector->metric;
}

void svg_print_amount(struct buffer *buffer, const struct svg_units *units, union value value,
                      bool is_float)
{
    if (units->factor != 1) {
        value.floating =
            fmax(-DBL_MAX, fmin(DBL_MAX, value_as_float(value, is_float) * units->factor));
        is_float = true;
    }
    if (!units->word) {
        amount_print(buffer, value, is_float, units->unit);
        return;
    }
    amount_print_number(buffer, value, is_float);
    if (units->word[0])
        buffer_add_char(buffer, ' ');
    buffer_add_text(buffer, units->word);
}
