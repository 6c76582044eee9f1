#include "src/queue/store/store.h"

#include "src/base/duration.h"
#include "src/queue/lifecycle.h"
#include "src/queue/store/sql.h"
#include "tests/unit/unit.h"

static struct store *begin(const char *name)
{
    g_autofree char *path = unit_scratch_path(name);
    struct store *store = store_open(path, NULL);
    g_assert(store);
    store_begin(store);
    return store;
}

static void end(struct store *store)
{
    CU_ASSERT(store_commit(store, NULL));
    store_close(store);
}

/* COUNT jobs with one retry each, which need the jobs from FIRST to LAST to complete, unless that is 0. */
static int64_t submit(struct store *store, int count, int64_t first, int64_t last)
{
    struct spec spec = {.command = (char *[]){"true", NULL}, .folder = "/", .output = "out", .retries = 1};
    g_autoptr(GBytes) environment = g_bytes_new_static("A=1", 4);
    int64_t id = store_next_id(store);
    store_add_submission(store, id, &spec, environment, NULL);
    if (first)
        store_add_dependency(store, id, (struct range){first, last}, true);
    for (int i = 0; i < count; i++)
        store_add_job(store, &(struct job){.id = id + i, .submission = id, .label = "", .backend = "local"});
    return id;
}

static void attempt(struct store *store, int64_t id, enum verdict verdict, bool cancel_meanwhile)
{
    g_auto(Job) job = {0};
    CU_ASSERT_FATAL(store_get_job(store, id, &job) && job.state == JOB_TO_DO);
    struct attempt attempt = {id, job.attempt + 1, 1, "local", "host", "boot", "0", "out"};
    lifecycle_start(store, &job, &attempt);
    if (cancel_meanwhile)
        lifecycle_cancel(store, &job, SECOND_US);
    g_autoptr(json_t) result = json_pack("{ss ss}", "verdict", verdict_name(verdict), "cause", "none");
    lifecycle_conclude(store, &job, &attempt, result, SECOND_US);
}

static bool append_state(const struct job *job, void *text)
{
    g_string_append_printf(text, "%s%s", ((GString *)text)->len ? " " : "",
                           job->state == JOB_DONE ? verdict_name(job->outcome) : job_state_name(job->state));
    if (job->blocker)
        g_string_append_printf(text, "<%d", (int)job->blocker);
    return true;
}

static void assert_states(struct store *store, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    store_each_job(store, &(struct store_filter){{1, RANGES_LARGEST_ID}}, append_state, text);
    ASSERT_TEXT(text->str, expected);
}

/* HOST turns job 1 away so many TIMES. Gives whether that has it held, and releases it. */
static bool held_after(struct store *store, const char *host, int times)
{
    g_autoptr(json_t) result = json_pack("{ss sb ss s[s]}", "verdict", "lost", "turned_away", true, "host",
                                         host, "diagnosis", "no such package");
    json_object_set_new(result, "rented", json_boolean(!g_str_equal(host, "own")));
    g_auto(Job) job = {0};
    for (int i = 0; i < times; i++) {
        CU_ASSERT_FATAL(store_get_job(store, 1, &job) && !job.held);
        struct attempt attempt = {1, job.attempt + 1, 1, "ssh", "host", "boot", "0", "out"};
        lifecycle_start(store, &job, &attempt);
        lifecycle_conclude(store, &job, &attempt, result, SECOND_US);
        job_clear(&job);
    }
    CU_ASSERT_FATAL(store_get_job(store, 1, &job) && job.state == JOB_TO_DO);
    CU_ASSERT(g_str_has_suffix(job.note, ": no such package"));
    CU_ASSERT(g_str_equal(host, "own") || job.not_before_us < 90 * SECOND_US);
    bool held = job.held;
    job.held = false;
    store_update_job(store, &job);
    return held;
}

TEST(a_job_that_rented_nodes_keep_turning_away_is_held)
{
    struct store *store = begin("refusals.db");
    const char *rented = "rented";
    submit(store, 1, 0, 0);
    CU_ASSERT(!held_after(store, rented, 4));
    attempt(store, 1, VERDICT_STALL, false);
    for (int release = 0; release < 2; release++) {
        CU_ASSERT(!held_after(store, rented, 4));
        CU_ASSERT(!held_after(store, "own", 6));
        CU_ASSERT(held_after(store, rented, 1));
    }
    end(store);
}

