#include "render/source/diff.h"

#include "render/text/listing.h"
#include "text/diff.h"

// One side's lines that take part in the matching, in order. LISTING_GAP stands for any number of
// lines whose text is unknown.
struct window {
    const struct annotated_function *function;
    struct annotated_function unsampled; // stands in for a function without samples
    const struct shelved_source *source;
    id_list lines;
    id_list keys;   // by place in `lines`
    id_list chosen; // the lines that the function's own listing would show
    size_t next_cost, next_chosen;
};

struct builder {
    struct source_diff *diff;
    struct window *windows[SIDE_COUNT];
    bool is_same_file;
    size_t chosen_rows; // up to the last that a listing would show
    bool has_skipped, has_doubt;
};

static const struct shelved_source no_source = {SOURCE_MISSING};

static void window_deinit(struct window *window)
{
    VEC_FREE(&window->unsampled.lines);
    VEC_FREE(&window->lines);
    VEC_FREE(&window->keys);
    VEC_FREE(&window->chosen);
}

static bool has_text(const struct window *window, uint64_t line)
{
    return shelved_source_has_line(window->source, line);
}

static void add_gap(struct window *window)
{
    if (!window->lines.len || VEC_LAST(&window->lines) != LISTING_GAP)
        VEC_PUSH(&window->lines, LISTING_GAP);
}

static void add_plain_lines(struct window *window, uint64_t first, uint64_t end)
{
    uint64_t end_of_file = window->source->file.lines.len + 1;
    for (uint64_t line = first; line < MIN(end, end_of_file); line++) {
        if (has_text(window, line))
            VEC_PUSH(&window->lines, (uint32_t)line);
        else
            add_gap(window);
    }
}

// Where the function's start or end is a guess, the two sides' guesses differ. So the window takes
// in more than is shown, and ends in a gap.
static void fill_window(struct window *window)
{
    const struct annotated_function *function = window->function;
    if (!function || !VEC_LAST(&function->lines).line)
        return;
    uint64_t next = 0;
    VEC_EACH (cost, &function->lines) {
        if (!cost->line || cost->line < next)
            continue;
        if (!next && function->start_line && function->start_line <= cost->line) {
            next = function->start_line;
        } else if (!next) {
            next = cost->line - MIN(cost->line - 1, (uint32_t)LONGEST_GAP);
            if (next > 1)
                add_gap(window);
        }
        add_plain_lines(window, next, cost->line);
        if (!has_text(window, cost->line))
            add_gap(window);
        VEC_PUSH(&window->lines, cost->line);
        next = (uint64_t)cost->line + 1;
    }
    const struct source_file *file = &window->source->file;
    uint64_t end = source_file_function_end(file, function->start_line, next - 1) + 1;
    bool is_guess =
        !function->start_line || (end == next + CONTEXT_LINES && has_text(window, end - 1));
    while (!is_guess && end > next && !source_file_line(file, end - 1).len)
        end--;
    add_plain_lines(window, next, is_guess ? next + LONGEST_GAP : end);
    if (is_guess)
        add_gap(window);
    listing_choose_lines(&(struct source_listing){.function = function, .source = file},
                         &window->chosen);
}

