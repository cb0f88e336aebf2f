#include "profile/excerpts.h"

// What the list holds of each.
enum field { FIELD_PATH, FIELD_DIGEST, FIELD_FIRST_LINE, FIELD_TEXT, FIELD_IS_FROM_BINARY };

void excerpts_add(struct excerpts *excerpts, struct excerpt excerpt)
{
    uint32_t fields[] = {
        [FIELD_FIRST_LINE] = excerpt.first_line, [FIELD_IS_FROM_BINARY] = excerpt.is_from_binary};
    fields[FIELD_PATH] = intern_add(&excerpts->strings, excerpt.path);
    fields[FIELD_DIGEST] = intern_add(&excerpts->strings, excerpt.digest);
    fields[FIELD_TEXT] = intern_add(&excerpts->strings, excerpt.text);
    intern_add_array(&excerpts->list, fields, COUNT_OF(fields), sizeof *fields);
}

void excerpts_add_all(struct excerpts *excerpts, const struct excerpts *from)
{
    for (size_t i = 0; i < excerpts_count(from); i++)
        excerpts_add(excerpts, excerpts_get(from, i));
}

struct excerpt excerpts_get(const struct excerpts *excerpts, size_t index)
{
    const uint32_t *fields = (const void *)intern_get(&excerpts->list, (uint32_t)index + 1).ptr;
    return (struct excerpt){
        intern_get(&excerpts->strings, fields[FIELD_PATH]),
        intern_get(&excerpts->strings, fields[FIELD_DIGEST]), fields[FIELD_FIRST_LINE],
        intern_get(&excerpts->strings, fields[FIELD_TEXT]), fields[FIELD_IS_FROM_BINARY]};
}

void excerpts_deinit(struct excerpts *excerpts)
{
    intern_deinit(&excerpts->strings);
    intern_deinit(&excerpts->list);
}
