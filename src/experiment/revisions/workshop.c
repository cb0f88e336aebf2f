#include "experiment/revisions/workshop.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/setting.h"
#include "experiment/revisions/tool.h"
#include "experiment/revisions/tree.h"
#include "io/file.h"
#include "io/temp_dir.h"
#include "record/process/shell.h"
#include "text/secrets.h"

static struct error *add_inputs_of_runs(struct workshop *workshop,
                                        const struct runner_options *runner)
{
    const struct lineup *lineup = runner->lineup;
    CLEANUP(intern_deinit) struct intern_table seen = {0};
    for (size_t variant = 0; variant < lineup->count; variant++) {
        const char *templates[] = {lineup->templates[variant], runner->prepare, runner->profiler,
                                   runner->server.load, runner->server.ready};
        for (size_t i = 0; i < COUNT_OF(templates); i++) {
            AUTO_FREE char *text = lineup_fill(lineup, variant, templates[i]);
            if (!text || intern_find(&seen, str_of(text)) != NO_ID)
                continue;
            intern_add(&seen, str_of(text));
            TRY(inputs_add(&workshop->inputs, &workshop->repository, INPUT_OF_RUN, text));
        }
    }
    return NULL;
}

struct error *workshop_open(struct workshop *workshop, const struct build_options *options,
                            const struct runner_options *runner, struct warnings *warnings)
{
    *workshop = (struct workshop){options, warnings, .lineup = runner->lineup};
    const struct repository *repository = &workshop->repository;
    TRY(repository_open(&workshop->repository));
    TRY(signals_open(&workshop->signals));
    VEC_EACH (path, &options->copies)
        TRY(error_at(setting_name(SETTING_COPY),
                     inputs_add(&workshop->inputs, repository, INPUT_CHOSEN, *path)));
    TRY(inputs_add(&workshop->inputs, repository, INPUT_OF_BUILD, options->command));
    TRY(add_inputs_of_runs(workshop, runner));
    int fd = memfd_create("build", MFD_CLOEXEC);
    workshop->log_fd = MAX(fd, 0);
    return fd < 0 || fcntl(fd, F_SETFL, O_APPEND) < 0 ? error_from_errno("can't start a build")
                                                      : NULL;
}

void workshop_close(struct workshop *workshop)
{
    VEC_EACH (place, &workshop->places) {
        free((*place)->root);
        free((*place)->folder);
        free(*place);
    }
    VEC_FREE(&workshop->places);
    if (workshop->log_fd)
        close(workshop->log_fd);
    temp_dir_free(&workshop->folder);
    inputs_deinit(&workshop->inputs);
    repository_close(&workshop->repository);
    warnings_deinit(&workshop->said);
    signals_close(&workshop->signals);
}

static struct error *begin_work(const struct workshop *workshop, const char *what)
{
    if (workshop->options->on_build)
        workshop->options->on_build(what, workshop->time_left_ns);
    return ftruncate(workshop->log_fd, 0) < 0 ? error_from_errno("can't start a build") : NULL;
}

// `place` is NULL for the working tree.
static struct error *run_build(const struct workshop *workshop, const struct workplace *place)
{
    const char *command = workshop->options->command;
    if (!command)
        return NULL;
    AUTO_FREE char *shown = secrets_masked(command);
    AUTO_FREE char *name = memory_printf("the build '%s'", shown);
    struct period period;
    clock_gettime(CLOCK_REALTIME, &period.start);
    TRY(tool_run_shell(command, name, place ? place->folder : NULL, workshop->log_fd));
    clock_gettime(CLOCK_REALTIME, &period.end);
    VEC_EACH (other, &workshop->places)
        if (*other != place)
            (*other)->later_build = period;
    return ftruncate(workshop->log_fd, 0) < 0 ? error_from_errno("can't end a build") : NULL;
}

struct error *workshop_build_working_tree(struct workshop *workshop)
{
    TRY(begin_work(workshop, WORKING_TREE));
    return run_build(workshop, NULL);
}

static bool leads_through(const char *word, const char *neighbour)
{
    AUTO_FREE char *ended = memory_printf("%s/", word);
    AUTO_FREE char *step = memory_printf("../%s/", neighbour);
    return strstr(ended, step);
}

// A build may write beside the repository, as with `cmake -B ../build`. Each checkout then needs
// its own folder of that name. Another repository, or a plain file, is taken for an input.
static bool may_be_built(const struct workshop *workshop, const char *path, const char *name)
{
    AUTO_FREE char *git = memory_printf("%s/.git", path);
    struct stat status;
    if (!workshop->options->command || stat(path, &status) < 0 ||
        (S_ISDIR(status.st_mode) ? access(git, F_OK) == 0 : !path_is_elf(path)))
        return false;
    CLEANUP(shell_command_deinit) struct shell_command build = {0}, run = {0};
    shell_command_parse(&build, workshop->options->command);
    shell_command_parse(&run, workshop->lineup->texts[0]);
    bool is_named = false;
    VEC_EACH (word, &build.words)
        is_named |= leads_through(*word, name);
    VEC_EACH (word, &run.words)
        is_named |= leads_through(*word, name) && path_is_elf(*word);
    return is_named;
}

