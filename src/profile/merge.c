#include "profile/merge.h"

#include "base/memory.h"
#include "profile/profile.h"
#include "profile/scores.h"

void merger_init(struct merger *merger, bool sums)
{
    *merger = (struct merger){.sums = sums};
    profile_init(&merger->profile, &PROFILE_NEEDS_EVERYTHING);
}

void merger_deinit(struct merger *merger)
{
    profile_deinit(&merger->profile);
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
        *id = profile_intern(&merger->profile, profile_string(merger->from, string));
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
        VEC_PUSH(&merger->module_by_key, profile_add_module(&merger->profile, module));
    return merger->module_by_key.items[place];
}

static void merge_lines(struct profile *profile, const char *key, struct str old, struct str new)
{
    CLEANUP(intern_deinit) struct intern_table lines = {0};
    while (old.len || new.len)
        intern_add(&lines, str_take_until(old.len ? &old : &new, '\n'));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (line, &lines.list) {
        buffer_add_text(&text, text.len ? "\n" : "");
        buffer_add(&text, *line);
    }
    profile_set_text_metadata(profile, str_of(key), buffer_str(&text));
}

// Amounts add up, the highest peak stands, and comments are joined. A sum is no run of an
// experiment, and lacks the kernel if any part does. Of any other entry, the first profile's
// stands.
static void merge_metadata_entry(struct merger *merger, const struct metadata_entry *entry)
{
    struct profile *profile = &merger->profile;
    struct str key = profile_string(merger->from, entry->key);
    struct str text = profile_string(merger->from, entry->text);
    bool is_length = str_is(key, META_DURATION) || str_is(key, META_WALL_TIME) ||
                     str_is(key, META_CPU_TIME) || str_is(key, META_QUEUE_TIME);
    bool is_place = str_is(key, META_EXPERIMENT) || str_is(key, META_VARIANT) ||
                    str_is(key, META_ROUND) || str_starts_with(key, META_MEASURE) ||
                    str_is(key, META_OUTPUT_DIGEST);
    if ((is_length && merger->from->needs.time.is_set) || (is_place && merger->sums))
        return;
    const struct metadata_entry *known = profile_find_metadata(profile, key);
    int64_t number = entry->number;
    if (known && (is_length || str_is(key, META_SAMPLES_LOST) || str_is(key, META_THROTTLED))) {
        if (__builtin_add_overflow(number, known->number, &number))
            number = INT64_MAX;
    } else if (known && str_is(key, META_PEAK_MEMORY)) {
        number = MAX(number, known->number);
    } else if (known && !(str_is(key, META_KERNEL_TIME) && str_is(text, KERNEL_TIME_NOT_SAMPLED))) {
        if (str_is(key, META_COMMENTS))
            merge_lines(profile, META_COMMENTS, profile_string(profile, known->text), text);
        return;
    }
    if (entry->is_number)
        profile_set_number_metadata(profile, key, number,
                                    profile_string(merger->from, entry->unit));
    else
        profile_set_text_metadata(profile, key, text);
}

static void merge_metadata(struct merger *merger)
{
    // One profile's pattern must not prune the stacks of another when the result is read.
    struct profile *profile = &merger->profile;
    bool prune_alike = str_equal(profile_text_metadata(profile, META_DROP_FRAMES),
                                 profile_text_metadata(merger->from, META_DROP_FRAMES)) &&
                       str_equal(profile_text_metadata(profile, META_KEEP_FRAMES),
                                 profile_text_metadata(merger->from, META_KEEP_FRAMES));
    VEC_EACH (entry, &merger->from->metadata)
        merge_metadata_entry(merger, entry);
    if (profile_has_estimated_stacks(merger->from))
        profile_set_text_metadata(profile, STR(META_CALL_GRAPH), STR(CALL_GRAPH_ESTIMATED));
    if (merger->run_count && !prune_alike)
        profile_set_text_metadata(profile, STR(META_DROP_FRAMES), STR(""));
}

// Returns, by metric of the result, whether one of `from` adds to it. The caller frees the array.
static bool *find_claimed_metrics(const struct merger *merger)
{
    bool *is_claimed = NEW(bool, merger->profile.samples.metrics.len);
    VEC_EACH (id, &merger->metrics)
        if (*id != NO_ID)
            is_claimed[*id] = true;
    if (merger->also_to_default != NO_ID)
        is_claimed[merger->profile.samples.default_metric] = true;
    return is_claimed;
}

// The same number for metrics with the same unit and name.
static uint32_t metric_key(struct intern_table *keys, const struct profile *profile, uint32_t id,
                           bool by_common_name)
{
    const struct metric *metric = &profile->samples.metrics.items[id];
    struct str name = profile_string(profile, metric->name);
    uint32_t parts[2];
    parts[0] = intern_add(keys, by_common_name ? metric_common_name(name) : name);
    parts[1] = intern_add(keys, profile_string(profile, metric->unit));
    return intern_add_array(keys, parts, COUNT_OF(parts), sizeof *parts);
}

