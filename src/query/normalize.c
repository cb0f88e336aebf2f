#include "query/normalize.h"

#include "base/memory.h"
#include "base/setting.h"
#include "text/secrets.h"

// Canonical names of functions.

enum { SHORTEST_ADDRESS = 6, RUST_HASH_DIGITS = 16, SHORTEST_HASH = 12 };

// Without a bound, a long row of suffixes that leads nowhere would be tried from each of them.
enum { MAX_CLONE_SUFFIXES = 16 };

// Each rule sees the text from some place in a name. If it takes something, `*rest` is after that.

static size_t take_all(struct str *rest, bool (*matches)(char))
{
    size_t count = 0;
    while (count < rest->len && matches(rest->ptr[count]))
        count++;
    *rest = str_skip(*rest, count);
    return count;
}

static bool take_dotted_number(struct str *rest)
{
    struct str after = *rest;
    if (!str_take_prefix(&after, "."))
        return false;
    struct str decimal = after; // a hash is hexadecimal, but so is the word "add"
    if (take_all(&after, char_is_hex) < SHORTEST_HASH && !take_all(&decimal, char_is_digit))
        return false;
    if (after.len && char_is_word(after.ptr[0]) && !str_starts_with(after, "_["))
        return false;
    *rest = after;
    return true;
}

static bool take_clone_suffix(struct str *rest)
{
    // Only with a number: a method may well be called `part` or `clone`.
    static const char *const numbered[] = {".isra",     ".constprop", ".part",  ".llvm",
                                           ".lto_priv", ".__uniq",    ".clone", ".specialized"};
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        struct str after = *rest;
        if (str_take_prefix(&after, numbered[i]) && take_dotted_number(&after)) {
            *rest = after;
            return true;
        }
    }
    if (!str_take_prefix(rest, ".cold") && !str_take_prefix(rest, ".localalias"))
        return false;
    take_dotted_number(rest);
    return true;
}

static bool take_clone_suffixes(struct str *rest)
{
    unsigned count = 0;
    while (count < MAX_CLONE_SUFFIXES && take_clone_suffix(rest))
        count++;
    return count > 0;
}

// A mark such as "_[k]", an offset or a place may follow a symbol.
static bool ends_symbol(struct str rest)
{
    return !rest.len || rest.ptr[0] == ' ' || rest.ptr[0] == '+' || str_starts_with(rest, "_[");
}

// As in a symbol, and as GCC's and LLVM's demanglers show them.
static bool clone_suffixes(struct str *rest)
{
    if (str_take_prefix(rest, " [clone "))
        return take_clone_suffixes(rest) && str_take_prefix(rest, "]");
    if (str_take_prefix(rest, " ("))
        return take_clone_suffixes(rest) && str_take_prefix(rest, ")");
    return take_clone_suffixes(rest) && ends_symbol(*rest);
}

static bool rust_hash(struct str *rest)
{
    if (str_take_prefix(rest, "["))
        return take_all(rest, char_is_hex) >= SHORTEST_HASH && str_take_prefix(rest, "]") &&
               str_starts_with(*rest, "::");
    if (str_take_prefix(rest, "17h")) // still mangled: the final E passes for a digit
        return take_all(rest, char_is_hex) == RUST_HASH_DIGITS + 1 && rest->ptr[-1] == 'E';
    return str_take_prefix(rest, "::h") && take_all(rest, char_is_hex) == RUST_HASH_DIGITS &&
           (ends_symbol(*rest) || rest->ptr[0] == '.');
}

// "Foo$$Lambda$14/0x0000000800c03000" and its older and newer forms.
static bool java_lambda(struct str *rest)
{
    if (!str_take_prefix(rest, "$$Lambda"))
        return false;
    struct str after = *rest;
    if (str_take_prefix(&after, "$") && take_all(&after, char_is_digit))
        *rest = after;
    after = *rest;
    if (str_take_prefix(&after, "+0x") && take_all(&after, char_is_hex)) // JFR's, before a hash
        *rest = after;
    after = *rest;
    if ((str_take_prefix(&after, "/") || str_take_prefix(&after, ".")) &&
        (str_take_prefix(&after, "0x") ? take_all(&after, char_is_hex)
                                       : take_all(&after, char_is_digit)))
        *rest = after;
    return true;
}

