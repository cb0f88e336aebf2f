#include "experiment/revisions/tree.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "experiment/revisions/tool.h"
#include "io/file.h"
#include "io/output.h"
#include "record/process/proc.h"

enum { SHA256_DIGITS = 64, LARGEST_LFS_POINTER = 1024 };

static struct error *write_git_file(const char *folder, const char *name, struct str text)
{
    AUTO_FREE char *path = memory_printf("%s/.git/%s", folder, name);
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, path));
    buffer_add(&output.buffer, text);
    return output_commit(&output);
}

static struct error *borrow_history(const struct repository *repository,
                                    const struct commit_id *commit, const char *folder)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *format = strlen(commit->hex) == SHA256_DIGITS ? "--object-format=sha256" : NULL;
    TRY(git_in_checkout(folder, TOOL_WORDS("init", "--quiet", "--template=", format), &text));
    AUTO_FREE char *objects = memory_printf("%s/objects\n", repository->common_dir);
    TRY(write_git_file(folder, "objects/info/alternates", str_of(objects)));
    TRY(write_git_file(folder, "HEAD", str_of(commit->hex)));
    AUTO_FREE char *shallow = memory_printf("%s/shallow", repository->common_dir);
    if (proc_read(shallow, &text))
        TRY(write_git_file(folder, "shallow", buffer_str(&text)));
    TRY(git_ask(repository,
                TOOL_WORDS("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"),
                &text));
    return write_git_file(folder, "packed-refs", buffer_str(&text));
}

// Returns where Git LFS keeps the content that a file points to, or NULL if it is no pointer.
static char *find_large_file(const struct repository *repository, const char *path)
{
    static const char key[] = "\noid sha256:";
    struct stat status;
    CLEANUP(buffer_deinit) struct buffer pointer = {0};
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_LFS_POINTER || !proc_read(path, &pointer))
        return NULL;
    const char *found = strstr(buffer_c_str(&pointer), key);
    const char *id = found ? found + strlen(key) : "";
    if (strspn(id, "0123456789abcdef") != SHA256_DIGITS)
        return NULL;
    return memory_printf("%s/lfs/objects/%.2s/%.2s/%.*s", repository->common_dir, id, id + 2,
                         SHA256_DIGITS, id);
}

static struct error *fill_large_files(const struct repository *repository, const char *folder,
                                      struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer names = {0}, ignored = {0};
    TRY(git_in_checkout(folder, TOOL_WORDS("ls-files", "-z", ":(attr:filter=lfs)"), &names));
    const char *missing = NULL;
    for (struct str rest = buffer_str(&names); rest.len;) {
        const char *name = str_take_until(&rest, '\0').ptr;
        AUTO_FREE char *path = memory_printf("%s/%s", folder, name);
        AUTO_FREE char *content = find_large_file(repository, path);
        if (content && access(content, R_OK) == 0)
            TRY(tool_run((struct tool_call){TOOL_WORDS("cp", content, path)}, &ignored));
        else if (content)
            missing = missing ?: name;
    }
    if (missing)
        warnings_add(
            warnings, WARNING_LOSS,
            "a checkout has only pointers for files of Git LFS such as %s; 'git lfs fetch' "
            "with that revision gets their contents",
            missing);
    return NULL;
}

// Returns the name that .gitmodules gives the submodule at `path`, or else that path. `settings`
// holds entries of the form "submodule.NAME.path\nPATH\0".
static struct str submodule_name(struct str settings, const char *path)
{
    while (settings.len) {
        struct str value = str_take_until(&settings, '\0');
        struct str key = str_take_until(&value, '\n');
        if (str_is(value, path))
            return str_drop_last(str_skip(key, strlen("submodule.")), strlen(".path"));
    }
    return str_of(path);
}

// The submodule may since have moved or been removed, and a linked worktree may have its own copy.
static struct error *write_submodule(const struct repository *parent, struct str name,
                                     const char *path, const struct commit_id *commit,
                                     const char *folder, struct warnings *warnings)
{
    AUTO_FREE char *top = memory_printf("%s/%s", parent->top, path);
    AUTO_FREE char *in_tree = memory_printf("%s/.git", top);
    AUTO_FREE char *own = memory_printf("%s/modules/%.*s", parent->git_dir, STR_ARGS(name));
    AUTO_FREE char *common = memory_printf("%s/modules/%.*s", parent->common_dir, STR_ARGS(name));
    const char *places[] = {in_tree, own, common};
    bool is_cloned = false;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i], F_OK) < 0)
            continue;
        is_cloned = true;
        CLEANUP(repository_close) struct repository module = {0};
        CLEANUP(buffer_deinit) struct buffer ignored = {0};
        bool has_commit;
        TRY(git_answer(repository_open_at(&module, places[i], access(top, F_OK) ? places[i] : top)
                           ?: git_ask(&module, TOOL_WORDS("cat-file", "-e", commit->hex), &ignored),
                       &has_commit));
        if (has_commit)
            return tree_write(&module, commit, folder, warnings);
    }
    if (is_cloned)
        return error_as(ERROR_COMMAND_FAILED,
                        error_new("the submodule %s lacks the commit %.*s; run 'git fetch' in it",
                                  path, SHORT_HASH, commit->hex));
    warnings_add(warnings, WARNING_NOTE,
                 "the submodule %s stays empty; 'git submodule update --init' would clone it",
                 path);
    return NULL;
}

static struct error *write_submodules(const struct repository *repository, const char *folder,
                                      struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer entries = {0}, settings = {0};
    AUTO_FREE char *list = memory_printf("%s/.gitmodules", folder);
    bool has_any = access(list, F_OK) == 0;
    if (has_any)
        TRY(git_answer(git_in_checkout(folder,
                                       TOOL_WORDS("config", "--file", list, "-z", "--get-regexp",
                                                  "^submodule\\..+\\.path$"),
                                       &settings),
                       &has_any));
    if (has_any)
        TRY(git_in_checkout(folder, TOOL_WORDS("ls-files", "-z", "--stage"), &entries));
    for (struct str rest = buffer_str(&entries); rest.len;) {
        struct str path = str_take_until(&rest, '\0'); // after "MODE HASH STAGE\t"
        struct str fields = str_take_until(&path, '\t');
        if (!str_is(str_take_word(&fields), "160000"))
            continue;
        struct commit_id commit = commit_of(str_take_word(&fields));
        AUTO_FREE char *inner = memory_printf("%s/%s", folder, path.ptr);
        TRY(write_submodule(repository, submodule_name(buffer_str(&settings), path.ptr), path.ptr,
                            &commit, inner, warnings));
    }
    return NULL;
}

struct error *tree_write(const struct repository *repository, const struct commit_id *commit,
                         const char *folder, struct warnings *warnings)
{
    TRY(folders_make(folder));
    TRY(borrow_history(repository, commit, folder));
    CLEANUP(buffer_deinit) struct buffer ignored = {0};
    TRY(error_at(
        "can't check it out from the objects on this machine",
        git_in_checkout(folder, TOOL_WORDS("read-tree", "-u", "--reset", commit->hex), &ignored)));
    TRY(fill_large_files(repository, folder, warnings));
    return write_submodules(repository, folder, warnings);
}
