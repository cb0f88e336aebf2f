#include "model/merge.h"

#include "base/memory.h"
#include "model/metric_kind.h"

void merger_init(struct merger *merger, bool sums)
{
    *merger = (struct merger){.sums = sums};
    run_init(&merger->run, &RUN_NEEDS_EVERYTHING);
}

void merger_deinit(struct merger *merger)
{
    run_deinit(&merger->run);
    intern_deinit(&merger->module_keys);
    id_list *lists[] = {&merger->module_by_key, &merger->strings, &merger->modules,
                        &merger->locations,     &merger->stacks,  &merger->label_sets,
                        &merger->metrics,       &merger->chain};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        id_list_deinit(lists[i]);
    VEC_FREE(&merger->frames);
    VEC_FREE(&merger->labels);
}

static void forget_ids(id_list *ids, size_t count)
{
    ids->len = 0;
    VEC_RESIZE(ids, count, 0xff);
}

static uint32_t merger_string(struct merger *merger, uint32_t string)
{
    uint32_t *id = &merger->strings.items[string];
    if (*id == NO_ID)
        *id = run_intern(&merger->run, run_string(merger->from, string));
    return *id;
}

// Addresses are offsets in the file, so they hold for the place where it was first seen mapped.
static uint32_t merge_module(struct merger *merger, struct module module)
{
    module.path = merger_string(merger, module.path);
    module.build_id = merger_string(merger, module.build_id);
    struct module key = module;
    if (module.path) {
        key.memory_limit -= key.memory_start;
        key.memory_start = 0;
    }
    uint32_t place = intern_add_array(&merger->module_keys, &key, 1, sizeof key) - 1;
    if (place == merger->module_by_key.len)
        VEC_PUSH(&merger->module_by_key, run_add_module(&merger->run, module));
    return merger->module_by_key.items[place];
}

static void merge_lines(struct run *run, const char *key, struct str old, struct str new)
{
    CLEANUP(intern_deinit) struct intern_table lines = {0};
    while (old.len || new.len)
        intern_add(&lines, str_take_until(old.len ? &old : &new, '\n'));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (line, &lines.list) {
        buffer_add_text(&text, text.len ? "\n" : "");
        buffer_add(&text, *line);
    }
    run_set_text_fact(run, str_of(key), buffer_str(&text));
}

// Amounts add up, the highest peak stands, and comments are joined. Of any other fact, the first
// run's stands.
static void merge_fact(struct merger *merger, const struct fact *fact)
{
    struct run *run = &merger->run;
    struct str key = run_string(merger->from, fact->key);
    struct str text = run_string(merger->from, fact->text);
    bool is_length =
        str_is(key, FACT_DURATION) || str_is(key, FACT_WALL_TIME) || str_is(key, FACT_CPU_TIME);
    if (is_length && merger->from->needs.time.is_set)
        return;
    const struct fact *known = run_find_fact(run, key);
    int64_t number = fact->number;
    if (known && (is_length || str_is(key, FACT_SAMPLES_LOST) || str_is(key, FACT_THROTTLED))) {
        if (__builtin_add_overflow(number, known->number, &number))
            number = INT64_MAX;
    } else if (known && str_is(key, FACT_PEAK_MEMORY)) {
        number = MAX(number, known->number);
    } else if (known) {
        if (str_is(key, FACT_COMMENTS))
            merge_lines(run, FACT_COMMENTS, run_string(run, known->text), text);
        return;
    }
    if (fact->is_number)
        run_set_number_fact(run, key, number, run_string(merger->from, fact->unit));
    else
        run_set_text_fact(run, key, text);
}

static struct str text_fact(const struct run *run, const char *key)
{
    const struct fact *fact = run_find_fact(run, str_of(key));
    return run_string(run, fact ? fact->text : 0);
}