static bool java_accessor(struct str *rest)
{
    return str_take_prefix(rest, "GeneratedMethodAccessor") && take_all(rest, char_is_digit);
}

static bool java_proxy(struct str *rest)
{
    return str_take_prefix(rest, "$Proxy") && take_all(rest, char_is_digit);
}

static bool cglib_class(struct str *rest)
{
    return str_take_prefix(rest, "CGLIB$$") && take_all(rest, char_is_hex) &&
           (!rest->len || !char_is_word(rest->ptr[0]));
}

// JIT code that has no name goes by its process's perf map.
static bool perf_map(struct str *rest)
{
    return str_take_prefix(rest, "[perf-") && take_all(rest, char_is_digit) &&
           str_take_prefix(rest, ".map]");
}

static bool address(struct str *rest)
{
    return str_take_prefix(rest, "0x") && take_all(rest, char_is_hex) >= SHORTEST_ADDRESS;
}

static bool hex_number(struct str *rest)
{
    return str_take_prefix(rest, "0x") && take_all(rest, char_is_hex);
}

// A column may follow it, and a parenthesis may close around it.
static bool line_number(struct str *rest)
{
    if (!str_take_prefix(rest, ":") || !take_all(rest, char_is_digit))
        return false;
    if (str_take_prefix(rest, ":") && !take_all(rest, char_is_digit))
        return false;
    return !rest->len || str_is(*rest, ")");
}

static const struct rule {
    bool (*takes)(struct str *rest);
    const char *replacement;
    enum name_noise noise;
    bool needs_name_before;
} rules[] = {
    {clone_suffixes, "", NOISE_OF_BUILDS, true},
    {rust_hash, "", NOISE_OF_BUILDS, true},
    {java_lambda, "$$Lambda", NOISE_OF_BUILDS},
    {java_accessor, "GeneratedMethodAccessor", NOISE_OF_BUILDS},
    {java_proxy, "$Proxy", NOISE_OF_BUILDS},
    {cglib_class, "CGLIB", NOISE_OF_BUILDS},
    {perf_map, "[perf-N.map]", NOISE_OF_BUILDS},
    {address, "0x...", NOISE_OF_BUILDS},
    {hex_number, "0x...", NOISE_OF_HEX},
    {line_number, "", NOISE_OF_LINES, true},
};

static bool apply_a_rule(struct str *rest, unsigned noise, struct buffer *result)
{
    // The first characters of all rules. Most characters of a name are none of them.
    if (!str_find_char(STR(". [1:$GC0"), rest->ptr[0]))
        return false;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct str after = *rest;
        if ((noise & rule->noise) && (result->len || !rule->needs_name_before) &&
            rule->takes(&after)) {
            buffer_add_text(result, rule->replacement);
            *rest = after;
            return true;
        }
    }
    return false;
}

void name_canonicalize(struct buffer *buffer, unsigned noise)
{
    struct buffer result = {0};
    for (struct str rest = buffer_str(buffer); rest.len;) {
        if (!apply_a_rule(&rest, noise, &result)) {
            buffer_add_char(&result, rest.ptr[0]);
            rest = str_skip(rest, 1);
        }
    }
    buffer_deinit(buffer);
    *buffer = result;
}

void view_normalize(struct view *view, const struct naming_options *naming)
{
    view->noise = naming->strips_hex ? NOISE_OF_HEX : 0;
    if (naming->is_exact)
        return;
    view->merge_threads = true;
    if (view->by != BY_ADDRESS && !view->unknown_addresses)
        view->noise |= NOISE_OF_BUILDS;
    if (view->by == BY_FUNCTION && !view->source_lines)
        view->noise |= NOISE_OF_LINES;
}

