// Takes out of a name what differs between two builds or runs of the same code.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"
#include "query/stack_dict.h"

enum name_noise {
    // A compiler's clone suffixes, Rust's hashes, and numbers and addresses in generated names.
    NOISE_OF_BUILDS = 1 << 0,
    NOISE_OF_LINES = 1 << 1, // a line number at the end, as some profilers' folded text has
    NOISE_OF_HEX = 1 << 2,   // every "0x" number becomes "0x...", as with difffolded.pl -s
};

// Rewrites the name that `buffer` holds. `noise` is a set of enum name_noise.
void name_canonicalize(struct buffer *buffer, unsigned noise);

// Adds the pairs for two commands' words, which end with NULL. Symbolic links are followed.
void aliases_find(char *const *base, char *const *changed, struct buffer *aliases);

// Gives either name of a pair in the profile's META_ALIASES the spelling "old→new", in thread names
// and in the paths of modules and source files. The profile can't be added to afterwards.
void profile_apply_aliases(struct profile *profile);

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
