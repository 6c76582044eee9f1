/* `yawatch --node NAME`: the supervisor on one of a job's other nodes. It finds the job by its marker,
 * answers the head on standard input and output, and judges nothing itself. For `yawatch --job` it finds
 * the job by Slurm's id instead, and only observes. */

#include "watchdog/modes/modes.h"

#include <fcntl.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "watchdog/modes/job_part.h"
#include "watchdog/modes/shares.h"
#include "watchdog/nodes/details.h"
#include "watchdog/nodes/frames.h"
#include "watchdog/nodes/requests.h"
#include "watchdog/nodes/starters.h"
#include "watchdog/probe/output/write_all.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/run/reap.h"
#include "watchdog/watch/tracing.h"
#include "watchdog/watch/watch_json.h"

#define SEARCH_EVERY_US SECOND_US
#define ALONE_AFTER_US (10 * SECOND_US)
/* The head of --job is silent only while it waits for the slowest node. */
#define OBSERVER_ALONE_AFTER_US (120 * SECOND_US)
#define LONGEST_REQUESTS (4 * 1024 * 1024)

struct agent {
    struct session *session;
    struct settings *settings;
    struct events events;
    struct watch *watch; /* NULL before the greeting */
    char **observed;     /* the ids of a job that is not ours to end; else NULL */
    GString *input;
    struct output_sample told; /* what the head knows */
    bool showed_progress;
    int64_t searched_us;
    int64_t silence_us; /* the head's, without time in which we were suspended */
    bool paused;
    bool told_suspended;
    bool told_program;
    bool told_untraced;
    bool launch_was_alive;
    bool finished;
};

/* Takes over MESSAGE. Line by line, so that srun cuts none. */
static void reply(json_t *message)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    frames_encode(g_get_host_name(), message, lines);
    for (const char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1)
        if (!write_all(STDOUT_FILENO, line, (size_t)(end + 1 - line)))
            break;
    json_decref(message);
}

/* The one that a broken link has left behind would get in our way. */
static void dismiss_predecessor(const char *name)
{
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        const struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        g_auto(GStrv) argv = strcmp(row->name, "yawatch") == 0 ? procfile_words(row->pid, "cmdline") : NULL;
        if (argv && row->pid != getpid() && g_strv_length(argv) == 3 && strcmp(argv[1], "--node") == 0 &&
            strcmp(argv[2], name) == 0)
            proctable_signal(row->pid, row->start, SIGNAL_DISMISS);
    }
}

static void greet(struct agent *agent, const json_t *greeting)
{
    if (g_strcmp0(json_get_text(greeting, "version"), PACKAGE_VERSION) != 0) {
        reply(json_pack("{ss}", "version", PACKAGE_VERSION));
        agent->finished = true;
        return;
    }
    requests_apply_greeting(greeting, agent->settings);
    if (agent->observed) {
        agent->watch = job_part_watch(agent->session, &agent->events, agent->observed);
        return;
    }
    struct policy policy = policy_of_settings(agent->settings);
    static char *const no_command[] = {NULL};
    agent->watch = watch_new(agent->session, &agent->events, &policy, no_command);
    watch_make_partial(agent->watch);
    if (g_getenv("SSH_CONNECTION"))
        reply(json_pack("{so}", "connection", json_text(g_getenv("SSH_CONNECTION"))));
}

/* As of the last refresh. */
static bool launch_is_alive(struct agent *agent)
{
    const GPtrArray *members = proctree_members(agent->watch->tree);
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (member->role == ROLE_LAUNCHER || proctree_is_task(member))
            return agent->launch_was_alive = true;
    }
    return false;
}

static void take_round(struct agent *agent, bool rest, bool search)
{
    struct watch *watch = agent->watch;
    int64_t now_us = g_get_monotonic_time();
    /* A new step may start at any time, but the search reads every process of the machine. */
    if ((search || !(rest || agent->showed_progress)) && now_us - agent->searched_us >= SEARCH_EVERY_US) {
        if (agent->observed)
            job_part_search(watch, agent->observed);
        else
            proctree_adopt_part(watch->tree, agent->session->marker);
        agent->searched_us = now_us;
        watch->sample_due_us = 0;
    }
    watch->resting = rest && !agent->showed_progress;
    watch_round(watch, false);
    agent->showed_progress = !watch->resting && (watch->summary->reasons & REASONS_MAIN_THREAD);
}

static json_t *details(struct agent *agent, json_t *evidence, const json_t *request)
{
    json_t *part = details_of_node(agent->watch->summary, json_object_get(evidence, "ranks"),
                                   (size_t)json_integer_value(json_object_get(request, "list")));
    json_decref(evidence);
    return part;
}

