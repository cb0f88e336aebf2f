// Perf maps and jitdumps: a file that arrives in two pieces must give what it gives whole, and each
// piece of code must then have a name.
#include "fuzz.h"
#include "symbols/jit/formats.h"

enum { MOST_LOOKED_UP = 64 };

static void read_in_pieces(struct jit_code *code, struct str bytes, size_t first, bool is_dump)
{
    CLEANUP(jitdump_reader_deinit) struct jitdump_reader reader = {0};
    size_t ends[] = {first, bytes.len}, used = 0;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct str piece = str_skip(str_first(bytes, ends[i]), used);
        used += is_dump ? jitdump_read(&reader, code, piece) : perf_map_read(code, piece, ANY_TIME);
        REQUIRE(used <= ends[i]);
    }
}

static void check(struct str bytes, bool is_dump)
{
    CLEANUP(jit_code_deinit) struct jit_code whole = {0}, parted = {0};
    read_in_pieces(&whole, bytes, 0, is_dump);
    read_in_pieces(&parted, bytes, hash_bytes(bytes.ptr, bytes.len) % (bytes.len + 1), is_dump);
    REQUIRE(whole.symbols.len == parted.symbols.len);

    struct profile profile;
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    for (size_t i = 0; i < MIN(whole.symbols.len, (size_t)MOST_LOOKED_UP); i++) {
        const struct jit_symbol *symbol = &whole.symbols.items[i];
        uint64_t last = symbol->start + symbol->size - 1;
        struct frame one, other;
        REQUIRE(jit_code_find(&whole, &profile, last, i % 2, symbol->written, &one));
        REQUIRE(jit_code_find(&parted, &profile, last, i % 2, symbol->written, &other));
        REQUIRE(!memcmp(&one, &other, sizeof one));
    }
    profile_deinit(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    check(bytes, false);
    check(bytes, true);
    return 0;
}
