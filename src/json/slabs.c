#include "json/slabs.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/number.h"

#define SLABS_MAGIC "\xdc\xdfJSLB"
#define PLACEHOLDER_KEY "\"$s\""

enum {
    MAGIC_SIZE = 8,
    KNOWN_VERSION = 1,
    ENTRY_SIZE = 12,
    DEEPEST_SLAB = 32, // writers nest two or three, and only a slab that holds itself gets here
    STEP_SIZE = 1024,  // in numbers
};

enum slab_type {
    SLAB_INT8,
    SLAB_UINT8,
    SLAB_INT16,
    SLAB_UINT16,
    SLAB_INT32,
    SLAB_UINT32,
    SLAB_FLOAT32,
    SLAB_FLOAT64,
    SLAB_INT64,
    SLAB_UINT64,
    SLAB_JSON,
    SLAB_TYPE_COUNT,
};

static const uint8_t item_sizes[SLAB_TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 1};

struct open_slab {
    enum slab_type type;
    struct cursor rest;
};

struct slab_stream {
    struct stream stream;
    const struct limits *limits;
    struct str file, table;
    uint64_t unpacked; // the sizes of the slabs so far, each as often as it was used
    struct open_slab open[DEEPEST_SLAB];
    size_t depth;
    struct buffer text; // made from numbers
    struct str ready;   // in `text` or the file
};

bool slabs_sniff(struct str head)
{
    return str_starts_with(head, SLABS_MAGIC);
}

static struct error *enter_slab(struct slab_stream *slabs, uint64_t number)
{
    if (number >= slabs->table.len / ENTRY_SIZE)
        return error_new("there is no slab %ju; the file has %zu", (uintmax_t)number,
                         slabs->table.len / ENTRY_SIZE);
    if (slabs->depth == DEEPEST_SLAB)
        return error_new("slabs are nested more than %d deep", DEEPEST_SLAB);
    struct cursor entry = cursor_of(str_skip(slabs->table, number * ENTRY_SIZE));
    uint32_t type = cursor_u32le(&entry), offset = cursor_u32le(&entry);
    uint32_t size = cursor_u32le(&entry);
    if (type >= SLAB_TYPE_COUNT || size % item_sizes[type])
        return error_new("slab %ju has an unknown type, or a size that doesn't fit it",
                         (uintmax_t)number);
    if ((uint64_t)offset + size > slabs->file.len)
        return error_new("byte %zu: slab %ju is cut short", slabs->file.len, (uintmax_t)number);
    slabs->unpacked += size + ENTRY_SIZE;
    TRY(error_at("its slabs",
                 limits_check_unpacked(slabs->limits, slabs->file.len, slabs->unpacked)));
    slabs->open[slabs->depth++] =
        (struct open_slab){type, cursor_of(str_first(str_skip(slabs->file, offset), size))};
    if (type != SLAB_JSON)
        slabs->ready = STR("[");
    return NULL;
}

static void print_float(struct buffer *text, double number)
{
    if (!isfinite(number))
        buffer_add_text(text, "null");
    else if (fabs(number) < 0x1p53 && number == trunc(number))
        value_print(text, (union value){.integer = (int64_t)number}, false);
    else
        buffer_printf(text, "%.17g", number);
}

static void print_item(struct buffer *text, struct open_slab *slab)
{
    unsigned unused_bits = 64 - 8U * item_sizes[slab->type];
    union {
        uint64_t bits;
        double number;
    } wide = {cursor_little_endian(&slab->rest, item_sizes[slab->type])};
    union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};
    switch (slab->type) {
    case SLAB_FLOAT32:
        print_float(text, narrow.number);
        break;
    case SLAB_FLOAT64:
        print_float(text, wide.number);
        break;
    case SLAB_UINT64:
        buffer_printf(text, "%ju", (uintmax_t)wide.bits);
        break;
    case SLAB_UINT8:
    case SLAB_UINT16:
    case SLAB_UINT32:
        value_print(text, (union value){.integer = (int64_t)wide.bits}, false);
        break;
    default:
        value_print(text,
                    (union value){.integer = (int64_t)(wide.bits << unused_bits) >> unused_bits},
                    false);
    }
}

