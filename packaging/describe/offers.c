#include "offers.h"

#include "base/memory.h"
#include "formats/format.h"

static const struct option_spec versus = {"vs", .help = "the inputs after this are the new side"};

static bool takes_value(const struct option_group *group, const struct option_spec *spec,
                        size_t settings_size, const char *value)
{
    AUTO_FREE char *settings = memory_new(1, settings_size);
    if (group->init)
        group->init(settings);
    struct error *err = spec->set(spec, settings + spec->offset, value);
    bool is_taken = !err;
    error_free(err);
    if (group->deinit)
        group->deinit(settings);
    return is_taken;
}

static enum value_kind kind_of(const char *argument)
{
    if (!argument)
        return VALUE_NONE;
    if (!strcmp(argument, "DIR"))
        return VALUE_FOLDER;
    return strcmp(argument, "FILE") ? VALUE_TEXT : VALUE_FILE;
}

static void offers_add_group(offer_list *offers, const struct option_group *group,
                             size_t settings_size)
{
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        CLEANUP(buffer_deinit) struct buffer choices = {0};
        for (const char *const *word = spec->words; word && *word; word++)
            buffer_printf(&choices, "%s%s", choices.len ? " " : "", *word);
        // Some formats are only read and some only written; the option itself knows which.
        if (spec->argument && !strcmp(spec->argument, "FORMAT"))
            for (const struct format *const *format = formats; *format; format++)
                if (takes_value(group, spec, settings_size, (*format)->name))
                    buffer_printf(&choices, "%s%s", choices.len ? " " : "", (*format)->name);
        VEC_PUSH(offers, {spec, choices.len ? VALUE_CHOICE : kind_of(spec->argument),
                          memory_printf("%s", buffer_c_str(&choices))});
    }
}

offer_list offers_of(const struct command *command)
{
    offer_list offers = {0};
    for (const struct option_use *use = command->options; use->group; use++)
        offers_add_group(&offers, use->group, command->settings_size);
    offers_add_group(&offers, &common_option_group, sizeof(struct common_options));
    if (command->forms & TAKES_VERSUS)
        VEC_PUSH(&offers, {&versus, VALUE_NONE, memory_printf("%s", "")});
    return offers;
}

void offers_deinit(offer_list *offers)
{
    VEC_EACH (offer, offers)
        free(offer->choices);
    VEC_FREE(offers);
}
