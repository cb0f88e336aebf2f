// Help, made from the tables of commands, options and formats.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

extern const char help_first_examples[]; // of the overview, a line each

void help_print_overview(struct buffer *text);
void help_print_command(struct buffer *text, const struct command *command);
