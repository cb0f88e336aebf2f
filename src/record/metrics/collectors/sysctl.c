// The kernel's tunable settings. So that a secret which a later kernel adds stays out too, one is
// kept only if it is in a known family, anyone may read it, its name doesn't sound like a secret's,
// and its value looks like a setting.

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/metrics/collector.h"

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

enum { LONGEST_VALUE = 80, LONGEST_WORD = 20 };

// Short numbers and plain words; a key is long, or has colons, or mixes digits and letters.
static bool looks_like_setting(struct str rest)
{
    if (rest.len > LONGEST_VALUE)
        return false;
    for (struct str word; (word = str_take_word(&rest)).len;) {
        size_t digits = 0, letters = 0, signs = 0;
        for (const char *at = word.ptr; at < str_end(word); at++) {
            digits += char_is_digit(*at);
            letters += char_is_word(*at) && !char_is_digit(*at);
            signs += *at == '-' || *at == ',';
        }
        bool is_mixed = digits > 1 && letters;
        if (is_mixed || digits + letters + signs < word.len || word.len > LONGEST_WORD)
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
    char bytes[LONGEST_VALUE + 1];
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

static struct error *collect(void *state, struct host *host, struct readings *readings)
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
    return readings->settings.len ? NULL : error_new(ERROR_SYSTEM, "can't read /proc/sys");
}

const struct collector collector_sysctl = {"sysctl", collect, .pace = FIRST_RUN};
