// The part of reading `perf script` text that runs in parallel.
//
// Most of the text repeats. A splitter hashes each sample's callers as one block, or failing that
// each line, and looks them up in caches of its own. The parser, which runs in order, fills those
// caches, and then sees little but headers. The leaf stays out of the block because its address
// varies most.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/stacks.h"
#include "text/scan.h"

// The lines up to a blank one, or to the end of the chunk.
struct paragraph {
    struct str top;                 // the header and the leaf, with any source line
    struct str callers;             // the rest; empty if the paragraph may go on in the next chunk
    size_t top_lines, caller_lines; // in the splitter's `lines`; none for callers that were known
    struct text_cache_entry known;  // `id` is the callers' stack, or NO_ID
    struct stack_extension *frames; // for new callers whose every line is known; else NULL
    bool ends_in_blank_line;
};

// One for each thread. All zeros is empty.
struct splitter {
    struct text_cache locations; // by line
    struct text_cache stacks;    // by block of callers
    unsigned idle_chunks;        // `stacks` is not used until this many have passed
    VEC(struct paragraph) paragraphs;
    piece_list lines;
    VEC(struct stack_extension) extensions;
    id_list extension_items;
};

// For a text_parser, whose workers are splitters.
void splitter_scan(void *state, struct str chunk);
void splitter_deinit(void *state);

// Notes that the paragraph's callers, which were not known, make up `stack`.
void splitter_remember_callers(struct splitter *splitter, const struct paragraph *paragraph,
                               uint32_t stack);
