#include "cli/paths.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/detect.h"

// Whether the file can be read and isn't empty. If so, `format` is what it looks like, or NULL.
static bool detect_format(const char *path, const struct format **format)
{
    CLEANUP(input_close) struct input input = {0};
    struct str head;
    struct error *err = input_open_path(&input, path, &default_context);
    if (!err)
        err = input_head(&input, &head);
    bool has_content = !err && head.len;
    *format = NULL;
    if (has_content)
        err = format_detect(&input, format);
    has_content &= !err;
    error_free(err);
    return has_content;
}

// A file that can't be read counts as a profile, so that reading it gives the error.
static bool looks_like_profile(const char *path)
{
    const struct format *format;
    return !detect_format(path, &format) || format;
}

static bool is_perf_data(const char *path)
{
    struct stat status;
    const struct format *format;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && detect_format(path, &format) &&
           format && format->has_part_files;
}

// `perf record --threads` writes a folder with "data", whose reader also takes the bare records in
// "data.0", "data.1" and so on.
static bool is_part_of_perf_data(const char *path)
{
    struct str number = str_base_name(str_of(path));
    int64_t part;
    if (!str_is(str_take_until(&number, '.'), "data") || !number_parse_int(number, &part))
        return false;
    AUTO_FREE char *head = memory_printf("%.*s", (int)(number.ptr - 1 - path), path);
    return is_perf_data(head) && !is_perf_data(path);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct error *paths_add_folder(struct path_list *paths, const char *folder,
                                      const struct format *format, struct warnings *warnings)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_from_errno("%s: can't list", folder);

    size_t paths_before = paths->list.len;
    size_t others = 0;
    AUTO_FREE char *first_other = NULL;
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        char *path = memory_printf("%s%s%s", folder, str_ends_with(str_of(folder), "/") ? "" : "/",
                                   entry->d_name);
        struct stat status;
        bool is_file =
            (stat(path, &status) < 0 || S_ISREG(status.st_mode)) && !is_part_of_perf_data(path);
        if (is_file && (format || looks_like_profile(path))) {
            VEC_PUSH(&paths->list, path);
            continue;
        }
        if (is_file && !others++)
            first_other = memory_printf("%s", entry->d_name);
        free(path);
    }
    if (paths->list.len == paths_before)
        return error_new("%s: the folder holds no profiles", folder);
    if (others)
        warnings_add(warnings, WARNING_LOSS,
                     "%s: skipped %zu file%s in no known format, such as %s", folder, others,
                     number_plural(others), first_other);
    return NULL;
}

static const char *default_path(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode)))
        return "-";
    if (access("profile.scorch", F_OK) == 0)
        return "profile.scorch";
    return access("perf.data", F_OK) == 0 ? "perf.data" : NULL;
}

static struct error *paths_add(struct path_list *paths, const char *path,
                               const struct format *format, struct warnings *warnings)
{
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return paths_add_folder(paths, path, format, warnings);
    VEC_PUSH(&paths->list, memory_printf("%s", path));
    return NULL;
}

struct error *paths_expand(struct path_list *paths, const word_list *words,
                           const struct format *format, struct warnings *warnings)
{
    if (!words->len) {
        const char *path = default_path();
        if (!path)
            return error_new("no input: name a file or pipe one in; there is no "
                             "profile.scorch or perf.data here");
        return paths_add(paths, path, format, warnings);
    }
    size_t standard_inputs = 0;
    VEC_EACH (word, words) {
        if (!**word)
            return error_new("an input's name is empty");
        if (!strcmp(*word, "-") && standard_inputs++)
            return error_new("standard input ('-') can be read only once");
        TRY(paths_add(paths, *word, format, warnings));
    }
    return NULL;
}

const char *paths_name(const struct path_list *paths, size_t number)
{
    return paths->shown_as ? paths->shown_as : source_of_path(paths->list.items[number]).name;
}

void paths_deinit(struct path_list *paths)
{
    VEC_EACH (path, &paths->list)
        free(*path);
    VEC_FREE(&paths->list);
}
