#include "load/backups.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/memory.h"

static bool name_matches(struct str name, const char *pattern)
{
    AUTO_FREE char *text = memory_printf("%.*s", STR_ARGS(name));
    return !fnmatch(pattern, text, FNM_EXTMATCH);
}

bool name_is_of_run(struct str name)
{
    return name_matches(name, "run-+([0-9]).scorch");
}

static struct str without_suffixes(struct str path)
{
    if (str_ends_with(path, FAILED_SUFFIX))
        return str_drop_last(path, strlen(FAILED_SUFFIX));
    while (str_ends_with(path, BACKUP_SUFFIX))
        path.len -= strlen(BACKUP_SUFFIX);
    return path;
}

bool path_is_backup(const char *path)
{
    struct str stem = without_suffixes(str_of(path));
    if (stem.len == strlen(path))
        return false;
    AUTO_FREE char *successor = memory_printf("%.*s", STR_ARGS(stem));
    return str_ends_with(stem, ".scorch") || str_ends_with(stem, ".data") ||
           access(successor, F_OK) == 0;
}

// `folder` is empty, or ends with a slash.
static bool has_run_of(const char *const *paths, size_t count, struct str folder)
{
    for (size_t i = 0; i < count; i++)
        if (!strncmp(paths[i], folder.ptr, folder.len) &&
            name_is_of_run(str_of(paths[i] + folder.len)))
            return true;
    return false;
}

bool path_is_backup_among(const char *const *paths, size_t count, size_t index)
{
    // A shell sorts its matches, which puts a file before its backup.
    struct str path = str_of(paths[index]), stem = without_suffixes(path);
    for (size_t i = 0; i < index && stem.len < path.len; i++)
        if (str_is(stem, paths[i]))
            return true;
    for (struct str rest = path; rest.len;) {
        struct str part = str_take_until(&rest, '/');
        if (name_matches(part,
                         "@(" EARLIER_RUNS_FOLDER "|" UNFINISHED_RUNS_FOLDER "?(-+([0-9])))") &&
            has_run_of(paths, count, str_between(path.ptr, part.ptr)))
            return true;
    }
    return false;
}
