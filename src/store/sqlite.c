// The store as one SQLite file.
//
// Each change is one transaction, with SQLite's default journal, so there is no second file to copy
// and a reader needs no right to write. A run's stacks stay packed in its profile: as rows they
// would take several times the space, and be no quicker to sum.

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/library.h"
#include "store/engine.h"

#define APPLICATION_ID "Scor" // in the file's header, where PRAGMA application_id puts it
#define APPLICATION_NUMBER "0x53636f72"

enum { APPLICATION_ID_OFFSET = 68, WAIT_FOR_LOCK_MS = 120 * 1000 };

static const char schema[] =
    "CREATE TABLE runs (number INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE,"
    "  date INTEGER NOT NULL, facts BLOB NOT NULL);"
    "CREATE TABLE tags (key TEXT, value TEXT, run INTEGER, PRIMARY KEY (key, value, run))"
    "  WITHOUT ROWID;"
    "CREATE TABLE contents (run INTEGER PRIMARY KEY, functions BLOB NOT NULL,"
    "  profile BLOB NOT NULL);"
    "CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);"
    "PRAGMA application_id = " APPLICATION_NUMBER ";"
    "PRAGMA user_version = 1;";

// clang-format off
#define EACH_FUNCTION(X)                                                                      \
    X(open_v2) X(close) X(busy_timeout) X(exec) X(errmsg) X(errcode) X(system_errno)          \
    X(prepare_v2) X(bind_int64) X(bind_text64) X(bind_blob64) X(step) X(reset) X(finalize)    \
    X(column_int64) X(column_blob) X(column_bytes) X(changes) X(last_insert_rowid)
#define AS_POINTER(name) __typeof__(sqlite3_##name) *(name);
#define AS_ROW(name) {"sqlite3_" #name, &sqlite.name},

static struct { EACH_FUNCTION(AS_POINTER) } sqlite;
static const struct library_function functions[] = {EACH_FUNCTION(AS_ROW)};
// clang-format on

struct database {
    sqlite3 *handle;
    bool is_blank; // it has no tables yet
};

// ---- Statements.

static struct error *last_error(sqlite3 *handle)
{
    int code = sqlite.errcode(handle), cause = sqlite.system_errno(handle);
    if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        return error_new("%s: %s", sqlite.errmsg(handle), strerror(cause));
    return error_new("%s", sqlite.errmsg(handle));
}

static struct error *execute(struct database *db, const char *sql)
{
    return sqlite.exec(db->handle, sql, NULL, NULL, NULL) ? last_error(db->handle) : NULL;
}

// Values are only ever bound, and so never read as SQL. A zeroed statement is safe to close.
struct statement {
    sqlite3 *handle;
    sqlite3_stmt *compiled;
    int bound;
    bool has_failed; // to bind
};

static struct error *prepare(struct database *db, const char *sql, struct statement *statement)
{
    statement->handle = db->handle;
    int code = sqlite.prepare_v2(db->handle, sql, -1, &statement->compiled, NULL);
    return code ? last_error(db->handle) : NULL;
}

static void statement_close(struct statement *statement)
{
    sqlite.finalize(statement->compiled);
}

static void restart(struct statement *statement)
{
    sqlite.reset(statement->compiled);
    statement->bound = 0;
}

// These fill the next parameter. Bytes are borrowed.
static void bind_integer(struct statement *statement, int64_t number)
{
    statement->has_failed |= sqlite.bind_int64(statement->compiled, ++statement->bound, number);
}

static void bind_text(struct statement *statement, struct str text)
{
    statement->has_failed |= sqlite.bind_text64(statement->compiled, ++statement->bound, text.ptr,
                                                text.len, SQLITE_STATIC, SQLITE_UTF8);
}

static void bind_blob(struct statement *statement, const struct buffer *bytes)
{
    statement->has_failed |= sqlite.bind_blob64(statement->compiled, ++statement->bound,
                                                buffer_str(bytes).ptr, bytes->len, SQLITE_STATIC);
}

static struct error *step(struct statement *statement, bool *has_row)
{
    *has_row = false;
    if (statement->has_failed)
        return error_new("the run is too large for SQLite");
    int code = sqlite.step(statement->compiled);
    *has_row = code == SQLITE_ROW;
    return *has_row || code == SQLITE_DONE ? NULL : last_error(statement->handle);
}

