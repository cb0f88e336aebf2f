// Why unwound stacks were truncated. Each cause has another remedy, and the stacks don't show it,
// so a profile's metadata names the commonest.
#pragma once

#define META_TRUNCATED_BY "truncated-by"

enum truncation {
    TRUNCATED_BY_COPY_SIZE,    // a larger copy of the stack could be asked for
    TRUNCATED_BY_KERNELS_COPY, // it was the largest, or stopped at a page that was never touched
    TRUNCATED_BY_CHAIN_LENGTH, // frame pointers carried on, as far as the kernel follows them
    TRUNCATION_COUNT,
};

static inline const char *truncation_name(enum truncation cause)
{
    static const char *const names[] = {"copy-size", "end-of-copy", "chain-length"};
    return names[cause];
}
