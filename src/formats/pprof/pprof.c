// The rows of pprof in the table of formats, and how its files are told from others.
#include "formats/format.h"
#include "formats/pprof/reader.h"
#include "formats/pprof/write.h"

static bool is_message_field(uint64_t number)
{
    return number <= PROFILE_FUNCTION || number == PROFILE_PERIOD_TYPE ||
           number == PROFILE_LABEL_SET;
}

// The messages of profile.proto have few fields, and none of a fixed size.
static bool looks_like_message(struct cursor in)
{
    for (struct proto_field field; proto_next(&in, &field);)
        if (field.number >= PROFILE_FIELD_COUNT ||
            (field.wire != WIRE_VARINT && field.wire != WIRE_BYTES))
            return false;
    return !in.failed;
}

// Text can pass for fields too, but doesn't hold control characters, as these keys and lengths are.
static bool is_unlike_text(const struct proto_field *field)
{
    if (!cursor_left(&field->bytes))
        return true;
    char first = (char)field->bytes.at[0];
    return field->number == PROFILE_SAMPLE ||
           (field->number != PROFILE_STRING && field->bytes.at[0] < ' ' && !char_is_space(first));
}

// What gperftools writes, and Go with "debug=1". Parts of these would pass for other text formats.
static bool is_legacy(struct str head)
{
    const struct str starts[] = {
        STR("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
        STR("\0\0\0\0\3\0\0\0"),
        STR("heap profile: "),
        STR("goroutine profile: total "),
        STR("threadcreate profile: total "),
        STR("--- contention"),
        STR("--- mutex:"),
        STR("--- heapz "),
        STR("--- threadz "),
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (str_equal(str_first(head, MIN(head.len, starts[i].len)), starts[i]))
            return true;
    return false;
}

// protobuf has no magic number, so this counts the well-formed fields at the start.
static enum match pprof_sniff(struct str head)
{
    enum { ENOUGH = 8 };
    if (is_legacy(head))
        return MATCH_CERTAIN;
    struct cursor in = cursor_of(head);
    unsigned signs = 0;
    for (struct proto_field field; signs < ENOUGH && proto_next(&in, &field);) {
        if (field.number == PROFILE_STRING || is_message_field(field.number)) {
            bool is_string = field.number == PROFILE_STRING;
            if (field.wire != WIRE_BYTES || (!is_string && !looks_like_message(field.bytes)))
                break;
            signs += signs || is_unlike_text(&field);
        } else if (field.number >= PROFILE_FIELD_COUNT && !signs) {
            break;
        }
    }
    if (signs == ENOUGH)
        return MATCH_CERTAIN;
    return signs ? MATCH_PLAUSIBLE : MATCH_NONE;
}

static struct error *pprof_read(struct input *input, const struct read_options *options,
                                struct profile *profile, struct context *context)
{
    struct str bytes;
    TRY(input_read_all(input, &bytes));
    if (is_legacy(bytes))
        return error_new("byte 0: this is one of pprof's legacy formats; "
                         "'go tool pprof -proto PROGRAM FILE' converts it");
    CLEANUP(pprof_reader_deinit)
    struct pprof_reader reader = {profile, &context->warnings, cursor_of(bytes), context->limits};
    TRY(pprof_read_tables(&reader));
    TRY(pprof_read_samples(&reader));
    profile_restore_differential(profile);
    return NULL;
}

static struct error *pprof_write(const struct profile *profile, const struct write_options *options,
                                 struct output *output, struct context *context)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    TRY(pprof_encode(profile, options, &plain, context));
    compress_add(&output->buffer, buffer_str(&plain), options->compression);
    return NULL;
}

const struct format format_pprof = {
    .name = "pprof",
    .summary = "Go's pprof and others that write profile.proto",
    .sniff = pprof_sniff,
    .read = pprof_read,
    .lists_stacks = true,
    .write = pprof_write,
    .has_variants = true,
    .extensions = ".pprof .pb.gz .pprof.gz",
};

// Only its samples tell it from plain pprof, so that row finds it, and the reader renames the
// profile.
const struct format format_pprof_breakdown = {
    .name = "pprof-breakdown",
    .summary = "pprof with the breakdown extension, which keeps single events",
    .read = pprof_read,
    .write = pprof_write,
    .has_variants = true,
    .is_breakdown = true,
};
