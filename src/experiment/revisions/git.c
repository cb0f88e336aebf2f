#include "experiment/revisions/git.h"

#include "base/intern.h"
#include "base/memory.h"
#include "experiment/revisions/tool.h"
#include "record/commit.h"
#include "record/process/child.h"
#include "record/runtimes/environment.h"

typedef VEC(const char *) git_words;

static void git_words_deinit(git_words *words)
{
    VEC_FREE(words);
}

static struct error *run_git(const char *folder, const char *git_dir, const char *const *words,
                             struct environment *environment, struct buffer *output)
{
    git_forbid_fetching(environment);
    environment_set(environment, "GIT_NO_REPLACE_OBJECTS", "1");
    environment_set(environment, "GIT_OPTIONAL_LOCKS", "0");
    environment_set(environment, "LC_ALL", "C");
    CLEANUP(git_words_deinit) git_words all = {0};
    const char *const *parts[] = {
        TOOL_WORDS("git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor="),
        TOOL_WORDS(git_dir ? "--git-dir" : NULL, git_dir), words};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *const *word = parts[i]; *word; word++)
            VEC_PUSH(&all, *word);
    VEC_PUSH(&all, NULL);
    return tool_run((struct tool_call){all.items, folder, environment_entries(environment)},
                    output);
}

struct error *git_ask(const struct repository *repository, const char *const *words,
                      struct buffer *output)
{
    CLEANUP(environment_deinit) struct environment environment = {0};
    if (repository->top && !repository->is_bare)
        environment_set(&environment, "GIT_WORK_TREE", repository->top);
    return run_git(repository->top, repository->git_dir, words, &environment, output);
}

struct error *git_in_checkout(const char *folder, const char *const *words, struct buffer *output)
{
    static const char *const settings[][2] = {
        {"HOME", "/dev/null"},
        {"XDG_CONFIG_HOME", "/dev/null"},
        {"GIT_CONFIG_GLOBAL", "/dev/null"},
        {"GIT_CONFIG_NOSYSTEM", "1"},
        {"GIT_CONFIG_COUNT", "0"},
        {"GIT_CONFIG_PARAMETERS", ""},
        {"GIT_LITERAL_PATHSPECS", "0"},
        {"GIT_DEFAULT_REF_FORMAT", "files"},
    };
    CLEANUP(environment_deinit) struct environment environment = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        environment_set(&environment, settings[i][0], settings[i][1]);
    return run_git(folder, NULL, words, &environment, output);
}

struct error *git_answer(struct error *err, bool *is_yes)
{
    *is_yes = !err;
    if (!error_is(err, ERROR_COMMAND_FAILED))
        return err;
    error_free(err);
    return NULL;
}

// A path may hold a line feed, so each is asked for alone.
static struct error *ask_for_text(const struct repository *repository, const char *const *words,
                                  char **text)
{
    CLEANUP(buffer_deinit) struct buffer output = {0};
    TRY(git_ask(repository, words, &output));
    output.len -= str_ends_with(buffer_str(&output), "\n");
    *text = memory_printf("%s", buffer_c_str(&output));
    return NULL;
}

static struct error *find_folders(const struct repository *way, struct repository *repository)
{
    TRY(ask_for_text(way, TOOL_WORDS("rev-parse", "--absolute-git-dir"), &repository->git_dir));
    AUTO_FREE char *facts = NULL;
    TRY(ask_for_text(way,
                     TOOL_WORDS("rev-parse", "--is-shallow-repository", "--is-inside-work-tree",
                                "--git-common-dir"),
                     &facts));
    struct str rest = str_of(facts);
    repository->is_shallow = str_is(str_take_until(&rest, '\n'), "true");
    repository->is_bare = !str_is(str_take_until(&rest, '\n'), "true");
    AUTO_FREE char *common =
        memory_printf("%s/%s", rest.ptr[0] == '/' ? "" : way->top ?: ".", rest.ptr);
    repository->common_dir = realpath(common, NULL);
    return repository->common_dir ? NULL : error_from_errno("%s", rest.ptr);
}

static struct error *find_repository(struct repository *repository)
{
    const struct repository here = {0};
    TRY(find_folders(&here, repository));
    TRY(ask_for_text(&here, TOOL_WORDS("rev-parse", "--show-prefix"), &repository->prefix));
    if (!repository->is_bare)
        return ask_for_text(&here, TOOL_WORDS("rev-parse", "--show-toplevel"), &repository->top);
    repository->top = memory_printf("%s", repository->git_dir);
    return NULL;
}

