#include "views/health.h"

#include "base/memory.h"
#include "views/remedies.h"

// Nearly every recording has a few samples without names or callers, so a smaller share gets no
// warning. The value is a rule of thumb.
static const double share_that_matters = 0.05;

enum { MODULES_IN_WARNING = 3 };

const char *const problem_keys[] = {"lost", "unnamed", "broken"};
const char *const problem_phrases[] = {"were lost", "have no names", "have broken stacks"};

static void health_count(struct health *health, enum problem problem, struct str module,
                         const struct advice *remedy, double samples)
{
    uint32_t path = intern_add(&health->strings, module);
    uint64_t key[] = {problem, path, (uintptr_t)remedy};
    size_t at = intern_add_array(&health->keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (at == health->faults.len)
        VEC_PUSH(&health->faults, {problem, path, remedy});
    health->faults.items[at].samples += samples;
}

// Lists the metrics that count the samples of each event, or else the default metric.
static void list_counters(const struct sample_table *table, id_list *counters)
{
    for (uint32_t id = 0; id < table->metrics.len; id++) {
        const struct metric *metrics = table->metrics.items;
        bool has_counters = metrics[table->default_metric].counter != NO_ID;
        if (id == (has_counters ? metrics[id].counter : table->default_metric))
            VEC_PUSH(counters, id);
    }
}

// Rows must come in order, as counters that have no more values are dropped from the list.
static double samples_in_row(const struct sample_table *table, id_list *counters, size_t row)
{
    double count = 0;
    size_t kept = 0;
    VEC_EACH (id, counters) {
        const struct metric *counter = &table->metrics.items[*id];
        if (row < counter->values.len) {
            count += fabs(value_as_float(counter->values.items[row], counter->is_float));
            counters->items[kept++] = *id;
        }
    }
    counters->len = kept;
    return count;
}

static const struct location *top_of(const struct profile *profile, uint32_t stack)
{
    return &profile->code.locations.items[profile->stacks.nodes.items[stack].item];
}

// Text formats have only a name to say so: perf's "[unknown]" and "[libc.so.6]", gdb's "??", or a
// bare address.
static bool is_placeholder(struct str name)
{
    static const char *const starts[] = {"[unknown]", "[unknown <", "<unknown>", "??", "0x", NULL};
    if (!name.len || !str_find_char(STR("[<?0"), name.ptr[0]))
        return false;
    bool is_library = name.ptr[0] == '[' && (str_ends_with(name, ".so]") || str_find(name, ".so."));
    bool is_msvc_symbol = str_find_char(name, '@');
    return is_library || (str_starts_with_any(name, starts) && !is_msvc_symbol);
}

static bool is_unnamed(const struct profile *profile, const struct location *location)
{
    struct frame_list frames = profile_frames(profile, location->frames);
    return !frames.len ||
           is_placeholder(profile_string(profile, frames.items[frames.len - 1].function)) ||
           (!frames.items[0].function &&
            (frames.items[0].flags & (FRAME_SYMBOL | FRAME_MACHINERY)) == FRAME_SYMBOL);
}

static uint32_t function_on_top(const struct profile *profile, uint32_t stack)
{
    struct frame_list frames = profile_frames(profile, top_of(profile, stack)->frames);
    return frames.len && !(frames.items[0].flags & FRAME_MACHINERY) ? frames.items[0].function : 0;
}

// For each stack, the innermost part of it that ends in a binary that couldn't be used, or the
// empty one. NULL if there is no such binary.
static uint32_t *find_unusable_parts(const struct profile *profile)
{
    bool has_any = false;
    for (uint32_t module = 0; module < profile->code.modules.len; module++)
        has_any |= module_is_unusable(profile, module);
    if (!has_any)
        return NULL;
    uint32_t *parts = NEW(uint32_t, profile->stacks.nodes.len);
    for (uint32_t stack = 1; stack < profile->stacks.nodes.len; stack++) {
        const struct location *top = top_of(profile, stack);
        bool is_at_fault = !top->frames && module_is_unusable(profile, top->module);
        parts[stack] = is_at_fault ? stack : parts[profile->stacks.nodes.items[stack].parent];
    }
    return parts;
}

struct broken_part {
    uint32_t stack; // up to its first frame in a known module, where the walk ended
    bool is_truncated;
};

// By stack; all zeros for one that is under no mark. NULL if none is.
static struct broken_part *find_broken_parts(const struct profile *profile)
{
    uint32_t broken = intern_find(&profile->strings, STR(MARK_BROKEN));
    uint32_t truncated = intern_find(&profile->strings, STR(MARK_TRUNCATED));
    if (broken == NO_ID && truncated == NO_ID)
        return NULL;
    struct broken_part *parts = NEW(struct broken_part, profile->stacks.nodes.len);
    for (uint32_t stack = 1; stack < profile->stacks.nodes.len; stack++) {
        uint32_t parent = profile->stacks.nodes.items[stack].parent;
        struct broken_part part = parts[parent];
        if (part.stack == EMPTY_STACK) {
            uint32_t function = function_on_top(profile, stack);
            if (function == broken || function == truncated)
                part = (struct broken_part){stack, function == truncated};
        } else if (!top_of(profile, part.stack)->module && top_of(profile, stack)->module) {
            part.stack = stack;
        }
        parts[stack] = part;
    }
    return parts;
}

static void count_unnamed(struct health *health, struct adviser *adviser, uint32_t stack,
                          double samples)
{
    static const struct advice for_text = {
        "give the program debug symbols, and make the profile again"};
    const struct location *top = top_of(adviser->profile, stack);
    bool is_text = !top->module && function_on_top(adviser->profile, stack);
    health_count(health, PROBLEM_UNNAMED, profile_module_path(adviser->profile, top->module),
                 is_text ? &for_text : remedy_for_names(adviser, top->module), samples);
}

static void count_broken(struct health *health, struct adviser *adviser, struct broken_part part,
                         double samples)
{
    uint32_t module = top_of(adviser->profile, part.stack)->module;
    if (part.is_truncated)
        health_count(health, PROBLEM_BROKEN, STR(""), remedy_for_truncated(adviser, module),
                     samples);
    else
        health_count(health, PROBLEM_BROKEN, profile_module_path(adviser->profile, module),
                     remedy_for_broken(adviser, module), samples);
}

// Where rows are weighed by time and not counted, as with waiting, a sample is worth its period.
static double sample_weight(const struct profile *profile)
{
    const struct metric *usual = &profile->samples.metrics.items[profile->samples.default_metric];
    const struct metadata_entry *period = profile_find_metadata(profile, STR(META_PERIOD));
    return usual->counter == NO_ID && period && period->unit == usual->unit ? (double)period->number
                                                                            : 1;
}

void health_add(struct health *health, const struct profile *profile)
{
    const struct sample_table *table = &profile->samples;
    AUTO_FREE uint32_t *unusable = find_unusable_parts(profile);
    AUTO_FREE struct broken_part *broken = find_broken_parts(profile);
    CLEANUP(id_list_deinit) id_list counters = {0};
    list_counters(table, &counters);
    CLEANUP(adviser_deinit) struct adviser adviser = adviser_of(profile);
    AUTO_FREE bool *lacks_name = NEW(bool, profile->code.locations.len);
    for (size_t location = 0; location < profile->code.locations.len; location++)
        lacks_name[location] = is_unnamed(profile, &profile->code.locations.items[location]);
    double kept = 0;
    for (size_t row = 0; row < table->stacks.len; row++) {
        double samples = samples_in_row(table, &counters, row);
        uint32_t stack = table->stacks.items[row];
        kept += samples;
        if (stack == EMPTY_STACK || samples == 0)
            continue;
        uint32_t nameless = lacks_name[profile->stacks.nodes.items[stack].item] ? stack
                            : unusable                                          ? unusable[stack]
                                                                                : EMPTY_STACK;
        if (nameless != EMPTY_STACK)
            count_unnamed(health, &adviser, nameless, samples);
        if (broken && broken[stack].stack != EMPTY_STACK)
            count_broken(health, &adviser, broken[stack], samples);
    }
    health->samples += kept;

    // Losses have no times, so a range of the profile is given its share of them.
    const struct metadata_entry *lost = profile_find_metadata(profile, STR(META_SAMPLES_LOST));
    if (lost && lost->number > 0 && kept > 0)
        health_count(health, PROBLEM_LOST, STR(""), remedy_for_losses(&adviser),
                     (double)lost->number * sample_weight(profile) * kept /
                         (kept + (double)table->out_of_range));
}

static int compare_faults(const void *first, const void *second)
{
    const struct health_fault *a = first, *b = second;
    if (a->problem != b->problem)
        return COMPARE(a->problem, b->problem);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->module, b->module);
}

