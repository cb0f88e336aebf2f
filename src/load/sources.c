#include "load/sources.h"

#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "formats/detect.h"
#include "io/file.h"
#include "load/backups.h"
#include "load/overwrite.h"
#include "store/store.h"

struct stored_choice {
    struct store_query query;
    struct stored_runs runs;
};

void source_list_deinit(struct source_list *sources)
{
    VEC_EACH (fd, &sources->descriptors)
        close(*fd);
    VEC_FREE(&sources->descriptors);
    VEC_EACH (choice, &sources->choices) {
        store_query_deinit(&(*choice)->query);
        stored_runs_deinit(&(*choice)->runs);
    }
    VEC_FREE(&sources->choices);
    store_close(&sources->store);
    VEC_FREE(&sources->list);
    VEC_FREE(&sources->backups);
    arena_deinit(&sources->arena);
}

static void add_source(struct source_list *sources, struct source source)
{
    struct source *copy = ARENA_NEW(&sources->arena, struct source, 1);
    *copy = source;
    VEC_PUSH(&sources->list, copy);
}

static const char *copy_path(struct source_list *sources, const char *path)
{
    size_t size = strlen(path) + 1;
    return memcpy(ARENA_NEW(&sources->arena, char, size), path, size);
}

void source_list_set_output(struct source_list *sources, const char *path)
{
    int failure = path && !path_is_standard_output(path) ? stat(path, &sources->output)
                                                         : fstat(STDOUT_FILENO, &sources->output);
    sources->has_output = !failure && S_ISREG(sources->output.st_mode);
}

static bool is_output(const struct source_list *sources, const char *path)
{
    return sources->has_output &&
           (strcmp(path, "-") ? path_leads_to(path, &sources->output)
                              : file_is_open_as(&sources->output, STDIN_FILENO));
}

void source_list_add_path(struct source_list *sources, const char *path)
{
    add_source(sources, source_of_path(copy_path(sources, path)));
    sources->has_standard_input |= !strcmp(path, "-");
}

bool source_stat(const struct source *source, struct stat *status)
{
    int failure = source->path ? stat(source->path, status) : fstat(source->fd, status);
    return !failure && S_ISREG(status->st_mode);
}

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
static bool looks_like_profile(const char *path, bool takes_results)
{
    const struct format *format;
    return !detect_format(path, &format) || (format && (takes_results || !format->has_only_scores));
}

// A suite's results count as a folder's runs, unless they only lie beside its profiles.
static bool holds_only_results(const char *folder, struct dirent *const *entries, int count)
{
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = memory_printf("%s/%s", folder, entries[i]->d_name);
        struct stat status;
        const struct format *format;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && detect_format(path, &format) &&
            format && !format->has_only_scores)
            return false;
    }
    return true;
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

// What an earlier run of the command has left in the folder is no input. But if that is a profile,
// there is no telling it from one, so writing over it is refused.
static struct error *check_output_in_folder(const struct source_list *sources, const char *path,
                                            const struct format *format)
{
    if (!sources->output.st_size || (!format && !looks_like_profile(path, true)))
        return NULL;
    return error_new("%s: the output is one of the folder's profiles, and so an input; write it "
                     "outside the folder",
                     path);
}

static struct error *add_folder(struct source_list *sources, const char *folder,
                                const struct format *format, struct warnings *warnings)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_from_errno("%s: can't list", folder);

    size_t len_before = sources->list.len, backups_before = sources->backups.len, skipped = 0;
    bool takes_results = !format && holds_only_results(folder, entries, count);
    AUTO_FREE char *first_skipped = NULL;
    struct error *err = NULL;
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = memory_printf(
            "%s%s%s", folder, str_ends_with(str_of(folder), "/") ? "" : "/", entry->d_name);
        struct stat status;
        if (err || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
            continue;
        if (is_part_of_perf_data(path))
            err = is_output(sources, path) ? overwrite_refusal(path, "an input") : NULL;
        else if (is_output(sources, path))
            err = check_output_in_folder(sources, path, format);
        else if (path_is_backup(path))
            VEC_PUSH(&sources->backups, copy_path(sources, path));
        else if (format || looks_like_profile(path, takes_results))
            source_list_add_path(sources, path);
        else if (!skipped++)
            first_skipped = memory_printf("%s", entry->d_name);
    }
    TRY(err);
    if (sources->list.len == len_before)
        return error_new(
            "%s: the folder holds no profiles%s", folder,
            sources->backups.len > backups_before ? " but backups; name those to read them" : "");
    if (skipped)
        warnings_add(warnings, WARNING_LOSS,
                     "%s: skipped %zu file%s in no known format, such as %s", folder, skipped,
                     number_plural(skipped), first_skipped);
    return NULL;
}

