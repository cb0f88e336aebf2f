#include "store/rows.h"

#include <sys/mman.h>
#include <unistd.h>

#include "formats/format.h"
#include "formats/scorch/writer.h"
#include "store/coding.h"

enum { PIECE_LOCATION = 'L', PIECE_STACK = 'S' }; // the first byte

// ---- Pieces.

void pieces_deinit(struct pieces *pieces)
{
    intern_deinit(&pieces->hashes);
    VEC_FREE(&pieces->bytes);
    arena_deinit(&pieces->arena);
}

uint64_t pieces_hash_at(const struct pieces *pieces, size_t place)
{
    return *(const uint64_t *)intern_get(&pieces->hashes, (uint32_t)place + 1).ptr;
}

size_t pieces_place_of(const struct pieces *pieces, uint64_t hash)
{
    return intern_find(&pieces->hashes, (struct str){(const char *)&hash, sizeof hash}) - 1;
}

static struct str *pieces_want(struct pieces *pieces, uint64_t hash)
{
    uint32_t place = intern_add_array(&pieces->hashes, &hash, 1, sizeof hash) - 1;
    if (place == pieces->bytes.len)
        VEC_PUSH(&pieces->bytes, {0});
    return &pieces->bytes.items[place];
}

uint64_t pieces_add(struct pieces *pieces, struct str bytes)
{
    uint64_t hash = hash_bytes(bytes.ptr, bytes.len);
    struct str *kept = pieces_want(pieces, hash);
    if (!kept->ptr)
        *kept = arena_copy(&pieces->arena, bytes);
    return hash;
}

// The cursor is past the first byte, and has failed unless there is such a piece of that kind.
static struct cursor open_piece(const struct pieces *pieces, size_t place, uint8_t kind)
{
    bool is_here = place < pieces->bytes.len && pieces->bytes.items[place].ptr;
    struct cursor in = cursor_of(is_here ? pieces->bytes.items[place] : STR(""));
    uint8_t first = cursor_u8(&in);
    in.failed |= first != kind;
    return in;
}

void pieces_want_locations(struct pieces *pieces)
{
    for (size_t place = 0, count = pieces->bytes.len; place < count; place++) {
        struct cursor in = open_piece(pieces, place, PIECE_STACK);
        for (size_t left = take_count(&in); left && !in.failed; left--)
            pieces_want(pieces, cursor_u64le(&in));
    }
}

void rows_deinit(struct rows *rows)
{
    buffer_deinit(&rows->shape);
    VEC_FREE(&rows->stacks);
    VEC_FREE(&rows->amounts);
    pieces_deinit(&rows->pieces);
}

void rows_add_stack(struct rows *rows, uint64_t hash)
{
    VEC_PUSH(&rows->stacks, hash);
    pieces_want(&rows->pieces, hash);
}

// ---- From a profile.

