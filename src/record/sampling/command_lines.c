#include "record/sampling/command_lines.h"

#include <inttypes.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "text/secrets.h"

// By then the arguments are in place, and the processes that are too short to matter are gone.
#define DELAY_NS (5 * MILLISECOND_NS)

// Room for a compiler's options. Whole words are dropped beyond it, as from a linker's inputs.
enum { MAX_LABEL_SIZE = 16 << 10 };

static void read_words(uint32_t pid, struct buffer *words)
{
    if (!proc_read_process(pid, "cmdline", words) || !words->len)
        buffer_deinit(words);
}

static struct command_line *find_line(struct command_lines *lines, uint32_t pid, uint64_t exec_ns)
{
    VEC_EACH (line, &lines->lines)
        if (line->pid == pid && line->exec_ns == exec_ns)
            return line;
    return NULL;
}

static struct command_line *first_unread(struct command_lines *lines)
{
    VEC_EACH (line, &lines->lines)
        if (!line->is_read)
            return line;
    return NULL;
}

// The lock is held before and after, but not while this waits or reads.
static void read_line(struct command_lines *lines, uint32_t pid, uint64_t exec_ns)
{
    pthread_mutex_unlock(&lines->lock);
    // Oversleeping lets one wake serve several execs.
    if (clock_now_ns() - (int64_t)exec_ns < DELAY_NS / 2)
        nanosleep(&(struct timespec){.tv_nsec = DELAY_NS}, NULL);
    struct buffer words = {0};
    read_words(pid, &words);
    pthread_mutex_lock(&lines->lock);
    struct command_line *line = find_line(lines, pid, exec_ns);
    if (line && !line->is_read)
        *line = (struct command_line){pid, exec_ns, true, words};
    else
        buffer_deinit(&words);
}

static void *read_lines(void *argument)
{
    struct command_lines *lines = argument;
    pthread_mutex_lock(&lines->lock);
    while (!lines->is_stopping) {
        const struct command_line *line = first_unread(lines);
        if (line)
            read_line(lines, line->pid, line->exec_ns);
        else
            pthread_cond_wait(&lines->news, &lines->lock);
    }
    pthread_mutex_unlock(&lines->lock);
    return NULL;
}

void command_lines_init(struct command_lines *lines)
{
    *lines = (struct command_lines){.is_open = proc_has_own_ids(),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .news = PTHREAD_COND_INITIALIZER};
    lines->has_thread = lines->is_open && !pthread_create(&lines->thread, NULL, read_lines, lines);
}

void command_lines_deinit(struct command_lines *lines)
{
    if (lines->has_thread) {
        pthread_mutex_lock(&lines->lock);
        lines->is_stopping = true;
        pthread_cond_signal(&lines->news);
        pthread_mutex_unlock(&lines->lock);
        pthread_join(lines->thread, NULL);
    }
    VEC_EACH (line, &lines->lines)
        buffer_deinit(&line->words);
    VEC_FREE(&lines->lines);
    *lines = (struct command_lines){0};
}

// It is too late to read what the process ran before this exec.
static void add_exec(struct command_lines *lines, const struct record_origin *origin)
{
    pthread_mutex_lock(&lines->lock);
    VEC_EACH (line, &lines->lines)
        line->is_read |= line->pid == origin->pid && line->exec_ns < origin->time_ns;
    VEC_PUSH(&lines->lines, {origin->pid, origin->time_ns});
    pthread_mutex_unlock(&lines->lock);
    pthread_cond_signal(&lines->news);
}

void command_lines_notice(struct command_lines *lines, const struct event_table *events,
                          struct str records)
{
    for (; lines->is_open && records.len; records = str_skip(records, record_size(records))) {
        struct record record = record_at(records.ptr);
        struct record_origin origin;
        if (record.type == PERF_RECORD_COMM && (record.misc & PERF_RECORD_MISC_COMM_EXEC) &&
            record_read_origin(events, record, &origin))
            add_exec(lines, &origin);
    }
}

static void add_masked(struct buffer *text, struct str all)
{
    VEC(struct str) words = {0};
    size_t size = 0;
    while (all.len && size < MAX_LABEL_SIZE) {
        VEC_PUSH(&words, str_take_until(&all, '\0'));
        size += VEC_LAST(&words).len + 1;
    }
    words.len -= size > MAX_LABEL_SIZE;
    // A program that sets its own title pads it with NULs.
    while (words.len && !VEC_LAST(&words).len)
        words.len--;
    if (words.len == 1)
        secrets_mask_text(text, words.items[0], MASK_SECRETS);
    else
        secrets_mask_words(text, words.items, words.len, MASK_SECRETS);
    if (words.len && size > MAX_LABEL_SIZE)
        buffer_add_text(text, " ...");
    VEC_FREE(&words);
}

void command_lines_take(struct command_lines *lines, uint32_t pid, uint64_t exec_ns,
                        struct buffer *text)
{
    if (!lines->is_open)
        return;
    struct command_line taken = {0};
    pthread_mutex_lock(&lines->lock);
    struct command_line *line = find_line(lines, pid, exec_ns);
    if (line) {
        taken = *line;
        memmove(line, line + 1, (size_t)(&VEC_LAST(&lines->lines) - line) * sizeof *line);
        lines->lines.len--;
    }
    pthread_mutex_unlock(&lines->lock);
    if (!taken.is_read)
        read_words(pid, &taken.words);
    add_masked(text, buffer_str(&taken.words));
    buffer_deinit(&taken.words);
}
