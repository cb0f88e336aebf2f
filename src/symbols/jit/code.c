#include "symbols/jit/code.h"

#include "symbols/jit/names.h"

enum { SMALLEST_BLOCK_BITS = 9, BLOCK_BITS_STEP = 3, LARGEST_BLOCK_BITS = 63 };

struct jit_link {
    uint32_t symbol, previous; // the latter is NO_ID for a block's first
};

static uint64_t block_key(uint64_t address, unsigned bits)
{
    return address >> bits << 6 | bits;
}

static void add_to_block(struct jit_code *code, uint64_t key)
{
    uint32_t block = intern_add_array(&code->blocks, &key, 1, sizeof key);
    if (block >= code->last_links.len)
        VEC_RESIZE(&code->last_links, (size_t)block + 1, 0xff);
    VEC_PUSH(&code->links, {(uint32_t)code->symbols.len, code->last_links.items[block]});
    code->last_links.items[block] = (uint32_t)code->links.len - 1;
}

void jit_code_add(struct jit_code *code, struct jit_symbol symbol, struct str name)
{
    symbol.size = MIN(symbol.size, ~symbol.start);
    if (!symbol.size || !name.len)
        return;
    unsigned bits = SMALLEST_BLOCK_BITS;
    while (bits < LARGEST_BLOCK_BITS && symbol.size >> bits)
        bits += BLOCK_BITS_STEP;
    uint64_t first = block_key(symbol.start, bits);
    uint64_t last = block_key(symbol.start + symbol.size - 1, bits);
    add_to_block(code, first);
    if (last != first)
        add_to_block(code, last);
    code->block_sizes |= UINT64_C(1) << bits;
    code->is_v8s |= jit_name_is_javascript(name);
    symbol.name = intern_add(&code->texts, name);
    VEC_PUSH(&code->symbols, symbol);
}

void jit_code_deinit(struct jit_code *code)
{
    VEC_FREE(&code->symbols);
    VEC_FREE(&code->lines);
    intern_deinit(&code->texts);
    intern_deinit(&code->blocks);
    VEC_FREE(&code->last_links);
    VEC_FREE(&code->links);
    *code = (struct jit_code){0};
}

// All the symbols that have had the address, in the order in which they were written.
static void list_symbols_at(const struct jit_code *code, uint64_t address, number_list *ids)
{
    for (uint64_t sizes = code->block_sizes; sizes; sizes &= sizes - 1) {
        uint64_t key = block_key(address, (unsigned)__builtin_ctzll(sizes));
        uint32_t block = intern_find(&code->blocks, (struct str){(const char *)&key, sizeof key});
        for (uint32_t link = block == NO_ID ? NO_ID : code->last_links.items[block]; link != NO_ID;
             link = code->links.items[link].previous) {
            uint32_t id = code->links.items[link].symbol;
            if (address - code->symbols.items[id].start < code->symbols.items[id].size)
                VEC_PUSH(ids, id);
        }
    }
    if (ids->len > 1)
        VEC_SORT_BY_KEY(ids);
}

// V8 frees code only after a whole collection has found it unused, which takes a while. So what ran
// at an address within moments of its being given out again was the new code.
static bool is_surely_before(const struct jit_code *code, struct period written, uint64_t time_ns)
{
    enum { SHORTEST_COLLECTION_NS = 5000000 };
    return written.until_ns <= time_ns || (code->is_v8s && written.from_ns <= time_ns &&
                                           written.until_ns - time_ns < SHORTEST_COLLECTION_NS);
}

// Keeps the last that was surely written before the period, and those that may have been written
// before its end. Failing those it keeps the first, as many JITs name their code only afterwards.
static void keep_possible(const struct jit_code *code, struct period period, number_list *ids)
{
    size_t count = 0;
    VEC_EACH (id, ids) {
        struct period written = code->symbols.items[*id].written;
        if (is_surely_before(code, written, period.from_ns))
            count = 0;
        if (written.from_ns <= period.until_ns)
            ids->items[count++] = *id;
    }
    ids->len = count || code->is_v8s ? count : MIN(ids->len, (size_t)1);
}

static struct frame frame_of(const struct jit_code *code, struct profile *profile, uint64_t id)
{
    return jit_name_frame(profile, intern_get(&code->texts, code->symbols.items[id].name));
}

// A line of another file is from a function that was inlined, and whose name is not given.
static void add_line(const struct jit_code *code, const struct jit_symbol *symbol, uint64_t address,
                     struct profile *profile, struct frame *frame)
{
    if (!symbol->line_count || address < symbol->start)
        return;
    const struct jit_line *lines = code->lines.items + symbol->first_line;
    size_t count =
        count_keys_up_to(lines, symbol->line_count, sizeof *lines, address - symbol->start);
    if (!count)
        return;
    uint32_t file = profile_intern(profile, intern_get(&code->texts, lines[count - 1].file));
    frame->file = frame->file ?: file;
    if (!file || file == frame->file)
        frame->line = lines[count - 1].line;
}

static struct frame ambiguous_frame(struct profile *profile, struct frame one, struct frame other)
{
    AUTO_FREE char *mark =
        memory_printf(MARK_AMBIGUOUS " %s or %s]", profile_string(profile, one.function).ptr,
                      profile_string(profile, other.function).ptr);
    return (struct frame){profile_intern(profile, str_of(mark)), .flags = FRAME_JIT};
}

bool jit_code_find(const struct jit_code *code, struct profile *profile, uint64_t address,
                   bool is_caller, struct period period, struct frame *frame)
{
    number_list ids = {0};
    list_symbols_at(code, address, &ids);
    keep_possible(code, period, &ids);
    bool is_known = ids.len;
    if (is_known)
        *frame = frame_of(code, profile, VEC_LAST(&ids));
    if (ids.len == 1)
        add_line(code, &code->symbols.items[ids.items[0]], address - is_caller, profile, frame);
    // Two tiers of one function are no conflict.
    for (size_t i = ids.len; i-- > 1;) {
        struct frame earlier = frame_of(code, profile, ids.items[i - 1]);
        if (memcmp(&earlier, frame, sizeof earlier) != 0) {
            *frame = ambiguous_frame(profile, earlier, *frame);
            break;
        }
    }
    VEC_FREE(&ids);
    return is_known;
}
