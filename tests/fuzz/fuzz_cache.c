// The cache on disk: an entry comes back as it was added or not at all, whatever is written over
// it. The input also stands for the table of the kernel's functions that an entry may hold.
#include <fcntl.h>
#include <glob.h>

#include "base/memory.h"
#include "fuzz.h"
#include "io/cache.h"
#include "symbols/kernel_text.h"

static void search_table(struct str bytes)
{
    struct kernel_text text = {UINT64_C(0xffffffff81000000), bytes};
    struct range span = kernel_text_span(text);
    uint64_t addresses[] = {0, span.start, span.start + bytes.len, span.end - 1, span.end};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const char *name = kernel_text_find(text, addresses[i]);
        REQUIRE(!name || (name >= bytes.ptr && name + strlen(name) < str_end(bytes)));
    }
}

// The first byte gives a place in the file, and the second the file's size. The rest is written.
static void damage(const char *path, struct str bytes)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    struct str patch = str_skip(bytes, 2);
    REQUIRE(fd >= 0 && ftruncate(fd, (uint8_t)bytes.ptr[1]) == 0);
    REQUIRE(pwrite(fd, patch.ptr, patch.len, (uint8_t)bytes.ptr[0]) == (ssize_t)patch.len);
    close(fd);
}

static void read_damaged_entry(struct str bytes)
{
    // setenv would keep a copy of each value, and libFuzzer look for a leak after each input.
    static char setting[64];
    char *folder = stpcpy(setting, "SCORCH_CACHE_DIR=");
    stpcpy(folder, "/tmp/scorch-fuzz-XXXXXX");
    REQUIRE(mkdtemp(folder) && !putenv(setting));
    struct cache_key key = {STR("ab12"), 1};
    cache_add(key, bytes);
    struct str whole = cache_map(key);
    REQUIRE(str_equal(whole, bytes));
    cache_unmap(whole);

    AUTO_FREE char *pattern = memory_printf("%s/*", folder);
    glob_t entries;
    REQUIRE(!glob(pattern, 0, NULL, &entries));
    damage(entries.gl_pathv[0], bytes);
    struct str damaged = cache_map(key);
    REQUIRE(!damaged.len || str_equal(damaged, bytes));
    cache_unmap(damaged);
    REQUIRE(!unlink(entries.gl_pathv[0]) && !rmdir(folder));
    globfree(&entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    search_table(bytes);
    if (size >= 2)
        read_damaged_entry(bytes);
    return 0;
}
