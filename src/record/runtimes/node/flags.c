#include "record/runtimes/node/flags.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/runtimes/node/survey.h"

// The ids in the names of other users' maps, which this user's Node could not write.
static void list_taken_ids(id_list *pids)
{
    DIR *folder = opendir("/tmp");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct str name = str_of(entry->d_name);
        if (!str_starts_with(name, "perf-") || !str_ends_with(name, ".map"))
            continue;
        name = str_drop_last(str_skip(name, strlen("perf-")), strlen(".map"));
        int64_t pid;
        struct stat status;
        if (number_parse_int(name, &pid) &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid != geteuid())
            VEC_PUSH(pids, (uint32_t)pid);
    }
    closedir(folder);
}

static void *tell_id(void *id)
{
    *(uint32_t *)id = (uint32_t)syscall(SYS_gettid);
    return NULL;
}

// The kernel gives out ids in order, to threads and processes alike. So short threads can use up
// those that are taken, until the command's first processes have a clear run.
static bool pass_taken_ids(void)
{
    enum { CLEAR_RUN = 300, MAX_THREADS = 5000 };
    CLEANUP(id_list_deinit) id_list taken = {0};
    list_taken_ids(&taken);
    bool is_clear = !taken.len;
    for (int i = 0; !is_clear && i < MAX_THREADS; i++) {
        uint32_t last;
        pthread_t thread;
        if (pthread_create(&thread, NULL, tell_id, &last) || pthread_join(thread, NULL))
            return false;
        is_clear = true;
        VEC_EACH (pid, &taken)
            is_clear &= *pid <= last || *pid - last > CLEAR_RUN;
    }
    return is_clear;
}

static const char *find_obstacle(const struct node_survey *survey)
{
    if (survey->has_old_node)
        return "the command may start a Node before 12.16, which would refuse the flags for them";
    if (survey->has_embedded_node)
        return "a program that embeds Node may refuse its flags; try "
               "NODE_OPTIONS=--perf-basic-prof";
    if (!survey->names_node && !survey->has_own_map && !survey->has_own_dump)
        return "neither the command nor its scripts name Node; set NODE_OPTIONS=--perf-basic-prof";
    if (access("/tmp", W_OK) < 0)
        return "Node can't write its map in /tmp";
    if (survey->may_write_log && survey->has_unwritable_folder)
        return "this Node gives them only if it may write a log; run it in a writable folder";
    if (!pass_taken_ids())
        return "other users' /tmp/perf-PID.map files are in the way of Node's; have them removed";
    return NULL;
}

struct node_request node_add_flags(char *const *command, struct environment *environment)
{
    struct node_survey survey = node_survey(command, environment);
    const char *own = environment_get(environment, "NODE_OPTIONS") ?: "";
    bool is_asked_for = survey.has_own_map || survey.has_own_dump;
    const char *obstacle = find_obstacle(&survey);
    if (obstacle)
        return (struct node_request){false, is_asked_for ? NULL : obstacle};
    // The user's own come last, and so have the last word.
    AUTO_FREE char *flags =
        memory_printf("%s%s%s", is_asked_for ? "" : NODE_FLAG_FOR_MAP " ",
                      survey.is_jitless ? "" : NODE_FLAG_FOR_INTERPRETER " ", own);
    if (!*own && *flags)
        flags[strlen(flags) - 1] = '\0';
    environment_set(environment, "NODE_OPTIONS", flags);
    return (struct node_request){!is_asked_for, NULL, survey.script_has_own_flags};
}
