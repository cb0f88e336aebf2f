// The parts that a verdict's sentences are made of.
#include "render/verdict/prose.h"

#include "base/setting.h"
#include "compare/blame.h"
#include "compare/counts.h"
#include "compare/locate.h"
#include "compare/unseen.h"
#include "profile/profile.h"
#include "render/text/amount.h"
#include "render/verdict/heap.h"
#include "render/verdict/measures.h"
#include "text/shorten.h"
#include "text/utf8.h"

enum { PATH_WIDTH = 88, LONGEST_CALLER = 60, MAX_MOVES = 8, MAX_MAIN = 5, MAX_MINOR = 10 };

// A change below this share of the largest is a minor one, unless it is the largest slowdown.
static const double MINOR_SHARE = 0.1;

static size_t longest_run_of(struct str text, char wanted)
{
    size_t longest = 0, run = 0;
    for (size_t i = 0; i < text.len; i++) {
        run = text.ptr[i] == wanted ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

// Nothing is markup inside a code span, but a bar still ends a table's cell.
static void add_code_span(const struct prose *prose, struct str text)
{
    struct buffer *out = prose->out;
    size_t fence = longest_run_of(text, '`') + 1;
    const char *padding = fence > 1 || !text.len ? " " : "";
    buffer_add_repeated(out, '`', fence);
    buffer_add_text(out, padding);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '|' && prose->is_in_table)
            buffer_add_char(out, '\\');
        buffer_add_char(out, text.ptr[i]);
    }
    buffer_add_text(out, padding);
    buffer_add_repeated(out, '`', fence);
}

void prose_quote(const struct prose *prose, struct str text)
{
    CLEANUP(buffer_deinit) struct buffer printable = {0};
    utf8_add_printable(prose->is_markdown ? &printable : prose->out, text);
    if (prose->is_markdown)
        add_code_span(prose, buffer_str(&printable));
}

static void add_named_in(const struct stack_dict *dict, const change_list *list, str_list *names)
{
    for (size_t i = 0; i < MIN(list->len, (size_t)(MAX_MAIN + MAX_MINOR)); i++) {
        const struct change *change = &list->items[i];
        VEC_PUSH(names, stack_dict_name(dict, change->function));
        uint32_t caller = blame_own_caller(dict, change->via, change->function);
        if (caller != NO_ID)
            VEC_PUSH(names, stack_dict_name(dict, caller));
    }
}

void verdict_print_name(const struct verdict *verdict, uint32_t name, struct buffer *out)
{
    const struct stack_dict *dict = &verdict->set->dict;
    CLEANUP(str_list_deinit) str_list names = {0};
    VEC_PUSH(&names, stack_dict_name(dict, name));
    add_named_in(dict, &verdict->changes, &names);
    add_named_in(dict, &verdict->untested, &names);
    for (size_t i = 0; i < MIN(verdict->moves.len, (size_t)MAX_MOVES); i++) {
        VEC_PUSH(&names, stack_dict_name(dict, verdict->moves.items[i].from));
        VEC_PUSH(&names, stack_dict_name(dict, verdict->moves.items[i].to));
    }
    AUTO_FREE struct buffer *shown = NEW(struct buffer, names.len);
    shorten_apart(shown, names.items, names.len, WIDEST_NAME, "…");
    buffer_add(out, buffer_str(shown));
    for (size_t i = 0; i < names.len; i++)
        buffer_deinit(&shown[i]);
}

void prose_function(const struct prose *prose, uint32_t name)
{
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    verdict_print_name(prose->verdict, name, &shown);
    prose_quote(prose, buffer_str(&shown));
}

const char *prose_side(const struct prose *prose, enum side side)
{
    return side == SIDE_NEW && prose->verdict->new_name ? prose->verdict->new_name
                                                        : side_words[side];
}