// Returns the only line of a file that has this text, or else 0.
static uint32_t find_line(const struct source_file *file, struct str text)
{
    uint32_t found = 0, count = 0;
    for (uint32_t line = 1; text.len && line <= file->lines.len; line++) {
        if (str_equal(source_file_line(file, line), text)) {
            found = line;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

static struct str extension_of(struct str path)
{
    const char *dot = str_find_last_char(str_base_name(path), '.');
    return dot ? str_between(dot, str_end(path)) : STR("");
}

// The file whose path is most like `other`. Where none has its name, as with old.py and new.py, it
// is one of its kind that only this side has, and that holds `text`.
static struct str find_counterpart(struct source_shelf *shelf,
                                   const struct source_shelf *other_shelf, struct str other,
                                   struct str text)
{
    enum { MAX_FILES_TRIED = 20 };
    struct str path = {0};
    for (size_t id = 1, most = 0; id < intern_count(&shelf->paths); id++) {
        struct str candidate = intern_get(&shelf->paths, (uint32_t)id);
        size_t common = paths_common_end(candidate, other);
        path = common > most ? candidate : path;
        most = MAX(most, common);
    }
    for (size_t id = 1, tried = 0;
         !path.len && text.len && id < intern_count(&shelf->paths) && tried < MAX_FILES_TRIED;
         id++) {
        struct str candidate = intern_get(&shelf->paths, (uint32_t)id);
        if (!str_equal(extension_of(candidate), extension_of(other)) ||
            intern_find(&other_shelf->paths, candidate) != NO_ID)
            continue;
        tried++;
        if (find_line(&shelf_get(shelf, candidate)->file, text))
            path = candidate;
    }
    return path;
}

// A function that has become slow may have been too quick for any sample before. It is then found
// by its first line.
static void find_unsampled(struct builder *builder, struct line_split *splits, enum side side)
{
    struct window *window = builder->windows[side];
    const struct window *other = builder->windows[!side];
    struct diff_side *sides = builder->diff->sides;
    struct source_shelf *shelf = &splits[side].shelf;
    struct str text = source_file_line(&other->source->file, other->function->start_line);
    struct str path = find_counterpart(shelf, &splits[!side].shelf, sides[!side].path, text);
    const struct shelved_source *source = path.len ? shelf_get(shelf, path) : &no_source;
    uint32_t start = find_line(&source->file, text);
    if (!start)
        return;
    window->unsampled.start_line = start;
    VEC_PUSH(&window->unsampled.lines, {start});
    window->function = &window->unsampled;
    window->source = source;
    sides[side] = (struct diff_side){true, sides[!side].name, path};
}

static void key_by_text(struct window *window, struct intern_table *texts)
{
    VEC_EACH (line, &window->lines) {
        struct str text = str_trim(source_file_line(&window->source->file, *line));
        VEC_PUSH(&window->keys, has_text(window, *line) ? intern_add(texts, text) : NO_ID);
    }
}

static void key_by_number(struct window *window, uint32_t first)
{
    VEC_EACH (line, &window->lines)
        VEC_PUSH(&window->keys, *line == LISTING_GAP ? NO_ID : *line + INT32_MAX - first);
}

// Lines are taken in order.
static struct diff_line take_line(struct window *window, uint32_t number, bool *is_chosen)
{
    struct diff_line line = {true, has_text(window, number), number,
                             .text = source_file_line(&window->source->file, number)};
    const __auto_type costs = &window->function->lines;
    for (; window->next_cost < costs->len && costs->items[window->next_cost].line <= number;
         window->next_cost++) {
        line.self += costs->items[window->next_cost].self.floating;
        line.total += costs->items[window->next_cost].total.floating;
    }
    const id_list *chosen = &window->chosen;
    while (window->next_chosen < chosen->len && chosen->items[window->next_chosen] <= number)
        *is_chosen |= chosen->items[window->next_chosen++] == number;
    return line;
}

enum likeness { MATCHED, DIFFERENT, IN_DOUBT };

// A number is 0 for a side without a line in this row.
static void add_row(struct builder *builder, const uint32_t *numbers, enum likeness likeness)
{
    struct diff_row row = {0};
    bool is_chosen = false;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        if (numbers[side])
            row.sides[side] = take_line(builder->windows[side], numbers[side], &is_chosen);
    row.is_changed =
        likeness == DIFFERENT || (likeness == MATCHED && !builder->is_same_file &&
                                  !str_equal(row.sides[SIDE_BASE].text, row.sides[SIDE_NEW].text));
    if (!is_chosen && !(row.is_changed && builder->chosen_rows)) {
        builder->has_skipped = true;
        return;
    }
    row.follows_gap = builder->has_skipped && builder->chosen_rows;
    builder->has_skipped = false;
    builder->has_doubt |= likeness == IN_DOUBT;
    VEC_PUSH(&builder->diff->rows, row);
    if (is_chosen)
        builder->chosen_rows = builder->diff->rows.len;
}

// Adds the lines between two matches, given as places in the windows.
static void add_hunk(struct builder *builder, const size_t *first, const size_t *end)
{
    bool is_known[SIDE_COUNT];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct window *window = builder->windows[side];
        is_known[side] = builder->diff->sides[side].has_text && !builder->is_same_file;
        for (size_t at = first[side]; at < end[side]; at++)
            is_known[side] &= has_text(window, window->lines.items[at]);
    }
    size_t next[] = {first[SIDE_BASE], first[SIDE_NEW]};
    while (is_known[SIDE_BASE] && is_known[SIDE_NEW] && next[SIDE_BASE] < end[SIDE_BASE] &&
           next[SIDE_NEW] < end[SIDE_NEW]) {
        uint32_t numbers[] = {builder->windows[SIDE_BASE]->lines.items[next[SIDE_BASE]++],
                              builder->windows[SIDE_NEW]->lines.items[next[SIDE_NEW]++]};
        add_row(builder, numbers, DIFFERENT);
    }
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        for (size_t at = next[side]; at < end[side]; at++) {
            uint32_t numbers[SIDE_COUNT] = {0};
            numbers[side] = builder->windows[side]->lines.items[at];
            bool differs = is_known[!side] && has_text(builder->windows[side], numbers[side]);
            add_row(builder, numbers, differs ? DIFFERENT : IN_DOUBT);
        }
    }
}

static struct diff_row take_cost_without_line(struct builder *builder)
{
    struct diff_row row = {0};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct window *window = builder->windows[side];
        if (window->function && !window->function->lines.items[0].line)
            row.sides[side] = take_line(window, 0, &(bool){false});
    }
    return row;
}