// Aliases of the two commands' files.

enum { LONGEST_THREAD_NAME = 15 }; // the kernel cuts a program's name to this

typedef VEC(const char *) candidate_list;

static void candidates_deinit(candidate_list *candidates)
{
    VEC_FREE(candidates);
}

// Options and numbers name no file, and what both commands say needs no alias. Aliases are stored,
// so a secret must not become one.
static void find_candidates(char *const *words, char *const *others, candidate_list *candidates)
{
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    secrets_mask_argv(&masked, words, MASK_SECRETS);
    for (; *words; words++) {
        bool is_shared = false;
        for (char *const *other = others; *other; other++)
            is_shared |= !strcmp(*other, *words);
        const char *equals = strrchr(*words, '=');
        const char *name = equals ? equals + 1 : *words;
        if (!is_shared && name[0] != '-' && name[strspn(name, "0123456789")] &&
            strstr(buffer_c_str(&masked), name))
            VEC_PUSH(candidates, name);
    }
}

static struct str take_last_part(struct str *path)
{
    while (str_ends_with(*path, "/"))
        path->len--;
    struct str part = str_base_name(*path);
    path->len -= part.len;
    return part;
}

static bool can_be_alias(struct str part)
{
    return part.len && !str_is(part, ".") && !str_is(part, "..") && !str_find_char(part, '\n');
}

static void pair_parts(struct str base, struct str changed, struct buffer *aliases)
{
    while (base.len && changed.len) {
        struct str first = take_last_part(&base), second = take_last_part(&changed);
        if (!can_be_alias(first) || !can_be_alias(second) || str_equal(first, second))
            continue;
        AUTO_FREE char *line = memory_printf("\n%.*s/%.*s\n", STR_ARGS(first), STR_ARGS(second));
        if (!str_starts_with(buffer_str(aliases), line + 1) && !str_find(buffer_str(aliases), line))
            buffer_add_text(aliases, line + 1);
    }
}

// A thread is named after the link that started it, and a module after the file.
static void pair_paths(const char *base, const char *changed, struct buffer *aliases)
{
    pair_parts(str_of(base), str_of(changed), aliases);
    AUTO_FREE char *real_base = realpath(base, NULL);
    AUTO_FREE char *real_changed = realpath(changed, NULL);
    if (real_base && real_changed)
        pair_parts(str_of(real_base), str_of(real_changed), aliases);
}

static const char *take_candidate(candidate_list *candidates, bool needs_slash)
{
    VEC_EACH (candidate, candidates) {
        const char *name = *candidate;
        if (name && (!needs_slash || strchr(name, '/'))) {
            *candidate = NULL;
            return name;
        }
    }
    return NULL;
}

static size_t count_paths(const candidate_list *candidates)
{
    size_t count = 0;
    VEC_EACH (candidate, candidates)
        count += strchr(*candidate, '/') != NULL;
    return count;
}

// Paths pair up first, so that "./old" goes with "./new" in "nice ./new".
void aliases_find(char *const *base, char *const *changed, struct buffer *aliases)
{
    CLEANUP(candidates_deinit) candidate_list firsts = {0};
    CLEANUP(candidates_deinit) candidate_list seconds = {0};
    find_candidates(base, changed, &firsts);
    find_candidates(changed, base, &seconds);
    size_t paths = MIN(count_paths(&firsts), count_paths(&seconds));
    for (size_t i = 0; i < MIN(firsts.len, seconds.len); i++)
        pair_paths(take_candidate(&firsts, i < paths), take_candidate(&seconds, i < paths),
                   aliases);
}

struct pair {
    struct str first, second;
};

// The earliest pair that has either name, or else an empty one. Only the first `limit` bytes of an
// alias count.
static struct pair find_pair(struct str aliases, struct pair names, size_t limit)
{
    while (aliases.len) {
        struct pair pair = {.second = str_take_until(&aliases, '\n')};
        pair.first = str_take_until(&pair.second, '/');
        if (!pair.first.len) // see checkouts.h
            continue;
        struct str sides[] = {pair.first, pair.second};
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            struct str alias = str_first(sides[i], MIN(sides[i].len, limit));
            if (str_equal(alias, names.first) || str_equal(alias, names.second))
                return pair;
        }
    }
    return (struct pair){0};
}

