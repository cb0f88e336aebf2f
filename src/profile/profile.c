// A profile's life cycle, and its locations, labels and metadata. Its samples are in samples.c.

#include "profile/profile.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/vec.h"
#include "text/secrets.h"

static void location_tables_init(struct location_tables *tables)
{
    *tables = (struct location_tables){0};
    VEC_PUSH(&tables->modules, {0});
}

static void location_tables_deinit(struct location_tables *tables)
{
    VEC_FREE(&tables->modules);
    index_deinit(&tables->module_index);
    VEC_FREE(&tables->module_faults);
    intern_deinit(&tables->frame_lists);
    VEC_FREE(&tables->locations);
    index_deinit(&tables->location_index);
}

uint32_t profile_add_module(struct profile *profile, struct module module)
{
    struct location_tables *tables = &profile->code;
    if (!memcmp(&tables->modules.items[0], &module, sizeof module))
        return 0;
    struct index_probe probe =
        index_probe(&tables->module_index, hash_bytes(&module, sizeof module));
    for (uint32_t id; index_next(&tables->module_index, &probe, &id);)
        if (!memcmp(&tables->modules.items[id], &module, sizeof module))
            return id;
    index_insert(&tables->module_index, &probe, tables->modules.len);
    VEC_PUSH(&tables->modules, module);
    return (uint32_t)tables->modules.len - 1;
}

uint32_t profile_add_frames(struct profile *profile, const struct frame *frames, size_t count)
{
    return intern_add_array(&profile->code.frame_lists, frames, count, sizeof *frames);
}

struct frame_list profile_frames(const struct profile *profile, uint32_t frames)
{
    struct str bytes = intern_get(&profile->code.frame_lists, frames);
    if (!bytes.len)
        return (struct frame_list){0};
    return (struct frame_list){(const void *)bytes.ptr, bytes.len / sizeof(struct frame)};
}

static uint32_t location_intern(struct location_tables *tables, struct location wanted,
                                bool by_frames)
{
    uint64_t hash = hash_integer(wanted.address ^ (uint64_t)wanted.module << 44);
    struct index_probe probe =
        index_probe(&tables->location_index, by_frames ? hash_integer(hash + wanted.frames) : hash);
    for (uint32_t id; index_next(&tables->location_index, &probe, &id);) {
        const struct location *known = &tables->locations.items[id];
        if (known->module == wanted.module && known->address == wanted.address &&
            (!by_frames || known->frames == wanted.frames))
            return id;
    }
    index_insert(&tables->location_index, &probe, tables->locations.len);
    VEC_PUSH(&tables->locations, wanted);
    return (uint32_t)tables->locations.len - 1;
}

uint32_t profile_add_location(struct profile *profile, struct location location)
{
    // The first location at an address is found without its frames, since it may get them later.
    if (location.address != NO_ADDRESS) {
        uint32_t first = location_intern(&profile->code, location, false);
        if (profile->code.locations.items[first].frames == location.frames)
            return first;
    }
    return location_intern(&profile->code, location, true);
}

uint32_t profile_add_frame_location(struct profile *profile, struct frame frame)
{
    return profile_add_location(
        profile, (struct location){0, profile_add_frames(profile, &frame, 1), NO_ADDRESS});
}

uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address)
{
    return location_intern(&profile->code, (struct location){module, 0, address},
                           address == NO_ADDRESS);
}

void profile_set_module_fault(struct profile *profile, uint32_t module, enum module_fault fault)
{
    VEC_RESIZE(&profile->code.module_faults, profile->code.modules.len, MODULE_VALID);
    profile->code.module_faults.items[module] = (uint8_t)fault;
}

enum module_fault profile_module_fault(const struct profile *profile, uint32_t module)
{
    return module < profile->code.module_faults.len ? profile->code.module_faults.items[module]
                                                    : MODULE_VALID;
}

static bool is_jit_map(struct str path)
{
    struct str name = str_base_name(path);
    return str_starts_with(name, "perf-") && str_ends_with(name, ".map") &&
           char_is_digit(name.ptr[strlen("perf-")]);
}

