/* The jobs table. */
#include "src/queue/store/sql.h"

#define COLUMNS                                                                                              \
    "id, submission, array_index, array_limit, label, backend, cores, priority, state, outcome, note, "      \
    "held, cancelling, attempt, earlier_attempts, not_before, submitted, started, ended, "                   \
    "engine, platforms, announced"
#define BLOCKER                                                                                              \
    "CASE WHEN state = 0 THEN (SELECT b.id FROM dependencies d CROSS JOIN jobs b INDEXED BY "                \
    "jobs_unfinished WHERE d.submission = j.submission AND b.id BETWEEN d.first AND d.last AND "             \
    "b.state < 2) END"
#define SELECT_JOBS "SELECT " COLUMNS ", " BLOCKER " FROM jobs j "
#define FILTERED                                                                                             \
    "WHERE id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR label = ?3 OR "                                           \
    "(array_index >= 0 AND label || '[' || array_index || ']' = ?3)) "
#define FILTERED_UNFINISHED "INDEXED BY jobs_unfinished " FILTERED "AND state < 2 "
#define WAITING "INDEXED BY jobs_waiting WHERE state = 0 AND held = 0 AND blocked = 0 AND backend = ?1 "

static void read_job(sqlite3_stmt *row, struct job *job)
{
    const char *platforms = (const char *)sqlite3_column_text(row, 20);
    *job = (struct job){
        .id = sqlite3_column_int64(row, 0),
        .submission = sqlite3_column_int64(row, 1),
        .array_index = sqlite3_column_int(row, 2),
        .array_limit = sqlite3_column_int(row, 3),
        .label = sql_text(row, 4),
        .backend = sql_text(row, 5),
        .cores = sqlite3_column_int(row, 6),
        .priority = sqlite3_column_int(row, 7),
        .state = (enum job_state)sqlite3_column_int(row, 8),
        .outcome = verdict_from_name((const char *)sqlite3_column_text(row, 9)),
        .note = sql_text(row, 10),
        .held = sqlite3_column_int(row, 11),
        .cancelling = sqlite3_column_int(row, 12),
        .attempt = sqlite3_column_int(row, 13),
        .earlier_attempts = sqlite3_column_int(row, 14),
        .not_before_us = sqlite3_column_int64(row, 15),
        .submitted_us = sqlite3_column_int64(row, 16),
        .started_us = sqlite3_column_int64(row, 17),
        .ended_us = sqlite3_column_int64(row, 18),
        .engine = sql_text(row, 19),
        .platforms = platforms ? g_strsplit(platforms, " ", 0) : NULL,
        .announced = sqlite3_column_int(row, 21),
        .blocker = sqlite3_column_int64(row, 22),
    };
}

static bool visit_rows(struct store *store, sqlite3_stmt *rows, store_visitor *visit, void *context)
{
    bool going = true;
    while (going && sql_next(store, rows)) {
        g_auto(Job) job = {0};
        read_job(rows, &job);
        going = visit(&job, context);
    }
    sqlite3_reset(rows);
    return going;
}

bool store_each_job(struct store *store, const struct store_filter *filter, store_visitor *visit,
                    void *context)
{
    const char *text = filter->unfinished ? SELECT_JOBS FILTERED_UNFINISHED "ORDER BY id"
                                          : SELECT_JOBS FILTERED "ORDER BY id";
    return visit_rows(store,
                      sql_query(store, text, "IIs", filter->ids.first, filter->ids.last, filter->label),
                      visit, context);
}

/* Visits from job FROM on. Gives the id to go on from: 0 after the last job, and -1 if the visitor stopped
 * it. */
static int64_t visit_waiting(struct store *store, const char *backend, int64_t priority, int64_t from,
                             store_waiting_visitor *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(store, SELECT_JOBS WAITING "AND priority = ?2 AND id >= ?3 ORDER BY id",
                                   "sII", backend, priority, from);
    while (sql_next(store, rows)) {
        g_auto(Job) job = {0};
        read_job(rows, &job);
        enum store_step step = job.blocker ? STORE_NEXT_SUBMISSION : visit(&job, context);
        if (step == STORE_NEXT_JOB || (step == STORE_NEXT_SUBMISSION && !job.blocker && job.array_index < 0))
            continue;
        sqlite3_reset(rows);
        if (job.blocker)
            store_review_blockers(store, job.submission);
        return step == STORE_STOP ? -1 : MAX(store_submission_end(store, job.submission), job.id + 1);
    }
    return 0;
}

void store_each_waiting(struct store *store, const char *backend, store_waiting_visitor *visit, void *context)
{
    for (int64_t priority = INT64_MAX, from = 0; from == 0;) {
        sqlite3_stmt *row = sql_query(
            store, "SELECT priority FROM jobs " WAITING "AND priority < ?2 ORDER BY priority DESC LIMIT 1",
            "sI", backend, priority);
        if (!sql_next(store, row))
            return;
        priority = sqlite3_column_int64(row, 0);
        sqlite3_reset(row);
        do
            from = visit_waiting(store, backend, priority, from, visit, context);
        while (from > 0);
    }
}

