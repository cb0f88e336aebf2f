#include "formats/common/process_frames.h"

#include "text/secrets.h"

// Returns `name` itself unless it quotes a command with a secret.
static uint32_t mask_name(struct profile *profile, uint32_t name)
{
    struct str text = profile_string(profile, name);
    const char *quote = str_starts_with(text, "process ") ? str_find(text, ":\"") : NULL;
    if (!quote)
        return name;
    struct str command = str_between(quote + 2, str_end(text));
    bool is_closed = str_ends_with(command, "\"");
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    buffer_add(&masked, str_between(text.ptr, command.ptr));
    secrets_mask_text(&masked, str_drop_last(command, is_closed), MASK_SECRETS);
    buffer_add_text(&masked, is_closed ? "\"" : "");
    return profile_intern(profile, buffer_str(&masked));
}

void profile_mask_process_frames(struct profile *profile)
{
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        if (frames.len != 1)
            continue;
        struct frame frame = frames.items[0];
        frame.function = mask_name(profile, frame.function);
        if (frame.function == frames.items[0].function)
            continue;
        frame.system_name = 0;
        location->frames = profile_add_frames(profile, &frame, 1);
    }
}
