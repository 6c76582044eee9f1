#include "src/queue/lifecycle.h"

#include <inttypes.h>

#include "src/base/duration.h"
#include "src/queue/end_summary.h"
#include "src/record/explanation.h"
#include "src/record/rerun.h"

#define REFUSED_PAUSE_US (5 * SECOND_US)
#define LONGEST_REFUSED_PAUSE_US (3000 * SECOND_US)
/* With their pauses they take over two minutes, in which a new server may finish its own upgrades. */
#define MOST_PAID_REFUSALS 5

/* Takes NOTE. */
static void move(struct store *store, struct job *job, enum job_state state, enum verdict outcome, char *note)
{
    job->state = state;
    job->outcome = outcome;
    job->cancelling = false;
    job->held &= state == JOB_TO_DO;
    g_free(job->note);
    job->note = note;
    /* A receiver knows nothing of reruns, so the status never goes back for one. */
    if (job->announced && job->announced <= (int)state) {
        job->announced = (int)state + 1;
        store_add_webhook(store, job);
    }
    store_update_job(store, job);
}

/* Takes NOTE. */
static void finish(struct store *store, struct job *job, enum verdict outcome, char *note, int64_t now_us)
{
    job->ended_us = now_us;
    move(store, job, JOB_DONE, outcome, note);
    end_summary_note(store, job);
}

void lifecycle_start(struct store *store, struct job *job, const struct attempt *attempt)
{
    job->attempt = attempt->number;
    job->started_us = attempt->started_us;
    job->not_before_us = 0;
    store_add_attempt(store, attempt);
    move(store, job, JOB_RUNNING, VERDICT_NONE, NULL);
}

/* What a job of the pool has not brought home, or NULL. */
static char *describe_leftovers(const json_t *result)
{
    const json_t *missing = json_object_get(result, "missing");
    if (!json_get_text(result, "left_in"))
        return NULL;
    GString *note = g_string_new(NULL);
    if (json_is_string(json_array_get(missing, 0)))
        g_string_printf(note, "missing output: %s%s; ", json_string_value(json_array_get(missing, 0)),
                        json_array_size(missing) > 1 ? " and more" : "");
    g_string_append_printf(note, "its folder is kept as %s:%s", json_get_text(result, "host"),
                           json_get_text(result, "left_in"));
    return g_string_free(note, FALSE);
}

/* What the outcome alone does not tell, or NULL. */
static char *summarize(const json_t *result, enum verdict verdict, const char *refusal)
{
    const char *diagnosis = json_string_value(json_array_get(json_object_get(result, "diagnosis"), 0));
    bool from_the_queue = !json_object_get(result, "command");
    char *leftovers =
        verdict == VERDICT_COMPLETED || verdict == VERDICT_CANCELLED ? describe_leftovers(result) : NULL;
    if (leftovers || verdict == VERDICT_CANCELLED)
        return leftovers;
    if (from_the_queue && diagnosis && verdict != VERDICT_COMPLETED)
        return g_strdup(diagnosis);
    g_autofree char *explanation = explanation_of(result);
    GString *note = g_string_new(explanation);
    const char *cause = json_get_text(result, "cause");
    if (cause && verdict_cause_from_name(cause) != CAUSE_NONE)
        g_string_append_printf(note, "%scause: %s", note->len ? "; " : "", cause);
    if (json_get_text(result, "output_error"))
        g_string_append_printf(note, "%soutput could not be written: %s", note->len ? "; " : "",
                               json_get_text(result, "output_error"));
    g_autofree char *kept = describe_leftovers(result);
    if (kept)
        g_string_append_printf(note, "%s%s", note->len ? "; " : "", kept);
    if (refusal)
        g_string_append_printf(note, "%snot rerun: %s", note->len ? "; " : "", refusal);
    return g_string_free(note, note->len == 0);
}

static char *describe_refusal(const json_t *result)
{
    const char *why = json_string_value(json_array_get(json_object_get(result, "diagnosis"), 0));
    return g_strdup_printf("it could not start on %s: %s", json_get_text(result, "host"), why ? why : "?");
}

/* The queue may have been away at the time. Another host's clock may be off. */
static int64_t end_of(const struct job *job, const json_t *result, int64_t now_us)
{
    double ended_us = json_number_value(json_object_get(result, "ended")) * G_USEC_PER_SEC;
    return ended_us > (double)job->started_us && ended_us < (double)now_us ? (int64_t)ended_us : now_us;
}

/* Longer than a node rests, or a job that fits on no disk would keep the others from theirs. */
static int64_t pause_after_refusals(struct store *store, const struct job *job)
{
    g_autoptr(json_t) results = store_get_results(store, job->id, job->attempt - 10);
    int refusals = 0;
    for (size_t i = 0; i < json_array_size(results); i++)
        refusals += json_is_true(json_object_get(json_array_get(results, i), "turned_away"));
    return refusals > 1 ? MIN(REFUSED_PAUSE_US << refusals, LONGEST_REFUSED_PAUSE_US) : 0;
}

/* By rented nodes, since JOB last started anywhere. */
static int count_paid_refusals(struct store *store, const struct job *job)
{
    g_autoptr(json_t) results = store_get_results(store, job->id, 0);
    int refusals = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        refusals = json_is_true(json_object_get(result, "turned_away"))
                       ? refusals + json_is_true(json_object_get(result, "rented"))
                       : 0;
    }
    return refusals;
}