// For a statement that gives no rows. It can then be bound again.
static struct error *perform(struct statement *statement)
{
    bool has_row;
    TRY(step(statement, &has_row));
    restart(statement);
    return NULL;
}

static int64_t integer_at(const struct statement *statement, int column)
{
    return sqlite.column_int64(statement->compiled, column);
}

// They last until the next step.
static struct str bytes_at(const struct statement *statement, int column)
{
    const char *bytes = sqlite.column_blob(statement->compiled, column);
    return bytes ? (struct str){bytes, (size_t)sqlite.column_bytes(statement->compiled, column)}
                 : STR("");
}

// Replaces `out` with the one column of the row that has this key.
static struct error *look_up(struct statement *statement, uint64_t key, const char *if_missing,
                             struct buffer *out)
{
    bool has_row;
    bind_integer(statement, (int64_t)key);
    TRY(step(statement, &has_row));
    out->len = 0;
    if (has_row)
        buffer_add(out, bytes_at(statement, 0));
    restart(statement); // which lets writers in
    return has_row ? NULL : error_new("%s", if_missing);
}

static struct error *begin(struct database *db)
{
    return execute(db, "BEGIN IMMEDIATE");
}

static struct error *commit_unless(struct database *db, struct error *err)
{
    err = err ?: execute(db, "COMMIT");
    if (err)
        error_free(execute(db, "ROLLBACK")); // SQLite may have done so itself
    return err;
}

// ---- Opening.

bool path_is_store(const char *path)
{
    char head[APPLICATION_ID_OFFSET + sizeof APPLICATION_ID] = {0};
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_read = pread(fd, head, sizeof head - 1, 0) > 0;
    close(fd);
    return is_read && !strcmp(head, "SQLite format 3") &&
           !strcmp(head + APPLICATION_ID_OFFSET, APPLICATION_ID);
}

// As in "host:8123/database". It is not repeated, since a password may stand before it.
static struct error *check_is_no_address(const char *path)
{
    AUTO_FREE char *start = memory_printf("%.*s", (int)strcspn(path, "/"), path);
    return strchr(path, '/') && strchr(start, ':') && access(start, F_OK) < 0
               ? error_new("a store's address must start with http:// or https://")
               : NULL;
}

// SQLite may write to another program's database just to open it, so it never sees one.
static struct error *sqlite_check(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 && errno == ENOENT)
        return check_is_no_address(path);
    if (access(path, R_OK) < 0)
        return error_from_errno("%s: can't open", path);
    if (!S_ISREG(status.st_mode) || (status.st_size && !path_is_store(path)))
        return error_new("%s: it is not a store of scorch's, and is left as it is", path);
    return NULL;
}

static struct error *check_version(struct database *db)
{
    CLEANUP(statement_close) struct statement query = {0};
    bool has_row;
    TRY(prepare(db, "SELECT * FROM pragma_user_version, pragma_schema_version", &query));
    TRY(step(&query, &has_row));
    db->is_blank = !integer_at(&query, 0) && !integer_at(&query, 1);
    return db->is_blank ? NULL : store_check_version(integer_at(&query, 0));
}

// Another process may have made them since the last look.
static struct error *make_tables(struct database *db)
{
    TRY(check_version(db));
    if (db->is_blank)
        TRY(execute(db, schema));
    db->is_blank = false;
    return NULL;
}

static struct error *sqlite_open(const char *where, enum store_access wanted, void **state)
{
    if (wanted != STORE_CREATE && access(where, F_OK) < 0)
        return error_new("there is no such store; 'scorch store add' makes one");
    TRY(library_load("libsqlite3.so.0", "install libsqlite3-0, or on Fedora sqlite-libs", functions,
                     COUNT_OF(functions)));
    struct database *db = *state = NEW(struct database, 1);
    // To SQLite, ":memory:" and "file:a" are no paths.
    AUTO_FREE char *path = memory_printf("%s%s", *where == '/' ? "" : "./", where);
    // A reader asks to write as well, in case it must undo what a killed writer began.
    int flags = SQLITE_OPEN_READWRITE | (wanted == STORE_CREATE ? SQLITE_OPEN_CREATE : 0);
    if (sqlite.open_v2(path, &db->handle, flags, NULL))
        return last_error(db->handle);
    sqlite.busy_timeout(db->handle, WAIT_FOR_LOCK_MS);
    TRY(check_version(db));
    if (!db->is_blank || wanted != STORE_CREATE)
        return NULL;
    TRY(begin(db));
    return commit_unless(db, make_tables(db));
}

