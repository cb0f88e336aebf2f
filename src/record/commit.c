#include "record/commit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/runtimes/environment.h"
#include "text/date.h"

// Older versions of git know only the first variable.
void git_forbid_fetching(struct environment *environment)
{
    environment_set(environment, "GIT_ALLOW_PROTOCOL", "");
    environment_set(environment, "GIT_NO_LAZY_FETCH", "1");
}

// Adds what it prints, which is nothing if it can't be run.
static void run_quietly(const char *const *words, struct buffer *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    CLEANUP(environment_deinit) struct environment environment = {0};
    git_forbid_fetching(&environment);
    pid_t pid;
    int failure = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words,
                               environment_entries(&environment));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char bytes[1024];
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;)
        buffer_add_bytes(output, bytes, (size_t)size);
    close(ends[0]);
    if (!failure)
        waitpid(pid, NULL, 0);
}

void commit_find(const char *revision, struct commit *commit)
{
    *commit = (struct commit){0};
    CLEANUP(buffer_deinit) struct buffer output = {0};
    // Unlike `git log`, this is the same whatever the user has configured.
    if (*revision != '-')
        run_quietly(
            (const char *[]){"git", "rev-list", "-1", "--pretty=format:%ct %s", revision, "--", 0},
            &output);
    struct str rest = buffer_str(&output);
    if (!str_is(str_take_word(&rest), "commit"))
        return;
    struct str hash = str_take_word(&rest);
    if (!number_parse_duration(str_take_word(&rest), &commit->date_ns))
        return;
    snprintf(commit->hash, sizeof commit->hash, "%.*s", STR_ARGS(hash));
    snprintf(commit->subject, sizeof commit->subject, "%.*s", STR_ARGS(str_trim(rest)));
}

int64_t commit_rank_in_second(const struct commit *commit)
{
    CLEANUP(buffer_deinit) struct buffer output = {0};
    AUTO_FREE char *since = memory_printf("--max-age=%" PRId64, commit->date_ns / SECOND_NS);
    if (*commit->hash)
        run_quietly((const char *[]){"git", "rev-list", "--count", since, commit->hash, "--", 0},
                    &output);
    int64_t count;
    return number_parse_int(str_trim(buffer_str(&output)), &count) ? count : 0;
}

const struct commit *commit_at_head(void)
{
    static struct commit head;
    static bool is_known;
    if (!is_known)
        commit_find("HEAD", &head);
    is_known = true;
    return &head;
}

static void set_date(struct profile *profile, const char *key, int64_t date_ns)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    date_print(date_ns, &text);
    profile_set_text_metadata(profile, str_of(key), buffer_str(&text));
}

void profile_note_commit(struct profile *profile, const struct commit *commit)
{
    set_date(profile, META_DATE, date_now_ns());
    if (!*commit->hash)
        return;
    profile_set_text_metadata(profile, STR(META_COMMIT), str_of(commit->hash));
    set_date(profile, META_COMMIT_DATE, commit->date_ns);
}
