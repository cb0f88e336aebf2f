#include "unit.h"

#include <sched.h>

#include "base/hash.h"
#include "base/pipeline.h"

enum { JOBS = 500, THREADS = 6 };

struct tally {
    size_t first_failure, committed;
    size_t results[THREADS];
    bool is_in_order;
};

static struct error *work(void *arg, struct pipeline_job job)
{
    struct tally *tally = arg;
    for (uint64_t turns = hash_integer(job.number) % 3; turns; turns--)
        sched_yield();
    tally->results[job.worker] = job.number;
    return job.number < tally->first_failure ? NULL : error_new("%zu", job.number);
}

static struct error *commit(void *arg, struct pipeline_job job)
{
    struct tally *tally = arg;
    tally->is_in_order &= tally->results[job.worker] == tally->committed++;
    return NULL;
}

static struct error *profile(struct tally *tally, unsigned threads)
{
    struct pipeline pipeline = {.arg = tally, .job_count = JOBS, .work = work, .commit = commit};
    tally->is_in_order = true;
    return pipeline_run(&pipeline, threads);
}

static void jobs_commit_in_order(void **state)
{
    for (unsigned threads = 1; threads <= THREADS; threads++) {
        struct tally tally = {.first_failure = JOBS};
        assert_null(profile(&tally, threads));
        assert_true(tally.is_in_order);
        assert_int_equal(tally.committed, JOBS);
    }
}

static void the_earliest_failure_stops_the_rest(void **state)
{
    for (unsigned threads = 1; threads <= THREADS; threads++) {
        struct tally tally = {.first_failure = 123};
        struct error *err = profile(&tally, threads);
        assert_string_equal(err ? err->message : "", "123");
        assert_int_equal(tally.committed, 123);
        error_free(err);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_commit_in_order),
        cmocka_unit_test(the_earliest_failure_stops_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
