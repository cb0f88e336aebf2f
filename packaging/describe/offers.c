// What a shell should offer for each of a command's options.

#include "describe.h"

#include "base/memory.h"

static const struct option_spec versus = {"vs", .help = "the inputs after this are the new side"};

static enum value_kind kind_of(const char *argument)
{
    if (!argument)
        return VALUE_NONE;
    if (!strcmp(argument, "DIR"))
        return VALUE_FOLDER;
    return strcmp(argument, "FILE") ? VALUE_TEXT : VALUE_FILE;
}

static void offers_add_group(offer_list *offers, const struct option_group *group)
{
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        CLEANUP(buffer_deinit) struct buffer choices = {0};
        option_print_choices(spec, " ", &choices);
        VEC_PUSH(offers, {spec, choices.len ? VALUE_CHOICE : kind_of(spec->argument),
                          memory_printf("%s", buffer_c_str(&choices))});
    }
}

offer_list offers_of(const struct command *command)
{
    offer_list offers = {0};
    for (const struct option_use *use = command->options; use->group; use++)
        offers_add_group(&offers, use->group);
    offers_add_group(&offers, &common_option_group);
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