// Binaries are never looked for: the run may come from any host.
static struct error *read_file(struct str file, struct profile *profile)
{
    int fd = memfd_create("run", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("can't make room for the run");
    struct source source = source_of_descriptor(fd, "the run");
    CLEANUP(context_deinit) struct context context = default_context;
    CLEANUP(input_close) struct input input = {0};
    struct error *err = fd_write_all(fd, file) ? input_open(&input, &source, &context)
                                               : error_from_errno("can't make room for the run");
    close(fd);
    TRY(err);
    profile->limits = context.limits;
    return format_named("scorch")->read(&input, &(struct read_options){0}, profile, &context);
}

static void put_string(struct buffer *out, const struct profile *profile, uint32_t id)
{
    put_text(out, profile_string(profile, id));
}

// A location that has names is the same in every build.
static void put_location(struct buffer *out, const struct profile *profile,
                         const struct location *location)
{
    const struct module *module = &profile->code.modules.items[location->module];
    struct frame_list frames = profile_frames(profile, location->frames);
    buffer_add_char(out, PIECE_LOCATION);
    put_string(out, profile, module->path);
    put_string(out, profile, frames.len ? 0 : module->build_id);
    buffer_add_varint(out, profile_module_fault(profile, location->module));
    buffer_add_varint(out, location->address + 1);
    buffer_add_varint(out, frames.len);
    for (size_t i = 0; i < frames.len; i++) {
        struct frame frame = frames.items[i];
        put_string(out, profile, frame.function);
        put_string(out, profile, frame.system_name);
        put_string(out, profile, frame.file);
        uint32_t numbers[] = {frame.line, frame.start_line, frame.column, frame.flags,
                              frame.language};
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            buffer_add_varint(out, numbers[k]);
    }
}

static void put_labels(struct buffer *out, const struct profile *profile, uint32_t set)
{
    struct label_set labels = profile_labels(profile, set);
    buffer_add_varint(out, labels.len);
    for (size_t i = 0; i < labels.len; i++) {
        struct label label = labels.items[i];
        put_string(out, profile, label.key);
        put_string(out, profile, label.text);
        put_string(out, profile, label.unit);
        buffer_add_varint(out, label.is_number);
        buffer_add_varint(out, zigzag(label.number));
    }
}

static void add_rows(const struct profile *profile, struct rows *rows)
{
    CLEANUP(buffer_deinit) struct buffer piece = {0};
    AUTO_FREE uint64_t *hashes = NEW(uint64_t, profile->code.locations.len);
    CLEANUP(id_list_deinit) id_list locations = {0};
    for (size_t row = 0; row < profile->samples.stacks.len; row++) {
        locations.len = 0;
        stacks_append_items(&profile->stacks, profile->samples.stacks.items[row], &locations);
        VEC_EACH (location, &locations) {
            if (hashes[*location])
                continue;
            piece.len = 0;
            put_location(&piece, profile, &profile->code.locations.items[*location]);
            hashes[*location] = pieces_add(&rows->pieces, buffer_str(&piece));
        }
        piece.len = 0;
        buffer_add_char(&piece, PIECE_STACK);
        buffer_add_varint(&piece, locations.len);
        VEC_EACH (location, &locations)
            put_u64(&piece, hashes[*location]);
        put_labels(&piece, profile, profile->samples.label_sets.items[row]);
        VEC_PUSH(&rows->stacks, pieces_add(&rows->pieces, buffer_str(&piece)));
        VEC_EACH (metric, &profile->samples.metrics)
            VEC_PUSH(&rows->amounts, (uint64_t)metric_value(metric, row).integer);
    }
}

// It has the metadata that say how to take the stacks, and none that differ from run to run.
static struct error *encode_shape(const struct profile *from, struct buffer *out)
{
    CLEANUP(profile_deinit) struct profile shape;
    profile_init(&shape, &PROFILE_NEEDS_EVERYTHING);
    VEC_EACH (metric, &from->samples.metrics) {
        uint32_t id = profile_add_metric(&shape, profile_string(from, metric->name),
                                         profile_string(from, metric->unit));
        shape.samples.metrics.items[id].counter = metric->counter;
    }
    shape.samples.default_metric = from->samples.default_metric;
    shape.default_root = profile_intern(&shape, profile_string(from, from->default_root));
    shape.is_complete = from->is_complete;
    const struct metadata_entry *method = profile_find_metadata(from, STR(META_CALL_GRAPH));
    if (method)
        profile_set_text_metadata(&shape, STR(META_CALL_GRAPH), profile_string(from, method->text));
    return scorch_encode(&shape, out);
}

struct error *rows_from_profile(struct str file, struct rows *rows)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &(struct profile_needs){.lines = true});
    TRY(read_file(file, &profile));
    // A sum of fractions depends on their order.
    VEC_EACH (metric, &profile.samples.metrics) {
        if (metric->is_float)
            return NULL;
        rows->magnitude = MAX(rows->magnitude, (double)metric->magnitude.integer);
    }
    if (!profile.samples.stacks.len)
        return NULL;
    const struct metadata_entry *lost = profile_find_metadata(&profile, STR(META_SAMPLES_LOST));
    rows->samples_lost = lost ? lost->number : 0;
    rows->metric_count = profile.samples.metrics.len;
    add_rows(&profile, rows);
    return encode_shape(&profile, &rows->shape);
}

