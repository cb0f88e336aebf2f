#include "symbols/inliner.h"

#include "symbols/demangle.h"

void inliner_init(struct inliner *inliner, struct profile *profile,
                  const struct symbol_options *options)
{
    module_cache_init(&inliner->module_cache, profile, options);
    inliner->module_cache.is_foreign = true;
    resolver_init(&inliner->resolver, &inliner->module_cache);
}

void inliner_deinit(struct inliner *inliner)
{
    intern_deinit(&inliner->expanded);
    resolver_deinit(&inliner->resolver);
    module_cache_deinit(&inliner->module_cache);
}

static bool has_symbol_at(struct inliner *inliner, struct binary *binary, uint64_t offset,
                          struct str name)
{
    const char *symbol = binary_symbol(binary, offset);
    struct buffer *scratch = &inliner->resolver.text;
    return symbol && (str_is(name, symbol) || str_equal(demangle(symbol, false, scratch), name));
}

// The text has no build ids, so a matching symbol is the only evidence that the binary is the right
// one. Depending on perf's version and options, the address is an offset in the file, the linker's
// address or the one in memory.
static bool find_offset(struct inliner *inliner, struct binary *binary,
                        const struct printed_frame *frame, uint64_t *offset)
{
    if (!frame->symbol.len || frame->symbol_offset == NO_ADDRESS) {
        *offset = frame->address;
        if (!frame->symbol.len || has_symbol_at(inliner, binary, *offset, frame->symbol))
            return true;
        return binary_offset_of(binary, frame->address, offset) &&
               has_symbol_at(inliner, binary, *offset, frame->symbol);
    }
    uint64_t printed_start = frame->address - frame->symbol_offset, start = printed_start;
    bool is_found = has_symbol_at(inliner, binary, start, frame->symbol) &&
                    !has_symbol_at(inliner, binary, start - 1, frame->symbol);
    for (size_t at = 0; !is_found && binary_next_like(binary, printed_start, &at, &start);)
        is_found = has_symbol_at(inliner, binary, start, frame->symbol);
    *offset = start + frame->symbol_offset;
    return is_found;
}

uint32_t inliner_expand(struct inliner *inliner, const struct printed_frame *frame)
{
    struct str address = {(const char *)&frame->address, sizeof frame->address};
    if (frame->is_inlined)
        intern_add(&inliner->expanded, address);
    struct binary *binary = module_cache_binary(&inliner->module_cache, frame->module);
    uint64_t offset;
    if (frame->is_inlined || !binary || !find_offset(inliner, binary, frame, &offset))
        return 0;
    struct profile *profile = inliner->module_cache.profile;
    uint32_t frames = resolver_frames_at(&inliner->resolver, binary, offset);
    if (frames && intern_find(&inliner->expanded, address) != NO_ID)
        return profile_add_frames(profile, profile_frames(profile, frames).items, 1);
    return frames;
}