// As many as fit a line, but at least the function and its caller.
static size_t first_frame_to_show(const struct stack_dict *dict, const id_list *names)
{
    size_t first = names->len, width = 0;
    for (; first; first--) {
        size_t length = utf8_length(stack_dict_name(dict, names->items[first - 1]));
        width += MIN(length, LONGEST_CALLER) + strlen(" > ");
        if (width > PATH_WIDTH && names->len - first >= 2)
            break;
    }
    return first;
}

static void add_frames(const struct stack_dict *dict, const uint32_t *names, size_t count,
                       struct buffer *path)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(path, path->len ? " > " : "");
        shorten_name(path, stack_dict_name(dict, names[i]), LONGEST_CALLER, "…");
    }
}

// How many frames lead up to and include the last one of a function, or all if it has none.
static size_t frames_up_to(const struct stack_dict *dict, const id_list *names, uint32_t function)
{
    for (size_t count = names->len; count; count--)
        if (dict->origins.items[names->items[count - 1]].function == function)
            return count;
    return names->len;
}

void prose_call_path(const struct prose *prose, const struct change *change)
{
    const struct stack_dict *dict = &prose->verdict->set->dict;
    CLEANUP(id_list_deinit) id_list names = {0};
    stacks_append_items(
        &dict->stacks,
        change->kind == FEATURE_SELF ? stack_blamed_part(dict, change->via) : change->via, &names);
    for (size_t i = 0; change->kind == FEATURE_INCLUSIVE && i < names.len; i++)
        if (dict->origins.items[names.items[i]].function == change->function)
            names.len = i + 1;

    // Of the runtime's frames, only the entry and the innermost are shown.
    size_t all = names.len;
    uint32_t caller = blame_own_caller(dict, change->via, change->function);
    if (caller != NO_ID)
        names.len = MIN(frames_up_to(dict, &names, caller) + 1, all);

    CLEANUP(buffer_deinit) struct buffer path = {0};
    size_t first = first_frame_to_show(dict, &names);
    for (size_t i = first + 1; i < names.len; i++) // skip the C library's way to main
        if (str_is(stack_dict_name(dict, names.items[i]), "main") &&
            dict->origins.items[names.items[i - 1]].is_runtime)
            first = i;
    buffer_add_text(&path, first ? "…" : "");
    add_frames(dict, names.items + first, names.len - first, &path);
    buffer_add_text(&path, all > names.len + 1 ? " > …" : "");
    if (all > names.len)
        add_frames(dict, names.items + all - 1, 1, &path);
    prose_quote(prose, buffer_str(&path));
}

// "sleeping", for the frame "[sleeping]". A file could put anything there, so it is checked.
static struct str kind_of_wait(const struct stack_dict *dict, uint32_t stack)
{
    const char *name = stack_dict_name(dict, stack_leaf_function(dict, stack)).ptr;
    const char *end = name + (name[0] == '[');
    while (char_is_word(*end) || *end == ' ' || *end == '/')
        end++;
    return name[0] == '[' && *end == ']' ? str_between(name + 1, end) : STR("waiting");
}

// Else the amounts would seem to contradict the function's own in `top`.
static void add_refactoring(const struct prose *prose, const struct change *change)
{
    const struct estimate *estimate = &change->estimate;
    double moved = 0;
    VEC_EACH (move, &prose->verdict->moves) {
        if (move->kind == MOVE_RENAMED && move->to == change->function) {
            buffer_add_text(prose->out, ", in place of ");
            prose_function(prose, move->from);
        }
        if (move->kind == MOVE_CODE &&
            (move->from == change->function || move->to == change->function))
            moved += move->amount;
    }
    if (change->kind == FEATURE_SELF &&
        moved > MINOR_SHARE * fmax(estimate->before, estimate->after))
        buffer_add_text(prose->out, ", with what moved");
}

