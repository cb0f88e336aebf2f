#include "store/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/setting.h"
#include "io/access.h"
#include "io/file.h"
#include "io/input.h"
#include "io/output.h"
#include "store/coding.h"

#define MAGIC "scorch parcel 1\n"
#define ENDING ".parcel"

// ---- The folder.

static struct error *make_folders(const char *path)
{
    TRY(folders_make_private(path));
    return access(path, W_OK | X_OK) < 0 ? error_from_errno("%s: can't write", path) : NULL;
}

// Returns NULL if the user has no home.
static char *choose_folder(const char *store_name, const char *parent)
{
    bool is_file = !store_is_server(store_name);
    if (is_file && !parent)
        return memory_printf("%s.spool", store_name);
    AUTO_FREE char *here = is_file && *store_name != '/' ? getcwd(NULL, 0) : NULL;
    AUTO_FREE char *whole_name = memory_printf("%s/%s", here ?: "", store_name);
    uint64_t hash = hash_bytes(whole_name, strlen(whole_name));
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (parent)
        return memory_printf("%s/%016" PRIx64, parent, hash);
    if (state && *state)
        return memory_printf("%s/scorch/%016" PRIx64, state, hash);
    return home && *home ? memory_printf("%s/.local/state/scorch/%016" PRIx64, home, hash) : NULL;
}

struct error *spool_open(struct spool *spool, const char *store_name, const char *parent,
                         uint64_t max_size)
{
    *spool = (struct spool){store_name, choose_folder(store_name, parent), max_size};
    struct error *err = spool->folder ? make_folders(spool->folder) : error_new("HOME is not set");
    if (!err || parent)
        return err;
    struct error *advice =
        error_new("%s; %s names another place for the runs that are not yet sent", err->message,
                  setting_name(SETTING_SPOOL));
    error_free(err);
    return advice;
}

void spool_close(struct spool *spool)
{
    if (spool->folder)
        rmdir(spool->folder);
    free(spool->folder);
}

// The paths of the waiting runs, oldest first.
typedef VEC(char *) path_list;

static int is_parcel(const struct dirent *entry)
{
    return str_ends_with(str_of(entry->d_name), ENDING);
}

static void list_parcels(const struct spool *spool, path_list *paths)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(spool->folder, &entries, is_parcel, alphasort);
    for (int i = 0; i < count; i++) {
        VEC_PUSH(paths, memory_printf("%s/%s", spool->folder, entries[i]->d_name));
        free(entries[i]);
    }
}

static void path_list_deinit(path_list *paths)
{
    VEC_EACH (path, paths)
        free(*path);
    VEC_FREE(paths);
}

// ---- Putting.

static void make_room(const struct spool *spool, uint64_t size, struct warnings *warnings)
{
    CLEANUP(path_list_deinit) path_list paths = {0};
    list_parcels(spool, &paths);
    size_t dropped = 0;
    struct stat status;
    for (size_t i = paths.len; i--;)
        if (stat(paths.items[i], &status) == 0 &&
            (size += (uint64_t)status.st_size) > spool->max_size)
            dropped += unlink(paths.items[i]) == 0;
    if (dropped)
        warnings_add(warnings, WARNING_LOSS,
                     "%s is full: dropped the oldest %zu run%s; %s sets its size", spool->folder,
                     dropped, number_plural(dropped), setting_name(SETTING_SPOOL_SIZE));
}

struct error *spool_put(const struct spool *spool, const struct parcel *parcel,
                        struct warnings *warnings)
{
    TRY(make_folders(spool->folder)); // another process may have closed it
    AUTO_FREE char *path = memory_printf("%s/%020" PRId64 "-" RUN_ID_FORMAT ENDING, spool->folder,
                                         date_now_ns(), parcel->id);
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, path));
    access_deny(output.fd, ACCESS_OF_OTHERS);
    struct buffer *out = &output.buffer;
    buffer_add_text(out, MAGIC);
    put_u64(out, parcel->id);
    put_u64(out, (uint64_t)parcel->date_ns);
    put_text(out, buffer_str(&parcel->facts));
    put_text(out, buffer_str(&parcel->functions));
    put_text(out, buffer_str(&parcel->profile));
    put_u64(out, hash_bytes(out->items, out->len));
    make_room(spool, out->len, warnings);
    return output_commit(&output);
}

// ---- Sending.

// A power cut can leave a file damaged, and then `*is_whole` is false.
static struct error *read_parcel(const char *path, struct parcel *parcel, bool *is_whole)
{
    CLEANUP(input_close) struct input input = {0};
    struct str bytes;
    TRY(input_open_path(&input, path, &default_context));
    TRY(input_read_all(&input, &bytes));
    struct cursor in = cursor_of(bytes);
    bool has_magic = str_is(cursor_str(&in, strlen(MAGIC)), MAGIC);
    parcel->id = cursor_u64le(&in);
    parcel->date_ns = (int64_t)cursor_u64le(&in);
    buffer_add(&parcel->facts, take_text(&in));
    buffer_add(&parcel->functions, take_text(&in));
    buffer_add(&parcel->profile, take_text(&in));
    uint64_t hash = hash_bytes(bytes.ptr, cursor_offset(&in));
    *is_whole = has_magic && cursor_u64le(&in) == hash && !in.failed;
    return NULL;
}

static struct error *send_file(struct store *store, const char *path, struct warnings *warnings)
{
    CLEANUP(parcel_deinit) struct parcel parcel = {0};
    bool is_whole = false, is_new;
    struct error *err = read_parcel(path, &parcel, &is_whole);
    if (err && err->code != ENOENT) // or else it has just made room for another
        return error_at(path, err);
    if (is_whole)
        TRY(store_add(store, &parcel, &is_new));
    else if (!err)
        warnings_add(warnings, WARNING_LOSS, "%s: dropped, because it is damaged", path);
    error_free(err);
    unlink(path);
    return NULL;
}

static void send_all(const struct spool *spool, struct warnings *warnings)
{
    CLEANUP(path_list_deinit) path_list paths = {0};
    list_parcels(spool, &paths);
    CLEANUP(store_close) struct store *store = NULL;
    struct error *err = paths.len ? store_open(spool->store_name, STORE_CREATE, &store) : NULL;
    size_t left = paths.len;
    while (!err && left && !(err = send_file(store, paths.items[paths.len - left], warnings)))
        left--;
    if (err)
        warnings_add(warnings, WARNING_LOSS, "%s; %zu run%s to be sent later %s in %s",
                     err->message, left, number_plural(left), left > 1 ? "wait" : "waits",
                     spool->folder);
    error_free(err);
}

void spool_send(const struct spool *spool, struct warnings *warnings)
{
    int fd = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        send_all(spool, warnings);
    close(fd);
}