TEST(a_reaped_job_is_requeued_until_its_retries_are_used_and_a_rerun_restores_them)
{
    struct store *store = begin("retries.db");
    submit(store, 1, 0, 0);
    for (int run = 0; run < 2; run++) {
        attempt(store, 1, VERDICT_STALL, false);
        assert_states(store, "TO_DO");
        attempt(store, 1, VERDICT_DEADLOCK, false);
        assert_states(store, "deadlock");
        g_auto(Job) job = {0};
        store_get_job(store, 1, &job);
        lifecycle_rerun(store, &job);
    }
    g_autoptr(json_t) results = store_get_results(store, 1, 0);
    CU_ASSERT_EQUAL(json_array_size(results), 4);
    end(store);
}

TEST(a_cancel_that_comes_too_late_stops_the_rerun_and_hides_no_result)
{
    struct store *store = begin("cancel.db");
    submit(store, 3, 0, 0);
    attempt(store, 1, VERDICT_STALL, true);
    attempt(store, 2, VERDICT_COMPLETED, true);
    attempt(store, 3, VERDICT_FAILED, true);
    assert_states(store, "cancelled completed failed");
    end(store);
}

TEST(a_failure_cancels_what_needs_it_and_nothing_else)
{
    struct store *store = begin("after.db");
    submit(store, 2, 0, 0);
    submit(store, 2, 1, 2);
    submit(store, 1, 1, 1);
    submit(store, 1, 4, 4);
    assert_states(store, "TO_DO TO_DO TO_DO<1 TO_DO<1 TO_DO<1 TO_DO<4");
    attempt(store, 1, VERDICT_COMPLETED, false);
    attempt(store, 2, VERDICT_STALL, false);
    assert_states(store, "completed TO_DO TO_DO<2 TO_DO<2 TO_DO TO_DO<4");
    attempt(store, 2, VERDICT_FAILED, false);
    assert_states(store, "completed failed cancelled cancelled TO_DO cancelled");
    end(store);
}

TEST(an_array_is_unfinished_only_by_its_own_jobs)
{
    struct store *store = begin("unfinished.db");
    submit(store, 2, 0, 0);
    submit(store, 1, 0, 0);
    attempt(store, 1, VERDICT_COMPLETED, false);
    CU_ASSERT_EQUAL(store_unfinished_of_submission(store, 1), 2);
    attempt(store, 2, VERDICT_COMPLETED, false);
    CU_ASSERT_EQUAL(store_unfinished_of_submission(store, 1), 0);
    CU_ASSERT_EQUAL(store_unfinished_of_submission(store, 3), 3);
    end(store);
}

TEST(a_long_chain_is_cancelled_to_its_end)
{
    struct store *store = begin("chain.db");
    for (int64_t last = 0; last < 20000;)
        last = submit(store, 1, last, last);
    attempt(store, 1, VERDICT_FAILED, false);
    CU_ASSERT_EQUAL(store_count_unfinished(store), 0);
    end(store);
}

TEST(purging_keeps_what_other_jobs_share_and_frees_no_id)
{
    struct store *store = begin("purge.db");
    submit(store, 1, 0, 0);
    submit(store, 2, 0, 0);
    store_remove_job(store, &(struct job){.id = 1, .submission = 1});
    store_remove_job(store, &(struct job){.id = 2, .submission = 2});
    g_autoptr(GBytes) environment = NULL;
    g_autoptr(GBytes) script = NULL;
    CU_ASSERT(store_get_inputs(store, 2, &environment, &script));
    store_remove_job(store, &(struct job){.id = 3, .submission = 2});
    CU_ASSERT_EQUAL(store_next_id(store), 4);
    end(store);
}

TEST(a_failed_call_undoes_its_whole_transaction)
{
    struct store *store = begin("undo.db");
    submit(store, 1, 0, 0);
    store_add_job(store, &(struct job){.id = 1, .label = "", .backend = "local"});
    CU_ASSERT_FALSE(store_commit(store, NULL));
    store_begin(store);
    assert_states(store, "");
    CU_ASSERT_EQUAL(submit(store, 1, 0, 0), 1);
    end(store);
}