// ---- To a profile.

static uint32_t take_string(struct cursor *in, struct profile *profile)
{
    return profile_intern(profile, take_text(in));
}

static uint32_t take_location(struct cursor *in, struct profile *profile)
{
    struct module module = {.path = take_string(in, profile)};
    module.build_id = take_string(in, profile);
    struct location location = {profile_add_module(profile, module)};
    uint64_t fault = cursor_varint(in);
    if (fault != MODULE_VALID && fault <= MODULE_LACKS_NAMES)
        profile_set_module_fault(profile, location.module, (enum module_fault)fault);
    location.address = cursor_varint(in) - 1;
    size_t count = take_count(in);
    AUTO_FREE struct frame *frames = NEW(struct frame, count);
    for (struct frame *frame = frames; frame < frames + count; frame++) {
        frame->function = take_string(in, profile);
        frame->system_name = take_string(in, profile);
        frame->file = take_string(in, profile);
        uint32_t *numbers[] = {&frame->line, &frame->start_line, &frame->column, &frame->flags,
                               &frame->language};
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            *numbers[k] = (uint32_t)cursor_varint(in);
    }
    location.frames = profile_add_frames(profile, frames, count);
    return profile_add_location(profile, location);
}

static uint32_t take_labels(struct cursor *in, struct profile *profile)
{
    size_t count = take_count(in);
    AUTO_FREE struct label *labels = NEW(struct label, count);
    for (struct label *label = labels; label < labels + count; label++) {
        label->key = take_string(in, profile);
        label->text = take_string(in, profile);
        label->unit = take_string(in, profile);
        label->is_number = cursor_varint(in) != 0;
        label->number = (int64_t)unzigzag(cursor_varint(in));
    }
    return profile_add_labels(profile, labels, count);
}

// `locations` has the profile's id for each piece, or NO_ID so far.
static uint32_t take_stack(struct cursor *in, const struct pieces *pieces, id_list *locations,
                           struct profile *profile)
{
    uint32_t stack = EMPTY_STACK;
    for (size_t left = take_count(in); left && !in->failed; left--) {
        size_t place = pieces_place_of(pieces, cursor_u64le(in));
        struct cursor piece = open_piece(pieces, place, PIECE_LOCATION);
        if (!piece.failed && locations->items[place] == NO_ID)
            locations->items[place] = take_location(&piece, profile);
        in->failed |= piece.failed;
        if (!in->failed)
            stack = stacks_push(&profile->stacks, stack, locations->items[place]);
    }
    return stack;
}

struct error *rows_to_profile(const struct rows *rows, struct buffer *out)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &(struct profile_needs){.lines = true, .all_labels = true});
    TRY(error_at("the runs' shape", read_file(buffer_str(&rows->shape), &profile)));
    size_t width = profile.samples.metrics.len;
    if (rows->amounts.len != rows->stacks.len * width)
        return error_new("the sums don't fit the runs' metrics");
    CLEANUP(id_list_deinit) id_list locations = {0};
    VEC_RESIZE(&locations, rows->pieces.bytes.len, 0xff);
    for (size_t i = 0; i < rows->stacks.len; i++) {
        size_t place = pieces_place_of(&rows->pieces, rows->stacks.items[i]);
        struct cursor in = open_piece(&rows->pieces, place, PIECE_STACK);
        uint32_t stack = take_stack(&in, &rows->pieces, &locations, &profile);
        uint32_t labels = take_labels(&in, &profile);
        if (in.failed)
            return error_new("a stack's frames are missing or damaged");
        uint32_t row = profile_add_summed_sample(&profile, stack, labels);
        for (uint32_t id = 0; id < width; id++)
            profile_add_integer(&profile, row, id, (int64_t)rows->amounts.items[i * width + id]);
    }
    if (rows->samples_lost)
        profile_set_number_metadata(&profile, STR(META_SAMPLES_LOST), rows->samples_lost,
                                    STR(UNIT_COUNT));
    TRY(profile_check_values(&profile));
    return scorch_encode(&profile, out);
}
