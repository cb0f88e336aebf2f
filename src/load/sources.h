// Turns what a user names into a list of sources to read.
//
// A name can be a file, "-" for standard input, or a folder, which stands for the profiles in it.
// "store:QUERY" stands for the runs that the query chooses from a store. A command can also be
// recorded on the spot, into a source that exists only in memory. The code that loads profiles sees
// only the list, and so treats all of these alike.
//
// Backups that come in with a folder or a shell's pattern are left out (see load/backups.h), and no
// source may be the file that the command is about to write.
#pragma once

#include <sys/stat.h>

#include "base/memory.h"
#include "formats/format.h"
#include "io/source.h"
#include "record/recorder.h"

// A zeroed struct is an empty list. It owns its sources, with their names and descriptors.
struct source_list {
    VEC(const struct source *) list;
    bool has_standard_input;
    struct arena arena;
    VEC(int) descriptors;
    VEC(const char *) backups; // the names of those that were left out
    bool has_output;
    struct stat output;

    // The caller may set these two before any source is found.
    const char *store_name; // for store_open
    bool wants_sum;         // so a store may give the sum of its runs in their place

    struct store *store; // once a query has needed it
    VEC(struct stored_choice *) choices;
};

#define STANDARD_INPUT_READ_TWICE "standard input ('-') can be read only once"

void source_list_deinit(struct source_list *sources);

// Says which file the command will write, before any source is found. NULL or "-" is standard
// output.
void source_list_set_output(struct source_list *sources, const char *path);

// Adds a file, or standard input for "-", without looking at it. The path is copied.
void source_list_add_path(struct source_list *sources, const char *path);

// Whether it is "store:QUERY". A file of such a name is "./store:QUERY".
bool name_is_query(const char *name);

// Adds the files that `count` names stand for. A folder gives its profiles in the order of their
// names; if `format` isn't NULL, every file in it counts as one. With no names at all, the source
// is standard input if that is a pipe or a file, or else profile.scorch, or else perf.data.
MUST_CHECK struct error *source_list_find(struct source_list *sources, const char *const *names,
                                          size_t count, const struct format *format,
                                          struct warnings *warnings);

// Records the request's program into memory, and adds that recording under the program's name. The
// request's path is ignored.
MUST_CHECK struct error *source_list_record(struct source_list *sources,
                                            struct record_request request, struct context *context);

// Returns whether the source is a regular file, and if so fills `status`.
bool source_stat(const struct source *source, struct stat *status);
