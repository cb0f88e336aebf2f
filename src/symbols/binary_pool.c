#include "symbols/binary_pool.h"

#include "base/hash.h"

// A command that builds programs and runs them leaves new ones each time.
enum { MAX_BINARIES = 64 };

struct pooled_binary {
    struct binary *binary;
    struct file_stamp stamp;
};

struct file_stamp file_stamp_of(struct str path, struct str build_id, const struct stat *status)
{
    uint64_t facts[] = {hash_bytes(build_id.ptr, build_id.len), status->st_dev, status->st_ino,
                        (uint64_t)status->st_size, (uint64_t)file_time_ns(status->st_ctim)};
    return (struct file_stamp){hash_bytes(path.ptr, path.len) | 1, hash_bytes(facts, sizeof facts)};
}

static struct binary *take_at(struct binary_pool *pool, size_t index)
{
    struct pooled_binary *place = pool->list.items + index;
    struct binary *binary = place->binary;
    memmove(place, place + 1, (--pool->list.len - index) * sizeof *place);
    return binary;
}

void binary_pool_give(struct binary_pool *pool, struct binary *binary, struct file_stamp stamp)
{
    if (pool->list.len == MAX_BINARIES)
        binary_free(take_at(pool, 0));
    VEC_PUSH(&pool->list, {binary, stamp});
}

// An earlier build at the same path is of no more use.
struct binary *binary_pool_take(struct binary_pool *pool, struct file_stamp stamp)
{
    for (size_t i = pool->list.len; i--;) {
        struct file_stamp known = pool->list.items[i].stamp;
        if (known.place != stamp.place)
            continue;
        struct binary *binary = take_at(pool, i);
        if (known.contents == stamp.contents && binary_is_reusable(binary))
            return binary;
        binary_free(binary);
    }
    return NULL;
}

void binary_pool_deinit(struct binary_pool *pool)
{
    VEC_EACH (pooled, &pool->list)
        binary_free(pooled->binary);
    VEC_FREE(&pool->list);
}
