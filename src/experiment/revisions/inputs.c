#include "experiment/revisions/inputs.h"

#include <glob.h>
#include <unistd.h>

#include "base/hash.h"
#include "experiment/revisions/tool.h"
#include "io/file.h"
#include "record/process/shell.h"
#include "symbols/source/file.h"

void inputs_deinit(struct input_files *inputs)
{
    VEC_FREE(&inputs->list);
    arena_deinit(&inputs->arena);
}

// Turns a path into one from the top, without "." and "..". It ends at the first symbolic link,
// as that is what git knows. Returns false unless it lies below the top.
static bool place_in_tree(const struct repository *repository, const char *path,
                          struct buffer *place)
{
    AUTO_FREE char *whole =
        *path == '/' ? memory_printf("%s", path)
                     : memory_printf("%s/%s%s", repository->top, repository->prefix, path);
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    struct stat status = {0};
    for (struct str rest = str_of(whole); rest.len && !S_ISLNK(status.st_mode);) {
        struct str part = str_take_until(&rest, '/');
        if (str_is(part, ".."))
            plain.len -= MIN(str_base_name(buffer_str(&plain)).len + 1, plain.len);
        else if (part.len && !str_is(part, "."))
            buffer_printf(&plain, "/%.*s", STR_ARGS(part));
        if (plain.len && lstat(buffer_c_str(&plain), &status) < 0)
            return false;
    }
    AUTO_FREE char *inside = memory_printf("%s/", repository->top);
    if (!str_starts_with(buffer_str(&plain), inside))
        return false;
    buffer_add(place, str_skip(buffer_str(&plain), strlen(inside)));
    return !str_is(buffer_str(place), ".git") && !str_starts_with(buffer_str(place), ".git/");
}

static void add_to_digest(struct input_files *inputs, const char *top, const char *path)
{
    AUTO_FREE char *whole = memory_printf("%s/%s", top, path);
    struct stat status = {0};
    (void)stat(whole, &status);
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    inputs->digest +=
        hash_integer(hash_bytes(path, strlen(path)) ^ hash_bytes(facts, sizeof facts));
}

static bool is_code(const char *top, const char *path)
{
    AUTO_FREE char *whole = memory_printf("%s/%s", top, path);
    return path_is_named_like_code(str_of(path)) || path_is_program(whole);
}

// Code that git ignores, such as dist/main.js, is taken to be generated.
static bool is_built(const char *top, const char *path, bool is_ignored)
{
    const char *dot = strrchr(path, '.');
    AUTO_FREE char *whole = memory_printf("%s/%s", top, path);
    return path_is_elf(whole) || (is_ignored && is_code(top, path)) ||
           (dot && str_list_has(STR("a,class,dll,jar,pyz,rlib,war,wasm,whl"), str_of(dot + 1)));
}

static struct error *add_untracked(struct input_files *inputs, const struct repository *repository,
                                   enum input_kind kind, const char *named)
{
    CLEANUP(buffer_deinit) struct buffer all = {0}, plain = {0};
    TRY(git_ask(repository, TOOL_WORDS("--literal-pathspecs", "ls-files", "-zo", "--", named),
                &all));
    if (all.len)
        TRY(git_ask(
            repository,
            TOOL_WORDS("--literal-pathspecs", "ls-files", "-zo", "--exclude-standard", "--", named),
            &plain));
    size_t known = inputs->list.len;
    named = arena_copy(&inputs->arena, str_of(named)).ptr;
    // Both lists have the same order.
    for (struct str rest = buffer_str(&all), others = buffer_str(&plain); rest.len;) {
        struct str path = str_take_until(&rest, '\0');
        bool is_ignored = !others.len || !str_is(path, others.ptr);
        if (!is_ignored)
            str_take_until(&others, '\0');
        if (is_built(repository->top, path.ptr, is_ignored)) {
            inputs->list.len = known; // the rest of such a folder is the build's too
            return NULL;
        }
        bool may_be_target = kind == INPUT_OF_BUILD && (is_ignored || !str_is(path, named));
        if (!may_be_target && !str_ends_with(path, ".pyc"))
            VEC_PUSH(&inputs->list, {kind, arena_copy(&inputs->arena, path).ptr, named});
    }
    for (size_t i = known; i < inputs->list.len; i++)
        add_to_digest(inputs, repository->top, inputs->list.items[i].path);
    return NULL;
}

