#include "record/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/access.h"
#include "io/file.h"
#include "io/output.h"
#include "record/commit.h"
#include "text/secrets.h"

enum { NEW_FILE_MODE = 0666 };

bool path_is_standard_output(const char *path)
{
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

static char *target_with(const struct recording_file *file, const char *suffix)
{
    return memory_printf("%s%s", file->target, suffix);
}

static bool move(const struct recording_file *file, const char *from_suffix, const char *to_suffix)
{
    AUTO_FREE char *from = target_with(file, from_suffix);
    AUTO_FREE char *to = target_with(file, to_suffix);
    return rename(from, to) == 0;
}

static void forget_target(struct recording_file *file)
{
    free(file->target);
    file->target = NULL;
}

static void close_file(struct recording_file *file)
{
    if (file->name && file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

static struct error *keep_earlier_file(struct recording_file *file)
{
    file->has_moved_backup = move(file, BACKUP_SUFFIX, BACKUP_SUFFIX BACKUP_SUFFIX);
    file->has_moved_earlier =
        (file->has_moved_backup || errno == ENOENT) && move(file, "", BACKUP_SUFFIX);
    if (file->has_moved_earlier)
        return NULL;
    struct error *err = error_from_errno("%s: can't keep the earlier file as %s" BACKUP_SUFFIX,
                                         file->name, file->target);
    if (file->has_moved_backup)
        move(file, BACKUP_SUFFIX BACKUP_SUFFIX, BACKUP_SUFFIX);
    forget_target(file);
    return err;
}

// Opens and locks whichever file has the name, or a new one. Only the holder of the lock may move a
// file. An earlier one that is read-only can still be moved.
static struct error *open_locked(struct recording_file *file, mode_t mode, struct stat *status)
{
    do {
        close_file(file);
        bool exists = stat(file->name, status) == 0;
        file->was_empty = exists && !status->st_size;
        file->fd = open(file->name, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
        if (file->fd < 0 && exists && S_ISREG(status->st_mode) && status->st_size)
            file->fd = open(file->name, O_RDONLY | O_CLOEXEC);
        if (file->fd < 0 || fstat(file->fd, status) < 0)
            return error_from_errno("%s: can't write", file->name);
        if (!S_ISREG(status->st_mode))
            return NULL;
        if (flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
            forget_target(file); // the name is the other's now
            return error_new("%s: another recording is being written there; give each its own name",
                             file->name);
        }
    } while (stat(file->name, status) < 0 || !file_is_open_as(status, file->fd));
    return NULL;
}

static struct error *claim_name(struct recording_file *file)
{
    for (mode_t mode = NEW_FILE_MODE;;) {
        struct stat status;
        TRY(open_locked(file, mode, &status));
        if (!S_ISREG(status.st_mode))
            return NULL;
        forget_target(file);
        file->target = realpath(file->name, NULL); // so that a symbolic link stays one
        if (!status.st_size)
            return NULL;
        if (!file->target)
            return error_from_errno("%s: can't keep the earlier file", file->name);
        mode &= ~access_denied_by(&status);
        TRY(keep_earlier_file(file));
    }
}

struct error *recording_file_open(struct recording_file *file, const struct record_request *request)
{
    const char *path = request->path;
    bool is_standard = path_is_standard_output(path);
    *file = (struct recording_file){.name = is_standard ? "standard output" : path, .fd = -1};
    file->keeper =
        (struct source_keeper){&request->symbols, request->options->omits_source,
                               !target_is_command(&request->target) && !request->described};
    if (!is_standard)
        TRY(claim_name(file));
    else if ((file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_from_errno("%s: can't write", file->name);
    file->writer = scorch_writer_new(SCORCH_QUICK);
    scorch_writer_hide_kernel(file->writer);
    if (isatty(file->fd))
        return error_new("%s is a terminal, and a recording is not text", file->name);
    return NULL;
}

struct error *recording_file_flush(struct recording_file *file)
{
    if (!fd_write_all(file->fd, buffer_str(&file->bytes)))
        return error_from_errno("%s: can't write", file->name);
    file->size += file->bytes.len;
    file->bytes.len = 0;
    file->flush_count++;
    return NULL;
}

struct error *recording_file_take(struct recording_file *file, struct profile *profile)
{
    source_keeper_run(&file->keeper, profile);
    TRY(error_at(file->name, scorch_writer_add(file->writer, profile, &file->bytes)));
    profile_drop_samples(profile);
    return NULL;
}

struct error *recording_file_end(struct recording_file *file)
{
    TRY(error_at(file->name, scorch_writer_end(file->writer, &file->bytes)));
    TRY(recording_file_flush(file));
    // Closing a copy reports any late failure to write, and keeps the lock.
    int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) < 0)
        return error_from_errno("%s: can't write", file->name);
    if (file->has_moved_backup) {
        AUTO_FREE char *older = target_with(file, BACKUP_SUFFIX BACKUP_SUFFIX);
        unlink(older);
    }
    forget_target(file);
    close_file(file);
    return NULL;
}

struct error *recording_file_abandon(struct recording_file *file, struct error *err)
{
    if (!file->target)
        return err;
    bool is_of_use = file->flush_count > 1;
    if (file->has_moved_earlier) {
        if (is_of_use && move(file, "", FAILED_SUFFIX) && err) {
            struct error *told = error_new("%s; the recording so far is in %s" FAILED_SUFFIX,
                                           err->message, file->target);
            error_free(err);
            err = told;
        }
        if (move(file, BACKUP_SUFFIX, "") && file->has_moved_backup)
            move(file, BACKUP_SUFFIX BACKUP_SUFFIX, BACKUP_SUFFIX);
    } else if (!is_of_use && (!file->was_empty || ftruncate(file->fd, 0) < 0)) {
        unlink(file->target);
    }
    forget_target(file);
    return err;
}

void recording_file_deinit(struct recording_file *file)
{
    error_free(recording_file_abandon(file, NULL));
    close_file(file);
    scorch_writer_free(file->writer);
    source_keeper_deinit(&file->keeper);
    buffer_deinit(&file->bytes);
    *file = (struct recording_file){0};
}

static void note_command(struct profile *profile, char *const *program)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    secrets_mask_argv(&line, program, MASK_SECRETS);
    profile_set_text_metadata(profile, STR(META_COMMAND), buffer_str(&line));
}

void profile_note_request(struct profile *profile, const struct record_request *request)
{
    if (target_is_command(&request->target) || request->described)
        note_command(profile, request->described ?: request->program);
    profile_note_commit(profile, commit_at_head());
    if (request->is_interleaved)
        profile_set_number_metadata(profile, STR(META_INTERLEAVED), 1, STR(UNIT_COUNT));
    if (request->aliases && *request->aliases)
        profile_set_text_metadata(profile, STR(META_ALIASES), str_of(request->aliases));
    const struct run_place *place = &request->place;
    if (!place->experiment)
        return;
    profile_set_text_metadata(profile, STR(META_EXPERIMENT), str_of(place->experiment));
    profile_set_number_metadata(profile, STR(META_VARIANT), place->variant, STR(UNIT_COUNT));
    profile_set_number_metadata(profile, STR(META_ROUND), place->round, STR(UNIT_COUNT));
    if (place->is_duet)
        profile_set_number_metadata(profile, STR(META_DUET), 1, STR(UNIT_COUNT));
    if (place->alpha_share > 0 && place->alpha_share < 1)
        profile_set_number_metadata(profile, STR(META_ALPHA_SHARE),
                                    (int64_t)(1e6 * place->alpha_share + 0.5), STR(UNIT_COUNT));
    if (request->variant_count > 2)
        profile_set_number_metadata(profile, STR(META_VARIANT_COUNT), request->variant_count,
                                    STR(UNIT_COUNT));
}

void profile_finish_request(struct profile *profile, const struct record_request *request)
{
    if (request->finisher.call)
        request->finisher.call(request->finisher.arg, profile);
}

void profile_note_resources(struct profile *profile, const struct child_exit *exit_info)
{
    profile_set_number_metadata(profile, STR(META_EXIT_STATUS), exit_info->status, STR(UNIT_COUNT));
    profile_set_number_metadata(profile, STR(META_WALL_TIME), exit_info->wall_ns,
                                STR(UNIT_NANOSECONDS));
    profile_set_number_metadata(profile, STR(META_CPU_TIME), exit_info->cpu_ns,
                                STR(UNIT_NANOSECONDS));
    if (exit_info->has_queue_time)
        profile_set_number_metadata(profile, STR(META_QUEUE_TIME), exit_info->queue_ns,
                                    STR(UNIT_NANOSECONDS));
    profile_set_number_metadata(profile, STR(META_PEAK_MEMORY), exit_info->peak_bytes,
                                STR(UNIT_BYTES));
}

// Another profiler has a clock of its own, so its start is taken to be that of the first tick.
static void adopt_system(struct profile *profile, struct system *system)
{
    if (!system->readings.ticks.len)
        return;
    int64_t first_ns = system->readings.ticks.items[0].tick.time_ns;
    if (profile->samples.start_ns == NO_TIME)
        profile->samples.start_ns = first_ns;
    int64_t shift_ns = profile->samples.start_ns - first_ns;
    VEC_EACH (logged, &system->readings.ticks)
        logged->tick.time_ns += shift_ns;
    VEC_EACH (entry, &system->log)
        entry->time_ns += shift_ns;
    system_deinit(&profile->system);
    profile->system = *system;
    *system = (struct system){0};
}

struct error *recording_adopt(const struct record_request *request, struct profile *profile,
                              const struct child_exit *exit_info)
{
    profile_note_request(profile, request);
    profile_note_resources(profile, exit_info);
    profile_finish_request(profile, request);
    adopt_system(profile, request->system);
    CLEANUP(recording_file_deinit) struct recording_file file = {0};
    TRY(recording_file_open(&file, request));
    TRY(recording_file_take(&file, profile));
    return recording_file_end(&file);
}
