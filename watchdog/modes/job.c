/* `yawatch --job ID`: a head with no process of its own, whose nodes only observe. */

#include "watchdog/modes/modes.h"

#include "launchers/slurm_job.h"
#include "src/base/error.h"
#include "watchdog/modes/job_output.h"
#include "watchdog/modes/observation.h"
#include "watchdog/nodes/requests.h"
#include "watchdog/watch/tracing.h"

#define NODES_PATIENCE_US (60 * SECOND_US)
#define LATENESS_US (20 * SECOND_US)
/* Evidence may be missing for a moment, as while a node loads its libraries. */
#define SHORTEST_BLINDNESS_US (3 * SECOND_US)
#define LEAVING_PATIENCE_US (5 * SECOND_US)
/* srun may fail once by chance. */
#define MOST_LINK_FAILURES 3

/* The nodes learn both from the greeting. */
static void adapt_settings(struct settings *settings)
{
    g_autofree char *seconds = g_strdup_printf("%.3f", (double)observation_span(settings) / SECOND_US);
    settings_set(settings, SETTING_DEADLOCK, seconds, LAYER_FLAG, "--job", NULL);
    /* Slurm kills a step as a whole, keeper and all. ptrace's breakpoints would stay, and could kill a rank.
     */
    const struct setting_value *choice = &settings->values[SETTING_BREAKPOINTS];
    if (choice->number == BREAKPOINTS_AUTO ||
        (choice->number == BREAKPOINTS_PTRACE && choice->layer != LAYER_FLAG))
        settings_set(settings, SETTING_BREAKPOINTS, "perf", LAYER_FLAG, "--job", NULL);
}

struct node_counts {
    int answered; /* nodes, if only to say that their yawatch does not start */
    int heard;
    int64_t processes;
};

static struct node_counts count_nodes(const struct watch *watch)
{
    const GPtrArray *nodes = head_roster(watch->head)->nodes;
    struct node_counts counts = {0};
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        counts.answered += node->heard_us || node->garbled;
        counts.heard += node->heard_us != 0;
        counts.processes += node->digest.processes;
    }
    return counts;
}

static bool is_called_off(const struct watch *watch)
{
    return watch->events->interrupted_by || head_is_suspended(watch->head) ||
           head_observed(watch->head).failures >= MOST_LINK_FAILURES;
}

/* Goes on without the nodes that cannot be had, unless that is all of them. */
static bool reach_nodes(struct watch *watch, const struct slurm_job *job, GError **error)
{
    int nodes = 0;
    for (unsigned i = 0; i < job->steps->len; i++)
        nodes += ((const struct reach_part *)job->steps->pdata[i])->nodes;
    watch_round(watch, false);
    while (count_nodes(watch).answered < nodes && !is_called_off(watch) &&
           watch->summary->now_us < watch->started_us + NODES_PATIENCE_US) {
        observation_await_round(watch);
        watch_round(watch, false);
    }
    struct node_counts counts = count_nodes(watch);
    if (counts.processes > 0)
        return true;
    g_autofree char *missing = head_describe_missing(watch->head);
    const char *why = missing ? missing : head_link_trouble(watch->head);
    if (counts.heard < nodes)
        return error_set(error, "cannot reach job %s: %s", job->name, why ? why : "its nodes do not answer");
    return error_set(error, "job %s has its nodes, but runs nothing on them", job->name);
}

/* The nodes have learnt what is there before they answer, so the first sign of work counts. */
static void observe(struct watch *watch, int64_t span_us)
{
    int64_t start_us = g_get_monotonic_time();
    int64_t last_seen_us = start_us;
    /* Until now nothing was in sight but the old output, which is no sign of life. */
    watch->judge = judge_start(&watch->judge.policy, start_us);
    while (!is_called_off(watch)) {
        observation_await_round(watch);
        const struct ruling *ruling = watch_round(watch, false);
        int64_t now_us = watch->whole->now_us;
        watch->is_traced = head_observed(watch->head).traced;
        tracing_seek_proof(watch);
        last_seen_us = ruling->unseen ? last_seen_us : now_us;
        /* A node that is late starts the window anew, so a job that stands still gets more time. */
        int64_t longest_us = 2 * span_us + (ruling->quiet_us > 0 ? LATENESS_US : SECOND_US);
        if ((watch->whole->reasons & REASONS_MAIN_THREAD) ||
            (ruling->verdict != VERDICT_NONE && head_is_up_to_date(watch->head)) ||
            now_us > last_seen_us + MAX(span_us, SHORTEST_BLINDNESS_US) || now_us > start_us + longest_us)
            return;
    }
}