static void answer_round(struct agent *agent, const json_t *request)
{
    struct watch *watch = agent->watch;
    take_round(agent, json_is_true(json_object_get(request, "rest")),
               json_is_true(json_object_get(request, "search")));
    const struct output_sample *output = &watch->summary->output;
    g_auto(Starters) starters = starters_find(watch->tree, watch->roles);
    struct digest digest = digest_of_summary(watch->summary);
    digest.round = json_integer_value(json_object_get(request, "round"));
    digest.processes = (int)proctree_members(watch->tree)->len;
    digest.reasons = digest.processes == 0 ? 0 : digest.reasons;
    digest.cost_us = watch->cost_us;
    digest.counted = output->counted_us > agent->told.counted_us;
    digest.done = output->done_us > agent->told.done_us;
    digest.has_unfollowed_work = starters.unfollowed;
    digest.output_bytes = output->bytes - agent->told.bytes;
    digest.library_lines = output->library_lines - agent->told.library_lines;
    roles_count(watch->roles, &digest.accounted, &digest.size);
    json_t *message = json_pack("{so s[]}", "digest", digest_to_json(&digest), "hosts");
    for (unsigned i = 0; i < starters.hosts->len; i++)
        json_array_append_new(json_object_get(message, "hosts"), json_text(starters.hosts->pdata[i]));
    if (output->error_us > agent->told.error_us) {
        g_autoptr(json_t) findings = scanner_findings(watch->scanner, agent->told.error_us);
        json_object_set(message, "error", json_array_get(findings, 0));
    }
    if (*watch->program && !agent->told_program)
        json_object_set_new(message, "program", json_text(watch->program));
    agent->told_program = *watch->program;
    const char *untraced = agent->told_untraced ? NULL : tracing_problem(watch, false);
    if (untraced)
        json_object_set_new(message, "untraced", json_string(untraced));
    agent->told_untraced |= untraced != NULL;
    if (agent->observed)
        json_object_set_new(message, "observed", job_part_facts(watch));
    launch_is_alive(agent);
    agent->told = *output;
    reply(message);
    if (json_integer_value(json_object_get(request, "list")) > 0)
        reply(json_pack("{so}", "details", details(agent, watch_json_now(watch), request)));
}

static void end_job(struct agent *agent)
{
    agent->finished = true;
    if (agent->observed)
        return;
    const struct setting_value *values = agent->settings->values;
    struct watch *watch = agent->watch;
    stack_probe_disarm(watch->stack_probe);
    /* Not all that is marked: on the head's own host, that would be the job's script too. */
    proctree_adopt_part(watch->tree, agent->session->marker);
    struct reaped reaped =
        reap(&(struct reaper){watch->tree, watch->roles, watch->leftovers, &agent->events, NULL,
                              (int)values[SETTING_SIGNAL].number, values[SETTING_GRACE].number, false},
             NULL);
    reply(json_pack("{si si}", "ended", reaped.ended, "survivors", (int)json_array_size(reaped.survivors)));
    json_decref(reaped.survivors);
}

static void serve(struct agent *agent, const json_t *request, bool is_last)
{
    const char *verb = json_get_text(request, "do");
    if (!verb || agent->finished)
        return;
    agent->silence_us = 0;
    agent->paused = strcmp(verb, "pause") == 0;
    if (!agent->watch) {
        greet(agent, request);
    } else if (strcmp(verb, "round") == 0 && is_last) {
        answer_round(agent, request);
    } else if (strcmp(verb, "stacks") == 0 && agent->watch->summary) {
        stack_probe_disarm(agent->watch->stack_probe);
        json_t *evidence = json_is_true(json_object_get(request, "final"))
                               ? watch_json_final(agent->watch, &agent->events)
                               : watch_json_with_stacks(agent->watch, &agent->events);
        reply(json_pack("{so sb}", "details", details(agent, evidence, request), "stacks", true));
    } else if (strcmp(verb, "shares") == 0 && agent->watch->summary) {
        stack_probe_disarm(agent->watch->stack_probe);
        shares_sample(agent->watch, &agent->events);
        reply(json_pack("{sb}", "sampled", true));
    } else if (strcmp(verb, "notes") == 0 && agent->watch->summary) {
        size_t most_bytes = (size_t)json_integer_value(json_object_get(request, "most"));
        reply(json_pack("{so sI}", "notes", tracing_node_notes(agent->watch, most_bytes), "question",
                        json_integer_value(json_object_get(request, "question"))));
    } else if (strcmp(verb, "end") == 0) {
        end_job(agent);
    }
}

