#include "query/name_matcher.h"

enum { UNTESTED, MATCHES, DIFFERS };

struct error *name_matcher_test(struct name_matcher *matcher, uint32_t name, bool *matches)
{
    if (name >= matcher->matches_by_name.len)
        VEC_RESIZE(&matcher->matches_by_name, stack_dict_name_count(matcher->dict), UNTESTED);
    uint8_t *match = &matcher->matches_by_name.items[name];
    if (*match == UNTESTED) {
        TRY(pattern_match(matcher->pattern, stack_dict_name(matcher->dict, name), matches));
        *match = *matches ? MATCHES : DIFFERS;
    }
    *matches = *match == MATCHES;
    return NULL;
}

void name_matcher_deinit(struct name_matcher *matcher)
{
    VEC_FREE(&matcher->matches_by_name);
}