/* Waiting for a repair is free on the user's own nodes. On rented ones it would be paid for without end. */
static void hold_if_hopeless(struct store *store, struct job *job, int64_t now_us)
{
    /* Each release brings as many tries again, with pauses short enough for one node to serve them all. */
    int refusals = count_paid_refusals(store, job) % MOST_PAID_REFUSALS;
    if (refusals > 0) {
        job->not_before_us = MIN(job->not_before_us, now_us + (REFUSED_PAUSE_US << refusals));
        store_update_job(store, job);
        return;
    }
    job->held = true;
    job->not_before_us = 0;
    move(store, job, JOB_TO_DO, VERDICT_NONE,
         g_strdup_printf("rented nodes turned it away %d times in a row; %s", MOST_PAID_REFUSALS, job->note));
}

void lifecycle_conclude(struct store *store, struct job *job, const struct attempt *attempt,
                        const json_t *result, int64_t now_us)
{
    store_set_result(store, attempt, result);
    /* The wait in a batch system's line is no part of its time. */
    if (job_backend(job)->batch_system)
        job->started_us =
            (int64_t)(CLAMP(json_number_value(json_object_get(result, "started")), 0, 1e12) * G_USEC_PER_SEC);
    enum verdict verdict = verdict_from_name(json_get_text(result, "verdict"));
    struct rerun rerun = {0};
    g_auto(Spec) spec = {0};
    bool turned_away = json_is_true(json_object_get(result, "turned_away"));
    if (turned_away) {
        job->earlier_attempts++;
        rerun = (struct rerun){.wanted = true, .delay_us = pause_after_refusals(store, job)};
    } else if (verdict != VERDICT_COMPLETED && !json_object_get(result, "end_unknown") &&
               store_get_spec(store, job->submission, &spec)) {
        g_autoptr(json_t) stored = store_get_results(store, job->id, job->earlier_attempts);
        g_autoptr(GPtrArray) results = result_list_from_json(stored);
        rerun = rerun_decide(results, spec.retries);
    }
    if (job->cancelling && (rerun.wanted || verdict == VERDICT_LOST)) {
        finish(store, job, VERDICT_CANCELLED, NULL, end_of(job, result, now_us));
    } else if (rerun.wanted) {
        job->not_before_us = now_us + rerun.delay_us;
        move(store, job, JOB_TO_DO, VERDICT_NONE, turned_away ? describe_refusal(result) : NULL);
        if (turned_away && json_is_true(json_object_get(result, "rented")))
            hold_if_hopeless(store, job, now_us);
    } else {
        /* A newer supervisor may know verdicts that we do not. */
        finish(store, job, verdict == VERDICT_NONE ? VERDICT_FAILED : verdict,
               summarize(result, verdict, rerun.refusal), end_of(job, result, now_us));
    }
    if (job->state == JOB_DONE && job->outcome != VERDICT_COMPLETED) {
        g_autoptr(GArray) failed = g_array_new(FALSE, FALSE, sizeof job->id);
        lifecycle_abandon_dependents(store, g_array_append_val(failed, job->id), now_us);
    }
}

void lifecycle_cancel(struct store *store, struct job *job, int64_t now_us)
{
    if (job->state == JOB_TO_DO) {
        finish(store, job, VERDICT_CANCELLED, NULL, now_us);
    } else if (job->state == JOB_RUNNING) {
        job->cancelling = true;
        store_update_job(store, job);
    }
}

void lifecycle_abandon(struct store *store, struct job *job, int64_t needed, int64_t now_us)
{
    finish(store, job, VERDICT_CANCELLED, g_strdup_printf("job %" PRId64 " did not complete", needed),
           now_us);
}

/* The index of the first of the ascending IDS that is not below ID. */
static unsigned place_of(const GArray *ids, int64_t id)
{
    unsigned low = 0;
    for (unsigned high = ids->len; low < high;) {
        unsigned middle = (low + high) / 2;
        if (g_array_index(ids, int64_t, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void abandon_submission(struct store *store, int64_t submission, int64_t needed, GArray *failed,
                               int64_t now_us)
{
    bool still_runs = false;
    for (int64_t id = submission;; id++) {
        g_auto(Job) job = {0};
        id = store_first_unfinished(store, id);
        if (!store_get_job(store, id, &job) || job.submission != submission)
            break;
        still_runs |= job.state == JOB_RUNNING;
        if (job.state == JOB_TO_DO) {
            lifecycle_abandon(store, &job, needed, now_us);
            g_array_insert_val(failed, place_of(failed, id), id);
        }
    }
    if (!still_runs)
        store_settle_dependencies(store, submission);
}

/* A job can only need earlier ones, so one pass by rising id reaches the end of every chain. */
void lifecycle_abandon_dependents(struct store *store, GArray *failed, int64_t now_us)
{
    for (unsigned i = 0; i < failed->len; i++) {
        int64_t needed = g_array_index(failed, int64_t, i);
        g_autoptr(GArray) dependents = store_get_dependents(store, needed);
        for (unsigned each = 0; each < dependents->len; each++)
            abandon_submission(store, g_array_index(dependents, int64_t, each), needed, failed, now_us);
    }
}

void lifecycle_rerun(struct store *store, struct job *job)
{
    job->earlier_attempts = job->attempt;
    job->not_before_us = 0;
    job->ended_us = 0;
    job->announced = MIN(job->announced, 1);
    move(store, job, JOB_TO_DO, VERDICT_NONE, NULL);
    if (job->announced)
        store_add_webhook(store, job);
}
