#include "load/storing.h"

#include <fcntl.h>
#include <unistd.h>

#include "record/commit.h"

struct packing {
    const struct source_list *sources;
    const struct run_tags *given;
    parcel_consumer *consume;
    void *arg;
    struct buffer revision; // the last that git was asked about
    struct commit commit;
};

// Gives 0 for what can't be read again. The bytes count, and not the profile, because the names in
// that can depend on the binaries that are here today.
static struct error *hash_file(const struct source *source, uint64_t *hash)
{
    enum { PIECE_SIZE = 1 << 18 };
    struct stat status;
    *hash = 0;
    if (!source->path || !source_stat(source, &status))
        return NULL;
    struct context quiet = default_context;
    CLEANUP(input_close) struct input input = {0};
    TRY(input_open(&input, source, &quiet));
    AUTO_FREE char *piece = memory_resize(NULL, PIECE_SIZE, 1);
    for (size_t size = PIECE_SIZE; size == PIECE_SIZE;) {
        TRY(input_read(&input, piece, PIECE_SIZE, &size));
        *hash = hash_integer(*hash) ^ hash_bytes(piece, size);
    }
    return NULL;
}

// Gives 0 if there is none.
static int64_t date_metadata(const struct profile *profile, const char *key)
{
    int64_t first_ns, last_ns;
    struct error *err = date_parse(profile_text_metadata(profile, key), &first_ns, &last_ns);
    error_free(err);
    return err ? 0 : first_ns;
}

// A name such as "main" or "v2" may stand for another commit by now, so only hashes are looked up.
static void describe_commit(struct packing *packing, const struct profile *profile,
                            struct run_heading *heading)
{
    struct tag tag = {STR(TAG_COMMIT), tag_set_find(heading->tags, TAG_COMMIT)};
    if (!tag_abbreviates_commit(tag))
        return;
    if (!str_equal(tag.value, buffer_str(&packing->revision))) {
        packing->revision.len = 0;
        buffer_add(&packing->revision, tag.value);
        commit_find(buffer_c_str(&packing->revision), &packing->commit);
        packing->commit.date_ns += commit_rank_in_second(&packing->commit);
    }
    heading->commit_subject = str_of(packing->commit.subject);
    heading->commit_date_ns = packing->commit.date_ns;
    if (!heading->commit_date_ns &&
        str_common_prefix(profile_text_metadata(profile, META_COMMIT), tag.value) == tag.value.len)
        heading->commit_date_ns = date_metadata(profile, META_COMMIT_DATE);
}

static struct error *pack_profile(struct loader *loader, void *arg, struct profile *profile,
                                  struct warnings *warnings)
{
    struct packing *packing = arg;
    const struct run_tags *given = packing->given;
    if (profile->samples.out_of_range && !profile->samples.stacks.len)
        return error_as(ERROR_NO_SAMPLES, error_new("no samples are in the range of time"));
    profile->needs.time.is_set = false; // or packing would drop its duration
    CLEANUP(tag_list_deinit) tag_list tags = {0};
    VEC_EACH (tag, &given->tags)
        VEC_PUSH(&tags, *tag);
    tag_list_add_default(
        &tags, (struct tag){STR(TAG_COMMIT), profile_text_metadata(profile, META_COMMIT)});

    int64_t own_date_ns = date_metadata(profile, META_DATE) ?: profile->written_ns ?: date_now_ns();
    struct run_heading heading = {.date_ns = given->has_date ? given->date_ns : own_date_ns,
                                  .tags = {tags.items, tags.len}};
    describe_commit(packing, profile, &heading);
    TRY(hash_file(packing->sources->list.items[loader->source_count - 1], &heading.content_hash));
    CLEANUP(parcel_deinit) struct parcel parcel = {0};
    TRY(parcel_pack(profile, &heading, &parcel));
    return packing->consume(packing->arg, &parcel);
}

struct error *load_parcels(const struct source_list *sources, const struct load_options *options,
                           const struct run_tags *given, parcel_consumer *consume, void *arg,
                           struct context *context)
{
    struct load_options own = {.format = options->format,
                               .read = options->read,
                               .shows_health = options->shows_health,
                               .accepts_wall_time_alone = true,
                               .lists_stacks = true};
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, &own, context);
    loader.needs = PARCEL_NEEDS;
    loader.needs.time = options->view.time;
    struct packing packing = {sources, given, consume, arg};
    struct error *err = loader_read(&loader, sources, pack_profile, &packing);
    buffer_deinit(&packing.revision);
    return err;
}

// SQLite takes an empty file for a new database, and gives its journal the same permissions.
static void make_private_file(const char *path, mode_t denied)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE & ~denied);
    if (fd >= 0)
        close(fd);
}

struct error *store_filler_add(void *arg, const struct parcel *parcel)
{
    struct store_filler *filler = arg;
    if (!filler->store) {
        const char *where = store_choose(filler->where);
        if (!store_is_server(where))
            make_private_file(where, filler->context->denied_access);
        TRY(store_open(where, STORE_CREATE, &filler->store));
    }
    TRY(store_deny_access(filler->store, filler->context->denied_access,
                          &filler->context->warnings));
    bool is_new;
    TRY(store_add(filler->store, parcel, &is_new));
    VEC_PUSH(is_new ? &filler->added : &filler->known, parcel->id);
    return NULL;
}

void store_filler_deinit(struct store_filler *filler)
{
    store_close(&filler->store);
    VEC_FREE(&filler->added);
    VEC_FREE(&filler->known);
}
