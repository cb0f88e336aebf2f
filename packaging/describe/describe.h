// Manual pages and shell completions, made from the tables of commands, options and formats.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void manual_print_overview(struct buffer *page);
void manual_print_command(struct buffer *page, const struct command *command);

void completion_print_bash(struct buffer *script);
void completion_print_zsh(struct buffer *script);
void completion_print_fish(struct buffer *script);
