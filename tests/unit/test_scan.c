#include "unit.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/memory.h"
#include "text/scan.h"

// In a block of exactly its size, so that reading past either end is caught.
static char *random_text(uint64_t seed, size_t len)
{
    char *text = NEW(char, len);
    uint64_t gap = 1 + hash_integer(seed) % 90;
    for (size_t i = 0; i < len; i++) {
        uint64_t random = hash_integer(seed << 32 | i);
        text[i] = (char)(random % gap ? 'a' + (int)(random >> 63) : '\n');
    }
    return text;
}

static void check_scanner(const struct scanner *scanner, struct str text)
{
    assert_ptr_equal(scanner->find_blank_line(text), str_find(text, "\n\n"));

    CLEANUP(text_cache_deinit) struct text_cache cache = {0};
    text_cache_put(&cache, (struct text_cache_entry){scanner_portable.hash(STR("ab")), 7, 1});
    piece_list pieces = {0};
    scanner->split(text, '\n', &cache, &pieces);
    struct str rest = text;
    size_t covered = 0;
    VEC_EACH (piece, &pieces) {
        struct str expected = str_take_until(&rest, '\n');
        assert_int_equal(piece->len, expected.len);
        assert_int_equal(piece->id, str_is(expected, "ab") ? 7 : NO_ID);
        covered += piece->len + 1;
    }
    assert_int_equal(covered, text.len + 1);
    VEC_FREE(&pieces);

    struct text_hash own = scanner->hash(text);
    struct text_hash portable = scanner_portable.hash(text);
    assert_memory_equal(&own, &portable, sizeof own);
}

static void scanners_agree_with_plain_searching(void **state)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        size_t len = seed < 300 ? seed : hash_integer(~seed) % 3000;
        AUTO_FREE char *text = random_text(seed, len);
        check_scanner(&scanner_portable, (struct str){text, len});
        check_scanner(scanner_fastest(), (struct str){text, len});
    }
}

static void a_cache_is_bounded_and_compares_whole_hashes(void **state)
{
    CLEANUP(text_cache_deinit) struct text_cache cache = {0};
    for (uint32_t id = 0; id < 600000; id++) {
        struct text_hash hash = {id, hash_integer(id)};
        text_cache_put(&cache, (struct text_cache_entry){hash, id, 1});
        assert_int_equal(text_cache_id(&cache, hash), id);
        assert_null(text_cache_find(&cache, (struct text_hash){~hash.low, hash.high}));
        assert_null(text_cache_find(&cache, (struct text_hash){hash.low, hash.high ^ 1ULL << 63}));
    }
    assert_in_range(cache.mask, 1, 599999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scanners_agree_with_plain_searching),
        cmocka_unit_test(a_cache_is_bounded_and_compares_whole_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
