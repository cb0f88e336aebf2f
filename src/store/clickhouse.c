// The store in ClickHouse, on one server or spread over the shards of a cluster.
//
// ClickHouse has no transactions, and a repeated insert repeats its rows. So each *attempt* to add
// a run has a random number, which all its rows carry, and its row in `runs` is written last.
// Readers go only by that table, and take one attempt for each run. A run is removed by one more
// row there.
//
// The SQL keeps to what both version 18.16 and today's understand.

#include <ctype.h>
#include <strings.h>
#include <sys/random.h>

#include "store/coding.h"
#include "store/http.h"
#include "store/replies.h"

// Without the first, an error can come after half an answer and a status of 200. The next two keep
// a dead shard from being passed over, whatever the server's own defaults.
#define SETTINGS "?wait_end_of_query=1&insert_distributed_sync=1&skip_unavailable_shards=0"

#define VERSION_PREFIX \
    "scorch_version_" // of an empty view, so that one look at the names tells all
#define CLUSTER_SUFFIX "_all"

// Among the tags of each run that was added through a cluster. No query matches it: it has no "=".
#define SHARDED_TAG "sharded"

// A query's text may have 256 KiB.
enum { NUMBERS_IN_QUERY = 8000, RUNS_IN_REPLY = 500, PROFILES_IN_REPLY = 32 };

// `runs` comes last, so its table for the cluster shows that all the others are there.
enum table { PIECES, SAMPLES, CONTENTS, RUNS, TABLE_COUNT };

static const struct {
    const char *name, *columns, *engine, *shard_key;
} tables[TABLE_COUNT] = {
    [PIECES] = {"scorch_pieces", "hash UInt64, piece String",
                "ReplacingMergeTree ORDER BY hash SETTINGS index_granularity = 256", "hash"},
    [SAMPLES] = {"scorch_samples",
                 "day Date, id UInt64, attempt UInt64, stack UInt64, amounts Array(Int64)",
                 "MergeTree PARTITION BY toYYYYMM(day) ORDER BY attempt", "id"},
    [CONTENTS] = {"scorch_contents",
                  "day Date, id UInt64, attempt UInt64, functions String, profile String",
                  "MergeTree PARTITION BY toYYYYMM(day) ORDER BY attempt "
                  "SETTINGS index_granularity = 4",
                  "id"},
    [RUNS] = {"scorch_runs",
              "id UInt64, attempt UInt64, is_removed UInt8, date Int64, tags Array(String), "
              "added Int64, facts String, shape String, magnitude Float64, samples_lost Int64",
              "ReplacingMergeTree(is_removed) ORDER BY (id, attempt)", "id"},
};

struct server {
    struct http *http;
    char *database;
    bool is_cluster;
    struct buffer sql, reply; // the first is being written, and may have rows after it

    // A query costs more than a profile does, so those that follow are fetched with it.
    struct {
        struct buffer reply;
        size_t count;
        uint64_t attempts[PROFILES_IN_REPLY];
        struct str profiles[PROFILES_IN_REPLY];
    } ahead;
};

// ---- Writing and sending SQL.

static void add_local_table(struct server *server, enum table table)
{
    buffer_printf(&server->sql, "`%s`.%s", server->database, tables[table].name);
}

// Adds `before`, the table that reaches all shards, and `after`.
static void add_table(struct server *server, const char *before, enum table table,
                      const char *after)
{
    buffer_add_text(&server->sql, before);
    add_local_table(server, table);
    buffer_printf(&server->sql, "%s%s", server->is_cluster ? CLUSTER_SUFFIX : "", after);
}

// The only way in which users' text gets into SQL.
static void add_literal(struct buffer *sql, struct str text)
{
    buffer_add_char(sql, '\'');
    for (size_t i = 0; i < text.len; i++)
        if (isalnum((unsigned char)text.ptr[i]))
            buffer_add_char(sql, text.ptr[i]);
        else
            buffer_printf(sql, "\\x%02X", (unsigned char)text.ptr[i]);
    buffer_add_char(sql, '\'');
}

static void add_numbers(struct buffer *sql, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%c%" PRIu64, i ? ',' : '(', numbers[i]);
    buffer_add_char(sql, ')');
}

static struct error *send_sql(struct server *server)
{
    struct error *err = http_post(server->http, buffer_str(&server->sql), &server->reply);
    server->sql.len = 0;
    return err;
}

