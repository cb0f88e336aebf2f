#include "profile/labels.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/vec.h"
#include "profile/profile.h"

// Up to this many, inserting each in its place is the quickest way to sort them.
enum { FEW_LABELS = 32 };

void label_tables_deinit(struct label_tables *tables)
{
    intern_deinit(&tables->sets);
    VEC_FREE(&tables->keys);
    index_deinit(&tables->key_index);
    VEC_FREE(&tables->scratch);
}

static bool profile_needs_key(const struct profile *profile, struct str key)
{
    // How a Java name is spelled depends on its thread's name.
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
