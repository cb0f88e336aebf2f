#include "experiment/workplace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

struct error *visit_begin(struct visit *visit, const char *folder)
{
    if (!folder)
        return NULL;
    int home_fd = open(".", O_PATH | O_CLOEXEC);
    if (home_fd < 0)
        return error_from_errno("can't open the working folder");
    *visit = (struct visit){home_fd, memory_printf("%s", getenv("PWD") ?: "")};
    if (chdir(folder) < 0)
        return error_from_errno("%s: can't work there", folder);
    setenv("PWD", folder, true);
    return NULL;
}

void visit_end(struct visit *visit)
{
    if (!visit->home_variable)
        return;
    if (fchdir(visit->home_fd) == 0)
        (void)(*visit->home_variable ? setenv("PWD", visit->home_variable, true) : unsetenv("PWD"));
    close(visit->home_fd);
    free(visit->home_variable);
    *visit = (struct visit){0};
}

// Not if either is missing.
static bool files_differ(const char *path, const char *other_path)
{
    FILE *file = fopen(path, "re"), *other = fopen(other_path, "re");
    bool differ = false;
    for (int byte = 0; file && other && !differ && byte != EOF;)
        differ = (byte = getc_unlocked(file)) != getc_unlocked(other);
    if (file)
        (void)fclose(file);
    if (other)
        (void)fclose(other);
    return differ;
}

static bool is_before(struct timespec one, struct timespec other)
{
    return (COMPARE(one.tv_sec, other.tv_sec) ?: COMPARE(one.tv_nsec, other.tv_nsec)) < 0;
}

// An installer may set a file's date, but not the time of its last change of status. A new hard
// link changes that too, as when a package manager links files from its cache.
static bool was_written_in(struct period period, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    struct timespec written = status.st_nlink > 1 ? status.st_mtim : status.st_ctim;
    return is_before(period.start, written) && is_before(written, period.end);
}

static void examine(struct workplace_watch *watch, struct str path)
{
    const struct workplace *place = watch->place;
    str_take_prefix(&path, "file://");
    if (watch->stray || !str_starts_with(path, "/") || str_starts_with(path, place->root))
        return;
    AUTO_FREE char *inside = memory_printf("%s/", place->top);
    AUTO_FREE char *own = memory_printf("%s%.*s", place->root, STR_ARGS(path));
    const char *used = own + strlen(place->root);
    bool is_of_tree = str_starts_with(path, inside) && files_differ(used, own);
    watch->is_stray_shared = !is_of_tree;
    if (is_of_tree || was_written_in(place->later_build, used))
        watch->stray = memory_printf("%s", used);
}

// A compiler's cache can put any path into debug information, so only scripts go by their source.
static void finish_recording(void *untyped, struct profile *profile)
{
    struct workplace_watch *watch = untyped;
    AUTO_FREE bool *was_seen = NEW(bool, intern_count(&profile->strings));
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        uint32_t language = frames.len ? frames.items[0].language : LANGUAGE_UNKNOWN;
        uint32_t path = language == LANGUAGE_PYTHON || language == LANGUAGE_JAVASCRIPT
                            ? frames.items[0].file
                            : profile->code.modules.items[location->module].path;
        if (!was_seen[path])
            examine(watch, profile_string(profile, path));
        was_seen[path] = true;
    }
    profile_note_commit(profile, &watch->place->commit);
    if (watch->next.call)
        watch->next.call(watch->next.arg, profile);
}

void workplace_watch_attach(struct workplace_watch *watch, struct record_request *request)
{
    if (!watch->place)
        return;
    watch->next = request->finisher;
    request->finisher = (struct profile_finisher){finish_recording, watch};
}

struct error *workplace_watch_check(const struct workplace_watch *watch, const char *name)
{
    if (!watch->stray)
        return NULL;
    if (watch->is_stray_shared)
        return error_new("%s ran %s, which another revision's build has overwritten; build into "
                         "the working folder, so that each revision has its own",
                         name, watch->stray);
    return error_new("%s ran the working tree's %s, and not that of the revision; look for an "
                     "absolute path in the command, in a variable or in an editable install",
                     name, watch->stray);
}

void workplace_watch_deinit(struct workplace_watch *watch)
{
    free(watch->stray);
}
