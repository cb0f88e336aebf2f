// What a shell should offer for a command's subcommands, and for each of its options.

#include "describe.h"

#include <ctype.h>

#include "base/memory.h"

static const struct option_spec versus = {"vs", .help = "the inputs after this are the new side"};

static enum value_kind kind_of(const char *argument)
{
    if (!argument)
        return VALUE_NONE;
    if (!strcmp(argument, "DIR"))
        return VALUE_FOLDER;
    bool is_file = !strcmp(argument, "FILE") || !strcmp(argument, "PATH") ||
                   !strcmp(argument, "WHERE"); // a store, most often a file
    return is_file ? VALUE_FILE : VALUE_TEXT;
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

// In a usage, all that the user must fill in is in capitals.
char *subcommands_of(const struct command *command)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (struct str rest = str_of(command->usage), word; (word = str_take_word(&rest)).len;)
        if (islower(*word.ptr))
            buffer_printf(&names, "%s%.*s", names.len ? " " : "", STR_ARGS(word));
    return memory_printf("%s", buffer_c_str(&names));
}
