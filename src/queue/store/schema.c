/* Making, checking and opening the database. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/queue/store/sql.h"

#define APPLICATION_ID 0x79617771 /* "yawq" */

/* Step N takes format N to format N + 1. A step that has been released never changes. */
static const char *const steps[STORE_FORMAT] = {
    "CREATE TABLE environments (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, entries BLOB NOT NULL);"
    "CREATE TABLE submissions (id INTEGER PRIMARY KEY, environment INTEGER NOT NULL, spec TEXT NOT NULL,"
    " script BLOB);"
    "CREATE INDEX submissions_by_environment ON submissions (environment);"
    "CREATE TABLE dependencies (submission INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,"
    " must_complete INTEGER NOT NULL, PRIMARY KEY (submission, first, last, must_complete)) WITHOUT ROWID;"
    "CREATE INDEX dependencies_by_last ON dependencies (last);"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, submission INTEGER NOT NULL,"
    " array_index INTEGER NOT NULL, array_limit INTEGER NOT NULL, label TEXT NOT NULL, backend TEXT NOT NULL,"
    " cores INTEGER NOT NULL, priority INTEGER NOT NULL, state INTEGER NOT NULL, outcome TEXT, note TEXT,"
    " held INTEGER NOT NULL, cancelling INTEGER NOT NULL, attempt INTEGER NOT NULL,"
    " earlier_attempts INTEGER NOT NULL, not_before INTEGER NOT NULL, submitted INTEGER NOT NULL,"
    " started INTEGER NOT NULL, ended INTEGER NOT NULL);"
    "CREATE INDEX jobs_unfinished ON jobs (id) WHERE state < 2;"
    "CREATE INDEX jobs_waiting ON jobs (priority DESC, id) WHERE state = 0 AND held = 0;"
    "CREATE TABLE attempts (job INTEGER NOT NULL, number INTEGER NOT NULL, backend TEXT NOT NULL,"
    " host TEXT NOT NULL, boot TEXT NOT NULL, cpus TEXT NOT NULL, output TEXT NOT NULL, error TEXT,"
    " started INTEGER NOT NULL, result TEXT, PRIMARY KEY (job, number));"
    "CREATE TABLE replies (token TEXT PRIMARY KEY, time INTEGER NOT NULL, reply TEXT NOT NULL)"
    " WITHOUT ROWID;",

    "ALTER TABLE dependencies ADD COLUMN purged_failure INTEGER NOT NULL DEFAULT 0;"
    "DROP INDEX jobs_waiting;"
    "CREATE INDEX jobs_waiting ON jobs (backend, priority DESC, id) WHERE state = 0 AND held = 0;",

    "ALTER TABLE submissions ADD COLUMN inputs TEXT;"
    "CREATE INDEX submissions_with_inputs ON submissions (inputs) WHERE inputs NOT NULL;"
    "CREATE TABLE nodes (name TEXT PRIMARY KEY, key TEXT NOT NULL, access TEXT NOT NULL,"
    " cores_limit INTEGER NOT NULL, mode INTEGER NOT NULL, quarantine TEXT, stalls TEXT,"
    " added INTEGER NOT NULL, cores INTEGER NOT NULL, trouble TEXT, trouble_since INTEGER NOT NULL)"
    " WITHOUT ROWID;",

    "CREATE TABLE fleet (id INTEGER PRIMARY KEY, books TEXT NOT NULL);",

    "ALTER TABLE jobs ADD COLUMN engine TEXT;"
    "ALTER TABLE jobs ADD COLUMN platforms TEXT;"
    "ALTER TABLE jobs ADD COLUMN announced INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE webhooks (id INTEGER PRIMARY KEY, job INTEGER NOT NULL, status INTEGER NOT NULL,"
    " url TEXT NOT NULL, most_at_once INTEGER NOT NULL, tries INTEGER NOT NULL, due INTEGER);"
    "CREATE INDEX webhooks_by_job ON webhooks (job);"
    "CREATE INDEX webhooks_due ON webhooks (due) WHERE due NOT NULL;",

    "ALTER TABLE jobs ADD COLUMN blocked INTEGER NOT NULL DEFAULT 0;"
    "DROP INDEX jobs_waiting;"
    "CREATE INDEX jobs_waiting ON jobs (backend, priority DESC, id)"
    " WHERE state = 0 AND held = 0 AND blocked = 0;"
    "CREATE TABLE blockers (submission INTEGER PRIMARY KEY, job INTEGER NOT NULL);"
    "CREATE INDEX blockers_by_job ON blockers (job);"
    "ALTER TABLE dependencies ADD COLUMN settled INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX dependencies_by_length ON dependencies (length(last - first), last)"
    " WHERE must_complete AND NOT settled;",

    "CREATE TABLE end_hooks (id INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT NOT NULL, environment "
    "BLOB NOT NULL);",
};

