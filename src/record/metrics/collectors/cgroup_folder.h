// Finds the folders of a process's cgroups.
#pragma once

#include "record/metrics/host.h"

// All zeros is empty.
struct cgroup_map {
    struct buffer memberships, mounts;
};

// A `pid` of 0 is this process.
MUST_CHECK struct error *cgroup_map_read(struct cgroup_map *map, struct host *host, uint32_t pid);
void cgroup_map_deinit(struct cgroup_map *map);

struct cgroup_folder {
    char *path;          // for the caller to free; NULL if there is no such folder
    size_t mount_length; // of the part of `path` above which nothing can be seen
};

// Looks in the controller's hierarchy of version 1, or else in that of version 2, as for NULL.
struct cgroup_folder cgroup_map_find(const struct cgroup_map *map, const char *controller);

// Moves up to the folder with the lowest limit, if any has a finite one.
void cgroup_folder_climb(struct cgroup_folder *folder, struct host *host,
                         double (*limit_of)(struct host *host, const char *path));
