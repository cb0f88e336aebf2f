#include "cli/options/store.h"

#include <sys/wait.h>
#include <unistd.h>

static struct error *add_tag(const struct option_spec *spec, void *field, const char *text)
{
    return tag_list_parse(field, str_of(text));
}

static void run_tags_deinit(void *settings)
{
    tag_list_deinit(&((struct run_tags *)settings)->tags);
}

static const struct option_spec tag_options[] = {
    {"tag", "KEY=VALUE", add_tag, offsetof(struct run_tags, tags),
     "tag the runs in the store, as in benchmark=parse; may be repeated"},
    {0},
};

const struct option_group tag_option_group = {NULL, tag_options, NULL, run_tags_deinit};

// Under --strict, a run with a loss must fail before it is stored.
struct addition {
    struct invocation *invocation;
    struct store_filler *filler;
};

static struct error *add_unless_refused(void *arg, const struct parcel *parcel)
{
    struct addition *addition = arg;
    if (addition->invocation->common.is_strict)
        TRY(invocation_report(addition->invocation));
    return store_filler_add(addition->filler, parcel);
}

static struct error *add_sources(struct invocation *invocation, struct store_filler *filler,
                                 const struct source_list *sources,
                                 const struct load_options *options, const struct run_tags *tags)
{
    filler->where = invocation->store;
    filler->context = &invocation->context;
    return load_parcels(sources, options, tags, add_unless_refused,
                        &(struct addition){invocation, filler}, &invocation->context);
}

// Runs that were added before an error stay, so they are mentioned then too. Returns `err`.
static struct error *note_additions(struct invocation *invocation,
                                    const struct store_filler *filler, struct error *err)
{
    size_t added = filler->added.len, known = filler->known.len;
    if (!added && !known)
        return err;
    AUTO_FREE char *rest =
        memory_printf("; %zu %s there already", known, known > 1 ? "were" : "was");
    warnings_add(&invocation->context.warnings, WARNING_NOTE, "added %zu run%s to %s%s", added,
                 number_plural(added), store_name(filler->store), known ? rest : "");
    if (err)
        error_free(invocation_report(invocation));
    return err;
}

struct error *store_sources(struct invocation *invocation, struct store_filler *filler,
                            const struct source_list *sources, const struct load_options *options,
                            const struct run_tags *tags)
{
    TRY(store_check(invocation->store));
    return note_additions(invocation, filler,
                          add_sources(invocation, filler, sources, options, tags));
}

bool wants_to_store(const struct invocation *invocation, const struct run_tags *tags)
{
    return invocation->store || tags->tags.len;
}

struct error *store_try_first(const struct invocation *invocation, const struct run_tags *tags)
{
    if (!wants_to_store(invocation, tags))
        return NULL;
    // The engine's library would count towards each command's peak memory, so another process
    // loads it. This one does so only to learn what went wrong.
    CLEANUP(store_close) struct store *store = NULL;
    pid_t pid = fork();
    if (!pid)
        _exit(store_open(invocation->store, STORE_CREATE, &store) != NULL);
    int status;
    if (pid > 0 && waitpid(pid, &status, 0) == pid && !status)
        return NULL;
    return store_open(invocation->store, STORE_CREATE, &store);
}

struct error *store_experiment(struct invocation *invocation, const struct experiment *experiment,
                               const struct run_tags *tags)
{
    if (!wants_to_store(invocation, tags))
        return NULL;
    CLEANUP(store_filler_deinit) struct store_filler filler = {0};
    struct error *err = NULL;
    for (size_t i = 0; !err && i < experiment->variants.len; i++) {
        const struct variant *variant = &experiment->variants.items[i];
        CLEANUP(run_tags_deinit) struct run_tags own = {0};
        VEC_EACH (tag, &tags->tags)
            VEC_PUSH(&own.tags, *tag);
        if (variant->name)
            tag_list_add_default(&own.tags, (struct tag){STR("variant"), str_of(variant->name)});
        err = add_sources(invocation, &filler, &variant->runs,
                          &(struct load_options){.shows_health = true}, &own);
    }
    return note_additions(invocation, &filler, err);
}
