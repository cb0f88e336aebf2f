// Handles commands that are given as one string, the way that a POSIX shell reads them.
//
// A command is split into words to find out whether it needs a shell at all. One that doesn't is
// run directly, which keeps the shell's start-up out of the measurements. Words can also be quoted,
// and put into the command line of another profiler.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// All zeros is empty.
struct shell_command {
    VEC(char *) words;  // without their quotes; operators only part them; a NULL follows the last
    size_t assignments; // how many of the first words are NAME=VALUE
    bool is_plain;      // the words are all that there is to it
};

void shell_command_parse(struct shell_command *command, const char *text);
void shell_command_deinit(struct shell_command *command);

// Whether it can't be run by an exec of its words.
bool shell_command_needs_shell(const struct shell_command *command);

// The initializer of a program's words, for an array of SHELL_WORDS.
#define SHELL_RUNNING(text) "/bin/sh", "-c", (char *)(text), NULL
enum { SHELL_WORDS = 4 };

// Adds words that end with NULL, so that a shell reads each of them as it is.
void shell_quote_words(struct buffer *line, char *const *words);

// A template is a shell command in which {out} stands for a file and {cmd} for a command.
MUST_CHECK struct error *template_check(const char *template);
void template_fill(const char *template, const char *out, const char *command, struct buffer *line);