static void sqlite_close(void *state)
{
    struct database *db = state;
    sqlite.close(db->handle);
    free(db);
}

// ---- Adding and removing.

// Names are most of the sums' size, so all runs share one table of them.
static struct error *share_names(struct database *db, struct str with_names, struct buffer *out)
{
    CLEANUP(intern_deinit) struct intern_table names = {0};
    CLEANUP(function_sums_deinit) function_sum_list sums = {0};
    TRY(function_sums_decode(with_names, &names, &sums));
    CLEANUP(statement_close) struct statement find = {0}, insert = {0};
    TRY(prepare(db, "SELECT id FROM names WHERE name = ?", &find));
    TRY(prepare(db, "INSERT INTO names (name) VALUES (?)", &insert));
    VEC_EACH (sum, &sums) {
        struct str name = intern_get(&names, sum->name);
        bool is_known;
        bind_text(&find, name);
        TRY(step(&find, &is_known));
        if (!is_known) {
            bind_text(&insert, name);
            TRY(perform(&insert));
        }
        sum->name =
            (uint32_t)(is_known ? integer_at(&find, 0) : sqlite.last_insert_rowid(db->handle));
        restart(&find);
    }
    function_sums_encode(&sums, NULL, out);
    return NULL;
}

static struct error *insert_run(struct database *db, const struct parcel *parcel,
                                struct tag_set tags, bool *is_new)
{
    CLEANUP(statement_close) struct statement run = {0}, tag = {0}, contents = {0};
    TRY(prepare(db,
                "INSERT INTO runs (id, date, facts) SELECT ?1, ?2, ?3"
                " WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1)",
                &run));
    bind_integer(&run, (int64_t)parcel->id);
    bind_integer(&run, parcel->date_ns);
    bind_blob(&run, &parcel->facts);
    TRY(perform(&run));
    *is_new = sqlite.changes(db->handle);
    if (!*is_new)
        return NULL;
    int64_t number = sqlite.last_insert_rowid(db->handle);

    TRY(prepare(db, "INSERT INTO tags VALUES (?, ?, ?)", &tag));
    for (size_t i = 0; i < tags.len; i++) {
        bind_text(&tag, tags.items[i].key);
        bind_text(&tag, tags.items[i].value);
        bind_integer(&tag, number);
        TRY(perform(&tag));
    }

    CLEANUP(buffer_deinit) struct buffer sums = {0};
    TRY(share_names(db, buffer_str(&parcel->functions), &sums));
    TRY(prepare(db, "INSERT INTO contents VALUES (?, ?, ?)", &contents));
    bind_integer(&contents, number);
    bind_blob(&contents, &sums);
    bind_blob(&contents, &parcel->profile);
    return perform(&contents);
}

static struct error *sqlite_add(void *db, const struct parcel *parcel, struct tag_set tags,
                                bool *is_new)
{
    TRY(begin(db));
    return commit_unless(db, insert_run(db, parcel, tags, is_new));
}

static struct error *delete_runs(struct database *db, const struct stored_runs *runs)
{
    CLEANUP(statement_close) struct statement row = {0}, contents = {0};
    TRY(prepare(db, "DELETE FROM runs WHERE number = ?", &row));
    TRY(prepare(db, "DELETE FROM contents WHERE run = ?", &contents));
    VEC_EACH (run, &runs->list) {
        bind_integer(&row, (int64_t)run->place->key);
        bind_integer(&contents, (int64_t)run->place->key);
        TRY(perform(&row));
        TRY(perform(&contents));
    }
    return execute(db, "DELETE FROM tags WHERE run NOT IN (SELECT number FROM runs)");
}

static struct error *sqlite_remove(void *db, const struct stored_runs *runs,
                                   struct warnings *warnings)
{
    if (!runs->list.len)
        return NULL;
    TRY(begin(db));
    return commit_unless(db, delete_runs(db, runs));
}

// ---- Reading.

