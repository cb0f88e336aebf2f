#include "symbols/debuginfod.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/library.h"
#include "base/memory.h"

#define LIBRARY "libdebuginfod.so.1"
#define DEFAULT_SECONDS "120" // for one file; the library's own default is no limit

// The library's interface, as in debuginfod_find_debuginfo(3). Its header isn't needed to build.
typedef int progress_function(void *session, long done, long total);
typedef int find_function(void *session, const char *build_id, int size, char **path);

struct debuginfod {
    pthread_mutex_t lock;
    const struct debuginfod_watcher *watcher;
    void *session;
    find_function *find[2]; // by kind
    struct str name;        // of what is being fetched
    int last_failure;       // an errno
};

static struct debuginfod only_client = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int report_progress(void *session, long done, long total)
{
    only_client.watcher->progress(only_client.name, (uint64_t)MAX(done, 0L),
                                  (uint64_t)MAX(total, 0L));
    return 0;
}

struct error *debuginfod_open(const struct debuginfod_watcher *watcher, struct debuginfod **client)
{
    *client = &only_client;
    if (only_client.session)
        return NULL;
    if (!str_trim(str_of(getenv("DEBUGINFOD_URLS") ?: "")).len)
        return error_new("no server is named; set DEBUGINFOD_URLS to its address");
    void *(*begin)(void);
    void (*set_progress)(void *, progress_function *);
    const struct library_function functions[] = {
        {"debuginfod_begin", &begin},
        {"debuginfod_set_progressfn", &set_progress},
        {"debuginfod_find_executable", &only_client.find[DEBUGINFOD_BINARY]},
        {"debuginfod_find_debuginfo", &only_client.find[DEBUGINFOD_DEBUG_FILE]},
    };
    TRY(library_load(LIBRARY, "install libdebuginfod1, or on Fedora elfutils-debuginfod-client",
                     functions, COUNT_OF(functions)));
    if (!(only_client.session = begin()))
        return error_new("can't start " LIBRARY);
    only_client.watcher = watcher;
    set_progress(only_client.session, report_progress);
    // The library takes a download that its caller stops for a file that the server lacks, and
    // remembers that. So it must keep the time itself, and this is the only way to tell it to.
    setenv("DEBUGINFOD_MAXTIME", DEFAULT_SECONDS, false);
    return NULL;
}

// Returns a new string, or NULL if there is nothing new to tell.
static char *note_failure(struct debuginfod *client, int failure)
{
    if (failure == ENOENT || failure == client->last_failure)
        return NULL;
    client->last_failure = failure;
    if (failure != ETIME)
        return memory_printf("debuginfod: can't download the symbols of %.*s: %s",
                             STR_ARGS(client->name), strerror(failure));
    return memory_printf("debuginfod: the symbols of %.*s took too long, so no more are asked for; "
                         "DEBUGINFOD_MAXTIME and DEBUGINFOD_TIMEOUT set the limits, in seconds",
                         STR_ARGS(client->name));
}

struct elf_file *debuginfod_fetch(struct debuginfod *client, enum debuginfod_kind kind,
                                  struct str build_id, struct str name)
{
    AUTO_FREE char *id = memory_printf("%.*s", STR_ARGS(build_id));
    AUTO_FREE char *path = NULL;
    int fd = -1;
    pthread_mutex_lock(&client->lock);
    if (client->last_failure != ETIME) {
        client->name = name;
        fd = client->find[kind](client->session, id, 0, &path); // a size of 0 means hexadecimal
        AUTO_FREE char *warning = fd < 0 ? note_failure(client, -fd) : NULL;
        client->watcher->end(warning);
    }
    pthread_mutex_unlock(&client->lock);
    if (fd < 0)
        return NULL;
    close(fd);
    return elf_file_open(path);
}