void health_sort(struct health *health)
{
    if (health->faults.len)
        qsort(health->faults.items, health->faults.len, sizeof *health->faults.items,
              compare_faults);
}

static double samples_with(const struct health *health, enum problem problem)
{
    double samples = 0;
    VEC_EACH (fault, &health->faults)
        samples += fault->problem == problem ? fault->samples : 0;
    return samples;
}

double health_share(const struct health *health, enum problem problem)
{
    double samples = samples_with(health, problem);
    return samples > 0 ? samples / (health->samples + (problem == PROBLEM_LOST ? samples : 0)) : 0;
}

double health_fault_share(const struct health *health, const struct health_fault *fault)
{
    return fault->problem == PROBLEM_LOST ? health_share(health, PROBLEM_LOST)
                                          : fault->samples / health->samples;
}

void health_print_share(struct buffer *text, double share)
{
    if (share > 0 && share < 0.001)
        buffer_add_text(text, "under 0.1%");
    else
        buffer_printf(text, "%.*f%%", share > 0 && share < 0.0995, 100 * share);
}

// Names the worst module and those that the same remedy would cure, and then the remedy.
static void print_worst_faults(const struct health *health, enum problem problem,
                               struct buffer *text)
{
    const struct advice *remedy = NULL;
    unsigned named = 0;
    VEC_EACH (fault, &health->faults) {
        if (fault->problem != problem || (remedy && fault->remedy != remedy))
            continue;
        bool is_minor = remedy && health_fault_share(health, fault) < share_that_matters / 5;
        remedy = fault->remedy;
        if (fault->module && !is_minor && named < MODULES_IN_WARNING)
            buffer_printf(text, "%s%s", named++ ? ", " : ", in ",
                          intern_get(&health->strings, fault->module).ptr);
    }
    AUTO_FREE char *advice = advice_text(remedy);
    buffer_printf(text, " (%s)", advice);
}

void health_warn(const struct health *health, struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++) {
        double share = health_share(health, problem);
        if (problem == PROBLEM_LOST ? share == 0 : share < share_that_matters)
            continue;
        bool is_first = !text.len;
        buffer_add_text(&text, is_first ? "" : "; ");
        health_print_share(&text, share);
        buffer_printf(&text, "%s %s", is_first ? " of samples" : "", problem_phrases[problem]);
        print_worst_faults(health, problem, &text);
    }
    if (text.len)
        warnings_add(warnings,
                     health_share(health, PROBLEM_LOST) > 0 ? WARNING_LOSS : WARNING_DOUBT, "%s",
                     buffer_c_str(&text));
}

void health_deinit(struct health *health)
{
    VEC_FREE(&health->faults);
    intern_deinit(&health->strings);
    intern_deinit(&health->keys);
}
