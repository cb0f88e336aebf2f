#include "cli/diagnostics.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pipeline.h"
#include "io/input.h"
#include "io/temp_dir.h"
#include "profile/profile.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/process/signals.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/utf8.h"

enum { MAX_OF_A_KIND = 10 };

bool terminal_wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

static void print_line(const char *kind, enum text_style style, const char *message)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_add_text(&line, "scorch: ");
    styled_print(&line, str_of(kind), style, isatty(STDERR_FILENO) && terminal_wants_colour());
    buffer_add_text(&line, ": ");
    styled_print(&line, str_of(message), STYLE_PLAIN, false);
    buffer_add_char(&line, '\n');
    (void)fputs(buffer_c_str(&line), stderr);
}

void diagnostics_print_error(const struct error *err)
{
    print_line("error", STYLE_BAD, err->message);
}

static void print_kind(const struct warnings *warnings, enum warning_kind kind, const char *word)
{
    size_t count = 0;
    VEC_EACH (warning, &warnings->list)
        if (warning->kind == kind && count++ < MAX_OF_A_KIND)
            print_line(word, STYLE_BOLD, warning->message);
    if (count > MAX_OF_A_KIND) {
        AUTO_FREE char *more = memory_printf("and %zu more", count - MAX_OF_A_KIND);
        print_line(word, STYLE_BOLD, more);
    }
}

void diagnostics_point_at(struct str text, size_t offset)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    buffer_add_text(&lines, "    ");
    utf8_add_printable(&lines, str_first(text, offset));
    size_t column = utf8_width(buffer_str(&lines));
    utf8_add_printable(&lines, str_skip(text, offset));
    buffer_add_char(&lines, '\n');
    buffer_add_repeated(&lines, ' ', column);
    (void)fprintf(stderr, "%s^\n", buffer_c_str(&lines));
}

// Keeps tabs, drops colour codes, and spells out other control characters.
static void add_output_line(struct buffer *lines, struct str line)
{
    while (line.len) {
        size_t skipped = colour_code_length(line);
        struct str character = utf8_first(line, 1);
        if (str_is(character, "\t"))
            buffer_add(lines, character);
        else if (!skipped)
            utf8_add_printable(lines, character);
        line = str_skip(line, skipped ? skipped : character.len);
    }
}

void diagnostics_quote_output(struct str output, bool is_cut)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    if (is_cut) {
        buffer_add_text(&lines, "[earlier output is left out]\n");
        if (str_find_char(str_trim_end(output), '\n'))
            str_take_until(&output, '\n');
    }
    while (output.len) {
        add_output_line(&lines, str_trim_end(str_take_until(&output, '\n')));
        buffer_add_char(&lines, '\n');
    }
    (void)fputs(buffer_c_str(&lines), stderr);
}

void diagnostics_print_warnings(const struct warnings *warnings, bool is_quiet)
{
    print_kind(warnings, WARNING_LOSS, "warning");
    print_kind(warnings, WARNING_DOUBT, "warning");
    if (!is_quiet)
        print_kind(warnings, WARNING_NOTE, "note");
}

enum { FIRST_DELAY_MS = 1000, REDRAW_MS = 200 };

#define ERASE_LINE "\r\033[K"

// The thread that draws how much has been read.
static struct {
    bool is_running;
    pthread_t thread;
    sem_t stop;
    atomic_bool is_covered; // by the line of a download
} meter;

static void draw_bytes(struct str doing, uint64_t done, uint64_t total)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_add_text(&line, ERASE_LINE "scorch: ");
    utf8_add_printable(&line, doing);
    amount_print_integer(&line, (int64_t)done, UNIT_BYTES);
    if (total && done <= total)
        buffer_printf(&line, " (%.0f%%)", 100.0 * (double)done / (double)total);
    (void)fputs(buffer_c_str(&line), stderr);
}

static void meter_draw(const struct progress *progress)
{
    if (!meter.is_covered)
        draw_bytes(STR("read "), progress->done_bytes, progress->total_bytes);
}

// Returns false once the meter is to stop.
static bool meter_wait(int64_t delay_ms)
{
    int64_t until_ns = clock_now_ns() + delay_ms * MILLISECOND_NS;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
    return sem_clockwait(&meter.stop, RECORDING_CLOCK, &until) < 0;
}

static void *meter_run(void *progress)
{
    bool has_drawn = false;
    for (; meter_wait(has_drawn ? REDRAW_MS : FIRST_DELAY_MS); has_drawn = true)
        meter_draw(progress);
    if (has_drawn)
        (void)fputs(ERASE_LINE, stderr);
    return NULL;
}