// The reply lasts until the next query.
static struct error *send_query(struct server *server, struct str *reply)
{
    buffer_add_text(&server->sql, " FORMAT RowBinary");
    TRY(send_sql(server));
    *reply = buffer_str(&server->reply);
    return NULL;
}

// The caller adds the rows, with their columns in the table's order, and sends them.
static struct buffer *begin_insert(struct server *server, enum table table)
{
    add_table(server, "INSERT INTO ", table, " FORMAT RowBinary\n");
    return &server->sql;
}

// ---- Opening.

// Gives a version of 0 if there is no store.
static struct error *look_at_tables(struct server *server, int64_t *version)
{
    buffer_add_text(&server->sql, "SELECT name FROM system.tables WHERE database = ");
    add_literal(&server->sql, str_of(server->database));
    struct str reply;
    TRY(send_query(server, &reply));
    *version = 0;
    struct cursor in = cursor_of(reply);
    while (cursor_left(&in)) {
        struct str name = take_text(&in);
        int64_t number;
        if (str_starts_with(name, VERSION_PREFIX) &&
            number_parse_int(str_skip(name, strlen(VERSION_PREFIX)), &number))
            *version = MAX(*version, number);
        server->is_cluster |= str_is(name, "scorch_runs" CLUSTER_SUFFIX);
    }
    return in.failed ? error_new("the reply is not that of ClickHouse") : NULL;
}

static struct error *make_tables(struct server *server)
{
    buffer_printf(&server->sql, "CREATE DATABASE IF NOT EXISTS `%s`", server->database);
    TRY(send_sql(server));
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        buffer_add_text(&server->sql, "CREATE TABLE IF NOT EXISTS ");
        add_local_table(server, table);
        buffer_printf(&server->sql, " (%s) ENGINE = %s", tables[table].columns,
                      tables[table].engine);
        TRY(send_sql(server));
    }
    buffer_printf(&server->sql, "CREATE VIEW IF NOT EXISTS `%s`." VERSION_PREFIX "%d AS SELECT 1",
                  server->database, STORE_SCHEMA_VERSION);
    return send_sql(server);
}

// A shard that never joined its cluster still gets a part of the runs that the others add.
static struct error *check_is_whole(struct server *server)
{
    add_table(server, "SELECT 1 FROM ", RUNS, " WHERE has(tags, '" SHARDED_TAG "') LIMIT 1");
    struct str reply;
    TRY(send_query(server, &reply));
    return reply.len ? error_new("this server holds only one shard of a cluster's runs; run "
                                 "'scorch store init' against it, and name the cluster")
                     : NULL;
}

static struct str database_in(const char *where)
{
    struct str address = str_of(where);
    return str_base_name(str_drop_last(address, str_ends_with(address, "/")));
}

// These messages don't repeat the address, which may hold a password.
static struct error *clickhouse_check(const char *where)
{
    if (strncasecmp(where, "http://", 7) != 0 && strncasecmp(where, "https://", 8) != 0)
        return error_new("a store is a file, or ClickHouse at http[s]://HOST:PORT/DATABASE");
    if (strpbrk(where, "@?#"))
        return error_new("a store's address may hold no user, password or parameters; set "
                         "%s_USER, and %s_PASSWORD or %s_PASSWORD_FILE",
                         STORE_VARIABLE, STORE_VARIABLE, STORE_VARIABLE);
    struct str name = database_in(where);
    bool is_plain = name.len && !str_ends_with(str_between(where, name.ptr), "://");
    for (size_t i = 0; i < name.len; i++)
        is_plain &= isalnum((unsigned char)name.ptr[i]) || strchr("_-", name.ptr[i]);
    return is_plain ? NULL
                    : error_new("a store's address must end in /DATABASE, a name of letters, "
                                "digits, _ and -");
}

static struct error *clickhouse_open(const char *where, enum store_access access, void **state)
{
    struct str database = database_in(where), address = str_between(where, database.ptr);
    struct server *server = *state = NEW(struct server, 1);
    server->database = memory_printf("%.*s", STR_ARGS(database));
    AUTO_FREE char *url = memory_printf("%.*s" SETTINGS, STR_ARGS(address));
    TRY(http_open(url, &server->http));
    int64_t version;
    TRY(look_at_tables(server, &version));
    if (version) {
        TRY(store_check_version(version));
        return access == STORE_READ && !server->is_cluster ? check_is_whole(server) : NULL;
    }
    return access == STORE_CREATE
               ? make_tables(server)
               : error_new("there is no store in this database; 'scorch store init' makes one");
}

