#include "render/verdict/heap.h"

#include "compare/blame.h"

enum { MAX_CAUSES = 3 };

static struct prose prose_of_part(const struct prose *prose, const struct verdict *part)
{
    struct prose own = *prose;
    own.verdict = part;
    return own;
}

static void add_total(const struct prose *prose)
{
    const struct estimate *total = &prose->verdict->total;
    if (total->before == 0 && total->after == 0) {
        buffer_add_text(prose->out, "none\n");
        return;
    }
    prose_before_and_after(prose, total);
    prose_test_result(prose, total);
}

// The program's own function is the one to change, and not the container's or the library's.
static void add_culprit(const struct prose *prose, const struct change *change)
{
    uint32_t caller = blame_own_caller(&prose->verdict->set->dict, change->via, change->function);
    prose_function(prose, caller == NO_ID ? change->function : caller);
}

static void add_causes(const struct prose *prose, const char *prefix)
{
    const change_list *changes;
    prose_list_heading(prose, &changes);
    for (size_t i = 0; i < MIN(prose_main_changes(changes), (size_t)MAX_CAUSES); i++) {
        const struct change *change = &changes->items[i];
        buffer_add_text(prose->out, prefix);
        add_culprit(prose, change);
        buffer_add_text(prose->out, ": ");
        prose_signed_amount(prose, change->estimate.delta);
        buffer_add_text(prose->out, change->estimate.is_significant ? "" : ", untested");
        buffer_add_text(prose->out, ", via ");
        prose_call_path(prose, change);
        buffer_add_char(prose->out, '\n');
    }
}

void prose_heap(const struct prose *prose, const char *prefix, const char *cause_prefix)
{
    for (enum heap_metric metric = 0;
         verdict_has_heap(prose->verdict) && metric < HEAP_METRIC_COUNT; metric++) {
        struct prose part = prose_of_part(prose, prose->verdict->heap[metric]);
        buffer_printf(prose->out, "%s%s: ", prefix, heap_metrics[metric].name);
        add_total(&part);
        if (part.verdict != prose->verdict) // whose causes have their own list
            add_causes(&part, cause_prefix);
    }
}

// What stays is graver than what passes, and a rise than a fall. Returns HEAP_METRIC_COUNT if none.
static enum heap_metric find_gravest(const struct verdict *verdict)
{
    static const enum heap_metric order[] = {HEAP_LEAKED, HEAP_PEAK, HEAP_ALLOCATED,
                                             HEAP_ALLOCATIONS};
    enum heap_metric found = HEAP_METRIC_COUNT;
    for (size_t i = 0; verdict_has_heap(verdict) && i < COUNT_OF(order); i++) {
        const struct verdict *part = verdict->heap[order[i]];
        // More bytes mostly come in more blocks, which is then no news.
        bool is_implied = order[i] == HEAP_ALLOCATIONS &&
                          verdict->heap[HEAP_ALLOCATED] == verdict &&
                          verdict_counts(verdict, &verdict->total) &&
                          verdict->total.delta * part->total.delta > 0;
        if (part == verdict || is_implied || !verdict_counts(part, &part->total))
            continue;
        if (part->total.delta > 0)
            return order[i];
        found = found == HEAP_METRIC_COUNT ? order[i] : found;
    }
    return found;
}

bool verdict_has_heap_finding(const struct verdict *verdict)
{
    return find_gravest(verdict) != HEAP_METRIC_COUNT;
}

void prose_heap_finding(const struct prose *prose)
{
    static const struct {
        const char *verb, *more, *less;
    } words[] = {
        [HEAP_ALLOCATED] = {"allocates", "more", "less"},
        [HEAP_ALLOCATIONS] = {"makes", "more allocations", "fewer allocations"},
        [HEAP_PEAK] = {"holds", "more at its peak", "less at its peak"},
        [HEAP_LEAKED] = {"leaks", "more", "less"},
    };
    enum heap_metric metric = find_gravest(prose->verdict);
    struct prose part = prose_of_part(prose, prose->verdict->heap[metric]);
    double delta = part.verdict->total.delta;
    buffer_printf(prose->out, "%s ", words[metric].verb);
    prose_amount(&part, fabs(delta));
    buffer_printf(prose->out, " %s", delta > 0 ? words[metric].more : words[metric].less);
    VEC_EACH (change, &part.verdict->changes)
        if (change->estimate.delta / delta > 0.5) {
            buffer_add_text(prose->out, ", in ");
            add_culprit(&part, change);
            return;
        }
}