static void meter_watch(struct progress *progress, bool is_working)
{
    if (is_working) {
        sem_init(&meter.stop, false, 0);
        meter.is_running = pthread_create(&meter.thread, NULL, meter_run, progress) == 0;
    } else if (meter.is_running) {
        sem_post(&meter.stop);
        pthread_join(meter.thread, NULL);
    }
}

struct progress *diagnostics_progress(void)
{
    static struct progress progress = {.watch = meter_watch};
    return isatty(STDERR_FILENO) ? &progress : NULL;
}

void diagnostics_show_download(struct str name, uint64_t done_bytes, uint64_t total_bytes)
{
    if (!isatty(STDERR_FILENO))
        return;
    meter.is_covered = true;
    AUTO_FREE char *doing = memory_printf("downloading the symbols of %.*s: ", STR_ARGS(name));
    draw_bytes(str_of(doing), done_bytes, total_bytes);
}

void diagnostics_end_download(const char *warning)
{
    if (meter.is_covered || warning)
        diagnostics_erase_progress();
    if (warning)
        print_line("warning", STYLE_BOLD, warning);
    meter.is_covered = false;
}

void diagnostics_show_step(const char *step, int64_t left_ns)
{
    if (!isatty(STDERR_FILENO))
        return;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_printf(&line, ERASE_LINE "scorch: %s", step);
    double seconds = ceil((double)left_ns / 1e9);
    if (seconds >= 100)
        buffer_printf(&line, ", about %.0f min left", seconds / 60);
    else if (seconds > 0)
        buffer_printf(&line, ", about %.0f s left", seconds);
    (void)fputs(buffer_c_str(&line), stderr);
}

void diagnostics_erase_progress(void)
{
    if (isatty(STDERR_FILENO))
        (void)fputs(ERASE_LINE, stderr);
}

static const int *fault_status;

// If several threads fail at once, the first reports its error and the others wait for the end.
static void begin_ending(void)
{
    static atomic_int speaker;
    int first = 0;
    if (!atomic_compare_exchange_strong(&speaker, &first, gettid()) && first != gettid())
        for (;;)
            pause();
    diagnostics_erase_progress();
}

static _Noreturn void finish_ending(void)
{
    temp_dirs_remove_all();
    _exit(*fault_status);
}

static void end_without_memory(void)
{
    begin_ending();
    (void)fputs("scorch: error: ", stderr);
    const char *subject = pipeline_subject();
    for (struct str rest = str_of(subject ?: ""); rest.len;) { // nothing may be allocated
        const char *start = rest.ptr;
        bool is_control = utf8_is_control(utf8_take(&rest));
        struct str shown = is_control ? STR("?") : str_between(start, rest.ptr);
        (void)fwrite(shown.ptr, 1, shown.len, stderr);
    }
    (void)fputs(subject ? ": out of memory\n" : "out of memory\n", stderr);
    finish_ending();
}

// Returns a new string, or NULL.
static char *path_mapped_at(uintptr_t address)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    proc_read("/proc/self/maps", &maps);
    for (struct str rest = buffer_str(&maps); rest.len;) {
        struct mmap_record mapping;
        proc_parse_mapping(str_take_until(&rest, '\n'), &mapping);
        if (address - mapping.start < mapping.size && mapping.path.len)
            return memory_printf("%.*s", STR_ARGS(mapping.path));
    }
    return NULL;
}

// The thread was reading a mapped file, and so holds none of the allocator's locks.
static void end_on_lost_page(int signal_number, siginfo_t *info, void *arg)
{
    if (info->si_code != BUS_ADRERR) {
        (void)signal(SIGBUS, SIG_DFL);
        (void)raise(SIGBUS);
        return;
    }
    begin_ending();
    char *path = path_mapped_at((uintptr_t)info->si_addr);
    diagnostics_print_error(error_at(path ? path : "an input", error_new(INPUT_HAS_SHRUNK)));
    finish_ending();
}

static void do_nothing(int signal_number)
{
}

// If a standard stream is closed, the next file to be opened would take its number, and warnings
// would be written into it. The stand-in fails at any use, and children don't inherit it.
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_PATH | O_CLOEXEC);
}

void diagnostics_handle_faults(const int *exit_status)
{
    occupy_closed_streams();
    fault_status = exit_status;
    memory_on_exhaustion(end_without_memory);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = end_on_lost_page, .sa_flags = SA_SIGINFO},
              NULL);
    // A write past the file size limit then fails like any other. Unlike SIG_IGN, a handler is not
    // inherited by programs that scorch starts.
    if (!signal_is_ignored(SIGXFSZ))
        (void)signal(SIGXFSZ, do_nothing);
}
