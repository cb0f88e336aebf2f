#include "query/checkouts.h"

#include "query/normalize.h"

// ---- Roots that the run states.

// A root can stand anywhere, as in "file:///root/app.js" or "run (/root/app.rb)".
static uint32_t without_root(struct profile *profile, struct str root, uint32_t string)
{
    struct str text = profile_string(profile, string);
    const char *found = memmem(text.ptr, text.len, root.ptr, root.len);
    if (!found)
        return string;
    CLEANUP(buffer_deinit) struct buffer shorter = {0};
    buffer_add(&shorter, str_between(text.ptr, found));
    buffer_add(&shorter, str_between(found + root.len, str_end(text)));
    return profile_intern(profile, buffer_str(&shorter));
}

static void drop_from_frames(struct profile *profile, struct str root)
{
    VEC(struct frame) moved = {0};
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        moved.len = 0;
        for (size_t i = 0; i < frames.len; i++) {
            VEC_PUSH(&moved, frames.items[i]);
            VEC_LAST(&moved).file = without_root(profile, root, frames.items[i].file);
            VEC_LAST(&moved).function = without_root(profile, root, frames.items[i].function);
        }
        location->frames = profile_add_frames(profile, moved.items, moved.len);
    }
    VEC_FREE(&moved);
}

// The working tree may have other text at that path, which the excerpts' digests will show.
static void drop_from_excerpts(struct profile *profile, struct str root)
{
    struct excerpts moved = {0};
    for (size_t i = 0; i < excerpts_count(&profile->excerpts); i++) {
        struct excerpt excerpt = excerpts_get(&profile->excerpts, i);
        uint32_t path = without_root(profile, root, profile_intern(profile, excerpt.path));
        excerpt.path = profile_string(profile, path);
        excerpts_add(&moved, excerpt);
    }
    excerpts_deinit(&profile->excerpts);
    profile->excerpts = moved;
}

void checkouts_drop_roots(struct profile *profile)
{
    for (struct str rest = profile_text_metadata(profile, META_ALIASES); rest.len;) {
        struct str root = str_take_until(&rest, '\n');
        if (!str_starts_with(root, "/"))
            continue;
        VEC_EACH (module, &profile->code.modules)
            module->path = without_root(profile, root, module->path);
        drop_from_frames(profile, root);
        drop_from_excerpts(profile, root);
    }
}

// ---- Twins.

// Two folders that may be twins, and how many functions say so.
struct candidate {
    struct twin_folder pair;
    uint32_t votes;
};

// One run while it is compared with those before it.
struct lesson {
    struct intern_table files;     // the run's own
    struct intern_table functions; // likewise; each entry is a function's name, a NUL and its path
    struct intern_table pairs;     // of struct twin_folder
    VEC(struct candidate) candidates;
    struct buffer key;
};

static bool is_in(struct str path, struct str folder)
{
    return path.len > folder.len && path.ptr[folder.len] == '/' &&
           str_equal(str_first(path, folder.len), folder);
}

static bool has_file_in(const struct intern_table *files, struct str folder)
{
    for (uint32_t id = 1; id < intern_count(files); id++)
        if (is_in(intern_get(files, id), folder))
            return true;
    return false;
}

static const struct twin_folder *find_later_twin(const struct checkouts *checkouts, struct str path)
{
    VEC_EACH (twin, &checkouts->twins)
        if (is_in(path, intern_get(&checkouts->folders, twin->folder)))
            return twin;
    return NULL;
}

// ---- Learning twins.

// Every package has an __init__.py with a <module>, so those tell nothing.
static void list_functions(const struct checkouts *checkouts, const struct profile *profile,
                           struct lesson *lesson)
{
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        for (size_t i = 0; i < frames.len; i++) {
            const struct frame *frame = &frames.items[i];
            struct str path = profile_string(profile, frame->file);
            struct str function = profile_string(profile, frame->function);
            intern_add(&lesson->files, path);
            if (!str_find_char(path, '/') || find_later_twin(checkouts, path) ||
                (str_is(function, "<module>") && str_ends_with(path, "/__init__.py")))
                continue;
            lesson->key.len = 0;
            buffer_printf(&lesson->key, "%s%c%s", function.ptr, '\0', path.ptr);
            intern_add(&lesson->functions, buffer_str(&lesson->key));
        }
    }
}

// Returns the path of one of the run's functions, and leaves in `key` what it is known by.
static struct str read_function(struct lesson *lesson, uint32_t id)
{
    struct str path = intern_get(&lesson->functions, id);
    struct str function = str_take_until(&path, '\0');
    lesson->key.len = 0;
    buffer_printf(&lesson->key, "%.*s/%s", STR_ARGS(function), str_base_name(path).ptr);
    return path;
}

// Leaves of two paths what comes before their common end, but at least one part of each.
static void drop_common_end(struct str *one, struct str *other)
{
    for (struct str last; (last = str_base_name(*one)).len + 1 < MIN(one->len, other->len) &&
                          str_equal(last, str_base_name(*other));) {
        *one = str_drop_last(*one, last.len + 1);
        *other = str_drop_last(*other, last.len + 1);
    }
}

