#include "cli/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/paths.h"

#define RUN_PREFIX "run-"
#define RUN_SUFFIX ".scorch"

enum { NEW_FOLDER_MODE = 0777 };

char *run_folder_path(const char *folder, unsigned number)
{
    return memory_printf("%s/" RUN_PREFIX "%02u" RUN_SUFFIX, folder, number);
}

static int is_run(const struct dirent *entry)
{
    if (!str_starts_with(str_of(entry->d_name), RUN_PREFIX))
        return false;
    const char *number = entry->d_name + strlen(RUN_PREFIX);
    size_t digits = strspn(number, "0123456789");
    return digits && !strcmp(number + digits, RUN_SUFFIX);
}

static void list_runs(const char *folder, struct path_list *runs)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_run, NULL);
    for (int i = 0; i < count; i++) {
        VEC_PUSH(&runs->list, memory_printf("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
}

static struct error *make_folders(const char *folder)
{
    AUTO_FREE char *path = memory_printf("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, NEW_FOLDER_MODE) < 0 && errno != EEXIST)
            return error_from_errno("%s: can't make the folder", path);
    }
    return access(path, W_OK) < 0 ? error_from_errno("%s: can't keep runs there", folder) : NULL;
}

struct error *run_folder_open(const char *folder, struct warnings *warnings)
{
    TRY(make_folders(folder));
    CLEANUP(paths_deinit) struct path_list earlier = {0};
    list_runs(folder, &earlier);
    if (!earlier.list.len)
        return NULL;

    AUTO_FREE char *old = memory_printf("%s/old", folder);
    TRY(make_folders(old));
    CLEANUP(paths_deinit) struct path_list older = {0};
    list_runs(old, &older);
    VEC_EACH (path, &older.list)
        unlink(*path);
    VEC_EACH (path, &earlier.list) {
        AUTO_FREE char *moved = memory_printf("%s/%s", old, str_base_name(str_of(*path)).ptr);
        if (rename(*path, moved) < 0)
            return error_from_errno("%s: can't keep the earlier run as %s", *path, moved);
    }
    warnings_add(warnings, WARNING_NOTE, "moved %zu earlier run%s to %s", earlier.list.len,
                 number_plural(earlier.list.len), old);
    return NULL;
}
