#include "formats/common/export.h"

#include "base/memory.h"
#include "text/secrets.h"

static bool has_value(const struct profile *profile, uint32_t metric, size_t row)
{
    if (metric == NO_ID)
        return false;
    const struct metric *column = &profile->samples.metrics.items[metric];
    return !value_is_zero(metric_value(column, row), column->is_float);
}

// Returns the place in `threads` of the one that a label set names.
static uint32_t find_or_add_thread(const struct profile *profile, uint32_t set,
                                   struct intern_table *keys, export_thread_list *threads)
{
    const struct label *labels[] = {profile_find_label(profile, set, STR(LABEL_COMM)),
                                    profile_find_label(profile, set, STR(LABEL_PID)),
                                    profile_find_label(profile, set, STR(LABEL_TID))};
    struct label key[COUNT_OF(labels)] = {0};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (labels[i])
            key[i] = *labels[i];
    uint32_t place = intern_add_array(keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (place == threads->len)
        VEC_PUSH(threads, {labels[0], labels[1], labels[2]});
    return place;
}

static int compare_threads(const void *first, const void *second)
{
    const id_list *a = &((const struct export_thread *)first)->rows;
    const id_list *b = &((const struct export_thread *)second)->rows;
    return a->len != b->len ? COMPARE(b->len, a->len) : COMPARE(a->items[0], b->items[0]);
}

void export_threads(const struct profile *profile, uint32_t metric, uint32_t other,
                    export_thread_list *threads)
{
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    CLEANUP(id_list_deinit) id_list by_set = {0};
    VEC_RESIZE(&by_set, intern_count(&profile->labels.sets), 0xff);
    CLEANUP(id_list_deinit) id_list rows = {0};
    profile_rows_by_time(profile, &rows);
    VEC_EACH (row, &rows) {
        if (!has_value(profile, metric, *row) && !has_value(profile, other, *row))
            continue;
        uint32_t set = profile->samples.label_sets.items[*row];
        if (by_set.items[set] == NO_ID)
            by_set.items[set] = find_or_add_thread(profile, set, &keys, threads);
        VEC_PUSH(&threads->items[by_set.items[set]].rows, *row);
    }
    if (threads->len)
        qsort(threads->items, threads->len, sizeof *threads->items, compare_threads);
    else
        VEC_PUSH(threads, {0}); // viewers open no file without one
}

void export_threads_deinit(export_thread_list *threads)
{
    VEC_EACH (thread, threads)
        VEC_FREE(&thread->rows);
    VEC_FREE(threads);
}

struct frame export_frame(const struct profile *profile, uint32_t location)
{
    struct frame_list frames =
        profile_frames(profile, profile->code.locations.items[location].frames);
    return frames.len ? frames.items[0] : (struct frame){0};
}

bool symbol_may_be_tidied(struct str name)
{
    return str_find_char(name, '(') || str_find_char(name, '"') || str_find_char(name, '\'') ||
           str_find(name, "->");
}

void export_stacks_init(struct export_stacks *stacks, const struct profile *profile,
                        const id_list *item_by_location)
{
    stacks_init(&stacks->table);
    VEC_RESIZE(&stacks->by_stack, profile->stacks.nodes.len, 0);
    uint32_t *ids = stacks->by_stack.items;
    for (size_t id = EMPTY_STACK + 1; id < stacks->by_stack.len; id++) {
        struct stack_node node = profile->stacks.nodes.items[id];
        ids[id] = stacks_push(&stacks->table, ids[node.parent], item_by_location->items[node.item]);
    }
}

void export_stacks_deinit(struct export_stacks *stacks)
{
    stacks_deinit(&stacks->table);
    VEC_FREE(&stacks->by_stack);
}

// In bytes. With ROW_SIZE, the default limit allows a row 64 KiB on average.
enum { ITEM_SIZE = 8, ROW_SIZE = 256 };

static uint64_t *new_stack_sizes(const struct profile *profile, bool has_names)
{
    uint64_t *sizes = NEW(uint64_t, profile->stacks.nodes.len);
    for (size_t id = EMPTY_STACK + 1; id < profile->stacks.nodes.len; id++) {
        struct stack_node node = profile->stacks.nodes.items[id];
        sizes[id] = sizes[node.parent] + ITEM_SIZE;
        if (has_names)
            sizes[id] += profile_string(profile, export_frame(profile, node.item).function).len;
    }
    return sizes;
}

static uint64_t *new_label_sizes(const struct profile *profile)
{
    uint64_t *sizes = NEW(uint64_t, intern_count(&profile->labels.sets));
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        struct label_set labels = profile_labels(profile, set);
        for (size_t i = 0; i < labels.len; i++)
            sizes[set] += ITEM_SIZE + profile_string(profile, labels.items[i].text).len;
    }
    return sizes;
}

static uint64_t leaf_size(const struct profile *profile, uint32_t stack)
{
    if (stack == EMPTY_STACK)
        return 0;
    uint32_t location = profile->stacks.nodes.items[stack].item;
    uint32_t path =
        profile->code.modules.items[profile->code.locations.items[location].module].path;
    return profile_string(profile, export_frame(profile, location).file).len +
           profile_string(profile, path).len;
}

struct error *export_check_size(const struct profile *profile, const id_list *rows,
                                struct row_shape shape, const struct limits *limits)
{
    AUTO_FREE uint64_t *stack_sizes = new_stack_sizes(profile, shape.has_names);
    AUTO_FREE uint64_t *label_sizes = new_label_sizes(profile);
    __uint128_t size = 0;
    VEC_EACH (row, rows) {
        uint32_t stack = profile->samples.stacks.items[*row];
        size += shape.fixed_size + stack_sizes[stack] +
                label_sizes[profile->samples.label_sets.items[*row]];
        if (shape.has_names)
            size += leaf_size(profile, stack);
    }
    return error_at(
        "the samples, written out one by one",
        limits_check_unpacked(limits, ROW_SIZE * rows->len, (uint64_t)MIN(size, UINT64_MAX)));
}

