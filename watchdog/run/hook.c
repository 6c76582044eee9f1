#include "watchdog/run/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/record/explanation.h"
#include "src/record/verdict.h"
#include "watchdog/report/report.h"

static char *join(const json_t *list, const char *key, const char *only_if)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const json_t *value = key ? json_object_get(item, key) : item;
        if (g_strcmp0(json_get_text(item, "state"), "gone") == 0 ||
            (only_if && !json_is_true(json_object_get(item, only_if))))
            continue;
        g_string_append_printf(text, "%s%s", text->len ? (key || json_is_integer(value) ? " " : "\n") : "",
                               json_is_string(value) ? json_string_value(value) : "");
        if (json_is_integer(value))
            g_string_append_printf(text, "%lld", json_integer_value(value));
    }
    return g_string_free(text, FALSE);
}

static char *summarize(const json_t *attempt)
{
    g_autofree char *why = explanation_of(attempt);
    json_int_t number = json_integer_value(json_object_get(attempt, "attempt"));
    g_autofree char *attempts = number > 1 ? g_strdup_printf(" in attempt %lld", number) : g_strdup("");
    return g_strconcat(json_get_text(attempt, "verdict"), attempts, why ? ": " : "", why, NULL);
}

static char **environment_for(const json_t *attempt, const char *report, enum setting hook, bool sparing)
{
    const json_t *ranks = json_object_get(attempt, "ranks");
    char *variables[][2] = {
        {"YAWATCH_EVENT", g_strdup(settings_name(hook) + strlen("on-"))},
        {"YAWATCH_SUMMARY", summarize(attempt)},
        {"YAWATCH_DRY_RUN", g_strdup(sparing ? "yes" : "no")},
        {"YAWATCH_REPORT", g_strdup(report)},
        {"YAWATCH_VERDICT", g_strdup(json_get_text(attempt, "verdict"))},
        {"YAWATCH_CAUSE", g_strdup(json_get_text(attempt, "cause"))},
        {"YAWATCH_ATTEMPT", g_strdup_printf("%lld", json_integer_value(json_object_get(attempt, "attempt")))},
        {"YAWATCH_SUSPECTS", join(json_object_get(attempt, "suspects"), NULL, NULL)},
        {"YAWATCH_PIDS", join(ranks, "pid", NULL)},
        {"YAWATCH_SUSPECT_PIDS", join(ranks, "pid", "suspect")},
        {"YAWATCH_DIAGNOSIS", join(json_object_get(attempt, "diagnosis"), NULL, NULL)},
        {"YAWATCH_PID", g_strdup_printf("%d", getpid())},
    };
    char **environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        environment = g_environ_setenv(environment, variables[i][0], variables[i][1], TRUE);
        g_free(variables[i][1]);
    }
    return environment;
}

static pid_t start(const struct session *session, const char *command, const char *input, char **environment)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    setsid();
    dup2(open(input, O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signal_setup_restore(&session->signal_setup);
    execve("/bin/sh", (char *[]){"sh", "-c", (char *)command, NULL}, environment);
    _exit(127);
}

static void await(struct session *session, struct events *events, const char *name)
{
    int64_t limit_us = session->settings->values[SETTING_ON_STALL_TIME].number;
    int64_t deadline_us = g_get_monotonic_time() + limit_us;
    while (events->hook && g_get_monotonic_time() < deadline_us &&
           !(events->interrupted_by && (events->keeper.ended || !events->keeper.command)))
        events_wait(events, deadline_us);
    g_autofree char *limit = duration_format(limit_us);
    if (events->hook) {
        kill(-events->hook, SIGKILL);
        kill(events->hook, SIGKILL);
        stderr_writer_say(&session->stderr_writer,
                          "warning: the --%s command had not finished (its limit is %s), and was ended", name,
                          limit);
    } else if (events->hook_status != 0) {
        stderr_writer_say(&session->stderr_writer, "warning: the --%s command failed with status %d", name,
                          verdict_exit_status(events->hook_status));
    }
    events->hook = 0;
}

void hook_run(struct session *session, struct events *events, enum setting hook, const struct result *result,
              bool sparing)
{
    const char *command = settings_text(session->settings, hook);
    if (!command)
        return;
    /* In memory, since a full or hung disk may be why the job is stuck. */
    int memory = memfd_create("report", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), memory);
    g_autoptr(json_t) attempts = result_list_to_json(session->results);
    g_autoptr(json_t) attempt = result_to_json(result);
    if (hook != SETTING_ON_END)
        json_array_append(attempts, attempt);
    g_autofree char *text = report_text(attempts);
    dprintf(memory, "%s\n", text);
    g_auto(GStrv) environment = environment_for(attempt, path, hook, sparing);
    int summary = memfd_create("summary", MFD_CLOEXEC);
    dprintf(summary, "%s\n", g_environ_getenv(environment, "YAWATCH_SUMMARY"));
    g_autofree char *input =
        g_strdup_printf("/proc/%d/fd/%d", getpid(), hook == SETTING_ON_END ? summary : memory);
    pid_t pid = start(session, command, input, environment);
    events->hook = MAX(pid, 0);
    if (pid < 0)
        stderr_writer_say(&session->stderr_writer, "warning: cannot start the --%s command: %s",
                          settings_name(hook), g_strerror(errno));
    else
        await(session, events, settings_name(hook));
    close(summary);
    close(memory);
}
