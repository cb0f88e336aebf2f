// What kind of machine this is and how it is tuned, but not which one: no host name, serial number,
// machine id or boot id.

#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"

#define CPUS "/sys/devices/system/cpu"
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage"

// The kernel's other parameters name disks, hosts and sometimes passwords.
#define BOOT_PARAMETERS                                                                       \
    "isolcpus=* nohz=* nohz_full=* rcu_nocbs=* irqaffinity=* mitigations=* nosmt* preempt=* " \
    "idle=* *.max_cstate=* intel_pstate=* amd_pstate=* hugepages=* hugepagesz=* iommu=* "     \
    "iommu.* maxcpus=* nr_cpus=* mem=* numa=* init_on_alloc=* init_on_free=* psi=*"

enum { FIRST_CPU_SIZE = 8 << 10 };

static const struct {
    const char *name, *path;
} plain_files[] = {
    {"kernel", "/proc/sys/kernel/osrelease"},
    {"vendor", "/sys/class/dmi/id/sys_vendor"},
    {"product", "/sys/class/dmi/id/product_name"},
    {"smt", CPUS "/smt/control"},
    {"cpu-governor", CPUS "/cpu0/cpufreq/scaling_governor"},
    {"cpu-max-khz", CPUS "/cpu0/cpufreq/scaling_max_freq"},
    {"cpu-boost", CPUS "/cpufreq/boost"},
    {"cpu-no-turbo", CPUS "/intel_pstate/no_turbo"},
    {"numa-nodes", "/sys/devices/system/node/online"},
    {"clock-source", "/sys/devices/system/clocksource/clocksource0/current_clocksource"},
    {"huge-pages", HUGE_PAGES "/enabled"},
    {"huge-pages-defrag", HUGE_PAGES "/defrag"},
};

// Some files list what could be chosen, with the choice in brackets.
static struct str choice_in(struct str text)
{
    struct str rest = text;
    str_take_until(&rest, '[');
    return rest.len ? str_take_until(&rest, ']') : text;
}

static struct str find_field(struct str rest, const char *key, char separator)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        if (str_is(str_trim(str_take_until(&line, separator)), key))
            return str_trim(line);
    }
    return STR("");
}

static void add_count(struct readings *readings, const char *name, uint64_t count)
{
    AUTO_FREE char *text = memory_printf("%" PRIu64, count);
    if (count)
        readings_add_setting(readings, str_of(name), str_of(text));
}

// Reading on would make the kernel ask each CPU for its frequency.
static void add_cpu_model(struct host *host, struct readings *readings)
{
    char bytes[FIRST_CPU_SIZE];
    int fd = host_open(host, O_RDONLY, "/proc/cpuinfo");
    if (fd < 0)
        return;
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    struct str text = {bytes, (size_t)MAX(size, 0)};
    struct str maker = find_field(text, "CPU implementer", ':');
    struct str part = find_field(text, "CPU part", ':');
    AUTO_FREE char *arm_model =
        memory_printf("implementer %.*s, part %.*s", STR_ARGS(maker), STR_ARGS(part));
    readings_add_setting(readings, STR("cpu-model"),
                         part.len ? str_of(arm_model) : find_field(text, "model name", ':'));
    struct str flags = find_field(text, "flags", ':');
    if (flags.len)
        readings_add_setting(readings, STR("virtual"),
                             str_find(flags, " hypervisor") ? STR("yes") : STR("no"));
}

static void add_boot_parameters(struct host *host, struct readings *readings)
{
    CLEANUP(buffer_deinit) struct buffer kept = {0};
    struct str rest = host_read_optional(host, "/proc/cmdline");
    for (struct str word; (word = str_take_word(&rest)).len && !str_is(word, "--");) {
        AUTO_FREE char *parameter = memory_printf("%.*s", STR_ARGS(word));
        if (text_matches(parameter, BOOT_PARAMETERS))
            buffer_printf(&kept, "%s%s", kept.len ? " " : "", parameter);
    }
    readings_add_setting(readings, STR("boot-parameters"), buffer_str(&kept));
}

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    struct utsname names;
    if (uname(&names) == 0)
        readings_add_setting(readings, STR("architecture"), str_of(names.machine));
    add_cpu_model(host, readings);
    CLEANUP(id_list_deinit) id_list cpus = {0};
    proc_parse_ranges(host_read_optional(host, CPUS "/online"), &cpus);
    add_count(readings, "cpus", cpus.len);
    uint64_t kib;
    if (text_find_count(host_read_optional(host, "/proc/meminfo"), "MemTotal:", &kib))
        add_count(readings, "memory", kib * KIB);
    add_count(readings, "page-size", (uint64_t)getpagesize());
    struct str os = find_field(host_read_optional(host, "/etc/os-release"), "PRETTY_NAME", '=');
    if (os.len >= 2 && os.ptr[0] == '"')
        os = str_drop_last(str_skip(os, 1), 1);
    readings_add_setting(readings, STR("os"), os);
    for (size_t i = 0; i < COUNT_OF(plain_files); i++)
        readings_add_setting(readings, str_of(plain_files[i].name),
                             choice_in(host_read_optional(host, "%s", plain_files[i].path)));
    add_boot_parameters(host, readings);
    return NULL;
}

const struct collector collector_machine = {COLLECTOR_MACHINE, collect, .pace = EACH_RUN};
