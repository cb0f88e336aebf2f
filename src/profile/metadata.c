#include "profile/metadata.h"

#include "base/hash.h"
#include "profile/profile.h"

static struct metadata_entry *facts_find(const struct profile *profile, uint32_t key,
                                         struct index_probe *probe)
{
    *probe = index_probe(&profile->metadata_index, hash_integer(key));
    for (uint32_t id; index_next(&profile->metadata_index, probe, &id);)
        if (profile->metadata.items[id].key == key)
            return &profile->metadata.items[id];
    return NULL;
}

static void profile_set_metadata(struct profile *profile, struct str key,
                                 struct metadata_entry fact)
{
    fact.key = profile_intern(profile, key);
    struct index_probe probe;
    struct metadata_entry *known = facts_find(profile, fact.key, &probe);
    if (known) {
        *known = fact;
        return;
    }
    index_insert(&profile->metadata_index, &probe, profile->metadata.len);
    VEC_PUSH(&profile->metadata, fact);
}

void profile_set_text_metadata(struct profile *profile, struct str key, struct str text)
{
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
    return facts_find(profile, intern_find(&profile->strings, key), &probe);
}

bool profile_has_estimated_stacks(const struct profile *profile)
{
    const struct metadata_entry *method = profile_find_metadata(profile, STR(META_CALL_GRAPH));
    return method && str_is(profile_string(profile, method->text), CALL_GRAPH_ESTIMATED);
}
