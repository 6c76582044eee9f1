/* What jobs share: submissions, their environments, and the replies that they got. */
#include "src/queue/store/sql.h"

/* Nearly all of a user's jobs have one of a few environments, so each is stored once. */
static int64_t add_environment(struct store *store, GBytes *entries)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, entries);
    int64_t id = sql_run(store, "SELECT id FROM environments WHERE sha256 = ?", "s", digest);
    if (id)
        return id;
    sql_run(store, "INSERT INTO environments (sha256, entries) VALUES (?, ?)", "sb", digest, entries);
    return sqlite3_last_insert_rowid(store->db);
}

void store_add_submission(struct store *store, int64_t id, const struct spec *spec, GBytes *environment,
                          GBytes *script)
{
    g_autoptr(json_t) packed = spec_pack(spec);
    g_autofree char *text = json_dumps(packed, JSON_COMPACT);
    int64_t environment_id = add_environment(store, environment);
    sql_run(store, "INSERT INTO submissions (id, environment, spec, script, inputs) VALUES (?, ?, ?, ?, ?)",
            "IIsbs", id, environment_id, text, script, spec->inputs);
}

void store_revise_submission(struct store *store, int64_t id, const struct spec *spec, GBytes *script)
{
    g_autoptr(json_t) packed = spec_pack(spec);
    g_autofree char *text = json_dumps(packed, JSON_COMPACT);
    sql_run(store, "UPDATE submissions SET spec = ?, script = ? WHERE id = ?", "sbI", text, script, id);
}

void store_set_cores(struct store *store, int64_t submission, int cores)
{
    sql_run(store, "UPDATE jobs SET cores = ?2 WHERE id BETWEEN ?1 AND ?1 + ?3 AND submission = ?1", "Iii",
            submission, cores, ARRAY_MOST_JOBS);
}

bool store_get_spec(struct store *store, int64_t submission, struct spec *spec)
{
    sqlite3_stmt *row = sql_query(store, "SELECT spec FROM submissions WHERE id = ?", "I", submission);
    g_autoptr(json_t) packed = sql_next(store, row) ? sql_json(row, 0) : NULL;
    sqlite3_reset(row);
    if (spec_unpack(packed, spec, NULL))
        return true;
    if (!store->failure)
        store_mark_damaged(store, "a job's description is unreadable");
    return false;
}

bool store_get_inputs(struct store *store, int64_t submission, GBytes **environment, GBytes **script)
{
    sqlite3_stmt *row =
        sql_query(store,
                  "SELECT entries, script FROM submissions s JOIN environments e ON e.id = environment "
                  "WHERE s.id = ?",
                  "I", submission);
    bool found = sql_next(store, row);
    if (found) {
        *environment = sql_blob(row, 0);
        *script = sql_blob(row, 1);
    } else if (!store->failure) {
        store_mark_damaged(store, "a job's environment is missing");
    }
    sqlite3_reset(row);
    return found;
}

char *store_get_input_copy(struct store *store, int64_t submission)
{
    sqlite3_stmt *row = sql_query(store, "SELECT inputs FROM submissions WHERE id = ?", "I", submission);
    char *name = sql_next(store, row) ? sql_text(row, 0) : NULL;
    sqlite3_reset(row);
    return name;
}

GHashTable *store_get_input_copies(struct store *store)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sqlite3_stmt *rows = sql_query(store, "SELECT inputs FROM submissions WHERE inputs NOT NULL", "");
    while (sql_next(store, rows))
        g_hash_table_add(names, sql_text(rows, 0));
    return names;
}

int64_t store_submission_end(struct store *store, int64_t submission)
{
    int64_t next = sql_run(store, "SELECT min(id) FROM submissions WHERE id > ?", "I", submission);
    return next ? next : INT64_MAX;
}

json_t *store_get_reply(struct store *store, const char *token)
{
    sqlite3_stmt *row = sql_query(store, "SELECT reply FROM replies WHERE token = ?", "s", token);
    json_t *reply = sql_next(store, row) ? sql_json(row, 0) : NULL;
    sqlite3_reset(row);
    return reply;
}

void store_add_reply(struct store *store, const char *token, const json_t *reply, int64_t now_us)
{
    g_autofree char *text = json_dumps(reply, JSON_COMPACT);
    sql_run(store, "INSERT INTO replies (token, time, reply) VALUES (?, ?, ?)", "sIs", token, now_us, text);
}

void store_forget_replies(struct store *store, int64_t before_us)
{
    sql_run(store, "DELETE FROM replies WHERE time < ?", "I", before_us);
}