static void merge_facts(struct merger *merger)
{
    // One run's pattern must not prune the stacks of another when the result is read.
    struct run *run = &merger->run;
    bool prune_alike =
        str_equal(text_fact(run, FACT_DROP_FRAMES), text_fact(merger->from, FACT_DROP_FRAMES)) &&
        str_equal(text_fact(run, FACT_KEEP_FRAMES), text_fact(merger->from, FACT_KEEP_FRAMES));
    VEC_EACH (fact, &merger->from->facts)
        merge_fact(merger, fact);
    if (run_has_estimated_stacks(merger->from))
        run_set_text_fact(run, STR(FACT_CALL_GRAPH), STR(CALL_GRAPH_ESTIMATED));
    if (merger->run_count && !prune_alike)
        run_set_text_fact(run, STR(FACT_DROP_FRAMES), STR(""));
}

// Returns, by metric of the result, whether one of `from` adds to it. The caller frees the array.
static bool *find_claimed_metrics(const struct merger *merger)
{
    bool *is_claimed = NEW(bool, merger->run.samples.metrics.len);
    VEC_EACH (id, &merger->metrics)
        if (*id != NO_ID)
            is_claimed[*id] = true;
    if (merger->also_to_default != NO_ID)
        is_claimed[merger->run.samples.default_metric] = true;
    return is_claimed;
}

// The same number for metrics with the same unit and name.
static uint32_t metric_key(struct intern_table *keys, const struct run *run, uint32_t id,
                           bool by_common_name)
{
    const struct metric *metric = &run->samples.metrics.items[id];
    struct str name = run_string(run, metric->name);
    uint32_t parts[2];
    parts[0] = intern_add(keys, by_common_name ? metric_common_name(name) : name);
    parts[1] = intern_add(keys, run_string(run, metric->unit));
    return intern_add_array(keys, parts, COUNT_OF(parts), sizeof *parts);
}

// Pairs each metric of `from` with the result's first free one that has the same unit and name.
static void match_metrics(struct merger *merger, uint32_t only, bool by_common_name)
{
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    CLEANUP(id_list_deinit) id_list first_free = {0}; // by key
    AUTO_FREE uint32_t *next_free = NEW(uint32_t, merger->run.samples.metrics.len);
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    for (uint32_t other = (uint32_t)merger->run.samples.metrics.len; other--;) {
        if (is_claimed[other])
            continue;
        uint32_t key = metric_key(&keys, &merger->run, other, by_common_name);
        VEC_RESIZE(&first_free, intern_count(&keys), 0xff);
        next_free[other] = first_free.items[key];
        first_free.items[key] = other;
    }
    for (uint32_t id = 0; id < merger->metrics.len; id++) {
        if (merger->metrics.items[id] != NO_ID || (only != NO_ID && only != id))
            continue;
        uint32_t key = metric_key(&keys, merger->from, id, by_common_name);
        uint32_t other = key < first_free.len ? first_free.items[key] : NO_ID;
        merger->metrics.items[id] = other;
        if (other != NO_ID)
            first_free.items[key] = next_free[other];
    }
}

// Finds what `from` adds to the result's default metric, if none of its own has that name.
static struct error *match_default_metric(struct merger *merger, uint32_t id, bool was_asked_for)
{
    uint32_t wanted = merger->run.samples.default_metric;
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    if (is_claimed[wanted])
        return NULL;
    TRY(run_match_metric(merger->from, run_metric_kind(&merger->run, wanted), was_asked_for, &id));
    if (merger->metrics.items[id] == NO_ID)
        merger->metrics.items[id] = wanted;
    else
        merger->also_to_default = id;
    return NULL;
}

static void note_lacking_metrics(const struct merger *merger, size_t shared,
                                 struct warnings *warnings)
{
    const struct run *run = &merger->run;
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    for (uint32_t id = 0; merger->run_count && id < run->samples.metrics.len; id++)
        if (id >= shared || !is_claimed[id])
            warnings_add(warnings, WARNING_NOTE, "%s the metric %s, which counts as 0 %s",
                         id < shared ? "it lacks" : "the inputs before it lack",
                         run_string(run, run->samples.metrics.items[id].name).ptr,
                         id < shared ? "here" : "there");
}