uint32_t module_path_flags(struct str path)
{
    // perf puts the kernel and its modules in brackets, but also these parts of a process.
    static const char *const user_regions[] = {
        "[unknown]", "[vdso",  "[vsyscall]", "[vectors]", "[sigpage]", "[uprobes",
        "[heap]",    "[stack", "[anon",      "[JIT]",     NULL,
    };
    if (is_jit_map(path))
        return FRAME_JIT;
    if (str_starts_with_any(path, user_regions))
        return 0;
    return str_starts_with(path, "[") || str_ends_with(path, "vmlinux") ? FRAME_KERNEL : 0;
}

bool profile_has_kernel_addresses(const struct profile *profile)
{
    VEC_EACH (location, &profile->code.locations)
        if (address_is_of_kernel(location->address))
            return true;
    return false;
}

bool module_is_runtime(struct str path)
{
    static const char *const names[] = {"libc.so", "libc-2", "libpthread", "libstdc++",
                                        "libc++",  "ld-",    "[vdso]",     NULL};
    return str_starts_with_any(str_base_name(path), names);
}

// Up to this many, inserting each in its place is the quickest way to sort them.
enum { FEW_LABELS = 32 };

static void label_tables_deinit(struct label_tables *tables)
{
    intern_deinit(&tables->sets);
    VEC_FREE(&tables->keys);
    index_deinit(&tables->key_index);
    VEC_FREE(&tables->scratch);
}

static bool profile_needs_key(const struct profile *profile, struct str key)
{
    // A thread's name can show that its frames are Java.
    if (profile->needs.all_labels || str_is(key, LABEL_COMM))
        return true;
    for (size_t i = 0; i < profile->needs.label_count; i++)
        if (str_equal(profile->needs.labels[i], key))
            return true;
    return str_list_has(profile_string(profile, profile->default_root), key);
}

static const struct label_key *key_find(const struct label_tables *tables, uint32_t key,
                                        struct index_probe *probe)
{
    *probe = index_probe(&tables->key_index, hash_integer(key));
    for (uint32_t id; index_next(&tables->key_index, probe, &id);)
        if (tables->keys.items[id].key == key)
            return &tables->keys.items[id];
    return NULL;
}

static const struct label_key *profile_add_key(struct profile *profile, uint32_t key)
{
    struct label_tables *tables = &profile->labels;
    struct index_probe probe;
    const struct label_key *known = key_find(tables, key, &probe);
    if (known)
        return known;
    index_insert(&tables->key_index, &probe, tables->keys.len);
    VEC_PUSH(&tables->keys, {key, profile_needs_key(profile, profile_string(profile, key))});
    return &VEC_LAST(&tables->keys);
}

static void labels_sort(struct label *labels, size_t count)
{
    struct keyed_label {
        uint64_t key;
        struct label label;
    };
    AUTO_FREE struct keyed_label *keyed = NEW(struct keyed_label, count);
    for (size_t i = 0; i < count; i++)
        keyed[i] = (struct keyed_label){labels[i].key, labels[i]};
    sort_by_key(keyed, count, sizeof *keyed);
    for (size_t i = 0; i < count; i++)
        labels[i] = keyed[i].label;
}

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count)
{
    __auto_type kept = &profile->labels.scratch;
    kept->len = 0;
    VEC_RESERVE(kept, count);
    for (size_t i = 0; i < count; i++) {
        if (!profile_add_key(profile, labels[i].key)->is_needed)
            continue;
        // Either way of sorting keeps the values of a repeated key in their order.
        size_t at = kept->len++;
        for (; count <= FEW_LABELS && at && kept->items[at - 1].key > labels[i].key; at--)
            kept->items[at] = kept->items[at - 1];
        kept->items[at] = labels[i];
    }
    if (count > FEW_LABELS)
        labels_sort(kept->items, kept->len);
    return intern_add_array(&profile->labels.sets, kept->items, kept->len, sizeof *kept->items);
}

