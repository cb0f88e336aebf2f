// A search must count the boxes that aren't drawn. Where they are few, they are all listed.
// Otherwise each name gets its totals, from which the script finds bounds.
#include "render/svg/script_data.h"

#include "render/svg/palette.h"
#include "text/utf8.h"
#include "json/writer.h"

enum {
    UNDRAWN_NAMES_BUDGET = 2 << 20, // bytes, for the names that no drawn box has
    NAME_OVERHEAD = 16,             // roughly, for its punctuation and totals
};

// The names that the script is told of.
struct name_list {
    id_list names;  // in the dictionary
    id_list places; // in `names`, by name; NO_ID for one that isn't there
};

static void name_list_deinit(struct name_list *list)
{
    VEC_FREE(&list->names);
    VEC_FREE(&list->places);
}

static void name_list_add(struct name_list *list, uint32_t name)
{
    if (list->places.items[name] != NO_ID)
        return;
    list->places.items[name] = (uint32_t)list->names.len;
    VEC_PUSH(&list->names, name);
}

static struct name_share tree_share(const struct tree *tree, uint32_t name)
{
    return name < tree->shares.len ? tree->shares.items[name] : (struct name_share){0};
}

struct candidate {
    uint32_t name;
    struct str text;
    double undrawn;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    int order = COMPARE(b->undrawn, a->undrawn);
    return order ? order : str_compare(a->text, b->text);
}

// The heaviest come first, in case the budget runs out.
static void name_list_add_undrawn(struct name_list *list, const struct svg_page *page)
{
    VEC(struct candidate) candidates = {0};
    for (uint32_t name = 0; name < list->places.len; name++) {
        double undrawn = 0;
        for (size_t i = 0; i < page->graph_count; i++)
            undrawn += tree_share(page->graphs[i].tree, name).undrawn;
        if (undrawn > 0 && list->places.items[name] == NO_ID)
            VEC_PUSH(&candidates, {name, stack_dict_name(page->dict, name), undrawn});
    }
    if (candidates.len)
        qsort(candidates.items, candidates.len, sizeof *candidates.items, compare_candidates);

    size_t left = UNDRAWN_NAMES_BUDGET;
    VEC_EACH (candidate, &candidates) {
        size_t size = candidate->text.len + NAME_OVERHEAD;
        if (size <= left) {
            name_list_add(list, candidate->name);
            left -= size;
        }
    }
    VEC_FREE(&candidates);
}

static void name_list_init(struct name_list *list, const struct svg_page *page)
{
    VEC_RESIZE(&list->places, stack_dict_name_count(page->dict), 0xff);
    for (size_t i = 0; i < page->graph_count; i++)
        VEC_EACH (box, &page->graphs[i].tree->boxes)
            name_list_add(list, box->name);
    name_list_add_undrawn(list, page);
}

static void put_names(struct json_writer *json, const struct stack_dict *dict,
                      const struct name_list *list)
{
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    json_begin_array(json, "names");
    VEC_EACH (name, &list->names) {
        shown.len = 0;
        utf8_add_printable(&shown, name_without_mark(stack_dict_name(dict, *name)));
        json_put_str(json, NULL, buffer_str(&shown));
    }
    json_end_array(json);
}

// Most values are integers, and those print much faster as such.
static void put_number(struct json_writer *json, double number)
{
    if (fabs(number) < 0x1p53 && number == floor(number))
        json_put_integer(json, NULL, (int64_t)number);
    else
        json_put_float(json, NULL, number);
}

static void put_boxes(struct json_writer *json, const struct tree *tree,
                      const struct name_list *list)
{
    json_begin_array(json, "boxes");
    VEC_EACH (box, &tree->boxes) {
        json_begin_array(json, NULL);
        put_number(json, list->places.items[box->name]);
        put_number(json, box->depth);
        put_number(json, box->start);
        put_number(json, value_as_float(box->total, tree->is_float));
        put_number(json, value_as_float(box->undrawn, tree->is_float));
        json_end_array(json);
    }
    json_end_array(json);
}

static void put_undrawn(struct json_writer *json, const struct tree *tree,
                        const struct name_list *list)
{
    json_begin_array(json, "undrawn");
    VEC_EACH (box, &tree->boxes) {
        json_begin_array(json, NULL);
        double previous = 0;
        for (uint32_t i = 0; i < box->undrawn_count; i++) {
            const struct undrawn_box *undrawn = &tree->undrawn.items[box->first_undrawn + i];
            put_number(json, list->places.items[undrawn->name]);
            put_number(json, undrawn->depth - box->depth);
            put_number(json, undrawn->total == previous ? 0 : undrawn->total);
            previous = undrawn->total;
        }
        json_end_array(json);
    }
    json_end_array(json);
}

static void put_shares(struct json_writer *json, const struct tree *tree,
                       const struct name_list *list)
{
    json_begin_array(json, "shares");
    VEC_EACH (name, &list->names) {
        struct name_share share = tree_share(tree, *name);
        put_number(json, share.drawn + share.undrawn);
        put_number(json, share.undrawn);
    }
    json_end_array(json);
}

static void put_graph(struct json_writer *json, const struct svg_graph *graph,
                      const struct name_list *list)
{
    const struct tree *tree = graph->tree;
    double unnamed = 0;
    for (uint32_t name = 0; name < tree->shares.len; name++)
        if (list->places.items[name] == NO_ID)
            unnamed += tree->shares.items[name].undrawn;

    json_begin_object(json, NULL);
    json_put_text(json, "heading", graph->heading ? graph->heading : "");
    json_put_float(json, "unnamed", fmin(unnamed, tree_total(tree)));
    put_boxes(json, tree, list);
    if (tree->lists_undrawn && unnamed == 0)
        put_undrawn(json, tree, list);
    else
        put_shares(json, tree, list);
    json_end_object(json);
}

void script_data_print(struct buffer *buffer, const struct svg_page *page)
{
    CLEANUP(name_list_deinit) struct name_list list = {0};
    name_list_init(&list, page);

    const struct svg_style *style = page->style;
    struct json_writer json = {.out = buffer};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "left", SVG_MARGIN);
    json_put_integer(&json, "width", style->width - 2 * SVG_MARGIN);
    json_put_integer(&json, "labelInset", SVG_LABEL_INSET);
    json_put_float(&json, "columnWidth", style->font_size * style->font_width);
    json_put_text(&json, "nameType", style->name_type);
    json_put_float(&json, "fullValue", page->full_value);
    put_names(&json, page->dict, &list);
    json_begin_array(&json, "graphs");
    for (size_t i = 0; i < page->graph_count; i++)
        put_graph(&json, &page->graphs[i], &list);
    json_end_array(&json);
    json_end_object(&json);
}
