// Preloaded into scorch, makes the kernel seem to be another machine's. The variables:
//
//   MACHINE_FILES   a folder whose proc/, sys/ and run/ hide the real files of the same names
//   MACHINE_RULES   "debian": obey the stored perf_event_paranoid, as that kernel does
//   MACHINE_FILTER  the capabilities of a process under a container's seccomp filter
//   MACHINE_USER    the effective user id
//   MACHINE_CORES   "alike", or "hybrid" with CPU 0 and CPU 1 of two kinds. A nanosecond of CPU
//                   time stands for each hardware event.
//   MACHINE_CPUS    how many CPUs really exist; others are idle
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { BIG_PMU = PERF_TYPE_RAW, LITTLE_PMU = 10, ICACHE_STORES = 0x101, DCACHE_MISSES = 0x10000 };

__attribute__((constructor)) static void spare_children(void)
{
    unsetenv("LD_PRELOAD");
}

static bool says(const char *variable, const char *word)
{
    const char *value = getenv(variable);
    return value && strstr(value, word);
}

static const char *stored(const char *path)
{
    static __thread char copy[PATH_MAX];
    bool is_cgroup = !strncmp(path, "/proc/", 6) && !strcmp(strrchr(path, '/'), "/cgroup");
    (void)snprintf(copy, sizeof copy, "%s%s", getenv("MACHINE_FILES"),
                   is_cgroup ? "/proc/self/cgroup" : path);
    return path[0] == '/' && path[1] && NEXT(access)(copy, F_OK) == 0 ? copy : path;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return NEXT(open)(stored(path), flags, mode);
}

int access(const char *path, int mode)
{
    return NEXT(access)(stored(path), mode);
}

void *opendir(const char *path)
{
    return NEXT(opendir)(strstr(path, "event_source") ? stored(path) : path);
}

uid_t geteuid(void)
{
    const char *user = getenv("MACHINE_USER");
    return user ? (uid_t)strtol(user, NULL, 10) : NEXT(geteuid)();
}

static long paranoia(void)
{
    char text[8] = "";
    int fd = open("/proc/sys/kernel/perf_event_paranoid", O_RDONLY);
    if (read(fd, text, sizeof text - 1) < 0)
        abort();
    close(fd);
    return strtol(text, NULL, 10);
}

static int refusal(void)
{
    bool is_admin = says("MACHINE_FILTER", "SYS_ADMIN");
    if (getenv("MACHINE_FILTER") && !is_admin && !says("MACHINE_FILTER", "PERFMON"))
        return EPERM;
    return says("MACHINE_RULES", "debian") && paranoia() > 2 && (!is_admin || geteuid()) ? EACCES
                                                                                         : 0;
}

// Returns an errno, or 0 once the event is one that this machine has.
static int imitate_hardware(struct perf_event_attr *attr, int *cpu)
{
    bool is_cache = attr->type == PERF_TYPE_HW_CACHE;
    bool is_named = is_cache || attr->type == PERF_TYPE_HARDWARE;
    if (!is_named && attr->type != BIG_PMU && attr->type != LITTLE_PMU)
        return 0;
    if (is_cache && (attr->config & 0xffff) == ICACHE_STORES)
        return EINVAL;
    if (says("MACHINE_CORES", "hybrid")) {
        unsigned pmu = is_named ? (unsigned)(attr->config >> 32) : attr->type;
        int home = pmu ? pmu == LITTLE_PMU : *cpu > 0;
        if (*cpu >= 0 && (*cpu > 0) != home)
            return ENOENT;
        if (home && is_cache && (unsigned)attr->config == DCACHE_MISSES)
            return EINVAL;
        *cpu = *cpu < 0 ? home : *cpu;
    }
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    return 0;
}

long syscall(long number, ...)
{
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    if (number != SYS_perf_event_open)
        return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);

    // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call's first argument
    struct perf_event_attr attr = *(struct perf_event_attr *)words[0];
    int cpu = (int)words[2], cause = refusal();
    if (!cause && getenv("MACHINE_CORES"))
        cause = imitate_hardware(&attr, &cpu);
    if (cause) {
        errno = cause;
        return -1;
    }
    const char *real = getenv("MACHINE_CPUS");
    if (real && cpu >= strtol(real, NULL, 10)) {
        cpu = 0;
        attr.config = PERF_COUNT_SW_DUMMY;
        attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = false;
    }
    return NEXT(syscall)(number, &attr, words[1], (long)cpu, words[3], words[4]);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
