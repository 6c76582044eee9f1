/* The fleet table, whose one row holds the rented nodes. */
#include "src/queue/store/sql.h"

json_t *store_get_fleet(struct store *store)
{
    sqlite3_stmt *row = sql_query(store, "SELECT books FROM fleet", "");
    bool found = sql_next(store, row);
    json_t *packed = found ? sql_json(row, 0) : NULL;
    sqlite3_reset(row);
    if (found && !packed)
        store_mark_damaged(store, "the stored fleet is unreadable");
    return packed;
}

void store_put_fleet(struct store *store, const json_t *packed)
{
    g_autofree char *text = json_dumps(packed, JSON_COMPACT);
    sql_run(store, "INSERT OR REPLACE INTO fleet (id, books) VALUES (1, ?)", "s", text);
}
