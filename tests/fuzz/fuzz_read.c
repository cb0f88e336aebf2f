// Every reader, and then a command on what it accepted.
//
// SCORCH_FUZZ_FORMAT names the one format to read; without it the content decides. With
// SCORCH_FUZZ_REPLAY each input goes through every command, and not just one.
#include <zstd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "formats/format.h"
#include "formats/scorch/chunk.h"
#include "fuzz.h"

// No binary that an input names is found under this folder.
#define EMPTY_ROOT "/proc/self/fdinfo"

int scorch_main(int argc, char **argv);

// "@" stands for the input.
static const char *const command_lines[] = {
    "info @ --json",
    "info @",
    "top @ --by line --names full",
    "top @ --callers . --callees . --json",
    "fold @ --all --tid --addrs --by address",
    "fold @ @ --flamechart --merge-threads",
    "flame @",
    "flame @ --reverse --sort time --fold-recursion --hide a --time 1ms:",
    "diff @ @",
    "compare @ @ @ --vs @ @ @",
    "system @ --points 4 --show-zero",
    "system @ --vs @ --json --time 1s:",
    "report @",
    "report @ @ @ --vs @ @ @",
    "convert @ --to speedscope",
    "convert @ --to firefox",
    "convert @ --to csv",
    "convert @ --to scorch",
    "convert @ @ --to scorch",
    "convert @ --to pprof --variant breakdown --compress none",
};

static void run_command_line(const char *line, const char *path, const struct format *format)
{
    AUTO_FREE char *words = memory_printf("scorch %s --format %s --symfs %s -o /dev/null -q -j 1",
                                          line, format->name, EMPTY_ROOT);
    char *argv[32] = {0};
    int argc = 0;
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        argv[argc++] = strcmp(word, "@") ? word : (char *)path;
    int status = scorch_main(argc, argv);
    REQUIRE(status == 0 || status == 2);
}

// Returns the format if the input was accepted.
static const struct format *read_and_check(const char *path, const struct format *format,
                                           const struct run_needs *needs)
{
    struct read_options options = {.threads = 1, .symbols.symfs = EMPTY_ROOT};
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    CLEANUP(run_deinit) struct run run = {0};
    run_init(&run, needs);
    struct error *err = format_read_file(path, format, &options, &run, &warnings);
    REQUIRE(err || run_is_valid(&run));
    format = err ? NULL : format_named(run.format);
    error_free(err);
    return format;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    const char *path = fuzz_file_of(bytes), *name = getenv("SCORCH_FUZZ_FORMAT");
    const struct format *format = name ? format_named(name) : NULL;
    REQUIRE(format || !name);
    // Only here does ASan see where the bytes end.
    for (const struct format *const *other = formats; *other; other++)
        if ((*other)->sniff)
            (*other)->sniff(str_first(bytes, MIN(size, (size_t)INPUT_HEAD_SIZE)));
    if (!(format = read_and_check(path, format, &RUN_NEEDS_EVERYTHING)))
        return 0;
    size_t chosen = hash_bytes(bytes.ptr, bytes.len) % COUNT_OF(command_lines);
    for (size_t i = 0; i < COUNT_OF(command_lines); i++)
        if (i == chosen || getenv("SCORCH_FUZZ_REPLAY"))
            run_command_line(command_lines[i], path, format);
    return 0;
}

static void add_mutated_chunk(struct buffer *out, struct chunk chunk, struct str stored)
{
    enum { ROOM = 1 << 16 };
    AUTO_FREE char *payload = NEW(char, ROOM);
    size_t size = MIN(stored.len, (size_t)ROOM);
    memcpy(payload, stored.ptr, size);
    if (chunk.flags & CHUNK_ZSTD)
        size = ZSTD_decompress(payload, ROOM, stored.ptr, stored.len);
    size = ZSTD_isError(size) ? 0 : size;
    size = LLVMFuzzerMutate((uint8_t *)payload, size, MIN(size + 64, (size_t)ROOM));
    chunk.flags &= (uint16_t)~CHUNK_ZSTD;
    chunk.plain_size = (uint32_t)size;
    chunk_add(out, chunk, (struct str){payload, size});
}

// Checksums and compression would stop nearly every change to a .scorch file at the door, so most
// are made within one chunk, which is then sealed again.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct str rest = {(const char *)data, size};
    if (size < SCORCH_HEADER_SIZE || !str_starts_with(rest, SCORCH_MAGIC) || seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    CLEANUP(buffer_deinit) struct buffer out = {0};
    buffer_add(&out, str_first(rest, SCORCH_HEADER_SIZE));
    rest = str_skip(rest, SCORCH_HEADER_SIZE);
    for (struct chunk chunk;
         chunk_parse_header(rest, &chunk) && chunk.stored_size <= rest.len - CHUNK_HEADER_SIZE;) {
        struct str stored = {rest.ptr + CHUNK_HEADER_SIZE, chunk.stored_size};
        if (hash_integer(seed + out.len) % 3 == 0)
            add_mutated_chunk(&out, chunk, stored);
        else
            chunk_add(&out, chunk, stored);
        rest = str_skip(rest, CHUNK_HEADER_SIZE + stored.len);
    }
    size = MIN(out.len, max_size);
    memcpy(data, out.items, size);
    return size;
}
