#include "analysis/select.h"

static void matchers_init(matcher_list *matchers, const pattern_list *patterns,
                          const struct space *space)
{
    VEC_EACH (pattern, patterns)
        VEC_PUSH(matchers, {.pattern = *pattern, .space = space});
}

static void matchers_deinit(matcher_list *matchers)
{
    VEC_EACH (matcher, matchers)
        name_matcher_deinit(matcher);
    VEC_FREE(matchers);
}

void selector_init(struct selector *selector, const struct run *run, const struct view *view,
                   struct space *space)
{
    *selector = (struct selector){.speller = {.run = run, .view = view, .space = space}};
    speller_start(&selector->speller);
    VEC_RESIZE(&selector->by_label_set, intern_count(&run->labels.sets), 0);
    matchers_init(&selector->focus, &view->focus, space);
    matchers_init(&selector->ignore, &view->ignore, space);
    matchers_init(&selector->show_from, &view->show_from, space);
    matchers_init(&selector->hide, &view->hide, space);
}

void selector_deinit(struct selector *selector)
{
    speller_deinit(&selector->speller);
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
    label_print(selector->speller.run, label, text);
    TRY(pattern_match(filter->pattern, buffer_str(text), matches));
    if (*matches || !str_is(filter->key, LABEL_COMM))
        return NULL;
    buffer_replace(text, 0, ' ', '_'); // as people see it in a graph
    return pattern_match(filter->pattern, buffer_str(text), matches);
}

static struct error *judge_labels(struct selector *selector, uint32_t set,
                                  struct label_verdict *verdict)
{
    const struct run *run = selector->speller.run;
    struct label_set labels = run_labels(run, set);
    verdict->is_known = true;
    VEC_EACH (filter, &selector->speller.view->labels) {
        bool matches = false;
        for (size_t i = 0; i < labels.len && !matches; i++)
            if (str_equal(run_string(run, labels.items[i].key), filter->key))
                TRY(label_matches(selector, filter, &labels.items[i], &matches));
        if (!matches)
            return NULL;
    }
    verdict->is_kept = true;
    verdict->is_java = labels_are_of_java(run, set);
    verdict->roots = speller_roots(&selector->speller, set);
    return NULL;
}

static struct error *frame_matches(const struct selector *selector, struct name_matcher *matcher,
                                   uint32_t index, bool *matches)
{
    const struct spelled_frame *frame = &selector->speller.frames.items[index];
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
static bool is_recursion(const struct spelled_frame *caller, const struct spelled_frame *callee)
{
    return caller->location != NO_ID && caller->name == callee->name;
}

static struct error *path_drop_frames(struct selector *selector, id_list *path)
{
    const struct spelled_frame *frames = selector->speller.frames.items;
    bool folds = selector->speller.view->fold_recursion;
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

static inline void path_add(id_list *path, struct spelled_range range)
{
    for (uint32_t i = 0; i < range.count; i++)
        VEC_PUSH(path, range.first + i);
}

struct error *selector_labels(struct selector *selector, uint32_t set,
                              const struct label_verdict **verdict)
{
    struct label_verdict *known = &selector->by_label_set.items[set];
    *verdict = known;
    return known->is_known ? NULL : judge_labels(selector, set, known);
}

struct error *selector_path(struct selector *selector, size_t row, bool *is_kept, id_list *path)
{
    struct speller *speller = &selector->speller;
    const struct sample_table *samples = &speller->run->samples;
    const struct label_verdict *labels;
    TRY(selector_labels(selector, samples->label_sets.items[row], &labels));
    *is_kept = labels->is_kept;
    if (!*is_kept)
        return NULL;

    selector->locations.len = path->len = 0;
    stacks_append_items(&speller->run->stacks, samples->stacks.items[row], &selector->locations);
    path_add(path, labels->roots);
    VEC_EACH (location, &selector->locations)
        path_add(path, speller_location(speller, *location, labels->is_java));

    TRY(path_is_kept(selector, path, is_kept));
    return *is_kept && drops_frames(speller->view) ? path_drop_frames(selector, path) : NULL;
}
