#include "query/select.h"

static void matchers_init(matcher_list *matchers, const pattern_list *patterns,
                          const struct stack_dict *dict)
{
    VEC_EACH (pattern, patterns)
        VEC_PUSH(matchers, name_matcher_of(*pattern, dict));
}

static void matchers_deinit(matcher_list *matchers)
{
    VEC_EACH (matcher, matchers)
        name_matcher_deinit(matcher);
    VEC_FREE(matchers);
}

void selector_init(struct selector *selector, const struct profile *profile,
                   const struct view *view, struct stack_dict *dict)
{
    *selector = (struct selector){0};
    frame_namer_init(&selector->namer, profile, view, dict);
    VEC_RESIZE(&selector->by_label_set, intern_count(&profile->labels.sets), 0);
    matchers_init(&selector->focus, &view->focus, dict);
    matchers_init(&selector->ignore, &view->ignore, dict);
    matchers_init(&selector->show_from, &view->show_from, dict);
    matchers_init(&selector->hide, &view->hide, dict);
}

void selector_deinit(struct selector *selector)
{
    frame_namer_deinit(&selector->namer);
    VEC_FREE(&selector->by_label_set);
    matchers_deinit(&selector->focus);
    matchers_deinit(&selector->ignore);
    matchers_deinit(&selector->show_from);
    matchers_deinit(&selector->hide);
    VEC_FREE(&selector->locations);
    buffer_deinit(&selector->text);
}

bool view_drops_samples(const struct view *view)
{
    return view->labels.len || view->focus.len || view->ignore.len || view->show_from.len;
}

static bool drops_frames(const struct view *view)
{
    return view->hide.len || view->fold_recursion || view->by == BY_MODULE;
}

bool view_keeps_stacks_whole(const struct view *view)
{
    return !view->focus.len && !view->ignore.len && !view->show_from.len && !view->reverse &&
           !drops_frames(view);
}

static struct error *label_matches(struct selector *selector, const struct label_filter *filter,
                                   const struct label *label, bool *matches)
{
    if (filter->is_number && label->is_number) {
        *matches = label->number == filter->number;
        return NULL;
    }
    struct buffer *text = &selector->text;
    text->len = 0;
    label_print(selector->namer.profile, label, text);
    TRY(pattern_match(filter->pattern, buffer_str(text), matches));
    if (*matches || !str_is(filter->key, LABEL_COMM))
        return NULL;
    buffer_replace(text, 0, ' ', '_'); // as people see it in a graph
    return pattern_match(filter->pattern, buffer_str(text), matches);
}

static struct error *judge_labels(struct selector *selector, uint32_t set,
                                  struct label_match *match)
{
    const struct profile *profile = selector->namer.profile;
    struct label_set labels = profile_labels(profile, set);
    match->is_known = true;
    VEC_EACH (filter, &selector->namer.view->labels) {
        bool matches = false;
        for (size_t i = 0; i < labels.len && !matches; i++)
            if (str_equal(profile_string(profile, labels.items[i].key), filter->key))
                TRY(label_matches(selector, filter, &labels.items[i], &matches));
        if (!matches)
            return NULL;
    }
    match->is_kept = true;
    match->roots = frame_namer_roots(&selector->namer, set);
    return NULL;
}

static struct error *frame_matches(const struct selector *selector, struct name_matcher *matcher,
                                   uint32_t index, bool *matches)
{
    const struct frame_name *frame = &selector->namer.frames.items[index];
    TRY(name_matcher_test(matcher, frame->function, matches));
    if (*matches || frame->name == frame->function || frame->name == NO_ID)
        return NULL;
    return name_matcher_test(matcher, frame->name, matches);
}

// Gives the place of the outermost match, or the path's length.
static struct error *path_find(const struct selector *selector, struct name_matcher *matcher,
                               const id_list *path, size_t *place)
{
    for (*place = 0; *place < path->len; ++*place) {
        bool matches;
        TRY(frame_matches(selector, matcher, path->items[*place], &matches));
        if (matches)
            break;
    }
    return NULL;
}

static struct error *path_is_kept(struct selector *selector, id_list *path, bool *is_kept)
{
    size_t place;
    *is_kept = false;
    VEC_EACH (matcher, &selector->focus) {
        TRY(path_find(selector, matcher, path, &place));
        if (place == path->len)
            return NULL;
    }
    VEC_EACH (matcher, &selector->ignore) {
        TRY(path_find(selector, matcher, path, &place));
        if (place < path->len)
            return NULL;
    }
    VEC_EACH (matcher, &selector->show_from) {
        TRY(path_find(selector, matcher, path, &place));
        if (place == path->len)
            return NULL;
        path->len -= place;
        memmove(path->items, path->items + place, path->len * sizeof *path->items);
    }
    *is_kept = true;
    return NULL;
}

// A thread that is named after its first function doesn't make that function recursive.
static bool is_recursion(const struct frame_name *caller, const struct frame_name *callee)
{
    return caller->location != NO_ID && caller->name == callee->name;
}

static struct error *path_drop_frames(struct selector *selector, id_list *path)
{
    const struct frame_name *frames = selector->namer.frames.items;
    bool folds = selector->namer.view->fold_recursion;
    size_t kept = 0;
    VEC_EACH (index, path) {
        bool is_hidden =
            frames[*index].name == NO_ID ||
            (folds && kept && is_recursion(&frames[path->items[kept - 1]], &frames[*index]));
        for (size_t i = 0; i < selector->hide.len && !is_hidden; i++)
            TRY(frame_matches(selector, &selector->hide.items[i], *index, &is_hidden));
        if (!is_hidden)
            path->items[kept++] = *index;
    }
    path->len = kept;
    return NULL;
}

static inline void path_add(id_list *path, struct frame_name_range range)
{
    for (uint32_t i = 0; i < range.count; i++)
        VEC_PUSH(path, range.first + i);
}

struct error *selector_labels(struct selector *selector, uint32_t set,
                              const struct label_match **match)
{
    struct label_match *known = &selector->by_label_set.items[set];
    *match = known;
    return known->is_known ? NULL : judge_labels(selector, set, known);
}

struct error *selector_path(struct selector *selector, size_t row, bool *is_kept, id_list *path)
{
    struct frame_namer *namer = &selector->namer;
    const struct sample_table *samples = &namer->profile->samples;
    const struct label_match *labels;
    TRY(selector_labels(selector, samples->label_sets.items[row], &labels));
    *is_kept = labels->is_kept;
    if (!*is_kept)
        return NULL;

    selector->locations.len = path->len = 0;
    stacks_append_items(&namer->profile->stacks, samples->stacks.items[row], &selector->locations);
    path_add(path, labels->roots);
    VEC_EACH (location, &selector->locations)
        path_add(path, frame_namer_location(namer, *location));

    TRY(path_is_kept(selector, path, is_kept));
    return *is_kept && drops_frames(namer->view) ? path_drop_frames(selector, path) : NULL;
}
