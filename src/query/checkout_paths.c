#include "query/checkout_paths.h"

#include "base/buffer.h"

// A root can stand anywhere, as in "file:///root/app.js" or "run (/root/app.rb)".
static uint32_t without_root(struct profile *profile, struct str root, uint32_t string)
{
    struct str text = profile_string(profile, string);
    const char *found = memmem(text.ptr, text.len, root.ptr, root.len);
    if (!found)
        return string;
    CLEANUP(buffer_deinit) struct buffer shorter = {0};
    buffer_add(&shorter, str_between(text.ptr, found));
    buffer_add(&shorter, str_between(found + root.len, str_end(text)));
    return profile_intern(profile, buffer_str(&shorter));
}

static void drop_from_frames(struct profile *profile, struct str root)
{
    VEC(struct frame) moved = {0};
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        moved.len = 0;
        for (size_t i = 0; i < frames.len; i++) {
            VEC_PUSH(&moved, frames.items[i]);
            VEC_LAST(&moved).file = without_root(profile, root, frames.items[i].file);
            VEC_LAST(&moved).function = without_root(profile, root, frames.items[i].function);
        }
        location->frames = profile_add_frames(profile, moved.items, moved.len);
    }
    VEC_FREE(&moved);
}

// The working tree may have other text at that path, which the excerpts' digests will show.
static void drop_from_excerpts(struct profile *profile, struct str root)
{
    struct excerpts moved = {0};
    for (size_t i = 0; i < excerpts_count(&profile->excerpts); i++) {
        struct excerpt excerpt = excerpts_get(&profile->excerpts, i);
        uint32_t path = without_root(profile, root, profile_intern(profile, excerpt.path));
        excerpt.path = profile_string(profile, path);
        excerpts_add(&moved, excerpt);
    }
    excerpts_deinit(&profile->excerpts);
    profile->excerpts = moved;
}

void profile_drop_checkout_roots(struct profile *profile)
{
    for (struct str rest = profile_text_metadata(profile, META_ALIASES); rest.len;) {
        struct str root = str_take_until(&rest, '\n');
        if (!str_starts_with(root, "/"))
            continue;
        VEC_EACH (module, &profile->code.modules)
            module->path = without_root(profile, root, module->path);
        drop_from_frames(profile, root);
        drop_from_excerpts(profile, root);
    }
}