// Its parameters are the two dates, the ids, and each term's key and value.
static void write_listing_sql(const struct store_query *query, struct buffer *sql)
{
    buffer_add_text(sql, "SELECT number, id, date, facts FROM runs WHERE date BETWEEN ? AND ?");
    for (size_t i = 0; i < query->ids.len; i++)
        buffer_add_text(sql, i ? ", ?" : " AND id IN (?");
    buffer_add_text(sql, query->ids.len ? ")" : "");
    const struct tag *terms = query->tags.items;
    for (size_t i = 0, value = 4 + query->ids.len; i < query->tags.len; i++, value += 2) {
        bool is_first = !i || !str_equal(terms[i - 1].key, terms[i].key);
        buffer_add_text(sql, is_first ? " AND number IN (SELECT run FROM tags WHERE " : " OR ");
        buffer_printf(sql, "key = ?%zu AND (value = ?%zu", value - 1, value);
        if (tag_abbreviates_commit(terms[i]))
            buffer_printf(sql, " OR value > ?%zu AND value < ?%zu || 'g' AND length(value) >= %d",
                          value, value, COMMIT_HASH_SIZE);
        bool is_last = i + 1 == query->tags.len || !str_equal(terms[i + 1].key, terms[i].key);
        buffer_add_text(sql, is_last ? "))" : ")");
    }
    buffer_add_text(sql, " ORDER BY number");
}

static struct error *sqlite_list(void *state, const struct store_query *query,
                                 struct stored_runs *runs)
{
    struct database *db = state;
    if (db->is_blank)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer sql = {0};
    write_listing_sql(query, &sql);
    CLEANUP(statement_close) struct statement rows = {0};
    TRY(prepare(db, buffer_c_str(&sql), &rows));
    bind_integer(&rows, query->since_ns);
    bind_integer(&rows, query->until_ns);
    VEC_EACH (id, &query->ids)
        bind_integer(&rows, (int64_t)*id);
    VEC_EACH (term, &query->tags) {
        bind_text(&rows, term->key);
        bind_text(&rows, term->value);
    }
    for (bool has_row;;) {
        TRY(step(&rows, &has_row));
        if (!has_row)
            return NULL;
        TRY(stored_runs_add(runs, (uint64_t)integer_at(&rows, 0), (uint64_t)integer_at(&rows, 1),
                            integer_at(&rows, 2), bytes_at(&rows, 3)));
    }
}

static struct error *sqlite_read_profile(void *db, const struct stored_place *place,
                                         struct buffer *out)
{
    CLEANUP(statement_close) struct statement find = {0};
    TRY(prepare(db, "SELECT profile FROM contents WHERE run = ?", &find));
    return look_up(&find, place->key, RUN_IS_GONE, out);
}

static struct error *sqlite_read_functions(void *db, const struct stored_run *runs, size_t count,
                                           struct intern_table *names,
                                           function_sums_consumer *consume, void *arg)
{
    CLEANUP(statement_close) struct statement find_sums = {0}, find_name = {0};
    TRY(prepare(db, "SELECT functions FROM contents WHERE run = ?", &find_sums));
    TRY(prepare(db, "SELECT name FROM names WHERE id = ?", &find_name));
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(function_sums_deinit) function_sum_list sums = {0};
    CLEANUP(intern_deinit) struct intern_table met = {0}; // the ids of the table `names`
    CLEANUP(id_list_deinit) id_list own_ids = {0};        // the caller's, in that order
    for (size_t run = 0; run < count; run++) {
        TRY(look_up(&find_sums, runs[run].place->key, RUN_IS_GONE, &bytes));
        TRY(function_sums_decode(buffer_str(&bytes), NULL, &sums));
        VEC_EACH (sum, &sums) {
            uint32_t place = intern_add_array(&met, &sum->name, 1, sizeof sum->name) - 1;
            if (place >= own_ids.len) {
                TRY(look_up(&find_name, sum->name, "a function's name is missing", &bytes));
                VEC_PUSH(&own_ids, intern_add(names, buffer_str(&bytes)));
            }
            sum->name = own_ids.items[place];
        }
        TRY(consume(arg, run, sums.items, sums.len));
    }
    return NULL;
}

const struct engine engine_sqlite = {
    .check = sqlite_check,
    .open = sqlite_open,
    .close = sqlite_close,
    .add = sqlite_add,
    .list = sqlite_list,
    .remove = sqlite_remove,
    .read_profile = sqlite_read_profile,
    .read_functions = sqlite_read_functions,
};