struct label_set profile_labels(const struct profile *profile, uint32_t set)
{
    struct str bytes = intern_get(&profile->labels.sets, set);
    if (!bytes.len)
        return (struct label_set){0};
    return (struct label_set){(const void *)bytes.ptr, bytes.len / sizeof(struct label)};
}

struct label_set labels_with_key(struct label_set labels, uint32_t key)
{
    size_t first = 0, end = labels.len;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (labels.items[middle].key < key)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < labels.len && labels.items[end].key == key)
        end++;
    return first < end ? (struct label_set){labels.items + first, end - first}
                       : (struct label_set){0};
}

const struct label *profile_find_label(const struct profile *profile, uint32_t set, struct str key)
{
    struct label_set labels = profile_labels(profile, set);
    for (size_t i = 0; i < labels.len; i++)
        if (str_equal(profile_string(profile, labels.items[i].key), key))
            return &labels.items[i];
    return NULL;
}

bool profile_has_label_key(const struct profile *profile, struct str key)
{
    struct index_probe probe;
    return key_find(&profile->labels, intern_find(&profile->strings, key), &probe) != NULL;
}

void label_print(const struct profile *profile, const struct label *label, struct buffer *buffer)
{
    if (label->is_number)
        value_print(buffer, (union value){.integer = label->number}, false);
    else
        buffer_add(buffer, profile_string(profile, label->text));
}

static struct metadata_entry *metadata_find(const struct profile *profile, uint32_t key,
                                            struct index_probe *probe)
{
    *probe = index_probe(&profile->metadata_index, hash_integer(key));
    for (uint32_t id; index_next(&profile->metadata_index, probe, &id);)
        if (profile->metadata.items[id].key == key)
            return &profile->metadata.items[id];
    return NULL;
}

static void profile_set_metadata(struct profile *profile, struct str key,
                                 struct metadata_entry entry)
{
    entry.key = profile_intern(profile, key);
    struct index_probe probe;
    struct metadata_entry *known = metadata_find(profile, entry.key, &probe);
    if (known) {
        *known = entry;
        return;
    }
    index_insert(&profile->metadata_index, &probe, profile->metadata.len);
    VEC_PUSH(&profile->metadata, entry);
}

void profile_set_text_metadata(struct profile *profile, struct str key, struct str text)
{
    // Command lines come here from every reader, and profilers also put them in their comments.
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    if (str_is(key, META_COMMAND) || str_is(key, META_COMMENTS)) {
        secrets_mask_text(&masked, text, MASK_SECRETS);
        text = buffer_str(&masked);
    }
    profile_set_metadata(profile, key,
                         (struct metadata_entry){.text = profile_intern(profile, text)});
}

void profile_set_number_metadata(struct profile *profile, struct str key, int64_t number,
                                 struct str unit)
{
    profile_set_metadata(profile, key,
                         (struct metadata_entry){.number = number,
                                                 .unit = profile_intern(profile, unit),
                                                 .is_number = true});
}

const struct metadata_entry *profile_find_metadata(const struct profile *profile, struct str key)
{
    struct index_probe probe;
    return metadata_find(profile, intern_find(&profile->strings, key), &probe);
}

struct str profile_text_metadata(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return profile_string(profile, entry ? entry->text : 0);
}

bool profile_has_estimated_stacks(const struct profile *profile)
{
    return str_is(profile_text_metadata(profile, META_CALL_GRAPH), CALL_GRAPH_ESTIMATED);
}

static void sample_table_init(struct sample_table *table)
{
    *table = (struct sample_table){
        .before_metric = NO_ID, .start_ns = NO_TIME, .first_ns = NO_TIME, .last_ns = NO_TIME};
}

static void sample_table_deinit(struct sample_table *table)
{
    VEC_FREE(&table->stacks);
    VEC_FREE(&table->label_sets);
    VEC_FREE(&table->times_ns);
    lazy_index_deinit(&table->row_index);
    VEC_EACH (metric, &table->metrics)
        VEC_FREE(&metric->values);
    VEC_FREE(&table->metrics);
}