static void step_through_numbers(struct slab_stream *slabs, struct open_slab *slab)
{
    slabs->text.len = 0;
    for (size_t i = 0; i < STEP_SIZE && cursor_left(&slab->rest); i++) {
        if (cursor_offset(&slab->rest))
            buffer_add_char(&slabs->text, ',');
        print_item(&slabs->text, slab);
    }
    if (!cursor_left(&slab->rest)) {
        buffer_add_char(&slabs->text, ']');
        slabs->depth--;
    }
    slabs->ready = buffer_str(&slabs->text);
}

// Takes `token`, and any white space before it, off the start of `text`.
static bool take_token(struct str *text, const char *token)
{
    *text = str_trim_start(*text);
    return str_take_prefix(text, token);
}

// This can't match within a string, where the quotes would have backslashes.
static bool take_placeholder(struct str *text, int64_t *number)
{
    struct str rest = *text;
    if (!take_token(&rest, "{") || !take_token(&rest, PLACEHOLDER_KEY) || !take_token(&rest, ":"))
        return false;
    rest = str_trim_start(rest);
    size_t digits = 0;
    while (digits < rest.len && char_is_digit(rest.ptr[digits]))
        digits++;
    if (!number_parse_int(str_first(rest, digits), number))
        return false;
    rest = str_skip(rest, digits);
    if (!take_token(&rest, "}"))
        return false;
    *text = rest;
    return true;
}

// Enters the slab that a placeholder names, or else passes on the text up to the next object.
static struct error *step_through_json(struct slab_stream *slabs, struct open_slab *slab)
{
    struct str all = {(const char *)slab->rest.at, cursor_left(&slab->rest)}, rest = all;
    int64_t number;
    if (!all.len) {
        slabs->depth--;
    } else if (take_placeholder(&rest, &number)) {
        cursor_take(&slab->rest, all.len - rest.len);
        return enter_slab(slabs, (uint64_t)number);
    } else {
        const char *next = str_find_char(str_skip(all, 1), '{');
        slabs->ready = cursor_str(&slab->rest, next ? (size_t)(next - all.ptr) : all.len);
    }
    return NULL;
}

static struct error *slabs_read_some(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct slab_stream *slabs = (struct slab_stream *)stream;
    while (!slabs->ready.len && slabs->depth) {
        struct open_slab *slab = &slabs->open[slabs->depth - 1];
        if (slab->type == SLAB_JSON)
            TRY(step_through_json(slabs, slab));
        else
            step_through_numbers(slabs, slab);
    }
    *got = MIN(size, slabs->ready.len);
    memcpy(into, slabs->ready.ptr, *got);
    slabs->ready = str_skip(slabs->ready, *got);
    return NULL;
}

static void slabs_release(struct stream *stream)
{
    buffer_deinit(&((struct slab_stream *)stream)->text);
}

struct error *slabs_open(struct str file, const struct limits *limits, struct stream **stream)
{
    struct cursor in = cursor_of(file);
    cursor_take(&in, MAGIC_SIZE);
    uint32_t version = cursor_u32le(&in), count = cursor_u32le(&in), root = cursor_u32le(&in);
    TRY(cursor_check(&in, "the header"));
    if (version != KNOWN_VERSION)
        return error_new("version %u of JsonSlabs is not one that scorch knows (%d)", version,
                         KNOWN_VERSION);
    struct str table = cursor_str(&in, (uint64_t)count * ENTRY_SIZE);
    TRY(cursor_check(&in, "the table of slabs"));

    struct slab_stream *slabs = NEW(struct slab_stream, 1);
    *slabs = (struct slab_stream){
        {slabs_read_some, slabs_release}, limits, file, table, .ready = STR("")};
    struct error *err = enter_slab(slabs, root);
    if (err)
        stream_free(&slabs->stream);
    else
        *stream = &slabs->stream;
    return err;
}