static struct error *add_word(struct input_files *inputs, const struct repository *repository,
                              enum input_kind kind, const char *word)
{
    CLEANUP(globfree) glob_t matches = {0};
    if (*word == '/' || glob(word, GLOB_BRACE | GLOB_NOCHECK, NULL, &matches))
        return NULL;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        CLEANUP(buffer_deinit) struct buffer place = {0};
        if (!place_in_tree(repository, matches.gl_pathv[i], &place))
            continue;
        AUTO_FREE char *as_folder = memory_printf("%s/", buffer_c_str(&place));
        if (!str_starts_with(str_of(repository->prefix), as_folder)) // as "." would
            TRY(add_untracked(inputs, repository, kind, buffer_c_str(&place)));
    }
    return NULL;
}

static struct error *add_chosen(struct input_files *inputs, const struct repository *repository,
                                const char *path)
{
    CLEANUP(buffer_deinit) struct buffer place = {0}, files = {0};
    if (repository->is_bare || !place_in_tree(repository, path, &place))
        return error_new("%s is no file or folder within the working tree", path);
    const char *kept = arena_copy(&inputs->arena, buffer_str(&place)).ptr;
    VEC_PUSH(&inputs->list, {INPUT_CHOSEN, kept, kept});
    TRY(git_ask(repository, TOOL_WORDS("--literal-pathspecs", "ls-files", "-zco", "--", kept),
                &files));
    for (struct str rest = buffer_str(&files); rest.len;)
        add_to_digest(inputs, repository->top, str_take_until(&rest, '\0').ptr);
    return NULL;
}

struct error *inputs_add(struct input_files *inputs, const struct repository *repository,
                         enum input_kind kind, const char *text)
{
    if (kind == INPUT_CHOSEN)
        return add_chosen(inputs, repository, text);
    CLEANUP(shell_command_deinit) struct shell_command command = {0};
    shell_command_parse(&command, text && !repository->is_bare ? text : "");
    VEC_EACH (word, &command.words) {
        const char *equals = strchr(*word, '=');
        if (**word)
            TRY(add_word(inputs, repository, kind, *word));
        if (equals && equals[1])
            TRY(add_word(inputs, repository, kind, equals + 1));
    }
    return NULL;
}

static bool holds(const char *folder, const char *path)
{
    AUTO_FREE char *whole = memory_printf("%s/%s", folder, path);
    return lstat(whole, &(struct stat){0}) == 0;
}

// A revision may have a symbolic link where the working tree has a folder, and a copy through that
// could land anywhere.
static bool passes_link(const char *folder, const char *path)
{
    struct stat status;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *above = memory_printf("%s/%.*s", folder, (int)(slash - path), path);
        if (lstat(above, &status) == 0 && S_ISLNK(status.st_mode))
            return true;
    }
    return false;
}

// New code in a folder that the revision has too is part of the user's change.
static bool is_wanted(const struct input_file *file, const char *top, const char *folder)
{
    if (passes_link(folder, file->path))
        return false;
    return file->kind == INPUT_CHOSEN ||
           (!holds(folder, file->path) &&
            !(holds(folder, file->named) && is_code(top, file->path)));
}

static struct error *copy_files(const char *const *paths, size_t count, const char *top,
                                const char *folder)
{
    enum { OPTION_WORDS = 6, MAX_AT_ONCE = 200 };
    const char *words[OPTION_WORDS + MAX_AT_ONCE + 2] = {
        "cp", "-RP", "--preserve=timestamps", "--parents", "--remove-destination", "--"};
    CLEANUP(buffer_deinit) struct buffer ignored = {0};
    for (size_t done = 0, taken; done < count; done += taken) {
        taken = MIN(count - done, (size_t)MAX_AT_ONCE);
        memcpy(words + OPTION_WORDS, paths + done, taken * sizeof *paths);
        words[OPTION_WORDS + taken] = folder;
        words[OPTION_WORDS + taken + 1] = NULL;
        TRY(tool_run((struct tool_call){words, top}, &ignored));
    }
    return NULL;
}

struct error *inputs_copy(const struct input_files *inputs, const struct repository *repository,
                          enum input_kind kind, const char *folder, struct warnings *warnings)
{
    enum { MAX_NAMED = 3 };
    AUTO_FREE const char **paths = NEW(const char *, inputs->list.len);
    CLEANUP(buffer_deinit) struct buffer names = {0};
    size_t count = 0;
    VEC_EACH (file, &inputs->list) {
        if (file->kind != kind || !is_wanted(file, repository->top, folder))
            continue;
        if (count < MAX_NAMED)
            buffer_printf(&names, "%s%s", count ? ", " : "", file->path);
        paths[count++] = file->path;
    }
    if (count && kind != INPUT_CHOSEN)
        warnings_add(warnings, WARNING_NOTE, "the checkouts get a copy of the untracked %s%s",
                     buffer_c_str(&names), count > MAX_NAMED ? " and more" : "");
    return copy_files(paths, count, repository->top, folder);
}
