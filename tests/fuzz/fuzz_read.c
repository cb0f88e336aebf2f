// Every reader, and then a command on what it accepted, whose output must be valid.
//
// SCORCH_FUZZ_FORMAT names the one format to read; without it the content decides. With
// SCORCH_FUZZ_REPLAY each input goes through every command, and not just one.
#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "formats/format.h"
#include "fuzz.h"
#include "profile/expansion.h"
#include "json/reader.h"

// No binary that an input names is found under this folder.
#define EMPTY_ROOT "/proc/self/fdinfo"

int scorch_main(int argc, char **argv);

enum expectation {
    ANYTHING,
    SUCCESS, // if there are samples
    JSON,
    PROFILE,      // one that scorch reads
    SAME_SAMPLES, // and that folds as the input does
};

// "@" stands for the input.
static const struct trial {
    const char *line;
    enum expectation expectation;
} trials[] = {
    {"info @ --json", JSON},
    {"info @", SUCCESS},
    {"top @ --by line --names full"},
    {"top @ --callers . --callees . --json", JSON},
    {"annotate . @"},
    {"fold @ --all --tid --addrs --by address"},
    {"fold @ @ --flamechart --merge-threads"},
    {"flame @"},
    {"flame @ --reverse --sort time --fold-recursion --hide a --time 1ms:"},
    {"diff @ @"},
    {"compare @ @ @ --vs @ @ @ --json", JSON},
    {"system @ --points 4 --show-zero"},
    {"system @ --vs @ --json --time 1s:", JSON},
    {"report @"},
    {"report @ @ @ --vs @ @ @"},
    {"convert @ --to speedscope", PROFILE},
    {"convert @ --to firefox", PROFILE},
    {"convert @ --to csv"},
    {"convert @ --to scorch", SAME_SAMPLES},
    {"convert @ @ --to scorch --focus . --hide a", PROFILE},
    {"convert @ --to pprof --compress none", PROFILE},
    {"convert @ --to pprof --variant breakdown --compress none", PROFILE},
};

// Returns whether it succeeded. A `format` of NULL is found from the content.
static bool run_command_line(const char *line, const char *path, const struct format *format,
                             struct buffer *output)
{
    AUTO_FREE char *words = memory_printf("scorch %s --symfs %s -q -j 1%s%s", line, EMPTY_ROOT,
                                          format ? " --format " : "", format ? format->name : "");
    char *argv[32] = {0};
    int argc = 0;
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        argv[argc++] = strcmp(word, "@") ? word : (char *)path;

    int capture = memfd_create("output", 0);
    REQUIRE(dup2(capture, STDOUT_FILENO) == STDOUT_FILENO);
    optind = 1; // getopt would go on where the last command ended
    int status = scorch_main(argc, argv);
    REQUIRE(status == 0 || status == 2);
    VEC_RESIZE(output, (size_t)lseek(capture, 0, SEEK_CUR), 0);
    REQUIRE(pread(capture, output->items, output->len, 0) == (ssize_t)output->len);
    close(capture);
    return status == 0;
}

static void check_json(struct str text)
{
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init_text(&json, text);
    json_skip(&json);
    REQUIRE(!json_finish(&json));
}

// What a reader made of an input.
struct outcome {
    const struct format *format; // NULL if it was refused
    bool has_samples;
    bool is_small;  // once its stacks are written out
    bool is_modest; // no format has cause to refuse its values or times
};

static bool is_modest(const struct profile *profile)
{
    const double max = 0x1p53;
    VEC_EACH (metric, &profile->samples.metrics)
        if (value_as_float(metric->magnitude, metric->is_float) > max)
            return false;
    const struct metadata_entry *period = profile_find_metadata(profile, STR(META_PERIOD));
    if (period && fabs((double)period->number) * (double)profile->samples.stacks.len > max)
        return false;
    VEC_EACH (time_ns, &profile->samples.times_ns)
        if (*time_ns != NO_TIME &&
            (fabs((double)*time_ns) > max * 256 ||
             fabs((double)*time_ns - (double)profile->samples.start_ns) > max))
            return false;
    return true;
}

static struct outcome read_and_check(const char *path, const struct format *format)
{
    struct read_options options = {.symbols.symfs = EMPTY_ROOT};
    CLEANUP(context_deinit) struct context context = default_context;
    struct source source = source_of_path(path);
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    struct error *err = format_read(&source, format, &options, &profile, &context);
    REQUIRE(err || profile_is_valid(&profile));
    struct outcome outcome = {err ? NULL : format_named(profile.format), profile.samples.stacks.len,
                              !err && profile_stack_expansion(&profile).written_out < 1 << 20,
                              is_modest(&profile)};
    if (err)
        fprintf(stderr, "refused: %s\n", err->message);
    error_free(err);
    return outcome;
}

static void run_trial(const struct trial *trial, struct str input, struct outcome outcome)
{
    const char *const fold = "fold @ --by address --names full";
    CLEANUP(buffer_deinit) struct buffer output = {0}, before = {0}, after = {0};
    const struct format *format = outcome.format;
    const char *path = fuzz_file_of(input);
    if (!run_command_line(trial->line, path, format, &output)) {
        REQUIRE(trial->expectation != SUCCESS || !outcome.has_samples || !outcome.is_modest);
        return;
    }
    if (trial->expectation == JSON)
        check_json(buffer_str(&output));
    if (trial->expectation == PROFILE && outcome.is_modest)
        REQUIRE(read_and_check(fuzz_file_of(buffer_str(&output)), NULL).format);
    if (trial->expectation == SAME_SAMPLES && run_command_line(fold, path, format, &before))
        REQUIRE(run_command_line(fold, fuzz_file_of(buffer_str(&output)), NULL, &after) &&
                str_equal(buffer_str(&before), buffer_str(&after)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    const char *path = fuzz_file_of(bytes), *name = getenv("SCORCH_FUZZ_FORMAT");
    const struct format *format = name ? format_named(name) : NULL;
    REQUIRE(format || !name);
    // Only here does ASan see where the bytes end.
    for (const struct format *const *other = formats; *other; other++)
        if ((*other)->sniff && (!format || format == *other))
            (*other)->sniff(str_first(bytes, MIN(size, (size_t)INPUT_HEAD_SIZE)));
    struct outcome outcome = read_and_check(path, format);
    if (!outcome.format || !outcome.is_small)
        return 0;
    // A command costs several readings, so most inputs get none.
    size_t chosen = hash_bytes(bytes.ptr, bytes.len) % (3 * COUNT_OF(trials));
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        if (i == chosen || getenv("SCORCH_FUZZ_REPLAY"))
            run_trial(&trials[i], bytes, outcome);
    return 0;
}
