#include "record/runtimes/environment.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/process/proc.h"

char **environment_entries(const struct environment *environment)
{
    return environment->entries.len ? environment->entries.items : environ;
}

// Returns the NULL at the end if there is no such entry.
static char **find_entry(const struct environment *environment, const char *name)
{
    size_t length = strlen(name);
    char **entry = environment_entries(environment);
    while (*entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '='))
        entry++;
    return entry;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    const char *entry = *find_entry(environment, name);
    return entry ? entry + strlen(name) + 1 : NULL;
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    if (!environment->entries.len) {
        for (char **entry = environ; *entry; entry++)
            VEC_PUSH(&environment->entries, memory_printf("%s", *entry));
        VEC_PUSH(&environment->entries, NULL);
    }
    char **entry = find_entry(environment, name);
    AUTO_FREE char *old = *entry;
    *entry = memory_printf("%s=%s", name, value);
    if (!old)
        VEC_PUSH(&environment->entries, NULL);
}

void environment_deinit(struct environment *environment)
{
    VEC_EACH (entry, &environment->entries)
        free(*entry);
    VEC_FREE(&environment->entries);
}

bool environment_read(uint32_t pid, const char *name, struct buffer *value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read_process(pid, "environ", &text))
        return false;
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct str entry = str_take_until(&rest, '\0');
        if (str_is(str_take_until(&entry, '='), name))
            buffer_add(value, entry);
    }
    return true;
}
