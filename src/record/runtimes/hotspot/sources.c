#include "record/runtimes/hotspot/sources.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/process/proc.h"

enum {
    MAX_PLACES = 64,
    MAX_LEVELS = 5, // from Gradle's build/classes/java/main to the project
};

void source_roots_init(struct source_roots *roots, uint32_t pid)
{
    AUTO_FREE char *link = memory_printf("/proc/%" PRIu32 "/cwd", pid);
    proc_read_process(pid, "cmdline", &roots->command_line);
    char folder[PATH_MAX];
    ssize_t length = readlink(link, folder, sizeof folder);
    buffer_add_bytes(&roots->working_folder, folder, (size_t)MAX(length, 0));
}

void source_roots_deinit(struct source_roots *roots)
{
    buffer_deinit(&roots->command_line);
    buffer_deinit(&roots->working_folder);
    intern_deinit(&roots->folders);
}

static void add_project(struct source_roots *roots, struct str folder)
{
    static const char *const layouts[] = {
        "", "/src", "/src/main/java", "/src/main/kotlin", "/src/main/scala", "/src/test/java"};
    struct str base = str_starts_with(folder, "/") ? STR("") : buffer_str(&roots->working_folder);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        AUTO_FREE char *path =
            memory_printf("%.*s/%.*s%s", STR_ARGS(base), STR_ARGS(folder), layouts[i]);
        AUTO_FREE char *real = realpath(path, NULL);
        struct stat status;
        if (real && !stat(real, &status) && S_ISDIR(status.st_mode))
            intern_add(&roots->folders, str_of(real));
    }
}

static void search(struct source_roots *roots)
{
    roots->has_searched = true;
    struct str words = buffer_str(&roots->command_line);
    str_take_until(&words, '\0');
    for (int places = 0; words.len && places < MAX_PLACES;) {
        struct str word = str_take_until(&words, '\0');
        if (str_starts_with(word, "--class-path="))
            str_take_until(&word, '=');
        for (; word.len && word.ptr[0] != '-' && places < MAX_PLACES; places++) {
            struct str place = str_take_until(&word, ':');
            for (int level = 0; level < MAX_LEVELS && place.len; level++) {
                add_project(roots, place);
                place.len -= MIN(str_base_name(place).len + 1, place.len);
            }
        }
    }
    add_project(roots, STR("."));
}

void source_roots_resolve(struct source_roots *roots, struct buffer *path)
{
    if (!roots->has_searched && roots->working_folder.len)
        search(roots);
    for (uint32_t id = 1; id < intern_count(&roots->folders); id++) {
        AUTO_FREE char *whole = memory_printf("%s/%.*s", intern_get(&roots->folders, id).ptr,
                                              STR_ARGS(buffer_str(path)));
        if (!access(whole, F_OK)) {
            path->len = 0;
            buffer_add_text(path, whole);
            return;
        }
    }
}
