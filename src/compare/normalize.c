#include "compare/normalize.h"

#include "base/memory.h"

enum { ON_BASE = 1 << SIDE_BASE, ON_NEW = 1 << SIDE_NEW };

struct name_use {
    unsigned sides; // on which any stack holds it
    // Of the stacks that start with it.
    double weights[SIDE_COUNT];
    double shared_weight; // of those whose leaf is known to both sides
    bool has_callees, is_label;
};

struct survey {
    size_t name_count;
    struct name_use *names;
    uint32_t *renames; // by name; 0 to keep it
    double totals[SIDE_COUNT];
};

static void survey_deinit(struct survey *survey)
{
    free(survey->names);
    free(survey->renames);
}

static void find_sides(const struct run_set *set, struct name_use *names)
{
    const struct stack_node *nodes = set->dict.stacks.nodes.items;
    AUTO_FREE uint8_t *sides = NEW(uint8_t, set->dict.stacks.nodes.len);
    VEC_EACH (column, &set->columns)
        sides[column->stack] = (uint8_t)((column->sums[SIDE_BASE] > 0 ? ON_BASE : 0) |
                                         (column->sums[SIDE_NEW] > 0 ? ON_NEW : 0));
    for (size_t stack = set->dict.stacks.nodes.len - 1; stack > 0; stack--) {
        sides[nodes[stack].parent] |= sides[stack];
        names[nodes[stack].item].sides |= sides[stack];
    }
}

static struct survey survey_names(const struct run_set *set)
{
    size_t count = stack_dict_name_count(&set->dict);
    struct survey survey = {count, NEW(struct name_use, count), NEW(uint32_t, count)};
    find_sides(set, survey.names);

    const struct stack_node *nodes = set->dict.stacks.nodes.items;
    AUTO_FREE uint32_t *roots = NEW(uint32_t, set->dict.stacks.nodes.len);
    for (size_t stack = 1; stack < set->dict.stacks.nodes.len; stack++)
        roots[stack] = nodes[stack].parent ? roots[nodes[stack].parent] : nodes[stack].item;
    VEC_EACH (column, &set->columns) {
        struct name_use *root = &survey.names[roots[column->stack]];
        root->has_callees |= nodes[column->stack].parent != EMPTY_STACK;
        root->is_label |= column->root_depth > 0;
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            root->weights[side] += (double)column->sums[side];
            survey.totals[side] += (double)column->sums[side];
            if (survey.names[nodes[column->stack].item].sides == (ON_BASE | ON_NEW))
                root->shared_weight += (double)column->sums[side];
        }
    }
    return survey;
}

static void apply_renames(struct run_set *set, const struct survey *survey)
{
    struct stack_table *table = &set->dict.stacks;
    size_t stack_count = table->nodes.len;
    AUTO_FREE uint32_t *successors = NEW(uint32_t, stack_count);
    for (uint32_t stack = 1; stack < stack_count; stack++) {
        struct stack_node node = table->nodes.items[stack];
        uint32_t name = survey->renames[node.item] ? survey->renames[node.item] : node.item;
        bool stays = name == node.item && successors[node.parent] == node.parent;
        successors[stack] = stays ? stack : stacks_push(table, successors[node.parent], name);
    }
    AUTO_FREE uint32_t *stacks = NEW(uint32_t, set->columns.len);
    for (size_t column = 0; column < set->columns.len; column++)
        stacks[column] = successors[set->columns.items[column].stack];
    run_set_restack(set, stacks);
}

// Adds the name with an N for each number. Returns whether one stands apart, as in "worker-3",
// which a function's name couldn't be.
static bool mask_numbers(struct str name, struct buffer *masked)
{
    bool stands_apart = false;
    for (size_t i = 0; i < name.len; i++) {
        if (!char_is_digit(name.ptr[i])) {
            buffer_add_char(masked, name.ptr[i]);
        } else if (!i || !char_is_digit(name.ptr[i - 1])) {
            buffer_add_char(masked, 'N');
            stands_apart |= i && str_find_char(STR("-/# "), name.ptr[i - 1]);
        }
    }
    return stands_apart;
}

