// Matches the outermost frames of stacks: step 3 of normalize.h.

#include "query/normalize.h"

#include "base/memory.h"
#include "base/setting.h"

enum { FIRST, SECOND, SIDES, ON_BOTH = 1 << FIRST | 1 << SECOND };

struct name_use {
    unsigned sides; // on which any stack holds it
    // Of the stacks that start with it.
    double weights[SIDES];
    double shared_weight; // of those whose leaf is known to both sides
    bool has_callees, is_label;
};

struct survey {
    size_t name_count;
    struct name_use *names;
    uint32_t *renames; // by name; 0 to keep it
    double totals[SIDES];
};

static void survey_deinit(struct survey *survey)
{
    free(survey->names);
    free(survey->renames);
}

static void find_sides(const struct stack_dict *dict, const compared_stack_list *stacks,
                       struct name_use *names)
{
    const struct stack_node *nodes = dict->stacks.nodes.items;
    AUTO_FREE uint8_t *sides = NEW(uint8_t, dict->stacks.nodes.len);
    VEC_EACH (entry, stacks)
        for (unsigned side = FIRST; side < SIDES; side++)
            sides[entry->stack] |= (uint8_t)((entry->sums[side] > 0) << side);
    for (size_t stack = dict->stacks.nodes.len - 1; stack > 0; stack--) {
        sides[nodes[stack].parent] |= sides[stack];
        names[nodes[stack].item].sides |= sides[stack];
    }
}

static struct survey survey_names(const struct stack_dict *dict, const compared_stack_list *stacks)
{
    size_t count = stack_dict_name_count(dict);
    struct survey survey = {count, NEW(struct name_use, count), NEW(uint32_t, count)};
    find_sides(dict, stacks, survey.names);

    const struct stack_node *nodes = dict->stacks.nodes.items;
    AUTO_FREE uint32_t *roots = NEW(uint32_t, dict->stacks.nodes.len);
    for (size_t stack = 1; stack < dict->stacks.nodes.len; stack++)
        roots[stack] = nodes[stack].parent ? roots[nodes[stack].parent] : nodes[stack].item;
    VEC_EACH (entry, stacks) {
        struct name_use *root = &survey.names[roots[entry->stack]];
        root->has_callees |= nodes[entry->stack].parent != EMPTY_STACK;
        root->is_label |= entry->root_depth > 0;
        for (unsigned side = FIRST; side < SIDES; side++) {
            root->weights[side] += (double)entry->sums[side];
            survey.totals[side] += (double)entry->sums[side];
            if (survey.names[nodes[entry->stack].item].sides == ON_BOTH)
                root->shared_weight += (double)entry->sums[side];
        }
    }
    return survey;
}

static void apply_renames(struct stack_dict *dict, compared_stack_list *stacks,
                          const struct survey *survey)
{
    struct stack_table *table = &dict->stacks;
    size_t stack_count = table->nodes.len;
    AUTO_FREE uint32_t *successors = NEW(uint32_t, stack_count);
    for (uint32_t stack = 1; stack < stack_count; stack++) {
        struct stack_node node = table->nodes.items[stack];
        uint32_t name = survey->renames[node.item] ? survey->renames[node.item] : node.item;
        bool stays = name == node.item && successors[node.parent] == node.parent;
        successors[stack] = stays ? stack : stacks_push(table, successors[node.parent], name);
    }
    VEC_EACH (entry, stacks)
        entry->stack = successors[entry->stack];
}

// Outermost frames that differ only by numbers.
struct family {
    size_t members;
    unsigned only_sides; // that have a member which the other side lacks
    bool has_callees, has_number_apart;
};