struct error *export_check_has_values(const struct profile *profile, const char *format)
{
    const struct metric *metric = &profile->samples.metrics.items[profile->samples.default_metric];
    if (!value_is_zero(metric->magnitude, metric->is_float))
        return NULL;
    return error_new("every value of %s is zero, so the %s file would have no samples",
                     profile_string(profile, metric->name).ptr, format);
}

bool export_survives_rounding(const struct profile *profile, const struct metric *metric,
                              double factor)
{
    // Other tools know nanoseconds and bytes, which is worth more than a fraction of one is. Shares
    // are shown to a thousandth at best.
    bool is_fine_unit = metric_has_unit(profile, metric, UNIT_NANOSECONDS) ||
                        metric_has_unit(profile, metric, UNIT_BYTES);
    double tolerance = is_fine_unit ? 1e-4 : 1e-6;
    double noise =
        1e-12 * metric->magnitude.floating; // what sums of floats leave, as of 0.1 + 0.2 - 0.3
    if (!metric->is_float)
        return true;
    VEC_EACH (value, &metric->values) {
        double scaled = value->floating * factor;
        if (fabs(value->floating) > noise &&
            fabs(scaled - round(scaled)) > tolerance * fabs(scaled))
            return false;
    }
    return true;
}

bool export_is_time(const struct profile *profile, const struct metric *metric)
{
    return metric_has_unit(profile, metric, UNIT_NANOSECONDS) &&
           value_as_float(metric->magnitude, metric->is_float) < LONGEST_EXPORT_NS &&
           export_survives_rounding(profile, metric, 1);
}

int64_t export_time(const struct profile *profile, size_t row)
{
    int64_t time_ns = samples_time(&profile->samples, row);
    if (time_ns == NO_TIME || __builtin_sub_overflow(time_ns, profile->samples.start_ns, &time_ns))
        return NO_TIME;
    return time_ns;
}

enum { MAX_NAMED = 32 };

static void add_named(struct omissions *omissions, const char *kind, uint32_t name)
{
    if (omissions->named_count++ >= MAX_NAMED)
        return;
    omissions_add(omissions, kind);
    buffer_add(&omissions->list, profile_string(omissions->profile, name));
}

void omissions_add(struct omissions *omissions, const char *what)
{
    buffer_printf(&omissions->list, "%s%s", omissions->list.len ? ", " : "", what);
}

void omissions_add_metrics(struct omissions *omissions, uint32_t held, uint32_t also_held)
{
    const struct sample_table *samples = &omissions->profile->samples;
    for (uint32_t id = 0; id < samples->metrics.len; id++)
        if (id != held && id != also_held)
            add_named(omissions, "metric ", samples->metrics.items[id].name);
}

void omissions_add_labels(struct omissions *omissions, struct str held_keys)
{
    VEC_EACH (label, &omissions->profile->labels.keys)
        if (!str_list_has(held_keys, profile_string(omissions->profile, label->key)))
            add_named(omissions, "label ", label->key);
}

void omissions_add_metadata(struct omissions *omissions, struct str held_keys)
{
    const struct profile *profile = omissions->profile;
    VEC_EACH (entry, &profile->metadata) {
        if (!str_list_has(held_keys, profile_string(profile, entry->key))) {
            add_named(omissions, "facts such as ", entry->key);
            break;
        }
    }
}

void omissions_add_unit(struct omissions *omissions, const struct metric *metric)
{
    if (metric_has_unit(omissions->profile, metric, UNIT_NANOSECONDS) &&
        !export_is_time(omissions->profile, metric))
        omissions_add(omissions, "the unit (the values are nanoseconds)");
}

void omissions_add_code(struct omissions *omissions, unsigned held)
{
    bool has_modules = false, has_addresses = false, has_kinds = false;
    VEC_EACH (location, &omissions->profile->code.locations) {
        has_modules |= location->module != 0;
        has_addresses |= location->address != NO_ADDRESS;
        struct frame_list frames = profile_frames(omissions->profile, location->frames);
        for (size_t i = 0; i < frames.len; i++)
            has_kinds |= (frames.items[i].flags & ~(uint32_t)FRAME_SYMBOL) != 0;
    }
    if (has_modules && !(held & DETAIL_MODULES))
        omissions_add(omissions, "modules");
    if (has_addresses)
        omissions_add(omissions, "addresses");
    if (has_kinds && !(held & DETAIL_FRAME_KINDS))
        omissions_add(omissions, "the kinds of frames");
}

void omissions_end(struct omissions *omissions, const char *format, struct warnings *warnings)
{
    if (omissions->named_count > MAX_NAMED)
        buffer_printf(&omissions->list, " and %zu more", omissions->named_count - MAX_NAMED);
    if (omissions->list.len)
        warnings_add(warnings, WARNING_NOTE, "%s leaves out: %s", format,
                     buffer_c_str(&omissions->list));
    buffer_deinit(&omissions->list);
}

bool export_print_command(const struct profile *profile, struct buffer *text)
{
    const struct metadata_entry *command = profile_find_metadata(profile, STR(META_COMMAND));
    if (command)
        secrets_mask_text(text, profile_string(profile, command->text), MASK_FOR_PUBLICATION);
    return command;
}