static void clickhouse_close(void *state)
{
    struct server *server = state;
    http_close(server->http);
    free(server->database);
    buffer_deinit(&server->sql);
    buffer_deinit(&server->reply);
    buffer_deinit(&server->ahead.reply);
    free(server);
}

static struct error *clickhouse_join_cluster(void *state, const char *cluster)
{
    struct server *server = state;
    buffer_add_text(&server->sql, "SELECT replica_num > 1 FROM system.clusters WHERE cluster = ");
    add_literal(&server->sql, str_of(cluster));
    struct str reply;
    TRY(send_query(server, &reply));
    if (!reply.len)
        return error_new("the server knows no cluster '%s'; see its remote_servers", cluster);
    // A run could be written to one replica and looked for in another.
    if (str_find_char(reply, 1))
        return error_new("the cluster '%s' has replicas, but a store's tables are not replicated; "
                         "name a cluster with one server for each shard",
                         cluster);
    server->is_cluster = true;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        add_table(server, "CREATE TABLE IF NOT EXISTS ", table, "");
        buffer_printf(&server->sql, " (%s) ENGINE = Distributed(", tables[table].columns);
        add_literal(&server->sql, str_of(cluster));
        buffer_printf(&server->sql, ", '%s', '%s', %s)", server->database, tables[table].name,
                      tables[table].shard_key);
        TRY(send_sql(server));
    }
    return NULL;
}

// ---- Choosing runs.

static void add_term(struct buffer *sql, struct tag term)
{
    AUTO_FREE char *tag = memory_printf("%.*s=%.*s", STR_ARGS(term.key), STR_ARGS(term.value));
    buffer_add_text(sql, "has(tags, ");
    add_literal(sql, str_of(tag));
    buffer_add_char(sql, ')');
    if (!tag_abbreviates_commit(term))
        return;
    buffer_printf(sql, " OR arrayExists(tag -> length(tag) >= %zu AND position(tag, ",
                  strlen(TAG_COMMIT "=") + COMMIT_HASH_SIZE);
    add_literal(sql, str_of(tag));
    buffer_add_text(sql, ") = 1, tags)");
}

static void add_conditions(struct buffer *sql, const struct store_query *query)
{
    buffer_printf(sql, " WHERE date >= %" PRId64 " AND date <= %" PRId64,
                  MAX(query->since_ns, -INT64_MAX), query->until_ns);
    if (query->ids.len) {
        buffer_add_text(sql, " AND id IN ");
        add_numbers(sql, query->ids.items, query->ids.len);
    }
    const struct tag *terms = query->tags.items;
    for (size_t i = 0; i < query->tags.len; i++) {
        bool is_first = !i || !str_equal(terms[i - 1].key, terms[i].key);
        buffer_add_text(sql, !is_first ? " OR " : i ? ") AND (" : " AND (");
        add_term(sql, terms[i]);
    }
    buffer_add_text(sql, query->tags.len ? ")" : "");
}

// Adds a query with a row for each run, oldest first: its id, attempt, run_added and `columns`.
static void add_runs(struct server *server, const struct store_query *query, const char *columns)
{
    buffer_printf(&server->sql, "SELECT id, attempt, max(added) AS run_added, %s", columns);
    add_table(server, " FROM ", RUNS, "");
    add_conditions(&server->sql, query);
    buffer_add_text(&server->sql, " GROUP BY id, attempt HAVING max(is_removed) = 0"
                                  " ORDER BY run_added, attempt LIMIT 1 BY id");
}

static struct error *clickhouse_list(void *state, const struct store_query *query,
                                     struct stored_runs *runs)
{
    struct server *server = state;
    buffer_add_text(&server->sql, "SELECT attempt, id, run_date, run_facts FROM (");
    add_runs(server, query, "any(date) AS run_date, any(facts) AS run_facts");
    buffer_add_text(&server->sql, ") ORDER BY run_added, attempt");
    struct str reply;
    TRY(send_query(server, &reply));
    return reply_read_runs(reply, runs);
}

