// A run's output, as the suites' readers and a user's pattern see it. What they find must come
// back from a profile's metadata. fuzz_read covers the suites' files.
#include "experiment/run_output.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct measure_patterns patterns;
    if (!patterns.list.len)
        REQUIRE(!measure_patterns_add(&patterns, STR("own"), "own: (\\S+)"));
    struct str output = {(const char *)data, size};
    CLEANUP(scores_deinit) struct scores scores = {0};
    error_free(scores_read(output, &patterns, &scores));
    REQUIRE(!scores_read(output, &(struct measure_patterns){0}, &scores));

    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    profile_set_scores(&profile, &scores);
    CLEANUP(scores_deinit) struct scores stored = {0};
    profile_get_scores(&profile, &stored);
    REQUIRE(stored.list.len == scores.list.len);
    VEC_EACH (score, &scores.list) {
        const struct score *copy = scores_find(&stored, score->kind.name);
        REQUIRE(copy && copy->repeats.len == score->repeats.len);
        REQUIRE(isfinite(score_mean(copy)) && str_equal(copy->kind.unit, score->kind.unit));
        REQUIRE(copy->kind.is_higher_better == score->kind.is_higher_better);
    }
    return 0;
}
