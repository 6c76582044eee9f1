/* The dependencies and blockers tables.
 *
 * A submission that must wait has one of its unfinished dependencies as its row in blockers, and its jobs are
 * marked as blocked, which takes them out of the index of waiting jobs. Only that job's end has it looked at
 * again. The mark is no more than a short cut: whether a job may start is always read from its dependencies.
 */
#include "src/queue/store/sql.h"

void store_add_dependency(struct store *store, int64_t submission, struct range after, bool must_complete)
{
    sql_run(store,
            "INSERT OR IGNORE INTO dependencies (submission, first, last, must_complete) VALUES (?, ?, ?, ?)",
            "IIIi", submission, after.first, after.last, must_complete);
}

GArray *store_get_dependencies(struct store *store, int64_t submission, bool must_complete)
{
    GArray *ranges = ranges_new();
    sqlite3_stmt *rows =
        sql_query(store, "SELECT first, last FROM dependencies WHERE submission = ? AND must_complete = ?",
                  "Ii", submission, must_complete);
    while (sql_next(store, rows)) {
        struct range range = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1)};
        g_array_append_val(ranges, range);
    }
    return ranges;
}

int64_t store_failed_dependency(struct store *store, int64_t submission)
{
    return sql_run(store,
                   "SELECT j.id FROM dependencies d CROSS JOIN jobs j WHERE d.submission = ?1 AND "
                   "must_complete AND j.id BETWEEN first AND last AND outcome != 'completed' UNION ALL "
                   "SELECT purged_failure FROM dependencies WHERE submission = ?1 AND purged_failure",
                   "I", submission);
}

/* The last job of a range is likely to end last, so the row seldom has to move. */
void store_review_blockers(struct store *store, int64_t submission)
{
    int64_t blocker = sql_run(
        store,
        "SELECT blocker FROM (SELECT (SELECT max(id) FROM jobs INDEXED BY jobs_unfinished "
        "WHERE id BETWEEN first AND last AND state < 2) AS blocker FROM dependencies WHERE submission = ? "
        "ORDER BY first DESC) WHERE blocker NOT NULL LIMIT 1",
        "I", submission);
    bool was_blocked = sql_run(store, "SELECT job FROM blockers WHERE submission = ?", "I", submission) != 0;
    if (blocker)
        sql_run(store, "INSERT OR REPLACE INTO blockers (submission, job) VALUES (?, ?)", "II", submission,
                blocker);
    else if (was_blocked)
        sql_run(store, "DELETE FROM blockers WHERE submission = ?", "I", submission);
    if (was_blocked != (blocker != 0))
        sql_run(store, "UPDATE jobs SET blocked = ? WHERE id >= ? AND id < ?", "iII", blocker != 0,
                submission, store_submission_end(store, submission));
}

void store_unblock(struct store *store, int64_t id)
{
    for (int64_t submission = 0;
         (submission = sql_run(store, "SELECT min(submission) FROM blockers WHERE job = ? AND submission > ?",
                               "II", id, submission));)
        store_review_blockers(store, submission);
}

/* Ranges are indexed by the digits of their length, since one that holds ID ends less than its length after
 * it. */
GArray *store_get_dependents(struct store *store, int64_t id)
{
    GArray *submissions = g_array_new(FALSE, FALSE, sizeof(int64_t));
    int64_t ids = store_next_id(store);
    for (int64_t digits = 1, shortest = 1; shortest <= ids; digits++, shortest *= 10) {
        sqlite3_stmt *rows = sql_query(
            store,
            "SELECT submission FROM dependencies INDEXED BY dependencies_by_length WHERE must_complete AND "
            "NOT settled AND length(last - first) = ?1 AND last >= ?2 AND last < ?3 AND first <= ?2",
            "III", digits, id, id + 10 * shortest);
        while (sql_next(store, rows)) {
            int64_t submission = sqlite3_column_int64(rows, 0);
            g_array_append_val(submissions, submission);
        }
    }
    return submissions;
}

void store_settle_dependencies(struct store *store, int64_t submission)
{
    sql_run(store, "UPDATE dependencies SET settled = 1 WHERE submission = ? AND NOT settled", "I",
            submission);
}