void prose_scope(const struct prose *prose, const struct change *change)
{
    static const char *const scopes[] = {[FEATURE_SELF] = "its own code",
                                         [FEATURE_INCLUSIVE] = "with what it calls",
                                         [FEATURE_STACK] = "on one call path"};
    const struct stack_dict *dict = &prose->verdict->set->dict;
    struct str scope = str_of(scopes[change->kind]);
    uint32_t caller = blame_own_caller(dict, change->via, change->function);
    if (change->kind == FEATURE_SELF && stack_is_wait(dict, change->via))
        scope = kind_of_wait(dict, change->via);
    else if (change->kind == FEATURE_SELF && caller != NO_ID)
        scope = STR("library or kernel code");
    buffer_add(prose->out, scope);
    if (caller != NO_ID) {
        buffer_add_text(prose->out, ", reached from ");
        prose_function(prose, caller);
    }
    add_refactoring(prose, change);
    buffer_add_text(prose->out, change->is_remainder ? ", apart from the other changes" : "");
}

// Means of counts have more digits than anyone can use.
static double rounded(double amount)
{
    if (amount == 0 || fabs(amount) >= 100)
        return round(amount);
    double scale = pow(10, 2 - floor(log10(fabs(amount))));
    return isfinite(scale) ? round(amount * scale) / scale : amount;
}

void prose_amount(const struct prose *prose, double amount)
{
    const char *unit = prose->verdict->set->unit;
    bool is_scaled = !strcmp(unit, UNIT_NANOSECONDS) || !strcmp(unit, UNIT_BYTES);
    amount_print_float(prose->out, rounded(amount), is_scaled ? unit : UNIT_COUNT);
    if (!is_scaled && unit[0] && strcmp(unit, UNIT_COUNT) != 0) {
        buffer_add_char(prose->out, ' ');
        prose_quote(prose, str_of(unit));
    }
}

void prose_signed_amount(const struct prose *prose, double amount)
{
    buffer_add_text(prose->out, amount > 0 ? "+" : "");
    prose_amount(prose, amount);
}

void prose_size_against(const struct prose *prose, double amount, double base)
{
    if (base == 0)
        prose_amount(prose, amount);
    else
        amount_print_percent(prose->out, amount / base);
}

// As prose_size_against, with a sign.
static void prose_change_against(const struct prose *prose, double amount, double base)
{
    if (base == 0)
        prose_signed_amount(prose, amount);
    else
        amount_print_change(prose->out, amount / base);
}

void prose_range(const struct prose *prose, const struct estimate *estimate)
{
    prose_change_against(prose, estimate->low, estimate->before);
    buffer_add_text(prose->out, " to ");
    prose_change_against(prose, estimate->high, estimate->before);
}

void prose_share(const struct prose *prose, double amount)
{
    prose_change_against(prose, amount, prose->verdict->total.before);
}

void prose_interval(const struct prose *prose, const struct estimate *estimate)
{
    prose_share(prose, estimate->low);
    buffer_add_text(prose->out, " to ");
    prose_share(prose, estimate->high);
}

void prose_sized_change(const struct prose *prose, const struct estimate *estimate)
{
    prose_share(prose, estimate->delta);
    buffer_add_text(prose->out, prose->verdict->total.before == 0 ? "" : " of the total");
    if (!estimate->is_significant)
        return;
    buffer_printf(prose->out, " (%g%%: ", prose_confidence(prose));
    prose_interval(prose, estimate);
    buffer_add_text(prose->out,
                    verdict_counts(prose->verdict, estimate) ? ")" : "), could be drift");
}

void prose_before_and_after(const struct prose *prose, const struct estimate *estimate)
{
    prose_amount(prose, estimate->before);
    buffer_add_text(prose->out, " → ");
    prose_amount(prose, estimate->after);
    buffer_add_text(prose->out, " (");
    amount_print_growth(prose->out, estimate->before, estimate->after);
    buffer_add_char(prose->out, ')');
}

double prose_confidence(const struct prose *prose)
{
    return prose->verdict->method == METHOD_HOTELLING ? 100 * (1 - prose->verdict->alpha) : 95;
}

const char *prose_list_heading(const struct prose *prose, const change_list **list)
{
    const struct verdict *verdict = prose->verdict;
    *list = verdict->changes.len ? &verdict->changes : &verdict->untested;
    if (!(*list)->len)
        return NULL;
    if (verdict->has_too_few_runs)
        return "The largest differences, untested: any of them may be noise";
    return verdict->changes.len ? "Where it changed" : "Where it probably changed";
}