/* Of the rounds that have piled up, only the last is answered. */
static void read_requests(struct agent *agent)
{
    char buffer[65536];
    ssize_t length = agent->events.input < 0 ? -1 : read(STDIN_FILENO, buffer, sizeof buffer);
    if (length == 0 || (length < 0 && errno != EAGAIN) || agent->input->len > LONGEST_REQUESTS)
        agent->events.input = -1;
    g_string_append_len(agent->input, buffer, MAX(length, 0));
    for (const char *end; (end = strchr(agent->input->str, '\n'));) {
        g_autoptr(json_t) request = json_loadb(agent->input->str, (size_t)(end - agent->input->str), 0, NULL);
        g_string_erase(agent->input, 0, end + 1 - agent->input->str);
        serve(agent, request, !strstr(agent->input->str, "\"round\""));
    }
}

/* A broken link says nothing about the job, which may be fine, paused or snoozed. So all that we end unasked
 * is what a launch has left behind, if we saw that launch alive. Without one, there is no reason to stay. */
static void leave_if_launch_is_over(struct agent *agent)
{
    struct watch *watch = agent->watch;
    proctree_adopt_part(watch->tree, agent->session->marker);
    if (!proctree_refresh(watch->tree))
        return;
    roles_update(watch->roles, watch->tree, g_get_monotonic_time());
    if (launch_is_alive(agent))
        return;
    bool spared = agent->paused || agent->settings->values[SETTING_DRY_RUN].number;
    if (agent->launch_was_alive && !spared)
        end_job(agent);
    agent->finished = true;
}

/* Slurm sends SIGTSTP a moment before it stops a job. */
static void tell_suspension(struct agent *agent)
{
    if (agent->events.suspend_requested != agent->told_suspended)
        reply(json_pack("{sb}", "suspended", agent->events.suspend_requested));
    agent->told_suspended = agent->events.suspend_requested;
}

static void run(struct agent *agent)
{
    int64_t last_us = g_get_monotonic_time();
    int64_t checked_us = 0;
    while (!agent->finished && !agent->events.dismissed && (agent->watch || agent->events.input >= 0)) {
        events_wait(&agent->events, last_us + SECOND_US);
        int64_t now_us = g_get_monotonic_time();
        agent->silence_us += MIN(now_us - last_us, 2 * SECOND_US);
        last_us = now_us;
        tell_suspension(agent);
        read_requests(agent);
        agent->finished |= agent->observed && (agent->events.input < 0 || agent->events.interrupted_by ||
                                               agent->silence_us > OBSERVER_ALONE_AFTER_US);
        if (!agent->watch || agent->finished)
            continue;
        if (agent->events.input < 0 || agent->silence_us > ALONE_AFTER_US)
            stack_probe_disarm(agent->watch->stack_probe);
        /* Slurm waits for every step before it frees the nodes of a job that it ends. */
        bool unwanted =
            agent->events.input < 0 || agent->events.interrupted_by ||
            (!agent->paused &&
             agent->silence_us > MAX(agent->settings->values[SETTING_LOST_AFTER].number, ALONE_AFTER_US));
        if (unwanted && !agent->observed && now_us - checked_us >= SEARCH_EVERY_US) {
            leave_if_launch_is_over(agent);
            checked_us = now_us;
        }
    }
}

int serve_node(struct session *session, struct settings *settings, const char *name, GError **error)
{
    if (!strchr(name, '/')) {
        error_set(error, "--node: only yawatch starts this");
        return EXIT_OWN_ERROR;
    }
    g_autofree char *marker = g_strdup(strchr(name, '/') + 1);
    g_autoptr(GString) input = g_string_new(NULL);
    g_auto(GStrv) observed =
        g_str_has_prefix(marker, REQUESTS_OBSERVE) ? proctree_jobs_of_marker(marker) : NULL;
    struct agent agent = {.session = session, .settings = settings, .observed = observed, .input = input};
    session->marker = marker;
    session->signal_setup = signal_setup_apply();
    dismiss_predecessor(name);
    events_open(&agent.events, &session->signal_setup);
    agent.events.input = STDIN_FILENO;
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    bool started = keeper_start(&agent.events.keeper, NULL, &session->signal_setup, error);
    if (started)
        run(&agent);
    if (agent.watch)
        watch_free(agent.watch);
    events_close(&agent.events);
    return started ? 0 : EXIT_OWN_ERROR;
}
