/* Statements on the store's connection, for this folder alone. The first failure in a transaction is kept
 * for store_commit, and turns every later statement into one without rows or effect. */
#pragma once

#include <sqlite3.h>

#include "src/queue/store/store.h"

struct store {
    sqlite3 *db;
    char *path;
    GHashTable *statements; /* by the address of their text */
    GError *failure;
    char *damage;       /* once set, nothing more is written */
    int64_t unfinished; /* jobs, as of this transaction; -1 until they are counted */
    int64_t unfinished_at_begin;
};

/* Prepares TEXT, a string constant, and binds one argument for each letter of TYPES: i for an int, I for
 * an int64_t, s for a string and b for a GBytes. Those two may be NULL, and are not copied. */
sqlite3_stmt *sql_query(struct store *store, const char *text, const char *types, ...);

/* Moves to the next row. A caller that stops early calls sqlite3_reset. */
bool sql_next(struct store *store, sqlite3_stmt *query);

/* Runs QUERY, and gives the first column of its first row, or 0. */
int64_t sql_finish(struct store *store, sqlite3_stmt *query);

#define sql_run(store, ...) sql_finish(store, sql_query(store, __VA_ARGS__))

/* Copies of a column, or NULL for NULL. */
char *sql_text(sqlite3_stmt *query, int column);
GBytes *sql_blob(sqlite3_stmt *query, int column);
json_t *sql_json(sqlite3_stmt *query, int column);

/* The lowest id that a later submission's jobs may have. */
int64_t store_submission_end(struct store *store, int64_t submission);

/* Job ID has ended, so those that it has blocked may be free. */
void store_unblock(struct store *store, int64_t id);

/* Keeps the connection's latest error as the transaction's failure. */
void sql_fail(struct store *store);
