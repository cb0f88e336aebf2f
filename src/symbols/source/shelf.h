// Gives the source text that belongs beside a profile's costs, and no other.
//
// Two things can go wrong. A file may have been edited since the profile was made. So it is used if
// its digest is the recorded one, and otherwise the recording's own excerpts are. Without a digest,
// it must fit what the profile says of it (see fit.h).
//
// And a profile can name any file, such as one with passwords. So text that is passed on, in a
// report or a recording, must plainly be the program's: named like code, no more private than the
// user's new files, and vouched for by a digest, by a binary, or by its place and its functions.
#pragma once

#include "profile/profile.h"
#include "symbols/source/fit.h"

enum source_audience { FOR_THE_USER, FOR_OTHERS };

enum source_state {
    SOURCE_UNREAD,
    SOURCE_EXACT,        // the file has the recorded digest
    SOURCE_RECORDED,     // the text is that of the excerpts, and other lines are empty
    SOURCE_PLAUSIBLE,    // the file fits
    SOURCE_EDITED_BELOW, // only its first lines fit, and the rest are left out
    SOURCE_MISSING,
    SOURCE_EDITED,
    SOURCE_MIXED,    // the profiles were made from different versions of it
    SOURCE_WITHHELD, // it is not plainly the program's source
};

struct shelved_source {
    enum source_state state;
    struct source_file file;
    source_use_list uses;
    struct str digest;
    bool is_from_binary;
    id_list excerpts; // those with text
};

// Whether the line's text is known.
bool shelved_source_has_line(const struct shelved_source *source, uint64_t line);

// Set the first members of a zeroed shelf. It borrows the options.
struct source_shelf {
    const struct symbol_options *options;
    enum source_audience audience;
    bool doubts_binaries; // they may be another user's, and so vouch for nothing
    struct excerpts excerpts;
    struct intern_table paths, functions;
    VEC(struct shelved_source) sources; // by path
    size_t laid_out_lines;
};

// Notes what a profile says of its files. Add all before the first is asked for.
void shelf_add_profile(struct source_shelf *shelf, const struct profile *profile);

// Reads the file on first use. The pointer lasts until the next call.
const struct shelved_source *shelf_get(struct source_shelf *shelf, struct str path);

void shelf_deinit(struct source_shelf *shelf);

// Adds digests and excerpts to a profile while it is recorded. Set the first three members of a
// zeroed keeper.
struct source_keeper {
    const struct symbol_options *options;
    bool omits_text, doubts_binaries;
    uint32_t next_frames; // the first list of frames that is new
    size_t kept_bytes;
    struct intern_table kept_lines; // pairs of a path's string in the profile, and a line
};

// Deals with the frames that are new since the last call.
void source_keeper_run(struct source_keeper *keeper, struct profile *profile);
void source_keeper_deinit(struct source_keeper *keeper);
