#include "record/metrics/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/process/proc.h"

void host_deinit(struct host *host)
{
    buffer_deinit(&host->text);
}

__attribute__((format(printf, 2, 0))) static void set_path(struct host *host, const char *format,
                                                           va_list arguments)
{
    size_t length = MIN(strlen(host->root), sizeof host->path - 1);
    memcpy(host->path, host->root, length);
    vsnprintf(host->path + length, sizeof host->path - length, format, arguments);
}

#define SET_PATH(host, format)             \
    do {                                   \
        va_list arguments;                 \
        va_start(arguments, format);       \
        set_path(host, format, arguments); \
        va_end(arguments);                 \
    } while (0)

void host_note_failure(struct host *host, int cause)
{
    host->lacks_files |= is_file_shortage(cause);
}

static struct error *read_error(struct host *host)
{
    host_note_failure(host, errno);
    return error_from_errno("can't read %s", host->path + strlen(host->root));
}

const char *host_path(struct host *host, const char *format, ...)
{
    SET_PATH(host, format);
    return host->path;
}

bool host_has(struct host *host, const char *format, ...)
{
    SET_PATH(host, format);
    return access(host->path, F_OK) == 0;
}

struct error *host_read(struct host *host, struct str *text, const char *format, ...)
{
    SET_PATH(host, format);
    bool is_read = proc_read(host->path, &host->text);
    *text = buffer_str(&host->text);
    return is_read ? NULL : read_error(host);
}

struct str host_read_optional(struct host *host, const char *format, ...)
{
    SET_PATH(host, format);
    if (proc_read(host->path, &host->text))
        return str_trim(buffer_str(&host->text));
    host_note_failure(host, errno);
    return STR("");
}

int host_open(struct host *host, int flags, const char *format, ...)
{
    SET_PATH(host, format);
    int fd = open(host->path, flags | O_CLOEXEC);
    if (fd < 0)
        host_note_failure(host, errno);
    return fd;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *host_list(struct host *host, struct listing *listing, const char *format, ...)
{
    SET_PATH(host, format);
    DIR *folder = opendir(host->path);
    if (!folder)
        return read_error(host);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            VEC_PUSH(&listing->names, memory_printf("%s", entry->d_name));
    closedir(folder);
    if (listing->names.len)
        qsort(listing->names.items, listing->names.len, sizeof(char *), compare_names);
    return NULL;
}

void listing_deinit(struct listing *listing)
{
    VEC_EACH (name, &listing->names)
        free(*name);
    VEC_FREE(&listing->names);
}

bool text_take_count(struct str *rest, uint64_t *count)
{
    struct str text = str_trim_start(*rest);
    size_t length = 0;
    uint64_t number = 0;
    for (; length < text.len && char_is_digit(text.ptr[length]); length++)
        number = number * 10 + (uint64_t)(text.ptr[length] - '0');
    if (!length || (length < text.len && !char_is_space(text.ptr[length])))
        return false;
    *rest = str_skip(text, length);
    *count = number;
    return true;
}

size_t text_take_counts(struct str *rest, uint64_t *counts, size_t max)
{
    size_t taken = 0;
    while (taken < max && text_take_count(rest, &counts[taken]))
        taken++;
    return taken;
}

bool text_find_count(struct str text, const char *key, uint64_t *count)
{
    while (text.len) {
        struct str line = str_take_until(&text, '\n');
        if (str_is(str_take_word(&line), key))
            return text_take_count(&line, count);
    }
    return false;
}

static bool is_literal(struct str pattern)
{
    for (size_t i = 0; i < pattern.len; i++)
        if (pattern.ptr[i] == '*' || pattern.ptr[i] == '?' || pattern.ptr[i] == '[' ||
            pattern.ptr[i] == '\\')
            return false;
    return true;
}

// Most patterns are plain names, fail at their start, or go on as "*WORD" or "*WORD*". These need
// no call of fnmatch.
static bool matches_one(const char *name, struct str pattern)
{
    size_t plain = 0;
    for (; plain < pattern.len && pattern.ptr[plain] != '*' && pattern.ptr[plain] != '['; plain++)
        if (name[plain] != pattern.ptr[plain])
            return false;
    if (plain == pattern.len)
        return !name[plain];
    struct str word = str_skip(pattern, plain + 1);
    bool is_anywhere = str_ends_with(word, "*");
    word = str_drop_last(word, is_anywhere);
    if (pattern.ptr[plain] == '*' && is_literal(word)) {
        struct str text = str_of(name + plain);
        if (!is_anywhere && text.len > word.len)
            text = str_skip(text, text.len - word.len);
        return memmem(text.ptr, text.len, word.ptr, word.len);
    }
    char rest[NAME_MAX + 1] = "";
    memcpy(rest, pattern.ptr + plain, MIN(pattern.len - plain, NAME_MAX));
    return fnmatch(rest, name + plain, 0) == 0;
}

bool text_matches(const char *name, const char *patterns)
{
    for (struct str rest = str_of(patterns); rest.len;)
        if (matches_one(name, str_take_until(&rest, ' ')))
            return true;
    return false;
}
