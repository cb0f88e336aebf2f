#include "base/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

struct worker {
    struct crew *crew;
    unsigned number;
    pthread_t thread;
};

struct crew {
    const struct pipeline *pipeline;
    struct worker *workers;
    const char *subject;

    pthread_mutex_t taking; // guards the next four
    size_t next_job;
    unsigned started, max_threads;
    bool exhausted;

    pthread_mutex_t committing; // guards the next two
    size_t turn;
    struct error *error;
    pthread_cond_t turn_passed;

    atomic_bool failed;
};

static _Thread_local const char *subject;

const char *pipeline_subject(void)
{
    return subject;
}

const char *pipeline_enter_subject(const char *name)
{
    const char *outer = subject;
    subject = name;
    return outer;
}

void pipeline_leave_subject(const char *const *outer)
{
    subject = *outer;
}

static void *worker_run(void *argument);

static void crew_grow(struct crew *crew)
{
    struct worker *worker = &crew->workers[crew->started];
    *worker = (struct worker){.crew = crew, .number = crew->started};
    if (pthread_create(&worker->thread, NULL, worker_run, worker) == 0)
        crew->started++;
    else // the threads that there are will do it all
        crew->max_threads = crew->started;
}

// A job whose taking failed still counts as taken, so that its error comes in its turn.
static bool crew_take(struct crew *crew, struct pipeline_job *job, struct error **err)
{
    const struct pipeline *pipeline = crew->pipeline;
    bool taken = false;
    pthread_mutex_lock(&crew->taking);
    if (!crew->exhausted && !crew->failed) {
        job->number = crew->next_job++;
        if (pipeline->take)
            *err = pipeline->take(pipeline->arg, *job, &taken);
        else
            taken = job->number < pipeline->job_count;
        crew->exhausted = *err || !taken;
        bool more_follow = pipeline->take ? job->number > 0 : job->number + 1 < pipeline->job_count;
        if (!crew->exhausted && more_follow && crew->started < crew->max_threads)
            crew_grow(crew);
    }
    pthread_mutex_unlock(&crew->taking);
    return taken || *err;
}

static void crew_commit(struct crew *crew, struct pipeline_job job, struct error *err)
{
    const struct pipeline *pipeline = crew->pipeline;
    pthread_mutex_lock(&crew->committing);
    while (crew->turn != job.number)
        pthread_cond_wait(&crew->turn_passed, &crew->committing);
    if (crew->error)
        error_free(err);
    else if (err || !pipeline->commit)
        crew->error = err;
    else
        crew->error = pipeline->commit(pipeline->arg, job);
    crew->failed = crew->error != NULL;
    crew->turn++;
    pthread_mutex_unlock(&crew->committing);
    pthread_cond_broadcast(&crew->turn_passed);
}

static void *worker_run(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    subject = crew->subject;
    struct pipeline_job job = {.worker = worker->number};
    for (struct error *err = NULL; crew_take(crew, &job, &err); err = NULL)
        crew_commit(crew, job, err ? err : crew->pipeline->work(crew->pipeline->arg, job));
    return NULL;
}

struct error *pipeline_run(const struct pipeline *pipeline, unsigned threads)
{
    threads = MAX(threads, 1U);
    AUTO_FREE struct worker *workers = NEW(struct worker, threads);
    struct crew crew = {
        .pipeline = pipeline,
        .workers = workers,
        .subject = subject,
        .taking = PTHREAD_MUTEX_INITIALIZER,
        .started = 1,
        .max_threads = threads,
        .committing = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    workers[0].crew = &crew;
    worker_run(&workers[0]);
    // No thread starts once a worker has found nothing to take.
    for (unsigned i = 1; i < crew.started; i++)
        pthread_join(workers[i].thread, NULL);
    return crew.error;
}

unsigned pipeline_available_threads(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}