static struct error *merge_metrics(struct merger *merger, uint32_t only, struct warnings *warnings)
{
    const struct run *from = merger->from;
    struct sample_table *samples = &merger->run.samples;
    uint32_t own_default = only == NO_ID ? from->samples.default_metric : only;
    size_t shared = samples->metrics.len;
    match_metrics(merger, only, false);
    match_metrics(merger, only, true);
    if (merger->run_count)
        TRY(match_default_metric(merger, own_default, only != NO_ID));

    uint32_t *ids = merger->metrics.items;
    const struct metric *metrics = from->samples.metrics.items;
    for (uint32_t id = 0; id < merger->metrics.len; id++)
        if (ids[id] == NO_ID && (only == NO_ID || only == id))
            ids[id] = run_add_metric(&merger->run, run_string(from, metrics[id].name),
                                     run_string(from, metrics[id].unit));
    for (uint32_t id = 0; id < merger->metrics.len; id++) {
        if (ids[id] == NO_ID)
            continue;
        uint32_t counter = metrics[id].counter == NO_ID ? NO_ID : ids[metrics[id].counter];
        struct metric *metric = &samples->metrics.items[ids[id]];
        metric->counter = ids[id] >= shared || metric->counter == counter ? counter : NO_ID;
    }
    if (!merger->run_count)
        samples->default_metric = ids[own_default];
    note_lacking_metrics(merger, shared, warnings);
    return NULL;
}

struct error *merger_begin(struct merger *merger, const struct run *from, uint32_t metric,
                           struct warnings *warnings)
{
    merger->from = from;
    merger->run.limits = from->limits;
    forget_ids(&merger->strings, intern_count(&from->strings));
    forget_ids(&merger->locations, from->code.locations.len);
    forget_ids(&merger->stacks, from->stacks.nodes.len);
    forget_ids(&merger->label_sets, intern_count(&from->labels.sets));
    forget_ids(&merger->metrics, from->samples.metrics.len);
    merger->also_to_default = NO_ID;
    merger->stacks.items[EMPTY_STACK] = EMPTY_STACK;
    merger->modules.len = 0;
    for (uint32_t id = 0; id < from->code.modules.len; id++) {
        VEC_PUSH(&merger->modules, merge_module(merger, from->code.modules.items[id]));
        if (run_module_fault(from, id) != MODULE_SOUND)
            run_set_module_fault(&merger->run, merger->modules.items[id],
                                 run_module_fault(from, id));
    }
    TRY(merge_metrics(merger, metric, warnings));
    merge_facts(merger);

    struct run *run = &merger->run;
    int64_t start_ns = from->samples.start_ns;
    if (start_ns != NO_TIME &&
        (run->samples.start_ns == NO_TIME || start_ns < run->samples.start_ns))
        run->samples.start_ns = start_ns;
    if (!run->default_root)
        run->default_root = merger_string(merger, from->default_root);
    run->format = from->format;
    run->is_complete &= from->is_complete;
    merger->run_count++;
    return NULL;
}

// `depths` of NULL is all.
uint32_t merger_part_of_location(struct merger *merger, uint32_t location, const id_list *depths)
{
    struct location copy = merger->from->code.locations.items[location];
    struct frame_list frames = run_frames(merger->from, copy.frames);
    merger->frames.len = 0;
    for (size_t i = 0; frames.len && i < (depths ? depths->len : frames.len); i++) {
        struct frame frame = frames.items[depths ? depths->items[i] : i];
        frame.function = merger_string(merger, frame.function);
        frame.system_name = merger_string(merger, frame.system_name);
        frame.file = merger_string(merger, frame.file);
        VEC_PUSH(&merger->frames, frame);
    }
    copy.module = merger->modules.items[copy.module];
    copy.frames = run_add_frames(&merger->run, merger->frames.items, merger->frames.len);
    return run_add_location(&merger->run, copy);
}

