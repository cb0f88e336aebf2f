#include "query/view.h"

const char *const merge_by_words[] = {"function", "line", "file", "module", "address", NULL};
const char *const name_style_words[] = {"short", "full", NULL};
const char *const sort_order_words[] = {"name", "value", "line", "time", NULL};

static void patterns_free(pattern_list *patterns)
{
    VEC_EACH (pattern, patterns)
        pattern_free(*pattern);
    VEC_FREE(patterns);
}

void view_deinit(struct view *view)
{
    VEC_EACH (filter, &view->labels)
        pattern_free(filter->pattern);
    VEC_FREE(&view->labels);
    patterns_free(&view->focus);
    patterns_free(&view->ignore);
    patterns_free(&view->show_from);
    patterns_free(&view->hide);
}

struct profile_needs view_needs(const struct view *view, str_list *keys)
{
    VEC_EACH (filter, &view->labels)
        VEC_PUSH(keys, filter->key);
    for (struct str roots = str_of(view->root ? view->root : ""); roots.len;)
        VEC_PUSH(keys, str_take_until(&roots, ','));
    if (view->with_pid || view->with_tid) {
        VEC_PUSH(keys, STR(LABEL_PID));
        VEC_PUSH(keys, STR(LABEL_TID));
    }
    return (struct profile_needs){
        .events = view->is_chart || view->sort == SORT_TIME,
        .addresses = view->by == BY_ADDRESS || view->unknown_addresses,
        .lines = view->by == BY_LINE || view->by == BY_FILE || view->names == NAMES_FULL ||
                 view->source_lines || view->sort == SORT_LINE,
        .labels = keys->items,
        .label_count = keys->len,
        .time = view->time,
    };
}

void str_list_deinit(str_list *list)
{
    VEC_FREE(list);
}
