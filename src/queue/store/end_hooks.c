/* The end_hooks table. A row holds all that its command needs, since its jobs may be purged or rerun. */
#include "src/queue/store/sql.h"

void store_add_end_hook(struct store *store, const json_t *description, GBytes *environment)
{
    g_autofree char *text = json_dumps(description, JSON_COMPACT);
    sql_run(store, "INSERT INTO end_hooks (description, environment) VALUES (?, ?)", "sb", text, environment);
}

bool store_get_end_hook(struct store *store, int64_t after, struct store_end_hook *hook)
{
    sqlite3_stmt *row = sql_query(
        store, "SELECT id, description, environment FROM end_hooks WHERE id > ? ORDER BY id LIMIT 1", "I",
        after);
    bool found = sql_next(store, row);
    if (found)
        *hook = (struct store_end_hook){sqlite3_column_int64(row, 0), sql_json(row, 1), sql_blob(row, 2)};
    sqlite3_reset(row);
    return found;
}

void store_remove_end_hook(struct store *store, int64_t id)
{
    sql_run(store, "DELETE FROM end_hooks WHERE id = ?", "I", id);
}
