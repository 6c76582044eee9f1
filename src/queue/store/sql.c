#include "src/queue/store/sql.h"

#include "src/base/error.h"

#define DAMAGE_ADVICE "it is left as it is; restore it, or move it away to start an empty queue"

void sql_fail(struct store *store)
{
    if (store->failure)
        return;
    int code = sqlite3_errcode(store->db) & 0xff;
    const char *message = sqlite3_errmsg(store->db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        store_mark_damaged(store, message);
    else if (code == SQLITE_IOERR && sqlite3_system_errno(store->db))
        error_set(&store->failure, "%s: %s", store->path, g_strerror(sqlite3_system_errno(store->db)));
    else
        error_set(&store->failure, "%s: %s", store->path, message);
}

void store_mark_damaged(struct store *store, const char *how)
{
    if (!store->damage)
        store->damage = g_strdup_printf("%s is damaged (%s); " DAMAGE_ADVICE, store->path, how);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!store->failure)
        error_set(&store->failure, "%s", store->damage);
}

static sqlite3_stmt *prepare(struct store *store, const char *text)
{
    sqlite3_stmt *query = g_hash_table_lookup(store->statements, text);
    if (query)
        return query;
    if (sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT, &query, NULL) == SQLITE_OK)
        g_hash_table_insert(store->statements, (void *)text, query);
    else
        sql_fail(store);
    return query;
}

static int bind_blob(sqlite3_stmt *query, int index, GBytes *blob)
{
    if (!blob)
        return sqlite3_bind_null(query, index);
    gsize size;
    const void *data = g_bytes_get_data(blob, &size);
    return sqlite3_bind_blob64(query, index, size ? data : "", size, SQLITE_STATIC);
}

sqlite3_stmt *sql_query(struct store *store, const char *text, const char *types, ...)
{
    sqlite3_stmt *query = store->failure ? NULL : prepare(store, text);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; query && types[i]; i++) {
        int result = types[i] == 'i'   ? sqlite3_bind_int(query, i + 1, va_arg(arguments, int))
                     : types[i] == 'I' ? sqlite3_bind_int64(query, i + 1, va_arg(arguments, int64_t))
                     : types[i] == 'b'
                         ? bind_blob(query, i + 1, va_arg(arguments, GBytes *))
                         : sqlite3_bind_text(query, i + 1, va_arg(arguments, char *), -1, SQLITE_STATIC);
        if (result != SQLITE_OK)
            sql_fail(store);
    }
    va_end(arguments);
    return query;
}

bool sql_next(struct store *store, sqlite3_stmt *query)
{
    if (query && store->damage && !sqlite3_stmt_readonly(query))
        store_mark_damaged(store, NULL);
    int result = store->failure ? SQLITE_DONE : sqlite3_step(query);
    if (result == SQLITE_ROW)
        return true;
    if (result != SQLITE_DONE)
        sql_fail(store);
    sqlite3_reset(query);
    return false;
}

int64_t sql_finish(struct store *store, sqlite3_stmt *query)
{
    int64_t value = sql_next(store, query) ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_reset(query);
    return value;
}

char *sql_text(sqlite3_stmt *query, int column)
{
    return g_strdup((const char *)sqlite3_column_text(query, column));
}

GBytes *sql_blob(sqlite3_stmt *query, int column)
{
    if (sqlite3_column_type(query, column) == SQLITE_NULL)
        return NULL;
    const void *data = sqlite3_column_blob(query, column);
    return g_bytes_new(data, (size_t)sqlite3_column_bytes(query, column));
}

json_t *sql_json(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

void store_begin(struct store *store)
{
    sql_run(store, "BEGIN", "");
    store->unfinished_at_begin = store->unfinished;
}

void store_rollback(struct store *store, GError **error)
{
    if (store->failure) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&store->failure));
    }
    store->unfinished = store->unfinished_at_begin;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

bool store_commit(struct store *store, GError **error)
{
    sql_run(store, "COMMIT", "");
    if (!store->failure)
        return true;
    store_rollback(store, error);
    /* On a full disk, this lets the next commit reuse the log's space instead of growing it. */
    if (!store->damage)
        sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    return false;
}