static void count_unfinished(struct store *store, int change)
{
    if (store->unfinished >= 0)
        store->unfinished += change;
}

bool store_get_job(struct store *store, int64_t id, struct job *job)
{
    sqlite3_stmt *row = sql_query(store, SELECT_JOBS "WHERE id = ?", "I", id);
    bool found = sql_next(store, row);
    if (found)
        read_job(row, job);
    sqlite3_reset(row);
    return found;
}

void store_add_job(struct store *store, const struct job *job)
{
    g_autofree char *platforms = job->platforms ? g_strjoinv(" ", job->platforms) : NULL;
    sql_run(store,
            "INSERT INTO jobs (" COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, NULL, NULL, ?, 0, 0, 0, 0, ?, "
            "0, 0, ?, ?, ?)",
            "IIiissiiiIssi", job->id, job->submission, job->array_index, job->array_limit, job->label,
            job->backend, job->cores, job->priority, job->held, job->submitted_us, job->engine, platforms,
            job->announced);
    count_unfinished(store, 1);
}

void store_update_job(struct store *store, const struct job *job)
{
    bool had_ended = sql_run(store, "SELECT state FROM jobs WHERE id = ?", "I", job->id) == JOB_DONE;
    sql_run(store,
            "UPDATE jobs SET priority = ?, state = ?, outcome = ?, note = ?, held = ?, cancelling = ?, "
            "attempt = ?, earlier_attempts = ?, not_before = ?, started = ?, ended = ?, announced = ? "
            "WHERE id = ?",
            "iissiiiiIIIiI", job->priority, job->state,
            job->state == JOB_DONE ? verdict_name(job->outcome) : NULL, job->note, job->held, job->cancelling,
            job->attempt, job->earlier_attempts, job->not_before_us, job->started_us, job->ended_us,
            job->announced, job->id);
    if (had_ended == (job->state == JOB_DONE))
        return;
    count_unfinished(store, had_ended ? 1 : -1);
    if (had_ended)
        sql_run(store, "UPDATE dependencies SET settled = 0 WHERE submission = ? AND settled", "I",
                job->submission);
    else
        store_unblock(store, job->id);
}

void store_remove_job(struct store *store, const struct job *job)
{
    if (job->outcome != VERDICT_COMPLETED)
        sql_run(store,
                "UPDATE dependencies INDEXED BY dependencies_by_last SET purged_failure = ?1 "
                "WHERE last >= ?1 AND first <= ?1 AND must_complete",
                "I", job->id);
    sql_run(store, "DELETE FROM attempts WHERE job = ?", "I", job->id);
    sql_run(store, "DELETE FROM jobs WHERE id = ?", "I", job->id);
    /* A submission's jobs have consecutive ids, from its own on. */
    if (sql_run(store, "SELECT submission FROM jobs WHERE id >= ? ORDER BY id LIMIT 1", "I",
                job->submission) == job->submission)
        return;
    int64_t environment =
        sql_run(store, "SELECT environment FROM submissions WHERE id = ?", "I", job->submission);
    sql_run(store, "DELETE FROM dependencies WHERE submission = ?", "I", job->submission);
    sql_run(store, "DELETE FROM blockers WHERE submission = ?", "I", job->submission);
    sql_run(store, "DELETE FROM submissions WHERE id = ?", "I", job->submission);
    sql_run(store,
            "DELETE FROM environments WHERE id = ?1 AND NOT EXISTS "
            "(SELECT 1 FROM submissions WHERE environment = ?1)",
            "I", environment);
}

int64_t store_next_id(struct store *store)
{
    return sql_run(store, "SELECT seq FROM sqlite_sequence WHERE name = 'jobs'", "") + 1;
}

int64_t store_count_jobs(struct store *store, struct range ids)
{
    return sql_run(store, "SELECT count(*) FROM jobs WHERE id BETWEEN ? AND ?", "II", ids.first, ids.last);
}

int64_t store_count_unfinished(struct store *store)
{
    if (store->unfinished < 0)
        store->unfinished =
            sql_run(store, "SELECT count(*) FROM jobs INDEXED BY jobs_unfinished WHERE state < 2", "");
    return store->unfinished;
}

int64_t store_first_unfinished(struct store *store, int64_t from)
{
    return sql_run(store, "SELECT min(id) FROM jobs INDEXED BY jobs_unfinished WHERE id >= ? AND state < 2",
                   "I", from);
}

int64_t store_unfinished_of_submission(struct store *store, int64_t submission)
{
    int64_t id = store_first_unfinished(store, submission);
    return id < store_submission_end(store, submission) ? id : 0;
}

int64_t store_last_unfinished(struct store *store, const struct store_filter *filter)
{
    return sql_run(store, "SELECT id FROM jobs " FILTERED_UNFINISHED "ORDER BY id DESC LIMIT 1", "IIs",
                   filter->ids.first, filter->ids.last, filter->label);
}