static void merge_numbered_threads(struct stack_dict *dict, compared_stack_list *stacks)
{
    CLEANUP(survey_deinit) struct survey survey = survey_names(dict, stacks);
    CLEANUP(intern_deinit) struct intern_table family_names = {0};
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    AUTO_FREE struct family *families = NEW(struct family, survey.name_count + 1);
    AUTO_FREE uint32_t *family_of = NEW(uint32_t, survey.name_count);
    for (uint32_t name = 1; name < survey.name_count; name++) {
        const struct name_use *use = &survey.names[name];
        if (use->weights[FIRST] + use->weights[SECOND] == 0 || use->is_label ||
            dict->origins.items[name].function != name)
            continue;
        masked.len = 0;
        bool stands_apart = name_mask_numbers(stack_dict_name(dict, name), &masked);
        family_of[name] = intern_add(&family_names, buffer_str(&masked));
        struct family *family = &families[family_of[name]];
        family->members++;
        family->only_sides |= use->sides == ON_BOTH ? 0 : use->sides;
        family->has_callees |= use->has_callees;
        family->has_number_apart |= stands_apart;
    }

    bool has_renames = false;
    for (uint32_t name = 1; name < survey.name_count; name++) {
        const struct family *family = &families[family_of[name]];
        if (family->members > 1 && family->has_callees &&
            (family->has_number_apart || family->only_sides == ON_BOTH)) {
            masked.len = 0;
            name_mask_numbers(stack_dict_name(dict, name), &masked);
            survey.renames[name] = stack_dict_add_name(dict, buffer_str(&masked));
            has_renames = true;
        }
    }
    if (has_renames)
        apply_renames(dict, stacks, &survey);
}

// The outermost frame that most of one side starts with and the other side lacks, if it looks like
// a program's name: a label, or above code that the other side has too. Else 0.
// The half and the tenth are rules of thumb; a note tells the user of each such guess.
static uint32_t one_sided_program(const struct survey *survey, unsigned side)
{
    for (uint32_t name = 1; name < survey->name_count; name++) {
        const struct name_use *use = &survey->names[name];
        if (use->sides == 1U << side && use->weights[side] > survey->totals[side] / 2 &&
            (use->is_label || use->shared_weight >= use->weights[side] / 10))
            return name;
    }
    return 0;
}

// Renames `before` and `after`, each between the given brackets, to one name that shows both.
static void join_names(struct stack_dict *dict, struct survey *survey, const uint32_t *programs,
                       const char *open, const char *close)
{
    const char *texts[] = {stack_dict_name(dict, programs[FIRST]).ptr,
                           stack_dict_name(dict, programs[SECOND]).ptr};
    AUTO_FREE char *joined = memory_printf("%s%s → %s%s", open, texts[0], texts[1], close);
    for (unsigned side = FIRST; side < SIDES; side++) {
        AUTO_FREE char *text = memory_printf("%s%s%s", open, texts[side], close);
        uint32_t name = intern_find(&dict->names, str_of(text));
        if (name < survey->name_count)
            survey->renames[name] = stack_dict_add_name(dict, str_of(joined));
    }
}

static void join_programs(struct stack_dict *dict, compared_stack_list *stacks,
                          struct warnings *warnings)
{
    CLEANUP(survey_deinit) struct survey survey = survey_names(dict, stacks);
    uint32_t programs[] = {one_sided_program(&survey, FIRST), one_sided_program(&survey, SECOND)};
    if (!programs[FIRST] || !programs[SECOND])
        return;
    warnings_add(warnings, WARNING_NOTE,
                 "taking '%s' and '%s' for two names of one program; %s keeps them apart",
                 stack_dict_name(dict, programs[FIRST]).ptr,
                 stack_dict_name(dict, programs[SECOND]).ptr, setting_name(SETTING_EXACT_NAMES));
    join_names(dict, &survey, programs, "", "");
    join_names(dict, &survey, programs, "[", "]"); // its code without symbols
    apply_renames(dict, stacks, &survey);
}

void stacks_normalize(struct stack_dict *dict, compared_stack_list *stacks,
                      struct warnings *warnings)
{
    merge_numbered_threads(dict, stacks);
    join_programs(dict, stacks, warnings);
}
