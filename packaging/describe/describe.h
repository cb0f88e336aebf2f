// Makes the manual pages and the shell completions while scorch is built. They come from the tables
// of commands, options and formats, so they always match the program.
#pragma once

#include "base/buffer.h"
#include "cli/commands/command.h"

void manual_print_overview(struct buffer *page);
void manual_print_command(struct buffer *page, const struct command *command);

void completion_print_bash(struct buffer *script);
void completion_print_zsh(struct buffer *script);
void completion_print_fish(struct buffer *script);

enum value_kind { VALUE_NONE, VALUE_TEXT, VALUE_CHOICE, VALUE_FILE, VALUE_FOLDER };

// What a shell should offer as the value of an option.
struct offer {
    const struct option_spec *spec;
    enum value_kind kind;
    char *choices; // joined by spaces; empty unless it is a choice
};

typedef VEC(struct offer) offer_list;

offer_list offers_of(const struct command *command);
void offers_deinit(offer_list *offers);

// The words that may come first after the command's name, joined by spaces. Most have none.
char *subcommands_of(const struct command *command);
