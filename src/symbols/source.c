#include "symbols/source.h"

#include <unistd.h>

#include "base/memory.h"
#include "symbols/elf/file.h"
#include "symbols/lines.h"

static bool read_lines(struct source_file *source, struct str folder, struct str rest)
{
    AUTO_FREE char *path = memory_printf("%.*s%s%.*s", STR_ARGS(folder),
                                         folder.len && rest.len ? "/" : "", STR_ARGS(rest));
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(open_regular_file(path, &status));
    if (reader.fd < 0)
        return false;
    source->changed_at = status.st_mtime;
    // Files under /proc claim to be empty, and reading some of them has effects.
    for (struct str line; status.st_size && line_reader_next(&reader, &line);)
        VEC_PUSH(&source->lines, arena_copy(&source->text, str_trim_end(line)));
    if (line_reader_rest(&reader).len)
        VEC_PUSH(&source->lines,
                 arena_copy(&source->text, str_trim_end(line_reader_rest(&reader))));
    close(reader.fd);
    return true;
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

bool source_file_read(struct source_file *source, struct str path,
                      const struct symbol_options *options)
{
    if (str_starts_with(path, "file://")) // as JavaScript names its modules
        path = str_skip(path, strlen("file://"));
    VEC_EACH (move, &options->source_moves) {
        struct str rest;
        if (is_under(path, move->from, &rest) && read_lines(source, move->to, rest))
            return true;
    }
    return (options->symfs && read_lines(source, str_of(options->symfs), path)) ||
           read_lines(source, STR(""), path);
}

void source_file_deinit(struct source_file *source)
{
    VEC_FREE(&source->lines);
    arena_deinit(&source->text);
}
