// The collectors of settings: the hardware, the kernel's build options, and sysctl.

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/input.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"

// What kind of machine this is and how it is tuned, but not which one: no host name, serial number,
// machine id or boot id.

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

static struct error *collect_machine(void *state, struct host *host, struct readings *readings)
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

const struct collector collector_machine = {COLLECTOR_MACHINE, collect_machine, .pace = EACH_RUN};

// The options that the kernel was built with.

// Texts that may name the builder's hosts, folders and keys.
#define PRIVATE "*HOSTNAME* *CMDLINE* *KEY* *SALT* *SOURCE* *_DIR *_FILE *_LIST *PATH*"

// Most options only say which drivers could be loaded. Those, and any that is not set, are left
// out.
static void add_option(struct readings *readings, struct str line)
{
    struct str name = str_take_until(&line, '=');
    if (!str_starts_with(name, "CONFIG_") || str_is(line, "m") || str_is(line, "\"\""))
        return;
    if (str_starts_with(line, "\"")) {
        AUTO_FREE char *ended_name = memory_printf("%.*s", STR_ARGS(name));
        if (text_matches(ended_name, PRIVATE))
            return;
    }
    readings_add_setting(readings, name, line);
}

static struct error *read_options(struct readings *readings, const char *path)
{
    CLEANUP(input_close) struct input input = {0};
    struct str rest;
    TRY(input_open_path(&input, path, &default_context));
    TRY(input_read_all(&input, &rest));
    while (rest.len)
        add_option(readings, str_take_until(&rest, '\n'));
    return NULL;
}

static struct error *collect_kernel_config(void *state, struct host *host,
                                           struct readings *readings)
{
    struct str text = host_read_optional(host, "/proc/sys/kernel/osrelease");
    AUTO_FREE char *release = memory_printf("%.*s", STR_ARGS(text));
    if (host_has(host, "/proc/config.gz") || host_has(host, "/boot/config-%s", release) ||
        host_has(host, "/lib/modules/%s/config", release))
        return read_options(readings, host->path);
    return error_new("there is no /proc/config.gz, and none for this kernel in /boot");
}

const struct collector collector_kernel_config = {"kernel-config", collect_kernel_config,
                                                  .pace = FIRST_RUN};

// The kernel's tunable settings. So that a secret which a later kernel adds stays out too, one is
// kept only if it is in a known family, anyone may read it, its name doesn't sound like a secret's,
// and its value looks like a setting.

// Interfaces come and go, so of their settings only "all" and "default" are read.
static const struct {
    const char *folder, *names;
} families[] = {
    {"fs", "aio-max-nr file-max nr_open lease* pipe-max-size pipe-user-* mount-max protected_*"},
    {"fs/epoll", "*"},
    {"fs/inotify", "*"},
    {"kernel", "sched_* numa_* perf_* *watchdog* timer_migration randomize_va_space pid_max "
               "threads-max task_delayacct io_uring_* split_lock_* kptr_restrict ftrace_enabled "
               "bpf_stats_enabled unprivileged_* hung_task_timeout_secs panic printk sem msgm* "
               "shmall shmm*"},
    {"net/core", "*"},
    {"net/ipv4", "*"},
    {"net/ipv4/conf/all", "*"},
    {"net/ipv4/conf/default", "*"},
    {"net/ipv4/neigh/default", "*"},
    {"net/ipv6", "*"},
    {"net/ipv6/conf/all", "*"},
    {"net/mptcp", "*"},
    {"net/netfilter", "*_max *_buckets *_timeout_*"},
    {"net/unix", "*"},
    {"vm", "*"},
};

// Reading stat_refresh makes every CPU fold its counters. A seed is a secret too.
#define NEVER_READ "*key* *secret* *seed* *token* *passw* *salt* *uuid* stat_refresh"

enum { MAX_VALUE_LENGTH = 80, MAX_WORD_LENGTH = 20 };

// Short numbers and plain words; a key is long, or has colons, or mixes digits and letters.
static bool looks_like_setting(struct str rest)
{
    if (rest.len > MAX_VALUE_LENGTH)
        return false;
    for (struct str word; (word = str_take_word(&rest)).len;) {
        size_t digits = 0, letters = 0, signs = 0;
        for (const char *at = word.ptr; at < str_end(word); at++) {
            digits += char_is_digit(*at);
            letters += char_is_word(*at) && !char_is_digit(*at);
            signs += *at == '-' || *at == ',';
        }
        bool is_mixed = digits > 1 && letters;
        if (is_mixed || digits + letters + signs < word.len || word.len > MAX_WORD_LENGTH)
            return false;
    }
    return true;
}

// Each step of a path costs much here, so the file is looked up once, from its folder.
static size_t read_if_public(struct host *host, int folder_fd, const char *file, char *bytes,
                             size_t size)
{
    int fd = openat(folder_fd, file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        host_note_failure(host, errno);
        return 0;
    }
    struct stat status;
    bool is_public = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IROTH;
    ssize_t count = is_public ? read(fd, bytes, size) : 0;
    close(fd);
    return (size_t)MAX(count, 0);
}

static void add_sysctl(struct host *host, struct readings *readings, int folder_fd,
                       const char *folder, const char *file)
{
    char bytes[MAX_VALUE_LENGTH + 1];
    struct str value = {bytes, read_if_public(host, folder_fd, file, bytes, sizeof bytes)};
    if (!looks_like_setting(value))
        return;
    CLEANUP(buffer_deinit) struct buffer name = {0}, words = {0};
    buffer_printf(&name, "%s/%s", folder, file);
    buffer_replace(&name, 0, '/', '.');
    buffer_add(&words, str_trim(value));
    buffer_replace(&words, 0, '\t', ' ');
    readings_add_setting(readings, buffer_str(&name), buffer_str(&words));
}

static struct error *collect_sysctl(void *state, struct host *host, struct readings *readings)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        CLEANUP(listing_deinit) struct listing files = {0};
        error_free(host_list(host, &files, "/proc/sys/%s", families[i].folder));
        int fd = host_open(host, O_PATH, "/proc/sys/%s", families[i].folder);
        if (fd < 0)
            continue;
        VEC_EACH (file, &files.names)
            if (text_matches(*file, families[i].names) && !text_matches(*file, NEVER_READ))
                add_sysctl(host, readings, fd, families[i].folder, *file);
        close(fd);
    }
    return readings->settings.len ? NULL : error_new("can't read /proc/sys");
}

const struct collector collector_sysctl = {"sysctl", collect_sysctl, .pace = FIRST_RUN};