size_t prose_main_changes(const change_list *list)
{
    size_t count = 0, first_rise = 0;
    while (count < MIN(list->len, MAX_MAIN) && fabs(list->items[count].estimate.delta) >=
                                                   MINOR_SHARE * fabs(list->items->estimate.delta))
        count++;
    while (first_rise < list->len && list->items[first_rise].estimate.delta < 0)
        first_rise++;
    return first_rise < MIN(list->len, MAX_MAIN) ? MAX(count, first_rise + 1) : count;
}

void prose_minor_changes(const struct prose *prose, const change_list *list)
{
    size_t first = prose_main_changes(list), end = MIN(list->len, first + MAX_MINOR);
    for (size_t i = first; i < end; i++) {
        const struct change *change = &list->items[i];
        uint32_t caller =
            blame_own_caller(&prose->verdict->set->dict, change->via, change->function);
        buffer_add_text(prose->out, i == first ? "Smaller: " : ", ");
        prose_function(prose, change->function);
        if (caller != NO_ID) {
            buffer_add_text(prose->out, " from ");
            prose_function(prose, caller);
        }
        buffer_add_char(prose->out, ' ');
        prose_share(prose, change->estimate.delta);
    }
    if (end < list->len)
        buffer_printf(prose->out, ", and %zu more that %s lists", list->len - end,
                      setting_name(SETTING_JSON));
    buffer_add_text(prose->out, first < end ? ".\n\n" : "");
}

static void add_move(const struct prose *prose, const struct move *move)
{
    if (move->kind != MOVE_RENAMED) {
        prose_amount(prose, move->amount);
        buffer_add_text(prose->out, move->kind == MOVE_CALLS ? " of calls from " : " from ");
    }
    prose_function(prose, move->from);
    buffer_add_text(prose->out, move->kind == MOVE_RENAMED ? " is now " : " to ");
    prose_function(prose, move->to);
}

void prose_moves(const struct prose *prose, const char *prefix)
{
    const move_list *moves = &prose->verdict->moves;
    size_t count = count_mere_moves(prose->verdict);
    for (size_t i = 0; i < MIN(count, MAX_MOVES); i++) {
        buffer_add_text(prose->out, prefix);
        add_move(prose, &moves->items[i]);
        buffer_add_char(prose->out, '\n');
    }
    if (count > MAX_MOVES)
        buffer_printf(prose->out, "%sand %zu more\n", prefix, count - MAX_MOVES);
}

// The sentence that a verdict opens with.

// Only time is "slower" or "faster". Other metrics, such as bytes, have words of their own.
static const char *direction_word(const struct verdict *verdict, const struct estimate *estimate)
{
    bool is_size = estimate != &verdict->resources[RESOURCE_WALL] &&
                   (!strcmp(verdict->set->unit, UNIT_BYTES) ||
                    run_set_heap_metric(verdict->set) != HEAP_METRIC_COUNT);
    if (estimate->delta > 0)
        return is_size ? "larger" : "slower";
    return is_size ? "smaller" : "faster";
}

// "(95%: 2.9% to 5.3%)", counted in the direction of the change.
static void add_range(const struct prose *prose, const struct estimate *estimate, double base,
                      double confidence)
{
    bool rose = estimate->delta > 0;
    buffer_printf(prose->out, " (%g%%: ", confidence);
    prose_size_against(prose, rose ? estimate->low : -estimate->high, base);
    buffer_add_text(prose->out, " to ");
    prose_size_against(prose, rose ? estimate->high : -estimate->low, base);
    buffer_add_char(prose->out, ')');
}