static void forget_hook_variables(void)
{
    static const char *const names[] = {"GIT_DIR",
                                        "GIT_WORK_TREE",
                                        "GIT_INDEX_FILE",
                                        "GIT_PREFIX",
                                        "GIT_COMMON_DIR",
                                        "GIT_OBJECT_DIRECTORY",
                                        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                        "GIT_IMPLICIT_WORK_TREE",
                                        "GIT_QUARANTINE_PATH"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
}

// With GIT_DIR alone, git takes the working folder for the top, which is wrong once a hook has
// changed to a subfolder. So the variables stand only if they name some other repository.
struct error *repository_open(struct repository *repository)
{
    if (child_check_program("git"))
        return error_new("revisions need the program git, which is not on PATH");
    bool is_named = getenv("GIT_DIR"), is_found = true;
    bool has_named_top = getenv("GIT_WORK_TREE");
    if (is_named)
        TRY(git_answer(find_repository(repository), &is_found));
    forget_hook_variables();
    if (is_named && is_found && has_named_top)
        return NULL;
    CLEANUP(repository_close) struct repository around = {0};
    struct error *err = find_repository(&around);
    if (is_named && is_found && (err || strcmp(around.git_dir, repository->git_dir) != 0))
        return git_answer(err, &is_found);
    TRY(error_at("revisions need a git repository", err));
    repository_close(repository);
    *repository = around;
    around = (struct repository){0};
    return NULL;
}

struct error *repository_open_at(struct repository *repository, const char *git_dir,
                                 const char *top)
{
    // Without a working tree, git would fail to enter the one that a submodule's settings name.
    repository->top = memory_printf("%s", top);
    return find_folders(&(struct repository){.git_dir = (char *)git_dir, .top = repository->top},
                        repository);
}

void repository_close(struct repository *repository)
{
    free(repository->git_dir);
    free(repository->common_dir);
    free(repository->top);
    free(repository->prefix);
    *repository = (struct repository){0};
}

void commit_list_deinit(commit_list *commits)
{
    VEC_FREE(commits);
}

struct commit_id commit_of(struct str hash)
{
    struct commit_id commit = {0};
    memcpy(commit.hex, hash.ptr, MIN(hash.len, sizeof commit.hex - 1));
    return commit;
}

struct error *git_list(const struct repository *repository, const char *const *words,
                       commit_list *commits)
{
    CLEANUP(buffer_deinit) struct buffer output = {0};
    TRY(git_ask(repository, words, &output));
    for (struct str rest = buffer_str(&output), hash; (hash = str_take_word(&rest)).len;)
        VEC_PUSH(commits, commit_of(hash));
    return NULL;
}

// This takes two steps, because a suffix would become part of the pattern in ":/text".
struct error *git_resolve(const struct repository *repository, const char *name,
                          struct commit_id *commit)
{
    CLEANUP(commit_list_deinit) commit_list found = {0};
    bool is_known;
    TRY(git_answer(
        git_list(repository, TOOL_WORDS("rev-parse", "--verify", "--end-of-options", name), &found),
        &is_known));
    if (!is_known || found.len != 1 || !char_is_hex(found.items[0].hex[0]))
        is_known = false;
    AUTO_FREE char *peeled = memory_printf("%s^{commit}", is_known ? found.items[0].hex : "");
    if (is_known)
        TRY(git_answer(git_list(repository, TOOL_WORDS("rev-parse", "--verify", peeled), &found),
                       &is_known));
    if (!is_known)
        return error_new("unknown revision '%s'%s", name,
                         repository->is_shallow ? "; this is a shallow clone, and 'git fetch "
                                                  "--unshallow' gets the rest of its history"
                                                : "");
    *commit = VEC_LAST(&found);
    return NULL;
}

struct error *git_descent(const struct repository *repository, const struct commit_id *first,
                          const struct commit_id *last, commit_list *line)
{
    CLEANUP(buffer_deinit) struct buffer output = {0};
    TRY(git_ask(repository,
                TOOL_WORDS("rev-list", "--ancestry-path", "--topo-order", "--parents", last->hex,
                           "--not", first->hex, "--"),
                &output));
    if (!output.len)
        return NULL;
    CLEANUP(intern_deinit) struct intern_table descendants = {0};
    intern_add(&descendants, str_of(first->hex));
    for (struct str rest = buffer_str(&output); rest.len;) {
        struct str row = str_take_until(&rest, '\n');
        intern_add(&descendants, str_take_word(&row));
    }
    // Each commit comes before its parents.
    VEC_PUSH(line, *last);
    for (struct str rest = buffer_str(&output); rest.len;) {
        struct str row = str_take_until(&rest, '\n');
        if (!str_is(str_take_word(&row), VEC_LAST(line).hex))
            continue;
        struct str parent = str_take_word(&row);
        while (row.len && intern_find(&descendants, parent) == NO_ID)
            parent = str_take_word(&row);
        VEC_PUSH(line, commit_of(parent));
    }
    for (size_t low = 0, high = line->len - 1; low < high; low++, high--) {
        struct commit_id earlier = line->items[high];
        line->items[high] = line->items[low];
        line->items[low] = earlier;
    }
    return NULL;
}
