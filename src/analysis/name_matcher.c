#include "analysis/name_matcher.h"

enum { UNTESTED, MATCHES, DIFFERS };

struct error *name_matcher_test(struct name_matcher *matcher, uint32_t name, bool *matches)
{
    if (name >= matcher->verdicts.len)
        VEC_RESIZE(&matcher->verdicts, space_name_count(matcher->space), UNTESTED);
    uint8_t *verdict = &matcher->verdicts.items[name];
    if (*verdict == UNTESTED) {
        TRY(pattern_match(matcher->pattern, space_name(matcher->space, name), matches));
        *verdict = *matches ? MATCHES : DIFFERS;
    }
    *matches = *verdict == MATCHES;
    return NULL;
}

void name_matcher_deinit(struct name_matcher *matcher)
{
    VEC_FREE(&matcher->verdicts);
}