static void add_rows(struct builder *builder)
{
    const struct window *base = builder->windows[SIDE_BASE], *new = builder->windows[SIDE_NEW];
    AUTO_FREE uint32_t *partners = diff_match(&base->keys, &new->keys);
    struct diff_row lineless = take_cost_without_line(builder);
    size_t first[SIDE_COUNT] = {0};
    for (size_t at = 0; at < base->lines.len; at++) {
        if (partners[at] == NO_ID)
            continue;
        add_hunk(builder, first, (size_t[]){at, partners[at]});
        add_row(builder, (uint32_t[]){base->lines.items[at], new->lines.items[partners[at]]},
                MATCHED);
        first[SIDE_BASE] = at + 1;
        first[SIDE_NEW] = (size_t)partners[at] + 1;
    }
    add_hunk(builder, first, (size_t[]){base->lines.len, new->lines.len});
    builder->diff->rows.len = builder->chosen_rows; // later changes may be another function's
    if (builder->chosen_rows &&
        (lineless.sides[SIDE_BASE].is_there || lineless.sides[SIDE_NEW].is_there))
        VEC_PUSH(&builder->diff->rows, lineless);
}

// Without any text, the best guess is that lines are as far from the function's start as they were.
static void choose_keys(struct builder *builder)
{
    struct window *base = builder->windows[SIDE_BASE], *new = builder->windows[SIDE_NEW];
    const struct diff_side *sides = builder->diff->sides;
    builder->is_same_file = sides[SIDE_BASE].has_text && sides[SIDE_NEW].has_text &&
                            base->source->digest.len &&
                            str_equal(base->source->digest, new->source->digest);
    if (builder->is_same_file || (!sides[SIDE_BASE].has_text && !sides[SIDE_NEW].has_text)) {
        bool has_starts = !builder->is_same_file && base->function && base->function->start_line &&
                          new->function &&new->function->start_line;
        key_by_number(base, has_starts ? base->function->start_line : 0);
        key_by_number(new, has_starts ? new->function->start_line : 0);
        return;
    }
    CLEANUP(intern_deinit) struct intern_table texts = {0};
    key_by_text(base, &texts);
    key_by_text(new, &texts);
}

static enum text_change judge_text(const struct builder *builder)
{
    const struct source_diff *diff = builder->diff;
    VEC_EACH (row, &diff->rows)
        if (row->is_changed)
            return TEXT_CHANGED;
    if (builder->is_same_file)
        return TEXT_SAME;
    if (builder->has_doubt || !diff->sides[SIDE_BASE].has_text || !diff->sides[SIDE_NEW].has_text)
        return TEXT_UNKNOWN;
    // Without digests, both sides get today's text of a file that may have been edited in between.
    const struct stat *base = &builder->windows[SIDE_BASE]->source->file.status;
    const struct stat *new = &builder->windows[SIDE_NEW]->source->file.status;
    return base->st_ino && base->st_ino == new->st_ino && base->st_dev == new->st_dev ? TEXT_UNKNOWN
                                                                                      : TEXT_SAME;
}

void source_diff_make(struct source_diff *diff, const struct function_pairs *pairs,
                      struct function_pair pair, bool omits_text)
{
    struct line_split *splits = pairs->verdict->set->lines;
    CLEANUP(window_deinit) struct window base = {pair.sides[SIDE_BASE], .source = &no_source};
    CLEANUP(window_deinit) struct window new = {pair.sides[SIDE_NEW], .source = &no_source};
    struct builder builder = {diff, {&base, &new}};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct annotated_function *function = pair.sides[side];
        if (!function)
            continue;
        struct str path = line_split_path(&splits[side], function->file);
        diff->sides[side] = (struct diff_side){true, function_pair_name(pairs, pair, side), path,
                                               function->self.floating, function->total.floating};
        if (!omits_text && VEC_LAST(&function->lines).line)
            builder.windows[side]->source = shelf_get(&splits[side].shelf, path);
    }
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct window *window = builder.windows[side];
        if (!window->function && !omits_text)
            find_unsampled(&builder, splits, side);
        fill_window(window);
        diff->sides[side].state = window->source->state;
        VEC_EACH (line, &window->chosen)
            diff->sides[side].has_text |= has_text(window, *line);
    }
    choose_keys(&builder);
    add_rows(&builder);
    diff->text = judge_text(&builder);
}

void source_diff_deinit(struct source_diff *diff)
{
    VEC_FREE(&diff->rows);
}