static void execute(struct store *store, const char *text)
{
    if (!store->failure && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        sql_fail(store);
}

static void finalize(void *query)
{
    sqlite3_finalize(query);
}

static struct store *store_connect(const char *path, int flags)
{
    struct store *store = g_new0(struct store, 1);
    store->path = g_strdup(path);
    store->unfinished = -1;
    store->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, NULL))
        sql_fail(store);
    sqlite3_busy_timeout(store->db, 2000);
    /* Alone with the file, SQLite needs no shared memory, which fails on NFS and on a full disk. */
    execute(store, "PRAGMA locking_mode = EXCLUSIVE");
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_free(store->damage);
    g_free(store->path);
    g_free(store);
}

static bool upgrade(struct store *store, int64_t format, GError **error)
{
    store_begin(store);
    for (; format < STORE_FORMAT; format++) {
        g_autofree char *stamp = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
                                                 APPLICATION_ID, format + 1);
        execute(store, steps[format]);
        execute(store, stamp);
    }
    return store_commit(store, error);
}

/* The state folder itself may be as new as the database. */
static void sync_folders_above(const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        slash[1] = '\0';
        disk_sync(folder, NULL);
    }
}

/* It gets its name only once it is whole, so that an empty file there is always damage. */
static bool create(const char *path, GError **error)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    if (access(log, F_OK) == 0)
        return error_set(error, "%s is missing, but its log %s is there; restore the one or remove the other",
                         path, log);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    unlink(draft);
    struct store *store = store_connect(draft, SQLITE_OPEN_CREATE);
    execute(store, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL");
    bool made = upgrade(store, 0, error);
    store_close(store);
    made = made && (rename(draft, path) == 0 || error_from_errno(error, "cannot make %s", path));
    if (made)
        sync_folders_above(path);
    else
        unlink(draft);
    return made;
}

/* Gives the database's format. */
static int64_t inspect(struct store *store)
{
    int64_t owner = sql_run(store, "PRAGMA application_id", "");
    int64_t format = sql_run(store, "PRAGMA user_version", "");
    if (!store->failure && (owner != APPLICATION_ID || format < 1))
        store_mark_damaged(store, "it is not a queue's database");
    if (!store->failure && format > STORE_FORMAT)
        error_set(&store->failure,
                  "%s has format %" PRId64
                  ", from a newer yawatch; this one reads format %d and leaves it alone",
                  store->path, format, STORE_FORMAT);
    sqlite3_stmt *check = sql_query(store, "PRAGMA quick_check(1)", "");
    g_autofree char *finding = sql_next(store, check) ? sql_text(check, 0) : NULL;
    sqlite3_reset(check);
    if (finding && strcmp(finding, "ok") != 0)
        store_mark_damaged(store, strchr(finding, '\n') ? strrchr(finding, '\n') + 1 : finding);
    return format;
}

struct store *store_open(const char *path, GError **error)
{
    if (access(path, F_OK) != 0 && !create(path, error))
        return NULL;
    struct store *store = store_connect(path, 0);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int64_t format = inspect(store);
    /* secure_delete, because a purged job's environment may hold secrets. */
    execute(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                   "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152");
    if (store->failure)
        g_propagate_error(error, g_steal_pointer(&store->failure));
    else if (upgrade(store, format, error)) {
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        return store;
    }
    store_close(store);
    return NULL;
}
