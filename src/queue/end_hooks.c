#include "src/queue/end_hooks.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/base/excerpt.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/queue.h"

#define MOST_AT_ONCE 20
#define MOST_TRIES 3
#define SUCCESS "succeeded"

struct hook_run {
    struct store_end_hook hook;
    char *outcome_name; /* in the state folder, wherever that is moved */
    pid_t watcher;      /* 0 once it has ended */
    int tries;
};

static void free_run(void *pointer)
{
    struct hook_run *run = pointer;
    json_decref(run->hook.description);
    g_bytes_unref(run->hook.environment);
    g_free(run->outcome_name);
    g_free(run);
}

static const char *variable_of(const struct store_end_hook *hook, const char *name)
{
    const char *value = json_get_text(json_object_get(hook->description, "variables"), name);
    return value ? value : "";
}

/* A job of the pool has hardly any variables of its own. */
static char **environment_of(const struct queue *queue, const struct store_end_hook *hook)
{
    static const char *const basics[] = {"PATH", "HOME", "USER", "LOGNAME", "LANG"};
    char **environment = environment_unpack(hook->environment);
    for (size_t i = 0; i < G_N_ELEMENTS(basics); i++)
        if (g_getenv(basics[i]))
            environment = g_environ_setenv(environment, basics[i], g_getenv(basics[i]), FALSE);
    json_t *variables = json_object_get(hook->description, "variables");
    for (void *item = json_object_iter(variables); item; item = json_object_iter_next(variables, item))
        environment = g_environ_setenv(environment, json_object_iter_key(item),
                                       variable_of(hook, json_object_iter_key(item)), TRUE);
    return g_environ_setenv(environment, HOME_VARIABLE, queue->home->path, TRUE);
}

G_GNUC_NORETURN static void become_command(const struct queue *queue, const struct store_end_hook *hook)
{
    char *command = wire_unpack_bytes(json_object_get(json_object_get(hook->description, "hook"), "command"));
    char *folder = wire_unpack_bytes(json_object_get(hook->description, "folder"));
    umask((mode_t)wire_integer(hook->description, "umask"));
    /* Its owner wants to be told all the more if the job's folder is gone. */
    if (!command || ((!folder || chdir(folder) != 0) && chdir(g_get_home_dir()) != 0 && chdir("/") != 0))
        _exit(EXIT_CANNOT_EXECUTE);
    execve("/bin/sh", (char *[]){"sh", "-c", command, NULL}, environment_of(queue, hook));
    _exit(EXIT_NOT_FOUND);
}

/* Returns how it went, in words. */
static char *run_command(const struct queue *queue, const struct store_end_hook *hook)
{
    int64_t limit_us =
        CLAMP(wire_integer(json_object_get(hook->description, "hook"), "limit"), 1, DURATION_OFF);
    g_autofree char *summary = g_strconcat(variable_of(hook, "YAWATCH_SUMMARY"), "\n", NULL);
    int output = memfd_create("output", MFD_CLOEXEC);
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    pid_t child =
        child_fork(&(struct child_options){CHILD_STREAMS(child_input(summary, NULL), output, output),
                                           .own_session = true},
                   NULL);
    if (child == 0)
        become_command(queue, hook);
    if (child < 0)
        _exit(EXIT_OWN_ERROR);
    int status;
    int64_t deadline_us = g_get_monotonic_time() + limit_us;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int64_t left_us = deadline_us - g_get_monotonic_time();
        if (left_us <= 0) {
            kill(-child, SIGKILL);
            kill(child, SIGKILL);
            g_autofree char *limit = duration_format(limit_us);
            return g_strdup_printf("had not finished after %s, and was ended", limit);
        }
        sigtimedwait(&child_signal, NULL,
                     &(struct timespec){left_us / SECOND_US, left_us % SECOND_US * 1000});
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", output);
    g_auto(GStrv) said = excerpt_last_lines(path, 1);
    return status == 0 ? g_strdup(SUCCESS)
                       : g_strdup_printf("failed with status %d%s%s", verdict_exit_status(status),
                                         *said ? ": " : "", *said ? *said : "");
}

/* Its standard output is the file for the outcome. */
G_GNUC_NORETURN static void become_watcher(const struct queue *queue, const struct store_end_hook *hook)
{
    if (flock(STDOUT_FILENO, LOCK_EX) == 0 && lseek(STDOUT_FILENO, 0, SEEK_END) > 0)
        _exit(0);
    g_autofree char *outcome = run_command(queue, hook);
    _exit(dprintf(STDOUT_FILENO, "%s", outcome) < 0 || fdatasync(STDOUT_FILENO) != 0);
}

static void begin(struct queue *queue, struct hook_run *run)
{
    int outcome = openat(queue->home->fd, run->outcome_name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (outcome < 0)
        return;
    const struct child_options options = {CHILD_STREAMS(CHILD_NO_STREAM, outcome, CHILD_NO_STREAM),
                                          "yaendhook", .own_session = true};
    pid_t watcher = child_fork(&options, NULL);
    if (watcher == 0)
        become_watcher(queue, &run->hook);
    close(outcome);
    run->watcher = MAX(watcher, 0);
    /* A start that fails is tried again in a later round, for as long as it takes. */
    run->tries += watcher > 0;
}

/* Returns whether its row is gone from the store. */
static bool conclude(struct queue *queue, struct hook_run *run)
{
    g_autofree char *outcome = NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", queue->home->fd, run->outcome_name);
    bool has_outcome = g_file_get_contents(path, &outcome, NULL, NULL) && *outcome;
    if (!has_outcome && run->tries < MOST_TRIES) {
        begin(queue, run);
        return false;
    }
    store_begin(queue->store);
    store_remove_end_hook(queue->store, run->hook.id);
    if (!store_commit(queue->store, NULL))
        return false;
    unlink(path);
    log_write(queue->log, "job %s: the --on-end command %s", variable_of(&run->hook, "YAWATCH_JOB_ID"),
              has_outcome ? outcome : "has left no outcome, and is given up on");
    return true;
}

static bool begin_next(struct queue *queue)
{
    struct hook_run *run = g_new0(struct hook_run, 1);
    store_begin(queue->store);
    bool found = store_get_end_hook(queue->store, queue->end_hooks.last_begun, &run->hook);
    if (!store_commit(queue->store, NULL) || !found) {
        free_run(run);
        return false;
    }
    run->outcome_name = g_strconcat("on-end-", json_get_text(run->hook.description, "name"), NULL);
    queue->end_hooks.last_begun = run->hook.id;
    queue->end_hooks.runs = g_list_prepend(queue->end_hooks.runs, run);
    begin(queue, run);
    return true;
}

void end_hooks_tend(struct queue *queue)
{
    struct end_hooks *hooks = &queue->end_hooks;
    for (GList *each = hooks->runs, *next; each; each = next) {
        struct hook_run *run = each->data;
        next = each->next;
        if (!run->watcher && conclude(queue, run)) {
            hooks->runs = g_list_delete_link(hooks->runs, each);
            free_run(run);
        }
    }
    while (g_list_length(hooks->runs) < MOST_AT_ONCE && begin_next(queue))
        continue;
}

void end_hooks_note_exit(struct end_hooks *hooks, pid_t child)
{
    for (GList *each = hooks->runs; each; each = each->next)
        if (((struct hook_run *)each->data)->watcher == child)
            ((struct hook_run *)each->data)->watcher = 0;
}

void end_hooks_close(struct end_hooks *hooks)
{
    g_list_free_full(g_steal_pointer(&hooks->runs), free_run);
}
