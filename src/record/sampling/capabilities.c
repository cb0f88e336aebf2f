#include "record/sampling/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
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

char *capability_remedy(enum capability capability, int refusal)
{
    // The highest perf_event_paranoid at which anyone may.
    int level = capability == CAN_SAMPLE_MACHINE ? 0 : capability == CAN_SAMPLE_KERNEL ? 1 : 2;
    int64_t paranoia;
    if (!proc_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoia))
        return memory_printf("use a kernel that was built with CONFIG_PERF_EVENTS");
    bool is_forbidden = refusal == EACCES || refusal == EPERM || refusal == ENOSYS;
    if (!is_forbidden && capability == CAN_COUNT_CYCLES)
        return memory_printf("use real hardware, or a virtual machine that is given a PMU");
    if (!is_forbidden)
        return memory_printf("use Linux 4.17 or later, and no emulator");
    // The setting refuses with EACCES; seccomp filters choose other numbers.
    if (refusal == EACCES && paranoia > level && geteuid() != 0)
        return memory_printf("sudo sysctl kernel.perf_event_paranoid=%d", level);
    return memory_printf("have the container or security policy allow perf_event_open, as with "
                         "'docker run --cap-add PERFMON'");
}

bool can_name_kernel(void)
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
