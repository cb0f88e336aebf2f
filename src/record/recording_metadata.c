#include "record/recording_metadata.h"

#include "record/recording_file.h"

static void note_command(struct profile *profile, char *const *program)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    for (char *const *word = program; *word; word++)
        buffer_printf(&line, "%s%s", word == program ? "" : " ", *word);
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
