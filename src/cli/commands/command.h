// The table of commands, and what each is given when it runs.
//
// A command is a row with its help, its groups of options and a function. main parses the options
// into the command's settings, and calls the function with an invocation. The function checks that
// the options go together, calls the layers below, and prints the result. Help, manual pages and
// completions are made from the same rows.
#pragma once

#include <stdbool.h>

#include "base/context.h"
#include "base/error.h"
#include "cli/options/parser.h"
#include "io/output.h"

struct format;

enum exit_status {
    EXIT_DONE = 0,
    EXIT_GATE_TRIPPED = 1,
    EXIT_ERROR = 2,
    EXIT_RECORDING_FAILED = 125, // any lower one could be the recorded command's
};

// The options that every command takes.
struct common_options {
    const char *output; // NULL for standard output
    bool is_strict, is_quiet;
    bool wants_help, wants_all_help, wants_version;
};

extern const struct option_group common_option_group;
extern const char *const setting_option_names[]; // by enum setting

struct invocation {
    struct common_options common;
    struct arguments arguments;
    char *const *words; // the whole command line, from the command's name; ends with NULL
    struct limits limits;
    const char *store;      // as the user named it, or NULL
    struct context context; // its warnings are those not yet printed
    int exit_status;        // if the command returns no error
    int error_status;       // if it does
};

struct command {
    const char *name;
    const char *summary;              // a few words, for the list of commands
    const char *usage;                // what follows the name
    const char *description;          // whole sentences, wrapped when printed
    const char *examples;             // printed as they are
    const char *usual_options;        // names with commas, to which short help keeps; or NULL
    unsigned forms;                   // enum argument_form
    int error_status;                 // after an error; 0 for EXIT_ERROR
    size_t settings_size;             // of the struct that `options` fill and `run` gets
    const struct option_use *options; // ends with an empty row
    struct error *(*run)(void *settings, struct invocation *invocation);
};

// Ends with NULL.
extern const struct command *const commands[];

// Prints the warnings so far. Fails under --strict if one of them is of a loss.
MUST_CHECK struct error *invocation_report(struct invocation *invocation);

// Reports the warnings so far, and then opens -o's file or standard output. Output that is not for
// a terminal names a `fallback` file, which is written instead, with a note. Other output gives
// NULL. Fails if the file is one that must not be replaced; see load/overwrite.h.
MUST_CHECK struct error *invocation_open_output(struct invocation *invocation, const char *fallback,
                                                struct output *output);

// The same for an output that is a profile, and so may replace another in its format.
MUST_CHECK struct error *invocation_open_profile(struct invocation *invocation,
                                                 const struct format *format,
                                                 struct output *output);

// Before a program is recorded: fails if -o's file can't be written or must not be, as when one of
// the program's words names it.
MUST_CHECK struct error *invocation_check_output(const struct invocation *invocation,
                                                 char *const *words);

// Whether -o's name has the extension, or that of an HTML page.
bool output_is_named(const struct invocation *invocation, const char *extension);
bool output_is_page(const struct invocation *invocation);

// Lets colours through if this output should have them, and says whether it should. From then on,
// users' text must be made printable before it is added.
bool output_use_colour(struct output *output);