uint32_t merger_location(struct merger *merger, uint32_t location)
{
    uint32_t *id = &merger->locations.items[location];
    if (UNLIKELY(*id == NO_ID))
        *id = merger_part_of_location(merger, location, NULL);
    return *id;
}

uint32_t merger_stack(struct merger *merger, uint32_t stack)
{
    const struct stack_node *nodes = merger->from->stacks.nodes.items;
    uint32_t *ids = merger->stacks.items;
    for (merger->chain.len = 0; ids[stack] == NO_ID; stack = nodes[stack].parent)
        VEC_PUSH(&merger->chain, stack);
    uint32_t merged = ids[stack];
    for (size_t i = merger->chain.len; i--;) {
        uint32_t node = merger->chain.items[i];
        merged =
            stacks_push(&merger->run.stacks, merged, merger_location(merger, nodes[node].item));
        ids[node] = merged;
    }
    return merged;
}

// Turns the next few chains of nodes, from `first` on, and returns the node after them.
static size_t merge_chains(struct merger *merger, size_t first)
{
    const struct stack_node *nodes = merger->from->stacks.nodes.items;
    uint32_t *ids = merger->stacks.items;
    struct stack_extension chains[STACKS_IN_STEP];
    size_t ends[STACKS_IN_STEP], count = 0, id = first;
    while (count < STACKS_IN_STEP && id < merger->stacks.len && nodes[id].parent < first) {
        size_t start = id;
        do // `ids` holds the locations until the stacks are known
            ids[id] = merger_location(merger, nodes[id].item);
        while (++id < merger->stacks.len && nodes[id].parent == id - 1);
        chains[count] = (struct stack_extension){ids[nodes[start].parent], ids + start, id - start};
        ends[count++] = id;
    }
    stacks_extend_in_step(&merger->run.stacks, chains, count);
    const struct stack_node *merged = merger->run.stacks.nodes.items;
    for (size_t i = 0; i < count; first = ends[i++])
        for (uint32_t stack = chains[i].stack, node = (uint32_t)ends[i]; node-- > first;
             stack = merged[stack].parent)
            ids[node] = stack;
    return id;
}

void merger_add_all_stacks(struct merger *merger)
{
    for (size_t id = EMPTY_STACK + 1; id < merger->stacks.len;)
        id = merge_chains(merger, id);
}

static uint32_t merger_labels(struct merger *merger, uint32_t set)
{
    uint32_t *id = &merger->label_sets.items[set];
    if (*id != NO_ID)
        return *id;
    struct label_set labels = run_labels(merger->from, set);
    merger->labels.len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        struct label label = labels.items[i];
        label.key = merger_string(merger, label.key);
        label.text = merger_string(merger, label.text);
        label.unit = merger_string(merger, label.unit);
        VEC_PUSH(&merger->labels, label);
    }
    return *id = run_add_labels(&merger->run, merger->labels.items, merger->labels.len);
}

static void add_value(struct run *run, uint32_t row, uint32_t metric, const struct metric *from,
                      size_t from_row)
{
    if (from->is_real)
        run_add_real(run, row, metric, metric_value(from, from_row).real);
    else
        run_add_whole(run, row, metric, metric_value(from, from_row).whole);
}

void merger_add_row(struct merger *merger, size_t row, uint32_t stack)
{
    const struct sample_table *samples = &merger->from->samples;
    struct run *run = &merger->run;
    uint32_t labels = merger_labels(merger, samples->label_sets.items[row]);
    int64_t time_ns = samples_time(samples, row);
    uint32_t new_row = time_ns == NO_TIME && merger->sums
                           ? run_add_summed_sample(run, stack, labels)
                           : run_add_sample(run, stack, labels, time_ns);
    for (size_t id = 0; id < merger->metrics.len; id++) {
        const struct metric *metric = &samples->metrics.items[id];
        if (merger->metrics.items[id] != NO_ID)
            add_value(run, new_row, merger->metrics.items[id], metric, row);
        if (id == merger->also_to_default)
            add_value(run, new_row, run->samples.default_metric, metric, row);
    }
}