static struct error *clickhouse_list_sums(void *state, const struct store_query *query,
                                          struct stored_runs *runs)
{
    struct server *server = state;
    buffer_add_text(&server->sql, "SELECT run_shape, sum(run_magnitude), sum(run_lost) FROM (");
    add_runs(server, query,
             "any(shape) AS run_shape, any(magnitude) AS run_magnitude, "
             "any(samples_lost) AS run_lost");
    buffer_add_text(&server->sql, ") GROUP BY run_shape ORDER BY min(run_added)");
    struct str reply;
    TRY(send_query(server, &reply));
    return reply_read_shapes(reply, query, runs);
}

// ---- Adding and removing.

// Asks for a column of as many pieces as fit, from `first` on.
static struct error *query_pieces(struct server *server, const char *column,
                                  const struct pieces *pieces, size_t first, size_t end,
                                  struct str *reply)
{
    size_t count = MIN(end - first, (size_t)NUMBERS_IN_QUERY);
    AUTO_FREE uint64_t *hashes = NEW(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        hashes[i] = pieces_hash_at(pieces, first + i);
    buffer_printf(&server->sql, "SELECT %s", column);
    add_table(server, " FROM ", PIECES, " WHERE hash IN ");
    add_numbers(&server->sql, hashes, count);
    return send_query(server, reply);
}

static struct error *insert_new_pieces(struct server *server, const struct pieces *pieces)
{
    size_t count = pieces->bytes.len, new_count = 0;
    AUTO_FREE bool *is_known = NEW(bool, count);
    for (size_t first = 0; first < count; first += NUMBERS_IN_QUERY) {
        struct str reply;
        TRY(query_pieces(server, "hash", pieces, first, count, &reply));
        TRY(reply_read_hashes(reply, pieces, is_known));
    }
    for (size_t i = 0; i < count; i++) {
        if (is_known[i])
            continue;
        if (!new_count++)
            begin_insert(server, PIECES);
        put_u64(&server->sql, pieces_hash_at(pieces, i));
        put_text(&server->sql, pieces->bytes.items[i]);
    }
    return new_count ? send_sql(server) : NULL;
}

static void put_owner(struct buffer *out, const struct parcel *parcel, uint64_t attempt)
{
    enum { LAST_DAY = 49000 }; // in 2104; the old type Date ends soon after
    int64_t day = parcel->date_ns / (86400 * SECOND_NS);
    put_fixed(out, (uint64_t)MIN(MAX(day, 0), LAST_DAY), 2);
    put_u64(out, parcel->id);
    put_u64(out, attempt);
}

static struct error *insert_contents(struct server *server, const struct parcel *parcel,
                                     const struct rows *rows, uint64_t attempt)
{
    struct buffer *out = begin_insert(server, CONTENTS);
    put_owner(out, parcel, attempt);
    put_text(out, buffer_str(&parcel->functions));
    put_text(out, buffer_str(&parcel->profile));
    TRY(send_sql(server));
    if (!rows->stacks.len)
        return NULL;
    begin_insert(server, SAMPLES);
    const uint64_t *amount = rows->amounts.items;
    VEC_EACH (stack, &rows->stacks) {
        put_owner(out, parcel, attempt);
        put_u64(out, *stack);
        buffer_add_varint(out, rows->metric_count);
        for (size_t i = 0; i < rows->metric_count; i++)
            put_u64(out, *amount++);
    }
    return send_sql(server);
}

static struct error *insert_run(struct server *server, const struct parcel *parcel,
                                struct tag_set tags, const struct rows *rows, uint64_t attempt)
{
    struct buffer *out = begin_insert(server, RUNS);
    put_u64(out, parcel->id);
    put_u64(out, attempt);
    put_fixed(out, false, 1);
    put_u64(out, (uint64_t)parcel->date_ns);
    buffer_add_varint(out, tags.len + server->is_cluster);
    if (server->is_cluster)
        put_text(out, STR(SHARDED_TAG));
    for (const struct tag *tag = tags.items; tag < tags.items + tags.len; tag++) {
        AUTO_FREE char *text = memory_printf("%s=%s", tag->key.ptr, tag->value.ptr);
        put_text(out, str_of(text));
    }
    put_u64(out, (uint64_t)date_now_ns());
    put_text(out, buffer_str(&parcel->facts));
    put_text(out, buffer_str(&rows->shape));
    put_double(out, rows->magnitude);
    put_u64(out, (uint64_t)rows->samples_lost);
    return send_sql(server);
}

static struct error *clickhouse_add(void *state, const struct parcel *parcel, struct tag_set tags,
                                    bool *is_new)
{
    struct server *server = state;
    add_table(server, "SELECT attempt FROM ", RUNS, " WHERE id = ");
    buffer_printf(&server->sql, "%" PRIu64 " GROUP BY attempt HAVING max(is_removed) = 0",
                  parcel->id);
    struct str reply;
    TRY(send_query(server, &reply));
    *is_new = !reply.len;
    if (!*is_new)
        return NULL;
    uint64_t attempt;
    if (getrandom(&attempt, sizeof attempt, 0) < 0)
        return error_from_errno("can't get a random number");
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(rows_from_profile(buffer_str(&parcel->profile), &rows));
    TRY(insert_new_pieces(server, &rows.pieces));
    TRY(insert_contents(server, parcel, &rows, attempt));
    return insert_run(server, parcel, tags, &rows, attempt);
}

// Asks for the removed attempts that still take space, here or on any shard. Once a
// cluster has grown, the row that removes a run may be on another shard than the run.
static struct error *query_unfreed(struct server *server, bool is_local, struct str *reply)
{
    buffer_add_text(&server->sql, "SELECT DISTINCT attempt FROM ");
    add_local_table(server, CONTENTS);
    buffer_add_text(&server->sql, server->is_cluster && !is_local ? CLUSTER_SUFFIX : "");
    add_table(server, " WHERE attempt GLOBAL IN (SELECT attempt FROM ", RUNS, " WHERE is_removed)");
    return send_query(server, reply);
}

// It goes on in the background, and on this server alone: only ZooKeeper could pass it on.
static struct error *free_removed_rows(struct server *server, struct warnings *warnings)
{
    struct str reply;
    TRY(query_unfreed(server, false, &reply));
    size_t anywhere = reply.len / sizeof(uint64_t);
    TRY(query_unfreed(server, true, &reply));
    size_t here = reply.len / sizeof(uint64_t);
    AUTO_FREE uint64_t *attempts = NEW(uint64_t, here);
    struct cursor in = cursor_of(reply);
    for (size_t i = 0; i < here; i++)
        attempts[i] = cursor_u64le(&in);
    for (size_t first = 0; first < here; first += NUMBERS_IN_QUERY)
        for (enum table table = SAMPLES; table <= CONTENTS; table++) {
            buffer_add_text(&server->sql, "ALTER TABLE ");
            add_local_table(server, table);
            buffer_add_text(&server->sql, " DELETE WHERE attempt IN ");
            add_numbers(&server->sql, attempts + first,
                        MIN(here - first, (size_t)NUMBERS_IN_QUERY));
            TRY(send_sql(server));
        }
    if (server->is_cluster && anywhere > here)
        warnings_add(warnings, WARNING_NOTE,
                     "other servers still hold the space of %zu removed run%s; to free it, repeat "
                     "this against each",
                     anywhere - here, number_plural(anywhere - here));
    return NULL;
}

static struct error *clickhouse_remove(void *state, const struct stored_runs *runs,
                                       struct warnings *warnings)
{
    struct server *server = state;
    AUTO_FREE uint64_t *ids = NEW(uint64_t, runs->list.len);
    for (size_t i = 0; i < runs->list.len; i++)
        ids[i] = runs->list.items[i].id;
    for (size_t first = 0; first < runs->list.len; first += NUMBERS_IN_QUERY) {
        add_table(server, "INSERT INTO ", RUNS, " (id, attempt, is_removed, date, tags)");
        add_table(server, " SELECT id, attempt, 1, date, tags FROM ", RUNS, " WHERE id IN ");
        add_numbers(&server->sql, ids + first,
                    MIN(runs->list.len - first, (size_t)NUMBERS_IN_QUERY));
        TRY(send_sql(server));
    }
    return error_at("the runs are removed, but their space is not freed",
                    free_removed_rows(server, warnings));
}

// ---- Reading.

// The blobs last until the next query.
static struct error *read_contents(struct server *server, const char *column,
                                   const uint64_t *attempts, size_t count, struct str *blobs)
{
    buffer_printf(&server->sql, "SELECT attempt, %s", column);
    add_table(server, " FROM ", CONTENTS, " WHERE attempt IN ");
    add_numbers(&server->sql, attempts, count);
    struct str reply;
    TRY(send_query(server, &reply));
    return reply_read_blobs(reply, attempts, count, blobs);
}

static struct error *read_pieces(struct server *server, struct pieces *pieces, size_t first)
{
    for (size_t end = pieces->bytes.len; first < end; first += NUMBERS_IN_QUERY) {
        struct str reply;
        TRY(query_pieces(server, "piece", pieces, first, end, &reply));
        TRY(reply_read_pieces(reply, pieces));
    }
    return NULL;
}

static struct error *read_sum(struct server *server, const struct stored_place *place,
                              struct buffer *out)
{
    add_table(server, "SELECT stack, sumForEach(amounts) FROM ", SAMPLES,
              " WHERE attempt GLOBAL IN (SELECT attempt FROM (");
    add_runs(server, place->query, "any(shape) AS run_shape");
    buffer_add_text(&server->sql, ") WHERE run_shape = ");
    add_literal(&server->sql, place->shape);
    buffer_add_text(&server->sql, ") GROUP BY stack ORDER BY stack");
    struct str reply;
    TRY(send_query(server, &reply));
    CLEANUP(rows_deinit) struct rows rows = {.samples_lost = place->samples_lost};
    buffer_add(&rows.shape, place->shape);
    TRY(reply_read_sums(reply, &rows));
    TRY(read_pieces(server, &rows.pieces, 0));
    size_t stack_count = rows.pieces.bytes.len;
    pieces_want_locations(&rows.pieces);
    TRY(read_pieces(server, &rows.pieces, stack_count));
    return rows_to_profile(&rows, out);
}

static struct error *read_ahead(struct server *server, const struct stored_place *place)
{
    size_t count = server->ahead.count = 0;
    for (; place && count < PROFILES_IN_REPLY; place = place->next)
        server->ahead.attempts[count++] = place->key;
    TRY(read_contents(server, "profile", server->ahead.attempts, count, server->ahead.profiles));
    buffer_deinit(&server->ahead.reply);
    server->ahead.reply = server->reply;
    server->ahead.count = count;
    server->reply = (struct buffer){0};
    return NULL;
}

static struct error *clickhouse_read_profile(void *state, const struct stored_place *place,
                                             struct buffer *out)
{
    struct server *server = state;
    if (place->query)
        return read_sum(server, place, out);
    size_t at = server->ahead.count;
    for (size_t i = 0; i < server->ahead.count; i++)
        if (server->ahead.attempts[i] == place->key)
            at = i;
    if (at == server->ahead.count) {
        TRY(read_ahead(server, place));
        at = 0;
    }
    buffer_add(out, server->ahead.profiles[at]);
    return NULL;
}

static struct error *clickhouse_read_functions(void *server, const struct stored_run *runs,
                                               size_t count, struct intern_table *names,
                                               function_sums_consumer *consume, void *arg)
{
    CLEANUP(function_sums_deinit) function_sum_list sums = {0};
    uint64_t attempts[RUNS_IN_REPLY];
    struct str blobs[RUNS_IN_REPLY];
    for (size_t first = 0; first < count; first += RUNS_IN_REPLY) {
        size_t batch = MIN(count - first, (size_t)RUNS_IN_REPLY);
        for (size_t i = 0; i < batch; i++)
            attempts[i] = runs[first + i].place->key;
        TRY(read_contents(server, "functions", attempts, batch, blobs));
        for (size_t i = 0; i < batch; i++) {
            TRY(function_sums_decode(blobs[i], names, &sums));
            TRY(consume(arg, first + i, sums.items, sums.len));
        }
    }
    return NULL;
}

const struct engine engine_clickhouse = {
    .check = clickhouse_check,
    .open = clickhouse_open,
    .close = clickhouse_close,
    .join_cluster = clickhouse_join_cluster,
    .add = clickhouse_add,
    .list = clickhouse_list,
    .remove = clickhouse_remove,
    .read_profile = clickhouse_read_profile,
    .read_functions = clickhouse_read_functions,
    .list_sums = clickhouse_list_sums,
};