// Paths such as ../data and ../../lib leave the repository, and must lead where they always do.
static void link_neighbours(const struct workshop *workshop, const struct workplace *place)
{
    enum { LEVELS = 2 };
    struct str above = str_of(place->top);
    for (int level = 0; level < LEVELS && above.len > 1; level++) {
        above.len -= str_base_name(above).len + 1;
        AUTO_FREE char *path = memory_printf("%.*s/", STR_ARGS(above));
        DIR *folder = opendir(path);
        for (const struct dirent *entry; folder && (entry = readdir(folder));) {
            AUTO_FREE char *link = memory_printf("%s%s%s", place->root, path, entry->d_name);
            const char *target = link + strlen(place->root);
            if (!may_be_built(workshop, target, entry->d_name) && symlink(target, link) < 0)
                continue; // as on the way to the checkout itself
        }
        if (folder)
            closedir(folder);
    }
}

static struct error *make_checkout(const struct workshop *workshop, const struct commit_id *commit,
                                   const struct workplace *place, struct warnings *warnings)
{
    const struct repository *repository = &workshop->repository;
    const struct input_files *inputs = &workshop->inputs;
    AUTO_FREE char *top = memory_printf("%s%s", place->root, place->top);
    folder_remove(place->root); // what an interrupted build has left
    TRY(tree_write(repository, commit, top, warnings));
    link_neighbours(workshop, place);
    TRY(folders_make(place->folder));
    TRY(inputs_copy(inputs, repository, INPUT_CHOSEN, top, warnings));
    TRY(inputs_copy(inputs, repository, INPUT_OF_BUILD, top, warnings));
    TRY(run_build(workshop, place));
    return inputs_copy(inputs, repository, INPUT_OF_RUN, top, warnings);
}

static struct error *read_commit(struct workplace *place, const struct commit_id *commit)
{
    CLEANUP(visit_end) struct visit visit = {0};
    TRY(visit_begin(&visit, place->folder));
    commit_find(commit->hex, &place->commit);
    return NULL;
}

// All roots have the same length, so the paths that a build keeps move no code or data.
struct error *workshop_build(struct workshop *workshop, const struct commit_id *commit,
                             const struct workplace **place)
{
    const struct repository *repository = &workshop->repository;
    VEC_EACH (known, &workshop->places)
        if (!strcmp((*known)->commit.hash, commit->hex)) {
            *place = *known;
            return NULL;
        }
    struct workplace *own = NEW(struct workplace, 1);
    VEC_PUSH(&workshop->places, own);
    own->root = memory_printf("%s/%.16s", workshop->folder, commit->hex);
    own->top = repository->top;
    own->folder = memory_printf("%s%s/%s", own->root, own->top, repository->prefix);
    own->folder[strlen(own->folder) - 1] = '\0';
    *place = own;
    AUTO_FREE char *mark = memory_printf("%s.built", own->root);
    if (access(mark, F_OK) == 0)
        return read_commit(own, commit);

    AUTO_FREE char *what = memory_printf("%.*s", SHORT_HASH, commit->hex);
    TRY(begin_work(workshop, what));
    int64_t start_ns = clock_now_ns();
    struct warnings warnings = {0};
    struct error *err = make_checkout(workshop, commit, own, &warnings);
    warnings_drop_repeats(&warnings, &workshop->said);
    warnings_move(workshop->warnings, NULL, &warnings);
    warnings_deinit(&warnings);
    if (err)
        folder_remove(own->root);
    else
        workshop->build_ns = clock_now_ns() - start_ns;
    return err ?: folders_make(mark) ?: read_commit(own, commit);
}

bool workshop_read_log(const struct workshop *workshop, struct buffer *output)
{
    bool is_cut = output_read_end(workshop->log_fd, output);
    if (workshop->options && workshop->options->command)
        secrets_mask_echoes(output, workshop->options->command);
    return is_cut;
}

struct error *workshop_explain(const struct workshop *workshop, struct error *err)
{
    if (!error_is_of_revision(err))
        return err;
    AUTO_FREE char *build = memory_printf("%s builds it, and ", setting_name(SETTING_BUILD));
    struct error *told = error_new(
        "%s; if the checkout lacks a file, %s%s brings one from the working tree", err->message,
        workshop->options->command ? "" : build, setting_name(SETTING_COPY));
    told->kind = err->kind;
    error_free(err);
    return told;
}
