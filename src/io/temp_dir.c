#include "io/temp_dir.h"

#include <ftw.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/vec.h"

enum { MAX_OPEN_DIRECTORIES = 16 };

static VEC(const char *) existing;

struct error *temp_dir_new(char **path)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    AUTO_FREE char *absolute = realpath(parent, NULL);
    AUTO_FREE char *made = memory_printf("%s/scorch-XXXXXX", absolute ? absolute : parent);
    if (!mkdtemp(made))
        return error_from_errno("%s: can't make a temporary folder (TMPDIR chooses where)", parent);
    *path = memory_printf("%s", made);
    VEC_PUSH(&existing, *path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

static void remove_existing(size_t at)
{
    nftw(existing.items[at], remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    existing.items[at] = existing.items[--existing.len];
}

void temp_dir_free(char **path)
{
    for (size_t at = existing.len; at--;)
        if (existing.items[at] == *path)
            remove_existing(at);
    free(*path);
    *path = NULL;
}

void temp_dirs_remove_all(void)
{
    while (existing.len)
        remove_existing(existing.len - 1);
}