void profile_init(struct profile *profile, const struct profile_needs *needs)
{
    *profile = (struct profile){.needs = *needs,
                                .limits = &default_limits,
                                .is_complete = true,
                                .system.needs = needs->system};
    location_tables_init(&profile->code);
    stacks_init(&profile->stacks);
    sample_table_init(&profile->samples);
}

void profile_deinit(struct profile *profile)
{
    intern_deinit(&profile->strings);
    location_tables_deinit(&profile->code);
    stacks_deinit(&profile->stacks);
    label_tables_deinit(&profile->labels);
    sample_table_deinit(&profile->samples);
    VEC_FREE(&profile->metadata);
    index_deinit(&profile->metadata_index);
    system_deinit(&profile->system);
    excerpts_deinit(&profile->excerpts);
    *profile = (struct profile){0};
}

void profile_end_filling(struct profile *profile)
{
    lazy_index_deinit(&profile->samples.row_index);
    index_deinit(&profile->stacks.branches);
    profile->stacks.is_unindexed = true;
    system_end_filling(&profile->system);
}

static bool are_strings(const struct profile *profile, uint32_t first, uint32_t second)
{
    return MAX(first, second) < intern_count(&profile->strings);
}

static bool code_is_valid(const struct profile *profile)
{
    const struct location_tables *code = &profile->code;
    bool valid = true;
    VEC_EACH (module, &code->modules)
        valid &= are_strings(profile, module->path, module->build_id);
    for (uint32_t list = 0; list < intern_count(&code->frame_lists); list++) {
        struct frame_list frames = profile_frames(profile, list);
        for (size_t i = 0; i < frames.len; i++)
            valid &= are_strings(profile, frames.items[i].function, frames.items[i].file) &&
                     are_strings(profile, frames.items[i].system_name, 0);
    }
    VEC_EACH (location, &code->locations)
        valid &= location->module < code->modules.len &&
                 location->frames < intern_count(&code->frame_lists);
    for (size_t id = 1; id < profile->stacks.nodes.len; id++)
        valid &= profile->stacks.nodes.items[id].parent < id &&
                 profile->stacks.nodes.items[id].item < code->locations.len;
    return valid;
}

static bool labels_are_valid(const struct profile *profile)
{
    bool valid = true;
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        struct label_set labels = profile_labels(profile, set);
        for (size_t i = 0; i < labels.len; i++)
            valid &= are_strings(profile, labels.items[i].key, labels.items[i].text) &&
                     are_strings(profile, labels.items[i].unit, 0);
    }
    return valid;
}

static bool samples_are_valid(const struct profile *profile)
{
    const struct sample_table *samples = &profile->samples;
    size_t rows = samples->stacks.len;
    if (samples->label_sets.len != rows ||
        samples->times_ns.len != (profile->needs.events ? rows : 0))
        return false;
    bool valid = !samples->metrics.len || samples->default_metric < samples->metrics.len;
    for (size_t row = 0; row < rows; row++)
        valid &= samples->stacks.items[row] < profile->stacks.nodes.len &&
                 samples->label_sets.items[row] < intern_count(&profile->labels.sets);
    VEC_EACH (metric, &samples->metrics)
        valid &= are_strings(profile, metric->name, metric->unit) && metric->values.len <= rows &&
                 (metric->counter == NO_ID || metric->counter < samples->metrics.len);
    return valid;
}

bool profile_is_valid(const struct profile *profile)
{
    bool valid = are_strings(profile, profile->default_root, 0);
    VEC_EACH (entry, &profile->metadata)
        valid &=
            are_strings(profile, entry->key, entry->text) && are_strings(profile, entry->unit, 0);
    return valid && code_is_valid(profile) && labels_are_valid(profile) &&
           samples_are_valid(profile) && system_is_valid(&profile->system);
}