struct renamer {
    struct profile *profile;
    struct str aliases;
    struct buffer text;
    VEC(struct label) labels;
};

static void add_renamed_path(struct str aliases, struct str path, size_t limit, struct buffer *text)
{
    for (struct str rest = path; rest.len;) {
        bool has_slash = str_find_char(rest, '/');
        struct str part = str_take_until(&rest, '/');
        struct pair pair = find_pair(aliases, (struct pair){part, part}, limit);
        if (pair.first.len) {
            // If only one of the two is a link, the other is in two pairs.
            pair = find_pair(aliases, pair, SIZE_MAX);
            buffer_printf(text, "%.*s→%.*s", STR_ARGS(pair.first), STR_ARGS(pair.second));
        } else {
            buffer_add(text, part);
        }
        buffer_add_text(text, has_slash ? "/" : "");
    }
}

static uint32_t rename_path(struct renamer *renamer, uint32_t path, size_t limit)
{
    struct buffer *text = &renamer->text;
    text->len = 0;
    add_renamed_path(renamer->aliases, profile_string(renamer->profile, path), limit, text);
    return profile_intern(renamer->profile, buffer_str(text));
}

static void rename_source(const void *aliases, struct str path, struct buffer *text)
{
    add_renamed_path(*(const struct str *)aliases, path, SIZE_MAX, text);
}

void profile_rename_sources(struct profile *profile,
                            void (*rename)(const void *arg, struct str path, struct buffer *text),
                            const void *arg)
{
    AUTO_FREE uint32_t *renamed = NEW(uint32_t, intern_count(&profile->strings));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC(struct frame) changed = {0};
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        changed.len = 0;
        for (size_t i = 0; i < frames.len; i++) {
            struct frame frame = frames.items[i];
            if (!renamed[frame.file]) {
                text.len = 0;
                rename(arg, profile_string(profile, frame.file), &text);
                renamed[frame.file] = profile_intern(profile, buffer_str(&text));
            }
            frame.file = renamed[frame.file];
            VEC_PUSH(&changed, frame);
        }
        location->frames = profile_add_frames(profile, changed.items, changed.len);
    }
    VEC_FREE(&changed);
}

static uint32_t rename_thread(struct renamer *renamer, uint32_t set)
{
    struct profile *profile = renamer->profile;
    struct label_set labels = profile_labels(profile, set);
    renamer->labels.len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        struct label label = labels.items[i];
        if (str_is(profile_string(profile, label.key), LABEL_COMM))
            label.text = rename_path(renamer, label.text, LONGEST_THREAD_NAME);
        VEC_PUSH(&renamer->labels, label);
    }
    return profile_add_labels(profile, renamer->labels.items, renamer->labels.len);
}

static void rename_threads(struct renamer *renamer)
{
    AUTO_FREE uint32_t *renamed = NEW(uint32_t, intern_count(&renamer->profile->labels.sets));
    VEC_EACH (set, &renamer->profile->samples.label_sets) {
        if (!renamed[*set])
            renamed[*set] = rename_thread(renamer, *set);
        *set = renamed[*set];
    }
}

void profile_apply_aliases(struct profile *profile)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, STR(META_ALIASES));
    if (!entry || !entry->text)
        return;
    struct renamer renamer = {profile, profile_string(profile, entry->text)};
    VEC_EACH (module, &profile->code.modules)
        module->path = rename_path(&renamer, module->path, SIZE_MAX);
    profile_rename_sources(profile, rename_source, &renamer.aliases);
    rename_threads(&renamer);
    buffer_deinit(&renamer.text);
    VEC_FREE(&renamer.labels);
}

// The outermost frames of stacks.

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

bool name_mask_numbers(struct str name, struct buffer *masked)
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
