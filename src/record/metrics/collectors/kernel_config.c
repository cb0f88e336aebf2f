// The options that the kernel was built with.

#include "base/memory.h"
#include "io/input.h"
#include "record/metrics/collector.h"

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
    TRY(input_open(&input, path, NULL));
    TRY(input_read_all(&input, &rest));
    while (rest.len)
        add_option(readings, str_take_until(&rest, '\n'));
    return NULL;
}

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    struct str text = host_read_optional(host, "/proc/sys/kernel/osrelease");
    AUTO_FREE char *release = memory_printf("%.*s", STR_ARGS(text));
    if (host_has(host, "/proc/config.gz") || host_has(host, "/boot/config-%s", release) ||
        host_has(host, "/lib/modules/%s/config", release))
        return read_options(readings, host->path);
    return error_new(ERROR_SYSTEM,
                     "there is no /proc/config.gz, and none for this kernel in /boot");
}

const struct collector collector_kernel_config = {"kernel-config", collect, .pace = FIRST_RUN};
