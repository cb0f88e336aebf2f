#include "cli/options/store.h"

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

struct error *store_sources(struct invocation *invocation, struct store_filler *filler,
                            const struct source_list *sources, const struct load_options *options,
                            const struct run_tags *tags)
{
    filler->where = invocation->store;
    filler->context = &invocation->context;
    struct error *err = load_parcels(sources, options, tags, add_unless_refused,
                                     &(struct addition){invocation, filler}, &invocation->context);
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
