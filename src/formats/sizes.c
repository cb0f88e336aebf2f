// Encodes a profile in each way, in parallel, and keeps only the sizes.

#include "formats/sizes.h"

#include "base/pipeline.h"
#include "formats/pprof/pprof.h"
#include "formats/scorch/writer.h"

struct measuring {
    const struct profile *profile;
    const struct context *context;
    struct storage_sizes *sizes;
};

// A job for each variant of pprof, and the last for .scorch.
static struct error *measure(void *arg, struct pipeline_job job)
{
    const struct measuring *measuring = arg;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    if (job.number == VARIANT_COUNT) {
        TRY(scorch_encode(measuring->profile, &bytes));
        measuring->sizes->scorch = bytes.len;
        return NULL;
    }
    CLEANUP(context_deinit) struct context unheard = context_fork(measuring->context);
    struct write_options options = {.variant = (enum pprof_variant)job.number};
    TRY(pprof_encode(measuring->profile, &options, &bytes, &unheard));
    for (unsigned compression = 0; compression < COMPRESSION_COUNT; compression++) {
        CLEANUP(buffer_deinit) struct buffer compressed = {0};
        compress_add(&compressed, buffer_str(&bytes), (enum compression)compression);
        measuring->sizes->pprof[job.number][compression] = compressed.len;
    }
    return NULL;
}

struct error *storage_sizes_measure(const struct profile *profile, const struct context *context,
                                    struct storage_sizes *sizes)
{
    struct measuring measuring = {.profile = profile, .context = context, .sizes = sizes};
    struct pipeline jobs = {.arg = &measuring, .job_count = VARIANT_COUNT + 1, .work = measure};
    return pipeline_run(&jobs, context->threads);
}
