#include "symbols/kernel_text.h"

#include <pthread.h>

#include "base/hash.h"
#include "io/cache.h"

enum { LAYOUT_VERSION = 1 };

// The table is these in order of address, and then their names, each ended by a NUL. The first name
// therefore tells how many functions there are.
struct packed_function {
    uint64_t offset;
    uint32_t size;
    uint32_t name; // its position in the table
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct str kept;

// A hardened kernel may shuffle its functions each time that it starts.
static struct cache_key key_of(struct str build_id)
{
    return (struct cache_key){build_id, hash_integer(boot_number() + LAYOUT_VERSION)};
}

struct kernel_text kernel_text_recall(struct str build_id, uint64_t start)
{
    pthread_mutex_lock(&lock);
    if (!kept.len)
        kept = cache_map(key_of(build_id));
    struct kernel_text text = {start, kept};
    pthread_mutex_unlock(&lock);
    return text;
}

static struct str pack(const struct symbol_table *table, uint64_t start, uint64_t end)
{
    const struct range *first = table->ranges.items + VEC_COUNT_UP_TO(&table->ranges, start - 1);
    const struct range *after = table->ranges.items + VEC_COUNT_UP_TO(&table->ranges, end - 1);
    size_t count = (size_t)(after - first);
    struct buffer packed = {0};
    VEC_RESIZE(&packed, count * sizeof(struct packed_function), 0);
    for (size_t i = 0; i < count; i++) {
        struct packed_function function = {first[i].start - start,
                                           (uint32_t)(first[i].end - first[i].start),
                                           (uint32_t)packed.len};
        memcpy(packed.items + i * sizeof function, &function, sizeof function);
        buffer_add_text(&packed, table->symbols.items[first[i].value].name);
        buffer_add_char(&packed, '\0');
    }
    return buffer_str(&packed);
}

void kernel_text_keep(struct str build_id, const struct symbol_table *table, uint64_t start,
                      uint64_t end)
{
    pthread_mutex_lock(&lock);
    if (!kept.len && (kept = pack(table, start, end)).len)
        cache_add(key_of(build_id), kept);
    pthread_mutex_unlock(&lock);
}

static size_t count_functions(struct str packed)
{
    const struct packed_function *functions = (const void *)packed.ptr;
    if (packed.len <= sizeof *functions || str_end(packed)[-1])
        return 0;
    return MIN(functions[0].name, packed.len) / sizeof *functions;
}

struct range kernel_text_span(struct kernel_text text)
{
    const struct packed_function *functions = (const void *)text.packed.ptr;
    size_t count = count_functions(text.packed);
    return (struct range){text.start, text.start + (count ? functions[count - 1].offset : 0)};
}

const char *kernel_text_find(struct kernel_text text, uint64_t address)
{
    const struct packed_function *functions = (const void *)text.packed.ptr;
    uint64_t offset = address - text.start;
    size_t count = count_functions(text.packed);
    if (!count || !(count = count_keys_up_to(functions, count, sizeof *functions, offset)))
        return NULL;
    const struct packed_function *found = &functions[count - 1];
    bool holds = offset - found->offset < found->size && found->name < text.packed.len;
    return holds ? text.packed.ptr + found->name : NULL;
}
