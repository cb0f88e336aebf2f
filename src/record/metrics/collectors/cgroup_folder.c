#include "record/metrics/collectors/cgroup_folder.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"

struct error *cgroup_map_read(struct cgroup_map *map, struct host *host, uint32_t pid)
{
    struct str text;
    TRY(pid ? host_read(host, &text, "/proc/%" PRIu32 "/cgroup", pid)
            : host_read(host, &text, "/proc/self/cgroup"));
    buffer_add(&map->memberships, text);
    TRY(host_read(host, &text, "/proc/self/mountinfo"));
    buffer_add(&map->mounts, text);
    return NULL;
}

void cgroup_map_deinit(struct cgroup_map *map)
{
    buffer_deinit(&map->memberships);
    buffer_deinit(&map->mounts);
}

// A line is "ID:CONTROLLERS:PATH"; version 2 lists no controllers.
static struct str find_membership(struct str rest, const char *controller)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        str_take_until(&line, ':');
        struct str controllers = str_take_until(&line, ':');
        if (controller ? str_list_has(controllers, str_of(controller)) : !controllers.len)
            return line;
    }
    return STR("");
}

// A line is "ID PARENT DEVICE ROOT MOUNT_POINT ... TYPE SOURCE OPTIONS". In a container, ROOT
// may be the container's own cgroup.
static struct cgroup_folder find_mount(struct str rest, const char *controller, struct str cgroup)
{
    while (rest.len && cgroup.len && !str_starts_with(cgroup, "/..")) {
        struct str line = str_take_until(&rest, '\n');
        struct str options = str_take_last_word(&line);
        str_take_last_word(&line);
        struct str type = str_take_last_word(&line);
        if (controller ? !str_is(type, "cgroup") || !str_list_has(options, str_of(controller))
                       : !str_is(type, "cgroup2"))
            continue;
        for (int i = 0; i < 3; i++)
            str_take_word(&line);
        struct str root = str_take_word(&line), point = str_take_word(&line);
        root.len -= str_is(root, "/");
        if (str_common_prefix(cgroup, root) < root.len)
            continue;
        struct str below = str_skip(cgroup, root.len);
        below.len -= str_is(below, "/");
        if (!below.len || below.ptr[0] == '/')
            return (struct cgroup_folder){
                memory_printf("%.*s%.*s", STR_ARGS(point), STR_ARGS(below)), point.len};
    }
    return (struct cgroup_folder){0};
}

struct cgroup_folder cgroup_map_find(const struct cgroup_map *map, const char *controller)
{
    struct str memberships = buffer_str(&map->memberships);
    if (!find_membership(memberships, controller).len)
        controller = NULL;
    return find_mount(buffer_str(&map->mounts), controller,
                      find_membership(memberships, controller));
}

void cgroup_folder_climb(struct cgroup_folder *folder, struct host *host,
                         double (*limit_of)(struct host *host, const char *path))
{
    if (!folder->path)
        return;
    AUTO_FREE char *path = memory_printf("%s", folder->path);
    size_t best_length = strlen(path);
    double lowest = INFINITY;
    for (char *end = path + best_length; end; end = strrchr(path + folder->mount_length, '/')) {
        *end = '\0';
        double limit = limit_of(host, path);
        if (limit < lowest) {
            lowest = limit;
            best_length = (size_t)(end - path);
        }
    }
    folder->path[best_length] = '\0';
}