/* Starts one job of each array. */
static enum store_step append_waiting(const struct job *job, void *text)
{
    g_string_append_printf(text, "%s%d", ((GString *)text)->len ? " " : "", (int)job->id);
    return STORE_NEXT_SUBMISSION;
}

static void assert_offered(struct store *store, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    store_each_waiting(store, "local", append_waiting, text);
    ASSERT_TEXT(text->str, expected);
}

static void rerun(struct store *store, int64_t id)
{
    g_auto(Job) job = {0};
    CU_ASSERT_FATAL(store_get_job(store, id, &job) && job.state == JOB_DONE);
    lifecycle_rerun(store, &job);
}

TEST(a_job_is_offered_exactly_while_nothing_blocks_it)
{
    struct store *store = begin("blocked.db");
    submit(store, 3, 0, 0);
    submit(store, 2, 1, 3);
    submit(store, 1, 0, 0);
    assert_offered(store, "1 6");
    attempt(store, 3, VERDICT_COMPLETED, false);
    attempt(store, 1, VERDICT_COMPLETED, false);
    assert_offered(store, "2 6");
    attempt(store, 2, VERDICT_COMPLETED, false);
    assert_offered(store, "4 6");
    rerun(store, 1);
    assert_offered(store, "1 6");
    for (int twice = 0; twice < 2; twice++) {
        attempt(store, 1, VERDICT_FAILED, false);
        assert_states(store, "failed completed completed cancelled cancelled TO_DO");
        CU_ASSERT_EQUAL(store_count_unfinished(store), 1);
        rerun(store, 1);
        rerun(store, 5);
        assert_offered(store, "1 6");
    }
    attempt(store, 1, VERDICT_COMPLETED, false);
    assert_offered(store, "5 6");
    end(store);
}

TEST(a_failure_is_found_in_ranges_of_every_length)
{
    struct store *store = begin("lengths.db");
    submit(store, 1200, 0, 0);
    static const struct range needing[] = {{100, 100}, {100, 109},  {100, 110},
                                           {1, 100},   {100, 1099}, {1, 1200}};
    for (size_t i = 0; i < G_N_ELEMENTS(needing); i++)
        submit(store, 1, needing[i].first, needing[i].last);
    submit(store, 1, 1, 99);
    submit(store, 1, 101, 1200);
    attempt(store, 100, VERDICT_FAILED, false);
    CU_ASSERT_EQUAL(store_count_unfinished(store), 1199 + 2);
    CU_ASSERT_EQUAL(store_first_unfinished(store, 1201), 1201 + (int)G_N_ELEMENTS(needing));
    end(store);
}

static int count_step(void *steps)
{
    ++*(int64_t *)steps;
    return 0;
}

/* SQLite's instructions for a round, a completion and a failure, with WAITING jobs each in an array, behind
 * one job, and in a chain. */
static int64_t steps_of_jobs(const char *name, int waiting)
{
    struct store *store = begin(name);
    submit(store, 20, 0, 0);
    int64_t gate = submit(store, waiting, 0, 0);
    for (int64_t i = 0, last = gate; i < waiting; i++) {
        submit(store, 1, gate, gate);
        last = submit(store, 1, last, last);
    }
    assert_offered(store, "1 21");
    store_count_unfinished(store);
    int64_t steps = 0;
    sqlite3_progress_handler(store->db, 1, count_step, &steps);
    attempt(store, 1, VERDICT_COMPLETED, false);
    attempt(store, 2, VERDICT_FAILED, false);
    assert_offered(store, "3 21");
    CU_ASSERT_EQUAL(store_count_unfinished(store), 18 + 3 * waiting);
    sqlite3_progress_handler(store->db, 0, NULL, NULL);
    end(store);
    return steps;
}

TEST(the_work_for_a_job_does_not_grow_with_those_that_wait)
{
    CU_ASSERT(steps_of_jobs("many.db", 2000) < steps_of_jobs("few.db", 20) * 3 / 2);
}
