#include "load/overwrite.h"

#include "base/memory.h"
#include "formats/detect.h"
#include "io/file.h"
#include "load/backups.h"
#include "record/process/shell.h"
#include "store/store.h"
#include "symbols/source/file.h"

struct error *overwrite_refusal(const char *path, const char *what)
{
    return error_new("%s: won't write over %s; give the output another name", path, what);
}

// A pipe must not be opened just to look at it.
static bool holds_something(const char *path, struct stat *status)
{
    return strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0 && stat(path, status) == 0 &&
           S_ISREG(status->st_mode) && status->st_size;
}

// Tables and prose, such as scorch's own, can resemble the loosest text formats. They have no
// stacks.
static bool only_resembles(const struct format *format, struct str head)
{
    if (!format->sniff || format->sniff(head) != MATCH_PLAUSIBLE || format->has_variants ||
        str_find_char(head, '\0'))
        return false;
    while (head.len) {
        struct str line = str_take_until(&head, '\n');
        if (str_starts_with(line, "\t")) // a frame in perf's text
            return false;
        struct str count = str_take_last_word(&line);
        const char *joint = str_find_char(line, ';');
        if (joint && !char_is_space(joint[1]) && count.len && char_is_digit(count.ptr[0]))
            return false;
    }
    return true;
}

// Returns the format of a file that is surely a profile, or else NULL.
static const struct format *inspect(const char *path, bool *is_recording)
{
    CLEANUP(input_close) struct input input = {0};
    const struct format *format = NULL;
    struct str head = {0};
    error_free(input_open_path(&input, path, &default_context)
                   ?: format_detect(&input, &format) ?: input_head(&input, &head));
    if (!format || (only_resembles(format, head) && !str_ends_with(str_of(path), ".folded")))
        return NULL;
    *is_recording = format->is_recording &&
                    (format->is_recording(&input) || name_is_of_run(str_base_name(str_of(path))));
    return format;
}

// One reader serves all the variants of a format.
static bool is_read_as(const struct format *written, const struct format *found)
{
    return written && (written == found || (written->has_variants && found->has_variants));
}

struct error *overwrite_check(const char *path, const struct format *format)
{
    struct stat status;
    if (!holds_something(path, &status))
        return NULL;
    if (path_is_program(path))
        return overwrite_refusal(path, "a program");
    if (path_is_store(path))
        return overwrite_refusal(path, "a store");
    if (path_is_named_like_code(str_of(path)))
        return overwrite_refusal(path, "source code");
    bool is_recording = false;
    const struct format *found = inspect(path, &is_recording);
    if (is_recording)
        return overwrite_refusal(path, "a recording");
    if (!found || is_read_as(format, found))
        return NULL;
    AUTO_FREE char *what = memory_printf("a profile in the %s format", found->name);
    return overwrite_refusal(path, what);
}

// A word may be a command of its own, as after `sh -c`.
static bool any_word_names(char *const *words, const struct stat *file, unsigned depth_left)
{
    for (; words && *words; words++) {
        const char *equals = strchr(*words, '=');
        if (path_leads_to(*words, file) || (equals && path_leads_to(equals + 1, file)))
            return true;
        if (!depth_left)
            continue;
        CLEANUP(shell_command_deinit) struct shell_command inner = {0};
        shell_command_parse(&inner, *words);
        if (any_word_names(inner.words.items, file, depth_left - 1))
            return true;
    }
    return false;
}

struct error *overwrite_check_command(const char *path, char *const *words)
{
    enum { MAX_NESTING = 2 };
    struct stat status;
    return holds_something(path, &status) && any_word_names(words, &status, MAX_NESTING)
               ? overwrite_refusal(path, "a file that the command uses")
               : NULL;
}

struct error *overwrite_check_recording(const char *path, char *const *words)
{
    struct stat status;
    if (!holds_something(path, &status))
        return NULL;
    AUTO_FREE char *backup = memory_printf("%s" BACKUP_SUFFIX, path);
    if (path_is_program(path) || path_is_program(backup))
        return overwrite_refusal(path_is_program(path) ? path : backup, "a program");
    if (path_is_store(path))
        return overwrite_refusal(path, "a store");
    // The word `test` in `make test` doesn't mean an earlier recording of that name.
    bool is_recording = false;
    inspect(path, &is_recording);
    if (is_recording)
        return NULL;
    return path_is_named_like_code(str_of(path)) ? overwrite_refusal(path, "source code")
                                                 : overwrite_check_command(path, words);
}
