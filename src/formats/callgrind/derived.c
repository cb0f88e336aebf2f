#include "formats/callgrind/derived.h"

#include "base/number.h"
#include "formats/common/lines.h"

// "Ir", "10 Ir" or "10 * Ir".
static bool add_term(const struct profile *profile, struct str term,
                     int64_t factors[TEXT_MAX_METRICS])
{
    size_t digits = 0;
    while (digits < term.len && char_is_digit(term.ptr[digits]))
        digits++;
    int64_t factor = 1;
    if (digits && !number_parse_int(str_first(term, digits), &factor))
        return false;
    term = str_trim_start(str_skip(term, digits));
    uint32_t metric =
        text_find_metric(profile, str_trim_start(str_skip(term, str_starts_with(term, "*"))));
    return metric != NO_ID && !__builtin_add_overflow(factors[metric], factor, &factors[metric]);
}

static struct error *derive_event(struct profile *profile, struct str name, struct str formula)
{
    int64_t factors[TEXT_MAX_METRICS] = {0};
    while (formula.len)
        if (!add_term(profile, str_trim(str_take_until(&formula, '+')), factors))
            return NULL;
    uint32_t derived;
    TRY(text_add_metric(profile, name, &derived));
    for (uint32_t metric = 0; metric < derived; metric++) {
        const struct metric *term = &profile->samples.metrics.items[metric];
        for (uint32_t row = 0; factors[metric] && row < term->values.len; row++) {
            int64_t amount;
            if (__builtin_mul_overflow(term->values.items[row].integer, factors[metric], &amount))
                return error_new("a derived event's cost is more than 64 bits hold");
            profile_add_integer(profile, row, derived, amount);
        }
    }
    return NULL;
}

struct error *callgrind_derive_events(struct profile *profile, struct str definitions)
{
    while (definitions.len) {
        struct str line = str_take_until(&definitions, '\n');
        struct str formula = str_take_until(&line, ':');
        struct str name = str_trim(str_take_until(&formula, '='));
        if (name.len && formula.len && text_find_metric(profile, name) == NO_ID)
            TRY(derive_event(profile, name, formula));
    }
    return NULL;
}