static bool lacks_stacks(const json_t *result)
{
    const json_t *ranks = json_object_get(result, "ranks");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        if (g_strcmp0(json_get_text(rank, "state"), "gone") != 0 && !json_get_text(rank, "where"))
            return true;
    }
    return false;
}

/* What keeps --job from seeing more, and would not hinder a yawatch that has started the job. */
static void explain_limits(const struct watch *watch, const char *missing_nodes, json_t *result)
{
    json_t *lines = json_object_get(result, "diagnosis");
    int scope = head_observed(watch->head).yama_scope;
    if (missing_nodes && !(REASON_BIT(watch->ruling.unseen) & REASONS_ELSEWHERE))
        json_array_append_new(lines, json_sprintf("  not seen: %s", missing_nodes));
    if (scope > 0 && lacks_stacks(result))
        json_array_append_new(
            lines,
            json_sprintf("  stacks are missing: Yama (kernel.yama.ptrace_scope=%d) %s", scope,
                         scope == 1 ? "shows them only to a job's ancestors; start the job under yawatch"
                                    : "shows them to no ordinary user"));
    if ((REASON_BIT(watch->ruling.unseen) & (REASONS(UNSEEN_BREAKPOINT) | REASONS(UNSEEN_CALLS))) &&
        watch->session->settings->values[SETTING_BREAKPOINTS].number == BREAKPOINTS_PERF)
        json_array_append_new(lines, json_string("  --breakpoints ptrace may tell, but can kill a rank if "
                                                 "yawatch's step is cancelled meanwhile"));
}

static json_t *examine(struct watch *watch, const struct slurm_job *job, const struct job_output *output,
                       GError **error)
{
    job_output_read(output, watch);
    watch->leads = true;
    head_observe(watch->head, job->steps, output->paths);
    if (!reach_nodes(watch, job, error))
        return NULL;
    observe(watch, observation_span(watch->session->settings));
    /* Now, since the nodes fall silent when the rounds end. */
    g_autofree char *missing_nodes = head_describe_missing(watch->head);
    if (watch->whole->reasons & REASONS_MOVING)
        head_sample_shares(watch->head);
    g_autoptr(json_t) result = observation_result(watch);
    if (head_is_suspended(watch->head)) {
        error_set(error, "job %s was suspended meanwhile; try again", job->name);
        return NULL;
    }
    job_output_describe(output, result);
    explain_limits(watch, missing_nodes, result);
    return g_steal_pointer(&result);
}

static char *marker_for(const struct slurm_job *job)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *ids = g_strjoinv("+", (char **)job->ids->pdata);
    return g_strconcat(REQUESTS_OBSERVE, unique, "@", ids, NULL);
}

int diagnose_slurm_job(struct session *session, struct settings *settings, const char *id, bool as_json,
                       GError **error)
{
    g_autoptr(SlurmJob) job = slurm_job_find(id, error);
    if (!job)
        return EXIT_OWN_ERROR;
    g_auto(GStrv) files = slurm_job_output_files(job);
    g_autofree char *marker = session->marker = marker_for(job);
    adapt_settings(settings);
    struct policy policy = policy_of_span(observation_span(settings));
    session->signal_setup = signal_setup_apply();
    /* There is no keeper. If we are killed, the nodes see their input end, and leave. */
    struct events events;
    events_open(&events, &session->signal_setup);
    g_auto(JobOutput) output = job_output_find(session, &events, files);
    struct watch *watch = watch_new(session, &events, &policy, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) result = examine(watch, job, &output, &failure);
    g_autoptr(json_t) unconfirmed = json_array();
    head_end(watch->head, LEAVING_PATIENCE_US, unconfirmed);
    watch_free(watch);
    events_close(&events);
    bool printed = false;
    /* What was seen of a job that has since ended, or been suspended, would mislead. */
    if (!events.interrupted_by && slurm_job_still_runs(job, error)) {
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        else
            printed = observation_print(g_steal_pointer(&result), settings, as_json, error);
    }
    return observation_exit_status(printed, &events);
}
