// Makes the names on the two sides of a comparison match.
//
// The same code is often named differently in two builds or runs. Without correction it would show
// as one function that vanished and another that appeared. All corrections are made when runs are
// compared, never in a recording, so the user can turn them off. They come in three steps:
//
//   1. Before a profile is projected, the two commands' own file names, such as ./old and ./new,
//      become one name (profile_apply_aliases). So do the folders of two checkouts, where
//      names hold paths (checkouts.h).
//   2. As each frame is named, clone suffixes, hashes, addresses and thread numbers are taken
//      out (name_canonicalize and name_mask_numbers).
//   3. Once all runs are loaded, outermost frames that stand for threads or for the program
//      itself are matched (stacks_normalize). This serves inputs without labels or aliases.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"
#include "query/stack_dict.h"
#include "query/view.h"

// How names are normalized, so that the stacks of two builds match.
struct naming_options {
    bool is_exact;   // leave names as they are
    bool strips_hex; // replace every hexadecimal number, as difffolded.pl can
};

// Makes the view take out of names what differs between two builds or runs of the same code.
void view_normalize(struct view *view, const struct naming_options *naming);

enum name_noise {
    // A compiler's clone suffixes, Rust's hashes, and numbers and addresses in generated names.
    NOISE_OF_BUILDS = 1 << 0,
    NOISE_OF_LINES = 1 << 1, // a line number at the end, as some profilers' folded text has
    NOISE_OF_HEX = 1 << 2,   // every "0x" number becomes "0x...", as with difffolded.pl -s
};

// Rewrites the name that `buffer` holds. `noise` is a set of enum name_noise.
void name_canonicalize(struct buffer *buffer, unsigned noise);

// *Aliases* are pairs of file or folder names that play the same part in two commands. As text,
// each pair is a line with a slash between the names. This adds the pairs for two lists of words
// that end with NULL. It follows symbolic links, which may be gone by the time of a comparison, so
// an experiment calls it beforehand and stores the result in each run's META_ALIASES.
void aliases_find(char *const *base, char *const *changed, struct buffer *aliases);

// Replaces either name of a pair in the profile's META_ALIASES by "old→new", in thread names and in
// the paths of modules and source files. The profile can't be added to afterwards.
void profile_apply_aliases(struct profile *profile);

// Likewise replaces the path of each source file by what `rename` adds to the empty `text`.
void profile_rename_sources(struct profile *profile,
                            void (*rename)(const void *arg, struct str path, struct buffer *text),
                            const void *arg);

// Adds `name` with an N in place of each number. Returns whether a number stands apart, as in
// "worker-3", which is typical of a thread's name and impossible in a function's.
bool name_mask_numbers(struct str name, struct buffer *masked);

// A distinct stack of a comparison, with its sum over the runs of each side.
struct compared_stack {
    uint32_t stack, root_depth;
    long double sums[2]; // base and new; a long double holds any 64-bit integer exactly
};
typedef VEC(struct compared_stack) compared_stack_list;

// Merges threads whose names differ only in numbers, where the input has them as ordinary frames.
// If the program has another name on each side, gives it one name and adds a note. The stacks are
// replaced in the list, so several of its entries may have the same stack afterwards.
void stacks_normalize(struct stack_dict *dict, compared_stack_list *stacks,
                      struct warnings *warnings);
