// Gives the two commands' own files one name: step 1 of normalize.h.

#include "base/memory.h"
#include "query/normalize.h"
#include "text/secrets.h"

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