// "4.1% slower (95%: 2.9% to 5.3%)", of the total or of wall time.
static void add_integer(const struct prose *prose, const struct estimate *estimate, bool names_it)
{
    const struct verdict *verdict = prose->verdict;
    prose_size_against(prose, fabs(estimate->delta), estimate->before);
    buffer_printf(prose->out, " %s", direction_word(verdict, estimate));
    if (names_it) {
        buffer_add_text(prose->out, estimate == &verdict->total ? " in " : " in wall time");
        if (estimate == &verdict->total)
            prose_quote(prose, str_of(verdict->set->metric));
    }
    add_range(prose, estimate, estimate->before, 95);
}

static void add_place(const struct prose *prose, const struct change *change)
{
    buffer_printf(prose->out, "%s in ", direction_word(prose->verdict, &change->estimate));
    prose_function(prose, change->function);
}

static void add_sized_place(const struct prose *prose, const struct change *change)
{
    double total = prose->verdict->total.before;
    add_place(prose, change);
    buffer_add_text(prose->out, ", by ");
    prose_size_against(prose, fabs(change->estimate.delta), total);
    buffer_add_text(prose->out, total == 0 ? "" : " of the total");
    add_range(prose, &change->estimate, total, prose_confidence(prose));
}

// The largest change that has a say in the outcome and goes the way of `sign`, or NULL.
static const struct change *deciding_change(const struct verdict *verdict, double sign)
{
    VEC_EACH (change, &verdict->changes)
        if (verdict_counts(verdict, &change->estimate) && sign * change->estimate.delta > 0)
            return change;
    return NULL;
}

static void add_finding(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = verdict_wall(verdict);
    bool by_wall = verdict_counts(verdict, wall),
         by_total = verdict_counts(verdict, &verdict->total);
    const struct change *rise = deciding_change(verdict, 1), *fall = deciding_change(verdict, -1);
    buffer_printf(prose->out, "%s is ", prose_side(prose, SIDE_NEW));
    if (by_wall && verdict->outcome == OUTCOME_MIXED) {
        add_integer(prose, wall, true);
        buffer_add_text(prose->out, " but ");
        add_integer(prose, &verdict->total, true);
    } else if (by_wall) {
        add_integer(prose, wall, false);
    } else if (by_total) {
        add_integer(prose, &verdict->total, verdict->has_resource[RESOURCE_WALL]);
    } else if (rise && fall) {
        add_place(prose, rise);
        buffer_add_text(prose->out, " and ");
        add_place(prose, fall);
    } else {
        add_sized_place(prose, rise ? rise : fall);
        if (verdict->outcome == OUTCOME_MIXED)
            buffer_add_text(prose->out, ", but the rest of the program offsets that");
    }
}

static void add_doubt(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = verdict_wall(verdict);
    enum side blind = find_blind_side(verdict->set);
    if (blind != SIDE_COUNT) {
        buffer_printf(prose->out, "inconclusive: some %s of %s could not be seen",
                      run_set_is_of_locks(verdict->set) ? "locks" : "allocations",
                      prose_side(prose, blind));
        return;
    }
    if (!wall->is_significant && !verdict->total.is_significant &&
        (!verdict->changes.len || verdict_may_be_blind(verdict))) {
        if (!verdict_may_be_blind(verdict) || !prose_fixed_length(prose))
            buffer_add_text(prose->out,
                            "inconclusive: the profiles differ, but in no single stack");
        return;
    }
    buffer_printf(prose->out, "inconclusive: %s looks ", prose_side(prose, SIDE_NEW));
    if (wall->is_significant || verdict->total.is_significant)
        add_integer(prose, wall->is_significant ? wall : &verdict->total, false);
    else
        add_sized_place(prose, verdict->changes.items);
    buffer_add_text(prose->out, ", but the machine's drift could explain that");
}

// "needs 759% more memory at its peak (95%: 740% to 778%)", unless allocations say more.
static void add_memory(const struct prose *prose)
{
    if (verdict_has_heap_finding(prose->verdict)) {
        prose_heap_finding(prose);
        return;
    }
    buffer_add_text(prose->out, "needs ");
    const struct estimate *memory = &prose->verdict->resources[RESOURCE_PEAK_MEMORY];
    amount_print_percent(prose->out, fabs(memory->delta) / memory->before);
    buffer_printf(prose->out, " %s memory at its peak", memory->delta > 0 ? "more" : "less");
    add_range(prose, memory, memory->before, 95);
}

