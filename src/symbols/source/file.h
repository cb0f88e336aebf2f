// Finds and reads a source file that a profile names. The path is the one that the compiler saw, so
// the user's replacements for folders are tried first, then the recorded machine's root, and then
// the path as it is.
//
// A profile can name any file, so what is read comes with the facts by which shelf.h decides who
// may see it.
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "profile/excerpts.h"
#include "symbols/options.h"

// All zeros is empty.
struct source_file {
    VEC(struct str) lines; // line 1 first, without their ends
    struct buffer text;
    char digest[DIGEST_SIZE];
    struct stat status;
    bool is_named_like_code; // and so is what it links to
    bool is_of_system;       // one of its headers or libraries
    bool is_in_known_place;  // the project that scorch runs in, or a folder that the user named
};

// Returns false if the file is nowhere to be found.
bool source_file_read(struct source_file *source, struct str path,
                      const struct symbol_options *options);

void source_file_deinit(struct source_file *source);

// Empty if there is no such line.
static inline struct str source_file_line(const struct source_file *source, uint64_t line)
{
    return line && line <= source->lines.len ? source->lines.items[line - 1] : STR("");
}

enum {
    CONTEXT_LINES = 3, // that are shown around a function whose extent is unknown
    LONGEST_GAP = 40,  // more lines than this without a cost are left out
};

// A profile says only which lines were sampled, so a function's last line is guessed from the
// indentation. `start` is 0 if unknown.
uint64_t source_file_function_end(const struct source_file *source, uint32_t start,
                                  uint64_t last_with_cost);

// Whether a path is of those files that come with the system.
bool path_is_of_system(struct str path);

// C++'s own headers count, although they have no extension.
bool path_is_named_like_code(struct str path);
