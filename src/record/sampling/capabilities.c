#include "record/sampling/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "symbols/lines.h"

enum { SYMBOLS_TO_TRY = 2000 }; // the first few may be per-CPU variables, at address 0

struct perf_event_attr event_attr_new(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = RECORDING_CLOCK,
    };
}

int event_attr_open(const struct perf_event_attr *attr, int tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int capability_try(enum capability capability)
{
    struct perf_event_attr attr = capability == CAN_COUNT_CYCLES
                                      ? event_attr_new(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)
                                      : event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.exclude_kernel = capability != CAN_SAMPLE_KERNEL;
    attr.build_id = capability == CAN_REPORT_BUILD_IDS;
    attr.read_format = capability == CAN_COUNT_LOSSES ? FORMAT_LOSSES : 0;
    int fd = capability == CAN_SAMPLE_MACHINE ? event_attr_open(&attr, -1, sched_getcpu())
                                              : event_attr_open(&attr, 0, -1);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

// The first user namespace maps every id to itself. In any other, no capability counts for perf.
static bool is_in_user_namespace(void)
{
    CLEANUP(buffer_deinit) struct buffer map = {0};
    return proc_read("/proc/self/uid_map", &map) &&
           !str_ends_with(str_trim(buffer_str(&map)), " 4294967295");
}

static bool is_in_podman(void)
{
    return access("/run/.containerenv", F_OK) == 0;
}

bool is_in_container(void)
{
    struct statvfs settings;
    return is_in_user_namespace() || is_in_podman() || access("/.dockerenv", F_OK) == 0 ||
           (statvfs("/proc/sys/kernel", &settings) == 0 && settings.f_flag & ST_RDONLY);
}

bool read_paranoia(int64_t *level)
{
    return proc_read_number("/proc/sys/kernel/perf_event_paranoid", level);
}

// These settings are the whole machine's, and a container can't change them.
static char *sysctl_remedy(const char *others, int64_t level)
{
    return memory_printf("%ssudo sysctl %skernel.perf_event_paranoid=%" PRId64,
                         is_in_container() ? "on the host, run: " : "", others, level);
}

// A capability opens a container's seccomp filter. For real root it overrides the setting too, but
// above level 2, Debian's and Ubuntu's kernels accept only SYS_ADMIN, as does podman's filter.
static char *filter_remedy(int64_t paranoia, int level)
{
    bool is_root = geteuid() == 0 && !is_in_user_namespace();
    bool needs_admin = is_in_podman() || (is_root && paranoia > 2);
    AUTO_FREE char *setting = !is_root && paranoia > level ? sysctl_remedy("", level) : NULL;
    return memory_printf("have the container or security policy allow perf_event_open, as with "
                         "'%s run --cap-add %s'%s%s",
                         is_in_podman() ? "podman" : "docker",
                         needs_admin ? "SYS_ADMIN" : "PERFMON", setting ? "; and " : "",
                         setting ? setting : "");
}

char *capability_remedy(enum capability capability, int refusal)
{
    // The highest perf_event_paranoid at which anyone may.
    int level = capability == CAN_SAMPLE_MACHINE ? 0 : capability == CAN_SAMPLE_KERNEL ? 1 : 2;
    int64_t paranoia;
    if (!read_paranoia(&paranoia))
        return memory_printf("use a kernel that was built with CONFIG_PERF_EVENTS");
    bool is_forbidden = refusal == EACCES || refusal == EPERM || refusal == ENOSYS;
    if (!is_forbidden && capability == CAN_COUNT_CYCLES)
        return memory_printf("use real hardware, or a virtual machine that is given a PMU");
    if (!is_forbidden)
        return memory_printf("use Linux 4.17 or later, and no emulator");
    // The setting refuses with EACCES, whoever asks; seccomp filters choose other numbers.
    if (refusal == EACCES && paranoia > level)
        return sysctl_remedy("", level);
    return filter_remedy(paranoia, level);
}

// Whether /proc/kallsyms shows this user its addresses.
static bool can_name_kernel(void)
{
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
    if (reader.fd < 0)
        return false;
    uint64_t address = 0;
    struct str line;
    for (int i = 0; i < SYMBOLS_TO_TRY && !address && line_reader_next(&reader, &line); i++)
        if (!number_parse_hex(str_take_word(&line), &address))
            address = 0;
    close(reader.fd);
    return address != 0;
}

char *kernel_names_remedy(void)
{
    int refusal = capability_try(CAN_SAMPLE_KERNEL);
    int64_t restriction, paranoia;
    bool is_hidden = !can_name_kernel() && read_paranoia(&paranoia) &&
                     proc_read_number("/proc/sys/kernel/kptr_restrict", &restriction);
    if (is_hidden && (!refusal || (refusal == EACCES && restriction)))
        return sysctl_remedy("kernel.kptr_restrict=0 ", MIN(paranoia, 1));
    return refusal ? capability_remedy(CAN_SAMPLE_KERNEL, refusal) : NULL;
}