// A version that is slow in only some of its runs takes many runs to prove, and mustn't pass for
// unchanged until then. Returns whether it added anything.
static bool add_high_runs(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *overall =
        verdict->lacks_samples ? verdict_wall(verdict) : &verdict->total;
    size_t count = overall->high_runs[SIDE_NEW];
    if (!count || overall->high_runs[SIDE_BASE] || overall->delta <= 0)
        return false;
    buffer_printf(prose->out, "no clear change, but %zu of %zu new runs were far %s than the rest",
                  count, design_side_runs(verdict->set->design, SIDE_NEW),
                  direction_word(verdict, overall));
    return true;
}

static bool leans(const struct estimate *estimate)
{
    return (estimate->low > 0 || estimate->high < 0) &&
           fabs(estimate->delta) >= MIN_SHARE * estimate->before;
}

// The first line mustn't deny what an interval below it shows. Returns whether it added anything.
static bool add_leaning(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = verdict_wall(verdict), *cpu = &verdict->resources[RESOURCE_CPU];
    if (leans(wall) || leans(&verdict->total)) {
        buffer_add_text(prose->out, "no change found for certain, but new may be ");
        add_integer(prose, leans(wall) ? wall : &verdict->total, false);
        return true;
    }
    if (verdict->is_normalized || !verdict_counts(verdict, cpu))
        return false;
    buffer_add_text(prose->out, "no change found in speed, but new uses ");
    amount_print_percent(prose->out, fabs(cpu->delta) / cpu->before);
    buffer_printf(prose->out, " %s CPU time", cpu->delta > 0 ? "more" : "less");
    add_range(prose, cpu, cpu->before, 95);
    return true;
}

static void add_no_change(const struct prose *prose, bool has_memory)
{
    if (has_memory) {
        buffer_printf(prose->out, "%s ", prose_side(prose, SIDE_NEW));
        add_memory(prose);
        buffer_add_text(prose->out, "; its speed shows no change");
    } else if (!prose_fixed_length(prose)) {
        buffer_add_text(prose->out, prose->verdict->moves.len
                                        ? "no change found, other than moved work"
                                        : "no change found");
    }
}

// The totals have it too, so it is only added where it goes against a measure.
static void add_time_beside_measures(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = verdict_wall(verdict);
    const struct estimate *time = verdict_counts(verdict, wall) ? wall : &verdict->total;
    if (verdict->outcome != OUTCOME_MIXED || verdict_rests_on_measures(verdict) ||
        !verdict_counts(verdict, time))
        return;
    buffer_add_text(prose->out, "; it is ");
    add_integer(prose, time, true);
}

void prose_headline(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    struct design design = verdict->set->design;
    bool has_memory = verdict_counts(verdict, &verdict->resources[RESOURCE_PEAK_MEMORY]) ||
                      verdict_has_heap_finding(verdict);
    if (verdict->has_too_few_runs) {
        buffer_printf(prose->out,
                      "too few runs to tell a change from noise: there are %zu against %zu, and a "
                      "test needs %d in all (5 a side to find small changes)",
                      design.base_runs, design_side_runs(design, SIDE_NEW), MIN_RUNS);
    } else if (prose_measure_finding(prose)) {
        add_time_beside_measures(prose);
    } else if (verdict->outcome == OUTCOME_INCONCLUSIVE) {
        add_doubt(prose);
    } else if (verdict->outcome != OUTCOME_UNCHANGED) {
        add_finding(prose);
    } else if (verdict_rests_on_measures(verdict) ||
               !(add_high_runs(prose) || add_leaning(prose))) {
        add_no_change(prose, has_memory);
        return;
    }
    if (has_memory) {
        buffer_add_text(prose->out, "; it ");
        add_memory(prose);
    }
}
