// What a shell should offer for each of a command's options.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

enum value_kind { VALUE_NONE, VALUE_TEXT, VALUE_CHOICE, VALUE_FILE, VALUE_FOLDER };

struct offer {
    const struct option_spec *spec;
    enum value_kind kind;
    char *choices; // joined by spaces; empty unless it is a choice
};

typedef VEC(struct offer) offer_list;

offer_list offers_of(const struct command *command);
void offers_deinit(offer_list *offers);
