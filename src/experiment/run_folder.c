#include "experiment/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "io/access.h"
#include "io/file.h"
#include "load/backups.h"

enum { NEW_FOLDER_MODE = 0777 };

static int is_run(const struct dirent *entry)
{
    return name_is_of_run(str_of(entry->d_name));
}

static void list_runs(const char *folder, struct source_list *runs)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_run, NULL);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = memory_printf("%s/%s", folder, entries[i]->d_name);
        source_list_add_path(runs, path);
        free(entries[i]);
    }
}

static size_t count_runs(const char *folder)
{
    CLEANUP(source_list_deinit) struct source_list runs = {0};
    list_runs(folder, &runs);
    return runs.list.len;
}

static mode_t access_denied_by_runs(const char *folder)
{
    CLEANUP(source_list_deinit) struct source_list runs = {0};
    list_runs(folder, &runs);
    mode_t denied = 0;
    struct stat status;
    VEC_EACH (run, &runs.list)
        denied |= stat((*run)->path, &status) ? 0 : access_denied_by(&status);
    return denied;
}

// Runs that replace private ones are private too.
static void inherit_privacy(const struct run_folder *folder)
{
    mode_t denied = access_denied_by_runs(folder->path);
    CLEANUP(source_list_deinit) struct source_list runs = {0};
    list_runs(folder->unfinished, &runs);
    struct stat status;
    VEC_EACH (run, &runs.list)
        if (denied && !stat((*run)->path, &status))
            chmod((*run)->path, status.st_mode & ACCESSPERMS & ~denied);
}

// `to` has no runs.
static struct error *move_runs(const char *from, const char *to)
{
    CLEANUP(source_list_deinit) struct source_list runs = {0};
    list_runs(from, &runs);
    VEC_EACH (run, &runs.list) {
        const char *path = (*run)->path;
        AUTO_FREE char *moved = memory_printf("%s/%s", to, str_base_name(str_of(path)).ptr);
        if (rename(path, moved) < 0)
            return error_from_errno("%s: can't keep the run as %s", path, moved);
    }
    return NULL;
}

static struct error *make_folders(const char *folder)
{
    TRY(folders_make(folder));
    return access(folder, W_OK) < 0 ? error_from_errno("%s: can't keep runs there", folder) : NULL;
}

// Makes a folder of the first name that is free: `first`, and then `stem` with a number from 2.
static struct error *make_new_folder(const char *parent, const char *first, const char *stem,
                                     mode_t mode, char **made)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *path = number == 1 ? memory_printf("%s/%s", parent, first)
                                           : memory_printf("%s/%s%u", parent, stem, number);
        if (mkdir(path, mode) == 0) {
            *made = memory_printf("%s", path);
            return NULL;
        }
        if (errno != EEXIST)
            return error_from_errno("%s: can't make the folder", path);
    }
}

struct error *run_folder_open(struct run_folder *folder, const char *path)
{
    TRY(make_folders(path));
    *folder = (struct run_folder){.path = memory_printf("%s", path),
                                  .lock_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (folder->lock_fd < 0)
        return error_from_errno("%s: can't keep runs there", path);
    if (flock(folder->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_new("%s: other runs are being recorded there; give each series its own folder",
                         path);
    folder->has_earlier_runs = count_runs(path);
    return make_new_folder(path, UNFINISHED_RUNS_FOLDER, UNFINISHED_RUNS_FOLDER "-",
                           NEW_FOLDER_MODE & ~access_denied_by_runs(path), &folder->unfinished);
}

void run_folder_close(struct run_folder *folder)
{
    if (folder->unfinished)
        rmdir(folder->unfinished); // unless it has runs
    if (folder->path && folder->lock_fd >= 0)
        close(folder->lock_fd);
    free(folder->unfinished);
    free(folder->path);
    *folder = (struct run_folder){0};
}

char *run_folder_path_of(const struct run_folder *folder, unsigned round)
{
    return memory_printf("%s/run-%02u.scorch", folder->unfinished ?: folder->path, round);
}

static struct error *set_earlier_runs_aside(const char *folder, struct warnings *warnings)
{
    size_t count = count_runs(folder);
    if (!count)
        return NULL;
    AUTO_FREE char *old = memory_printf("%s/" EARLIER_RUNS_FOLDER, folder);
    AUTO_FREE char *older = NULL;
    TRY(make_folders(old));
    if (count_runs(old)) {
        TRY(make_new_folder(old, "1", "", NEW_FOLDER_MODE, &older));
        TRY(move_runs(old, older));
    }
    TRY(move_runs(folder, old));
    warnings_add(warnings, WARNING_NOTE, "moved %zu earlier run%s to %s%s%s", count,
                 number_plural(count), old, older ? ", and those before to " : "", older ?: "");
    return NULL;
}

struct error *run_folder_commit(struct run_folder *folder, struct warnings *warnings)
{
    inherit_privacy(folder);
    TRY(set_earlier_runs_aside(folder->path, warnings));
    TRY(move_runs(folder->unfinished, folder->path));
    rmdir(folder->unfinished);
    free(folder->unfinished);
    folder->unfinished = NULL;
    return NULL;
}