// Outermost frames that differ only by numbers.
struct family {
    size_t members;
    unsigned only_sides; // that have a member which the other side lacks
    bool has_callees, has_number_apart;
};

static void merge_numbered_threads(struct run_set *set)
{
    CLEANUP(survey_deinit) struct survey survey = survey_names(set);
    CLEANUP(intern_deinit) struct intern_table family_names = {0};
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    AUTO_FREE struct family *families = NEW(struct family, survey.name_count + 1);
    AUTO_FREE uint32_t *family_of = NEW(uint32_t, survey.name_count);
    for (uint32_t name = 1; name < survey.name_count; name++) {
        const struct name_use *use = &survey.names[name];
        if (use->weights[SIDE_BASE] + use->weights[SIDE_NEW] == 0 || use->is_label ||
            set->dict.origins.items[name].function != name)
            continue;
        masked.len = 0;
        bool stands_apart = mask_numbers(stack_dict_name(&set->dict, name), &masked);
        family_of[name] = intern_add(&family_names, buffer_str(&masked));
        struct family *family = &families[family_of[name]];
        family->members++;
        family->only_sides |= use->sides == (ON_BASE | ON_NEW) ? 0 : use->sides;
        family->has_callees |= use->has_callees;
        family->has_number_apart |= stands_apart;
    }

    bool has_renames = false;
    for (uint32_t name = 1; name < survey.name_count; name++) {
        const struct family *family = &families[family_of[name]];
        if (family->members > 1 && family->has_callees &&
            (family->has_number_apart || family->only_sides == (ON_BASE | ON_NEW))) {
            masked.len = 0;
            mask_numbers(stack_dict_name(&set->dict, name), &masked);
            survey.renames[name] = stack_dict_add_name(&set->dict, buffer_str(&masked));
            has_renames = true;
        }
    }
    if (has_renames)
        apply_renames(set, &survey);
}

// The outermost frame that most of one side starts with and the other side lacks, if it looks like
// a program's name: a label, or above code that the other side has too. Else 0.
static uint32_t one_sided_program(const struct survey *survey, enum side side)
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
    const char *texts[] = {stack_dict_name(dict, programs[SIDE_BASE]).ptr,
                           stack_dict_name(dict, programs[SIDE_NEW]).ptr};
    AUTO_FREE char *joined = memory_printf("%s%s → %s%s", open, texts[0], texts[1], close);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        AUTO_FREE char *text = memory_printf("%s%s%s", open, texts[side], close);
        uint32_t name = intern_find(&dict->names, str_of(text));
        if (name < survey->name_count)
            survey->renames[name] = stack_dict_add_name(dict, str_of(joined));
    }
}

static void join_programs(struct run_set *set, struct warnings *warnings)
{
    CLEANUP(survey_deinit) struct survey survey = survey_names(set);
    uint32_t programs[] = {one_sided_program(&survey, SIDE_BASE),
                           one_sided_program(&survey, SIDE_NEW)};
    if (!programs[SIDE_BASE] || !programs[SIDE_NEW])
        return;
    warnings_add(
        warnings, WARNING_NOTE,
        "taking '%s' and '%s' for two names of one program; --exact-names keeps them apart",
        stack_dict_name(&set->dict, programs[SIDE_BASE]).ptr,
        stack_dict_name(&set->dict, programs[SIDE_NEW]).ptr);
    join_names(&set->dict, &survey, programs, "", "");
    join_names(&set->dict, &survey, programs, "[", "]"); // its code without symbols
    apply_renames(set, &survey);
}

void run_set_normalize(struct run_set *set, struct warnings *warnings)
{
    merge_numbered_threads(set);
    join_programs(set, warnings);
}
