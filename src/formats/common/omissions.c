#include "formats/common/omissions.h"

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
    VEC_EACH (fact, &profile->metadata) {
        if (!str_list_has(held_keys, profile_string(profile, fact->key))) {
            add_named(omissions, "facts such as ", fact->key);
            break;
        }
    }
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
