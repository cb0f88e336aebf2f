#include "record/process/orphans.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"

// Orphans are idle once none has been seen ready to run for QUIET_NS, and they have used less than
// BUSY_CPU_NS meanwhile. That is 5% of a CPU, which is well above what a waiting runtime uses.
#define QUIET_NS (100 * MILLISECOND_NS)
#define BUSY_CPU_NS (5 * MILLISECOND_NS)
// Enough for a helper to start and fall asleep, or for the end of a pipeline to finish.
#define SETTLING_CPU_NS (20 * MILLISECOND_NS)

static int64_t nanoseconds_of(struct timeval time)
{
    return time.tv_sec * SECOND_NS + time.tv_usec * 1000;
}

struct cpu_usage cpu_usage_of(const struct rusage *usage)
{
    int64_t kernel_ns = nanoseconds_of(usage->ru_stime);
    return (struct cpu_usage){nanoseconds_of(usage->ru_utime) + kernel_ns, kernel_ns,
                              (int64_t)usage->ru_maxrss * 1024};
}

// The first test spares most commands a search of /proc. Without WEXITED, Linux takes no notice of
// children that have ended.
static void list_descendants(id_list *pids)
{
    siginfo_t info;
    if (waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && proc_has_own_ids())
        proc_list_family((uint32_t)getpid(), pids);
}

void orphans_adopt(struct orphans *orphans)
{
    *orphans = (struct orphans){.are_adopted = true};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_descendants(&orphans->elders);
}

bool orphans_reap(struct orphans *orphans, uint32_t pid)
{
    struct rusage rusage;
    if (wait4((pid_t)pid, NULL, WNOHANG, &rusage) <= 0)
        return false;
    if (!orphans->are_adopted || id_list_has(&orphans->elders, pid))
        return true;
    struct cpu_usage usage = cpu_usage_of(&rusage), *sum = &orphans->ended;
    *sum = (struct cpu_usage){sum->total_ns + usage.total_ns, sum->kernel_ns + usage.kernel_ns,
                              MAX(sum->peak_bytes, usage.peak_bytes)};
    return true;
}

void orphans_reap_ended(struct orphans *orphans)
{
    while (orphans->are_adopted) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid ||
            !orphans_reap(orphans, (uint32_t)info.si_pid))
            break;
    }
    if (!*orphans->leftovers.remaining_names) // or else the last look has counted them
        orphans->usage = orphans->ended;
}

// One look at the living orphans and their descendants.
struct survey {
    struct cpu_usage usage;
    struct buffer names, running_names;
};

static void add_name(struct buffer *names, struct str name)
{
    static const char more[] = " and others";
    AUTO_FREE char *quoted = memory_printf("'%.*s'", STR_ARGS(name));
    if (strstr(buffer_c_str(names), quoted) || str_ends_with(buffer_str(names), more))
        return;
    if (names->len + sizeof ", " + strlen(quoted) + sizeof more > LEFTOVER_NAMES_SIZE)
        buffer_add_text(names, more);
    else
        buffer_printf(names, "%s%s", names->len ? ", " : "", quoted);
}

static void survey_process(struct survey *survey, uint32_t pid)
{
    CLEANUP(id_list_deinit) id_list tids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct thread_status status;
    bool is_alive = false, is_running = false;
    proc_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.len && !is_running; i++) {
        if (proc_read_thread(pid, tids.items[i], &text, &status)) {
            is_alive |= !strchr("ZX", status.state);
            is_running = strchr("RD", status.state);
        }
    }
    struct process_times times;
    if (!proc_read_times(pid, &times) || !proc_read_thread(pid, pid, &text, &status))
        return;
    survey->usage.total_ns += times.own_ns + times.children_ns;
    survey->usage.kernel_ns += times.kernel_ns;
    if (is_alive)
        add_name(&survey->names, status.name);
    if (is_running)
        add_name(&survey->running_names, status.name);
}

// The workers that an earlier server has started since are no more the command's than it is.
// Parents must be asked about before their children.
static bool is_elder(struct orphans *orphans, uint32_t pid)
{
    if (!orphans->elders.len || id_list_has(&orphans->elders, pid))
        return orphans->elders.len;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct thread_status status;
    if (!proc_read_thread(pid, pid, &text, &status) || status.parent == (uint32_t)getpid() ||
        !id_list_has(&orphans->elders, status.parent))
        return false;
    VEC_PUSH(&orphans->elders, pid);
    return true;
}

static void survey_orphans(struct survey *survey, struct orphans *orphans, const id_list *pids,
                           uint32_t command)
{
    VEC_EACH (pid, pids)
        if (*pid != (uint32_t)getpid() && *pid != command && !orphans_reap(orphans, *pid) &&
            !is_elder(orphans, *pid))
            survey_process(survey, *pid);
    survey->usage.total_ns += orphans->ended.total_ns;
    survey->usage.kernel_ns += orphans->ended.kernel_ns;
    survey->usage.peak_bytes = orphans->ended.peak_bytes;
}

static void copy_names(char names[LEFTOVER_NAMES_SIZE], struct buffer *text)
{
    (void)snprintf(names, LEFTOVER_NAMES_SIZE, "%s", buffer_c_str(text));
}

bool orphans_look(struct orphans *orphans, uint32_t command)
{
    if (!orphans->are_adopted)
        return false;
    struct leftovers *left = &orphans->leftovers;
    bool is_first = !orphans->busy_ns;
    CLEANUP(id_list_deinit) id_list pids = {0};
    list_descendants(&pids);
    if (!pids.len && *left->remaining_names) // the last ones have ended, and have yet to be reaped
        proc_list_family((uint32_t)getpid(), &pids);
    struct survey survey = {0};
    survey_orphans(&survey, orphans, &pids, command);

    int64_t now_ns = clock_now_ns(), cpu_ns = survey.usage.total_ns;
    if (is_first)
        orphans->first_cpu_ns = orphans->busy_cpu_ns = cpu_ns;
    if (is_first || survey.running_names.len || cpu_ns - orphans->busy_cpu_ns >= BUSY_CPU_NS) {
        orphans->busy_ns = now_ns;
        orphans->busy_cpu_ns = cpu_ns;
    }
    orphans->usage = survey.usage;
    left->cpu_ns = MAX(left->cpu_ns, cpu_ns - orphans->first_cpu_ns);
    left->are_still_busy = survey.names.len && now_ns - orphans->busy_ns < QUIET_NS;
    copy_names(left->remaining_names, &survey.names);
    if (survey.running_names.len)
        copy_names(orphans->suspects, &survey.running_names);
    else if (is_first)
        copy_names(orphans->suspects, &survey.names);
    if (left->cpu_ns >= SETTLING_CPU_NS)
        memcpy(left->busy_names, orphans->suspects, LEFTOVER_NAMES_SIZE);
    buffer_deinit(&survey.names);
    buffer_deinit(&survey.running_names);
    return left->are_still_busy;
}

void orphans_deinit(struct orphans *orphans)
{
    if (orphans->are_adopted)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    VEC_FREE(&orphans->elders);
    *orphans = (struct orphans){0};
}
