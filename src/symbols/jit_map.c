#include "symbols/jit_map.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vec.h"
#include "symbols/lines.h"

struct jit_symbol {
    uint64_t start, size;
    const char *name;
};

struct jit_map {
    struct line_reader reader;
    VEC(struct jit_symbol) symbols; // in the file's order
    struct arena names;
};

struct jit_map *jit_map_new(int fd)
{
    struct jit_map *map = NEW(struct jit_map, 1);
    map->reader = line_reader_of(fd);
    return map;
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    close(map->reader.fd);
    line_reader_deinit(&map->reader);
    VEC_FREE(&map->symbols);
    arena_deinit(&map->names);
    free(map);
}

// Java and .NET write "0x" before their numbers.
static bool take_hex(struct str *line, uint64_t *number)
{
    struct str word = str_take_word(line);
    return number_parse_hex(str_starts_with(word, "0x") ? str_skip(word, 2) : word, number);
}

static void jit_map_add_line(struct jit_map *map, struct str line)
{
    struct jit_symbol symbol;
    if (!take_hex(&line, &symbol.start) || !take_hex(&line, &symbol.size) || !str_trim(line).len)
        return;
    symbol.name = arena_copy(&map->names, str_trim(line)).ptr;
    VEC_PUSH(&map->symbols, symbol);
}

bool jit_map_is_pythons(struct jit_map *map)
{
    for (struct str line; !map->symbols.len && line_reader_next(&map->reader, &line);)
        jit_map_add_line(map, line);
    return map->symbols.len && str_starts_with(str_of(map->symbols.items[0].name), "py::");
}

static size_t first_query_from(const struct jit_query *queries, size_t count, uint64_t address)
{
    return address ? count_keys_up_to(queries, count, sizeof *queries, address - 1) : 0;
}

void jit_map_find(struct jit_map *map, struct jit_query *queries, size_t count)
{
    for (struct str line; line_reader_next(&map->reader, &line);)
        jit_map_add_line(map, line);
    VEC_EACH (symbol, &map->symbols)
        for (size_t i = first_query_from(queries, count, symbol->start);
             i < count && queries[i].address - symbol->start < symbol->size; i++)
            queries[i].name = symbol->name;
}
