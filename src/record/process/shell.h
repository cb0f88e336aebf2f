// Handles commands that are given as one string, the way that a POSIX shell reads them.
//
// A command is split into words to find out whether it needs a shell at all. One that doesn't is
// run directly, which keeps the shell's start-up out of the measurements. Words can also be quoted,
// and put into the command line of another profiler.
//
// The shell is bash where that is installed, because dash misreads `&>` and tells only how the last
// command of a pipeline ended. Under bash, a command that fails anywhere in a pipeline fails the
// whole, unless it was ended by SIGPIPE, as in `yes | head`.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// All zeros is empty.
struct shell_command {
    VEC(char *) words;  // without their quotes; operators only part them; a NULL follows the last
    size_t assignments; // how many of the first words are NAME=VALUE
    bool is_plain;      // the words are all that there is to it
    bool has_pipeline;
    bool goes_on_after_pipeline; // with commands that may depend on its status
};

void shell_command_parse(struct shell_command *command, const char *text);
void shell_command_deinit(struct shell_command *command);

// Whether it can't be run by an exec of its words.
bool shell_command_needs_shell(const struct shell_command *command);

// The words of a program that runs `text` in a shell. All zeros is safe to deinit.
struct shell_call {
    char *words[5];     // they end with NULL
    char *described[4]; // likewise: the same for a reader, without the checks of pipelines
    char *script;
};

// Borrows `text`.
void shell_call_init(struct shell_call *call, const char *text);

// The same, but bash also ends at a command that it can't find or run, as in `./missing; work`,
// unless the text tests for that. It may take one more process, so it is not for measured runs.
void shell_call_init_wary(struct shell_call *call, const char *text);
void shell_call_deinit(struct shell_call *call);

// Adds words that end with NULL, so that a shell reads each of them as it is.
void shell_quote_words(struct buffer *line, char *const *words);

// A template is a shell command in which {out} stands for a file and {cmd} for a command.
MUST_CHECK struct error *template_check(const char *template);
void template_fill(const char *template, const char *out, const char *command, struct buffer *line);

// Whether the profiler would start the command as a program, just as it is written. If so, the
// command does the same when it is run alone. Not so for `node --cpu-prof {cmd}` with a script's
// name.
bool template_runs_program(const char *template, const char *command);