// Pairs each metric of `from` with the result's first free one that has the same unit and name.
static void match_metrics(struct merger *merger, uint32_t only, bool by_common_name)
{
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    CLEANUP(id_list_deinit) id_list first_free = {0}; // by key
    AUTO_FREE uint32_t *next_free = NEW(uint32_t, merger->profile.samples.metrics.len);
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    for (uint32_t other = (uint32_t)merger->profile.samples.metrics.len; other--;) {
        if (is_claimed[other])
            continue;
        uint32_t key = metric_key(&keys, &merger->profile, other, by_common_name);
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
    uint32_t wanted = merger->profile.samples.default_metric;
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    if (is_claimed[wanted])
        return NULL;
    TRY(profile_match_metric(merger->from, profile_metric_kind(&merger->profile, wanted),
                             was_asked_for, &id));
    if (merger->metrics.items[id] == NO_ID)
        merger->metrics.items[id] = wanted;
    else
        merger->also_to_default = id;
    return NULL;
}

static void note_lacking_metrics(const struct merger *merger, size_t shared,
                                 struct warnings *warnings)
{
    const struct profile *profile = &merger->profile;
    AUTO_FREE bool *is_claimed = find_claimed_metrics(merger);
    for (uint32_t id = 0; merger->run_count && id < profile->samples.metrics.len; id++)
        if (id >= shared || !is_claimed[id])
            warnings_add(warnings, WARNING_NOTE, "%s the metric %s, which counts as 0 %s",
                         id < shared ? "it lacks" : "the inputs before it lack",
                         profile_string(profile, profile->samples.metrics.items[id].name).ptr,
                         id < shared ? "here" : "there");
}

static struct error *merge_metrics(struct merger *merger, uint32_t only, struct warnings *warnings)
{
    const struct profile *from = merger->from;
    struct sample_table *samples = &merger->profile.samples;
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
            ids[id] = profile_add_metric(&merger->profile, profile_string(from, metrics[id].name),
                                         profile_string(from, metrics[id].unit));
    for (uint32_t id = 0; id < merger->metrics.len; id++) {
        if (ids[id] == NO_ID)
            continue;
        uint32_t counter = metrics[id].counter == NO_ID ? NO_ID : ids[metrics[id].counter];
        struct metric *metric = &samples->metrics.items[ids[id]];
        metric->counter = ids[id] >= shared || metric->counter == counter ? counter : NO_ID;
    }
    if (!merger->run_count && merger->metrics.len) {
        uint32_t before = merger->from->samples.before_metric;
        samples->default_metric = ids[own_default];
        samples->before_metric = before == NO_ID ? NO_ID : ids[before];
    }
    note_lacking_metrics(merger, shared, warnings);
    return NULL;
}

struct error *merger_begin(struct merger *merger, const struct profile *from, uint32_t metric,
                           struct warnings *warnings)
{
    merger->from = from;
    merger->profile.limits = from->limits;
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
        if (profile_module_fault(from, id) != MODULE_VALID)
            profile_set_module_fault(&merger->profile, merger->modules.items[id],
                                     profile_module_fault(from, id));
    }
    TRY(merge_metrics(merger, metric, warnings));
    merge_metadata(merger);
    excerpts_add_all(&merger->profile.excerpts, &from->excerpts);

    struct profile *profile = &merger->profile;
    int64_t start_ns = from->samples.start_ns;
    if (start_ns != NO_TIME &&
        (profile->samples.start_ns == NO_TIME || start_ns < profile->samples.start_ns))
        profile->samples.start_ns = start_ns;
    if (!profile->default_root)
        profile->default_root = merger_string(merger, from->default_root);
    profile->format = from->format;
    profile->if_no_lines = from->if_no_lines;
    profile->is_complete &= from->is_complete;
    merger->run_count++;
    return NULL;
}

// `depths` of NULL is all.
uint32_t merger_part_of_location(struct merger *merger, uint32_t location, const id_list *depths)
{
    struct location copy = merger->from->code.locations.items[location];
    struct frame_list frames = profile_frames(merger->from, copy.frames);
    merger->frames.len = 0;
    for (size_t i = 0; frames.len && i < (depths ? depths->len : frames.len); i++) {
        struct frame frame = frames.items[depths ? depths->items[i] : i];
        frame.function = merger_string(merger, frame.function);
        frame.system_name = merger_string(merger, frame.system_name);
        frame.file = merger_string(merger, frame.file);
        VEC_PUSH(&merger->frames, frame);
    }
    copy.module = merger->modules.items[copy.module];
    copy.frames = profile_add_frames(&merger->profile, merger->frames.items, merger->frames.len);
    return profile_add_location(&merger->profile, copy);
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
            stacks_push(&merger->profile.stacks, merged, merger_location(merger, nodes[node].item));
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
    stacks_extend_in_step(&merger->profile.stacks, chains, count);
    const struct stack_node *merged = merger->profile.stacks.nodes.items;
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
    struct label_set labels = profile_labels(merger->from, set);
    merger->labels.len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        struct label label = labels.items[i];
        label.key = merger_string(merger, label.key);
        label.text = merger_string(merger, label.text);
        label.unit = merger_string(merger, label.unit);
        VEC_PUSH(&merger->labels, label);
    }
    return *id = profile_add_labels(&merger->profile, merger->labels.items, merger->labels.len);
}

static void add_value(struct profile *profile, uint32_t row, uint32_t metric,
                      const struct metric *from, size_t from_row)
{
    if (from->is_float)
        profile_add_float(profile, row, metric, metric_value(from, from_row).floating);
    else
        profile_add_integer(profile, row, metric, metric_value(from, from_row).integer);
}

void merger_add_row(struct merger *merger, size_t row, uint32_t stack)
{
    const struct sample_table *samples = &merger->from->samples;
    struct profile *profile = &merger->profile;
    uint32_t labels = merger_labels(merger, samples->label_sets.items[row]);
    int64_t time_ns = samples_time(samples, row);
    uint32_t new_row = time_ns == NO_TIME && merger->sums
                           ? profile_add_summed_sample(profile, stack, labels)
                           : profile_add_sample(profile, stack, labels, time_ns);
    for (size_t id = 0; id < merger->metrics.len; id++) {
        const struct metric *metric = &samples->metrics.items[id];
        if (merger->metrics.items[id] != NO_ID)
            add_value(profile, new_row, merger->metrics.items[id], metric, row);
        if (id == merger->also_to_default)
            add_value(profile, new_row, profile->samples.default_metric, metric, row);
    }
}
