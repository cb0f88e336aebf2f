#include "record/runtimes/node/growth.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/kernel_clock.h"
#include "base/memory.h"

enum { SHORTEST_PAUSE_NS = 1000000, MAX_WAITING_SIZES = 1 << 14 };

static struct growing_map *find_map(struct map_growth *growth, uint32_t pid)
{
    VEC_EACH (map, &growth->maps)
        if (map->pid == pid)
            return map;
    return NULL;
}

void map_growth_add(struct map_growth *growth, uint32_t pid)
{
    pthread_mutex_lock(&growth->lock);
    VEC_PUSH(&growth->maps, {pid});
    pthread_mutex_unlock(&growth->lock);
}

void map_growth_remove(struct map_growth *growth, uint32_t pid)
{
    pthread_mutex_lock(&growth->lock);
    struct growing_map *map = find_map(growth, pid);
    VEC_FREE(&map->sizes);
    *map = growth->maps.items[--growth->maps.len];
    if (!growth->maps.len)
        VEC_FREE(&growth->maps);
    pthread_mutex_unlock(&growth->lock);
}

static bool look(struct growing_map *map)
{
    uint64_t before_ns = (uint64_t)kernel_clock_ns();
    if (before_ns < map->looked_ns + SHORTEST_PAUSE_NS || map->sizes.len == MAX_WAITING_SIZES)
        return false;
    map->looked_ns = before_ns;
    AUTO_FREE char *path = memory_printf("/tmp/perf-%" PRIu32 ".map", map->pid);
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    bool has_grown = status.st_size != map->size;
    map->size = status.st_size;
    if (has_grown || !map->sizes.len)
        VEC_PUSH(&map->sizes, {status.st_ino, status.st_size, (uint64_t)kernel_clock_ns()});
    VEC_LAST(&map->sizes).kept_ns = before_ns;
    return has_grown;
}

bool map_growth_look(struct map_growth *growth, uint32_t pid)
{
    if (pthread_mutex_trylock(&growth->lock))
        return false;
    struct growing_map *map = find_map(growth, pid);
    bool has_grown = map && look(map);
    pthread_mutex_unlock(&growth->lock);
    return has_grown;
}

void map_growth_hand_over(struct map_growth *growth, uint32_t pid, struct jit_process *jit)
{
    pthread_mutex_lock(&growth->lock);
    struct growing_map *map = find_map(growth, pid);
    VEC_EACH (size, &map->sizes)
        jit_process_add_map_size(jit, *size);
    map->sizes.len = 0;
    pthread_mutex_unlock(&growth->lock);
}