bool name_is_query(const char *name)
{
    return str_starts_with(str_of(name), STORE_PREFIX);
}

static struct error *add_stored_runs(struct source_list *sources, const char *name)
{
    struct stored_choice *choice = ARENA_NEW(&sources->arena, struct stored_choice, 1);
    VEC_PUSH(&sources->choices, choice);
    TRY(error_at(name, store_query_parse(str_of(name), &choice->query)));
    if (!sources->store)
        TRY(store_open(sources->store_name, STORE_READ, &sources->store));
    TRY((sources->wants_sum ? store_list_sums : store_list)(sources->store, &choice->query,
                                                            &choice->runs));
    if (!choice->runs.list.len)
        return error_new("%s: no run in %s matches; 'scorch store list' shows them all", name,
                         store_name(sources->store));
    VEC_EACH (run, &choice->runs.list)
        VEC_PUSH(&sources->list, &run->source);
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

struct error *source_list_find(struct source_list *sources, const char *const *names, size_t count,
                               const struct format *format, struct warnings *warnings)
{
    size_t backups_before = sources->backups.len;
    for (size_t i = 0; i < MAX(count, (size_t)1); i++) {
        const char *path = count ? names[i] : default_path();
        if (!path)
            return error_new("no input: name a file or pipe one in; there is no "
                             "profile.scorch or perf.data here");
        if (!*path)
            return error_new("an input's name is empty");
        bool is_standard_input = !strcmp(path, "-");
        if (is_standard_input && sources->has_standard_input)
            return error_new(STANDARD_INPUT_READ_TWICE);
        if (is_output(sources, path))
            return overwrite_refusal(source_of_path(path).name, "an input");
        struct stat status;
        if (name_is_query(path))
            TRY(add_stored_runs(sources, path));
        else if (!is_standard_input && path_is_store(path))
            return error_new("%s: it is a store, whose runs are read as " STORE_PREFIX "QUERY",
                             path);
        else if (count && path_is_backup_among(names, count, i))
            VEC_PUSH(&sources->backups, copy_path(sources, path));
        else if (!is_standard_input && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            TRY(add_folder(sources, path, format, warnings));
        else
            source_list_add_path(sources, path);
    }
    size_t backups = sources->backups.len - backups_before;
    if (backups)
        warnings_add(warnings, WARNING_NOTE,
                     "left out %zu backup%s of earlier recordings, such as %s", backups,
                     number_plural(backups), sources->backups.items[backups_before]);
    return NULL;
}

struct error *source_list_record(struct source_list *sources, struct record_request request,
                                 struct context *context)
{
    // A file in memory leaves nothing behind, however the process ends.
    int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("can't make room for the recording");
    const char *name = request.program[0];
    VEC_PUSH(&sources->descriptors, fd);
    add_source(sources, source_of_descriptor(fd, name));
    AUTO_FREE char *path = memory_printf("/proc/self/fd/%d", fd);
    request.path = path;

    CLEANUP(signals_close) struct signals signals = {0};
    TRY(signals_open(&signals));
    struct record_outcome outcome;
    TRY(recorder_run(&request, &signals, &outcome, context));

    int status = outcome.was_interrupted ? 0 : outcome.command.status;
    bool lacks_samples = (record_options_choice(request.options) & COLLECT_STACKS) &&
                         !outcome.samples && !outcome.has_unsampled_time &&
                         !request.options->records_waiting && !request.options->records_locks;
    if (lacks_samples && status)
        return error_new("%s: ended with status %d before a sample was taken", name, status);
    const event_list *events = &request.options->events;
    if (lacks_samples && events->len && !event_is_clock(&events->items[0]))
        return error_new("%s: caused too few %.*s for a sample; give it more work", name,
                         STR_ARGS(events->items[0].name));
    if (lacks_samples)
        return error_new("%s: ran too little for a sample; give it more work, raise %s, or add %s "
                         "to see it wait",
                         name, setting_name(SETTING_FREQUENCY), setting_name(SETTING_WALL));
    if (status)
        warnings_add(&context->warnings, WARNING_DOUBT, "%s: ended with status %d", name, status);
    return NULL;
}
