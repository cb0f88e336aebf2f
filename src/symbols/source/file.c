#include "symbols/source/file.h"

#include <unistd.h>

#include "base/memory.h"
#include "symbols/elf/file.h"

// From libiberty, whose header for it is not installed.
void *md5_buffer(const char *bytes, size_t size, void *digest);

enum { LARGEST_FILE = 32 << 20 }; // SQLite, as one file, has 9 MB

bool path_is_named_like_code(struct str path)
{
    static const char extensions[] =
        " asm c c++ cc cjs clj cpp cr cs cu cuh cxx d dart erl ex exs f f90 go groovy h h++ hh hpp "
        "hs hxx inc inl ipp java jl js jsx kt lua m mjs ml mm mts nim odin pas php pl pm pxd py "
        "pyx R r rb rs S s scala swift tcc ts tsx v zig ";
    struct str name = str_base_name(path);
    const char *dot = str_find_last_char(name, '.');
    if (!dot)
        return str_find(path, "/include/c++/");
    struct str extension = str_between(dot + 1, str_end(name));
    AUTO_FREE char *word = memory_printf(" %.*s ", STR_ARGS(extension));
    return !str_find_char(path, '\0') && !str_find_char(extension, ' ') && strstr(extensions, word);
}

bool path_is_of_system(struct str path)
{
    static const char *const folders[] = {
        "/usr/include/",  "/usr/lib/",       "/usr/lib64/",         "/usr/src/",
        "/usr/local/go/", "/usr/local/lib/", "/usr/local/include/", NULL};
    return str_starts_with_any(path, folders) && !str_find(path, "/../");
}

// Sets `rest` to what follows `folder` in `path`. An empty folder holds every relative path.
static bool is_under(struct str path, struct str folder, struct str *rest)
{
    if (!folder.len || str_is(folder, ".")) {
        *rest = path;
        return !str_starts_with(path, "/");
    }
    while (str_ends_with(folder, "/"))
        folder.len--;
    if (path.len < folder.len || !str_equal(str_first(path, folder.len), folder))
        return false;
    *rest = str_skip(path, folder.len);
    if (rest->len && rest->ptr[0] != '/')
        return false;
    *rest = str_skip(*rest, rest->len > 0);
    return true;
}

// The top of the Git work tree that holds the working folder, or else that folder, as a new string.
// The root is no project, and gives NULL.
static char *find_project(void)
{
    char *folder = getcwd(NULL, 0);
    const char *home = getenv("HOME") ?: "";
    if (!folder || !strcmp(folder, "/")) {
        free(folder);
        return NULL;
    }
    for (struct str top = str_of(folder); top.len > 1 && !str_is(top, home);
         top.len -= MIN(str_base_name(top).len + 1, top.len)) {
        AUTO_FREE char *mark = memory_printf("%.*s/.git", STR_ARGS(top));
        if (access(mark, F_OK) == 0) {
            folder[top.len] = '\0';
            break;
        }
    }
    return folder;
}

// `named` is the folder that the user gave, if the file was found by that.
static bool is_in_known_place(struct str real_path, struct str named)
{
    AUTO_FREE char *given = memory_printf("%.*s", STR_ARGS(named));
    AUTO_FREE char *real_named = named.len ? realpath(given, NULL) : NULL;
    AUTO_FREE char *project = find_project();
    struct str rest;
    if (real_named && is_under(real_path, str_of(real_named), &rest))
        return true;
    // The hidden folders of a home hold settings, and keys.
    return project && is_under(real_path, str_of(project), &rest) &&
           !(str_starts_with(rest, ".") && !strcmp(project, getenv("HOME") ?: ""));
}

static bool read_file(struct source_file *source, struct str folder, struct str rest)
{
    AUTO_FREE char *path = memory_printf("%.*s%s%.*s", STR_ARGS(folder),
                                         folder.len && rest.len ? "/" : "", STR_ARGS(rest));
    AUTO_FREE char *real_path = realpath(path, NULL);
    int fd = real_path ? open_regular_file(real_path, &source->status) : -1;
    if (fd < 0)
        return false;
    // Files under /proc claim to be empty, and reading some of them has effects.
    size_t size = source->status.st_size <= LARGEST_FILE ? (size_t)source->status.st_size : 0;
    VEC_RESERVE(&source->text, size);
    ssize_t count = size ? read(fd, source->text.items, size) : 0;
    close(fd);
    source->text.len = (size_t)MAX(count, 0);
    md5_buffer(source->text.items, source->text.len, source->digest);
    for (struct str text = buffer_str(&source->text); text.len;)
        VEC_PUSH(&source->lines, str_trim_end(str_take_until(&text, '\n')));
    source->is_named_like_code = path_is_named_like_code(str_of(real_path));
    source->is_of_system = path_is_of_system(str_of(real_path));
    source->is_in_known_place = is_in_known_place(str_of(real_path), folder);
    return true;
}

bool source_file_read(struct source_file *source, struct str path,
                      const struct symbol_options *options)
{
    if (str_starts_with(path, "file://")) // as JavaScript names its modules
        path = str_skip(path, strlen("file://"));
    VEC_EACH (move, &options->source_moves) {
        struct str rest;
        if (is_under(path, move->from, &rest) && read_file(source, move->to, rest))
            return true;
    }
    return (options->symfs && read_file(source, str_of(options->symfs), path)) ||
           read_file(source, STR(""), path);
}

void source_file_deinit(struct source_file *source)
{
    VEC_FREE(&source->lines);
    buffer_deinit(&source->text);
    *source = (struct source_file){0};
}

static size_t indentation(struct str line)
{
    return line.len - str_trim_start(line).len;
}

// A function ends at the next line that is indented no more than its first, if that closes it.
uint64_t source_file_function_end(const struct source_file *source, uint32_t start,
                                  uint64_t last_with_cost)
{
    size_t depth = indentation(source_file_line(source, start));
    for (uint64_t line = last_with_cost; start && line < last_with_cost + LONGEST_GAP; line++) {
        struct str text = source_file_line(source, line);
        if (!text.len || indentation(text) > depth || str_is(str_trim(text), "{"))
            continue;
        if (text.ptr[indentation(text)] == '}')
            return line;
        if (line > last_with_cost)
            return line - 1;
    }
    return last_with_cost + CONTEXT_LINES;
}