static void vote(struct checkouts *checkouts, struct lesson *lesson, uint32_t function)
{
    struct str path = read_function(lesson, function);
    uint32_t known = intern_find(&checkouts->functions, buffer_str(&lesson->key));
    if (known == NO_ID || intern_find(&checkouts->files, path) != NO_ID)
        return;
    struct str earlier = intern_get(&checkouts->files, checkouts->file_of_function.items[known]);
    drop_common_end(&path, &earlier);
    struct twin_folder pair = {intern_add(&checkouts->folders, path),
                               intern_add(&checkouts->folders, earlier)};
    uint32_t index = intern_add_array(&lesson->pairs, &pair, 1, sizeof pair) - 1;
    if (index == lesson->candidates.len)
        VEC_PUSH(&lesson->candidates, {pair});
    lesson->candidates.items[index].votes++;
}

static int by_votes(const void *a, const void *b)
{
    const struct candidate *one = a, *other = b;
    return COMPARE(other->votes, one->votes)
               ?: COMPARE(one->pair.folder, other->pair.folder)
               ?: COMPARE(one->pair.original, other->pair.original);
}

static bool overlap(const struct checkouts *checkouts, uint32_t one, uint32_t other)
{
    struct str a = intern_get(&checkouts->folders, one), b = intern_get(&checkouts->folders, other);
    return one == other || is_in(a, b) || is_in(b, a);
}

// Twins from `first` on are this run's. It has only one twin of each folder.
static bool are_twins(const struct checkouts *checkouts, const struct lesson *lesson, size_t first,
                      struct twin_folder pair)
{
    for (size_t i = 0; i < checkouts->twins.len; i++) {
        struct twin_folder twin = checkouts->twins.items[i];
        if (overlap(checkouts, twin.folder, pair.folder) ||
            (overlap(checkouts, twin.original, pair.original) &&
             (i >= first || twin.original != pair.original ||
              has_file_in(&lesson->files, intern_get(&checkouts->folders, twin.folder)))))
            return false;
    }
    return !has_file_in(&lesson->files, intern_get(&checkouts->folders, pair.original)) &&
           !has_file_in(&checkouts->files, intern_get(&checkouts->folders, pair.folder));
}

static void remember(struct checkouts *checkouts, struct lesson *lesson, uint32_t function)
{
    struct str path = read_function(lesson, function);
    if (find_later_twin(checkouts, path))
        return;
    uint32_t file = intern_add(&checkouts->files, path);
    uint32_t id = intern_add(&checkouts->functions, buffer_str(&lesson->key));
    VEC_RESIZE(&checkouts->file_of_function, intern_count(&checkouts->functions), 0);
    checkouts->file_of_function.items[id] = file;
}

void checkouts_learn(struct checkouts *checkouts, const struct profile *profile)
{
    enum { MAX_CANDIDATES = 64 }; // a checkout, its dependencies and its language's library
    struct lesson lesson = {0};
    list_functions(checkouts, profile, &lesson);
    for (uint32_t id = 1; id < intern_count(&lesson.functions); id++)
        vote(checkouts, &lesson, id);
    if (lesson.candidates.len)
        qsort(lesson.candidates.items, lesson.candidates.len, sizeof(struct candidate), by_votes);
    size_t first = checkouts->twins.len;
    for (size_t i = 0; i < MIN(lesson.candidates.len, MAX_CANDIDATES); i++)
        if (are_twins(checkouts, &lesson, first, lesson.candidates.items[i].pair))
            VEC_PUSH(&checkouts->twins, lesson.candidates.items[i].pair);
    for (uint32_t id = 1; id < intern_count(&lesson.functions); id++)
        remember(checkouts, &lesson, id);
    intern_deinit(&lesson.files);
    intern_deinit(&lesson.functions);
    intern_deinit(&lesson.pairs);
    VEC_FREE(&lesson.candidates);
    buffer_deinit(&lesson.key);
}

// ---- Applying twins.

// A folder with several twins is named after the last, which is of the new side.
static void add_common_name(const struct checkouts *checkouts, uint32_t original,
                            struct buffer *text)
{
    struct str first = intern_get(&checkouts->folders, original), last = first;
    VEC_EACH (twin, &checkouts->twins)
        if (twin->original == original)
            last = intern_get(&checkouts->folders, twin->folder);
    size_t shared = 0;
    for (size_t i = 0; i < MIN(first.len, last.len) && first.ptr[i] == last.ptr[i]; i++)
        shared = first.ptr[i] == '/' ? i + 1 : shared;
    buffer_printf(text, "%s→%s", first.ptr, last.ptr + shared);
}

static void rename_path(const void *arg, struct str path, struct buffer *text)
{
    const struct checkouts *checkouts = arg;
    VEC_EACH (twin, &checkouts->twins) {
        uint32_t ids[] = {twin->folder, twin->original};
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            struct str folder = intern_get(&checkouts->folders, ids[i]);
            if (!is_in(path, folder))
                continue;
            add_common_name(checkouts, twin->original, text);
            buffer_add(text, str_skip(path, folder.len));
            return;
        }
    }
    buffer_add(text, path);
}

void checkouts_apply(const struct checkouts *checkouts, struct profile *profile)
{
    if (checkouts->twins.len)
        profile_rename_sources(profile, rename_path, checkouts);
}

void checkouts_deinit(struct checkouts *checkouts)
{
    intern_deinit(&checkouts->files);
    intern_deinit(&checkouts->functions);
    VEC_FREE(&checkouts->file_of_function);
    intern_deinit(&checkouts->folders);
    VEC_FREE(&checkouts->twins);
}
