#include "record/recording_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/output.h"
#include "text/secrets.h"

enum { NEW_FILE_MODE = 0666 };

bool path_is_standard_output(const char *path)
{
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

static struct error *keep_earlier_file(struct recording_file *file, const char *path)
{
    struct stat status;
    file->is_new = stat(path, &status) < 0;
    if (file->is_new || !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    AUTO_FREE char *target = realpath(path, NULL); // so that a symbolic link stays one
    AUTO_FREE char *old = memory_printf("%s.old", target ? target : path);
    if (rename(target ? target : path, old) < 0)
        return error_from_errno("%s: can't keep the earlier file as %s", path, old);
    file->is_new = file->has_moved_earlier = true;
    return NULL;
}

// A file that never got its first chunk is of no use, and must not take an earlier one's place.
static void take_back(const struct recording_file *file)
{
    AUTO_FREE char *target = realpath(file->name, NULL);
    const char *path = target ? target : file->name;
    AUTO_FREE char *old = memory_printf("%s.old", path);
    if (file->has_moved_earlier)
        (void)rename(old, path);
    else if (target)
        unlink(path);
}

struct error *recording_file_open(struct recording_file *file, const char *path)
{
    bool is_standard = path_is_standard_output(path);
    *file = (struct recording_file){.name = is_standard ? "standard output" : path};
    if (!is_standard)
        TRY(keep_earlier_file(file, path));
    file->fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                           : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, NEW_FILE_MODE);
    if (file->fd < 0)
        return error_from_errno("%s: can't write", file->name);
    file->writer = scorch_writer_new(SCORCH_QUICK);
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
    return NULL;
}

struct error *recording_file_take(struct recording_file *file, struct profile *profile)
{
    TRY(error_at(file->name, scorch_writer_add(file->writer, profile, &file->bytes)));
    profile_drop_samples(profile);
    return NULL;
}

struct error *recording_file_end(struct recording_file *file)
{
    TRY(error_at(file->name, scorch_writer_end(file->writer, &file->bytes)));
    TRY(recording_file_flush(file));
    int fd = file->fd;
    file->fd = -1;
    return close(fd) < 0 ? error_from_errno("%s: can't write", file->name) : NULL;
}

void recording_file_deinit(struct recording_file *file)
{
    if (file->writer && file->fd >= 0)
        close(file->fd);
    if (file->is_new && !file->size)
        take_back(file);
    scorch_writer_free(file->writer);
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
    if (target_is_command(&request->target))
        note_command(profile, request->program);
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
}

void profile_note_resources(struct profile *profile, const struct child_exit *exit_info)
{
    profile_set_number_metadata(profile, STR(META_EXIT_STATUS), exit_info->status, STR(UNIT_COUNT));
    profile_set_number_metadata(profile, STR(META_WALL_TIME), exit_info->wall_ns,
                                STR(UNIT_NANOSECONDS));
    profile_set_number_metadata(profile, STR(META_CPU_TIME), exit_info->cpu_ns,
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
    adopt_system(profile, request->system);
    CLEANUP(recording_file_deinit) struct recording_file file = {0};
    TRY(recording_file_open(&file, request->path));
    TRY(recording_file_take(&file, profile));
    return recording_file_end(&file);
}
