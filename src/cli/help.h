// Prints help. Its text comes from the tables of commands, options and formats, so a new row in one
// of those shows up here by itself.
#pragma once

#include "base/buffer.h"
#include "cli/commands/command.h"

extern const char help_first_examples[]; // of the overview, a line each

void help_print_overview(struct buffer *text);
void help_print_command(struct buffer *text, const struct command *command, bool with_all_options);
