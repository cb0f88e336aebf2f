#include "formats/pprof/reader.h"

#include "base/hash.h"
#include "base/memory.h"

static void pprof_ids_deinit(struct pprof_ids *ids)
{
    VEC_FREE(&ids->list);
    index_deinit(&ids->index);
}

void pprof_reader_deinit(struct pprof_reader *reader)
{
    for (unsigned field = 0; field < PROFILE_FIELD_COUNT; field++)
        VEC_FREE(&reader->messages[field]);
    VEC_FREE(&reader->comments);
    VEC_FREE(&reader->strings);
    VEC_FREE(&reader->scales);
    pprof_ids_deinit(&reader->mapping_ids);
    pprof_ids_deinit(&reader->function_ids);
    pprof_ids_deinit(&reader->location_ids);
    pprof_ids_deinit(&reader->label_set_ids);
    VEC_FREE(&reader->mappings);
    VEC_FREE(&reader->functions);
    VEC_FREE(&reader->locations);
    VEC_FREE(&reader->label_sets);
    VEC_FREE(&reader->set_labels);
    VEC_FREE(&reader->frames);
    buffer_deinit(&reader->name);
}

struct error *pprof_error(const struct pprof_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cause = memory_vprintf(format, arguments);
    va_end(arguments);
    if (!reader->place)
        return error_new("header: %s", cause);
    return error_new("byte %zu: %s", reader->place, cause);
}

struct error *pprof_string(struct pprof_reader *reader, uint64_t index, uint32_t *id)
{
    *id = 0;
    if (index >= reader->strings.len)
        return pprof_error(reader, "string %jd is not defined", (intmax_t)index);
    struct pprof_string *string = &reader->strings.items[index];
    if (!string->id)
        string->id = profile_intern(reader->profile, string->text);
    *id = string->id;
    return NULL;
}

struct error *pprof_count_unpacked(struct pprof_reader *reader, const char *what, uint64_t bytes)
{
    reader->unpacked += bytes;
    return error_at(
        what, limits_check_unpacked(reader->limits, cursor_left(&reader->file), reader->unpacked));
}

struct error *pprof_count_text(struct pprof_reader *reader, uint32_t string)
{
    enum { BYTE_COST = 16 }; // demangling and matching are far slower than copying
    return pprof_count_unpacked(reader, "its names and inlined frames",
                                BYTE_COST * profile_string(reader->profile, string).len);
}

struct error *pprof_read_label(struct pprof_reader *reader, struct cursor in, label_list *labels)
{
    uint64_t values[LABEL_FIELD_COUNT];
    uint32_t present = proto_read_flat(&in, values, LABEL_FIELD_COUNT);
    TRY(proto_check(&in, "a label"));
    // proto3 leaves out a number that is 0, so an empty text has to be written to count as one.
    bool is_text = values[LABEL_TEXT] || present == (1U << LABEL_KEY | 1U << LABEL_TEXT);
    struct label label = {.is_number = !is_text};
    TRY(pprof_string(reader, values[LABEL_KEY], &label.key));
    if (is_text) {
        TRY(pprof_string(reader, values[LABEL_TEXT], &label.text));
    } else {
        label.number = (int64_t)values[LABEL_NUMBER];
        TRY(pprof_string(reader, values[LABEL_UNIT], &label.unit));
    }
    VEC_PUSH(labels, label);
    return NULL;
}

static bool ids_find(const struct pprof_ids *ids, uint64_t id, struct index_probe *probe,
                     uint32_t *place)
{
    *probe = index_probe(&ids->index, hash_integer(id));
    while (index_next(&ids->index, probe, place))
        if (ids->list.items[*place] == id)
            return true;
    *place = (uint32_t)(id - 1);
    return id - 1 < ids->list.len && ids->list.items[id - 1] == id;
}

struct error *pprof_add_id(struct pprof_reader *reader, struct pprof_ids *ids, uint64_t id)
{
    struct index_probe probe;
    uint32_t place;
    if (!id)
        return pprof_error(reader, "a %s has the reserved id 0", ids->noun);
    if (ids_find(ids, id, &probe, &place))
        return pprof_error(reader, "%s %ju is defined twice", ids->noun, (uintmax_t)id);
    if (id != ids->list.len + 1)
        index_insert(&ids->index, &probe, ids->list.len);
    VEC_PUSH(&ids->list, id);
    return NULL;
}

struct error *pprof_search_id(const struct pprof_reader *reader, const struct pprof_ids *ids,
                              uint64_t id, uint32_t *place)
{
    struct index_probe probe;
    if (ids_find(ids, id, &probe, place))
        return NULL;
    return pprof_error(reader, "%s %ju is not defined", ids->noun, (uintmax_t)id);
}
