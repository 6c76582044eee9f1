#include "src/backends/local/local.h"

#include <hwloc.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "src/backends/starter.h"
#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/inheritance.h"
#include "src/base/paths.h"
#include "src/record/exit_note.h"

/* For a job whose supervisor has died to end by itself. Nobody watches it meanwhile. */
#define LAST_CHANCE_US (2 * SECOND_US)

/* Launchers bind their ranks with no regard for the affinity that they inherit. All of them ask hwloc
 * what the machine has, so hwloc is told of a machine that has only the job's cores. */
static bool narrow_topology(const struct attempt *attempt, const char *topology, char ***environment,
                            GError **error)
{
    g_autofree char *path = g_build_filename(attempt->folder, BACKEND_TOPOLOGY_FILE, NULL);
    *environment = g_environ_setenv(*environment, "HWLOC_XMLFILE", path, TRUE);
    *environment = g_environ_setenv(*environment, "HWLOC_THISSYSTEM", "1", TRUE);
    return starter_write_file(path, topology, strlen(topology), error);
}

static bool bind_to(const char *cpus, GError **error)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, cpus);
    size_t count = (size_t)MAX(hwloc_bitmap_last(set), 0) + 1;
    size_t size = CPU_ALLOC_SIZE(count);
    g_autofree cpu_set_t *mask = g_malloc0(size);
    for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu))
        CPU_SET_S((size_t)cpu, size, mask);
    hwloc_bitmap_free(set);
    return sched_setaffinity(0, size, mask) == 0 || error_from_errno(error, "cannot bind to CPUs %s", cpus);
}

static bool become_supervisor(char **argv, const struct attempt *attempt, const struct launch *launch,
                              GError **error)
{
    char **environment = launch->environment;
    if ((launch->topology && !narrow_topology(attempt, launch->topology, &environment, error)) ||
        (launch->bind && !bind_to(attempt->cpus, error)) || !starter_enter_folder(attempt, launch, error))
        return false;
    inheritance_apply_limits(launch->limits);
    execve(argv[0], argv, environment);
    return error_from_errno(error, "cannot run %s", argv[0]);
}

pid_t local_start(const struct attempt *attempt, const struct launch *launch, GError **error)
{
    return starter_fork(attempt, launch, become_supervisor, error);
}

enum record_state local_check(const struct attempt *attempt, json_t **result, GError **error)
{
    /* First the starter: only if it was dead before the record was read is a missing record final. */
    enum starter_state starter = starter_check(attempt->folder);
    enum record_state state = record_check(attempt->folder, result, error);
    if (state == RECORD_ENDED || state == RECORD_UNKNOWN)
        return state;
    if (state != RECORD_ALIVE && strcmp(attempt->boot, backend_boot_id()) != 0) {
        if (strcmp(attempt->host, g_get_host_name()) != 0) {
            error_set(error, "it was started on %s, which cannot be checked from here", attempt->host);
            return RECORD_UNKNOWN;
        }
        *result = backend_result(attempt, VERDICT_LOST, "the machine was restarted");
        return RECORD_ENDED;
    }
    if (state == RECORD_ALIVE || starter == STARTER_ALIVE)
        return RECORD_ALIVE;
    if (state == RECORD_UNSTARTED && starter == STARTER_NONE)
        return RECORD_UNSTARTED;
    g_autoptr(json_t) start = record_read_start(attempt->folder);
    if (start)
        return RECORD_LOST;
    *result = starter_explain(attempt);
    return RECORD_ENDED;
}

pid_t local_sweep(const struct attempt *attempt, GError **error)
{
    g_autofree char *supervisor = paths_program("yawatch");
    pid_t child = child_fork(NULL, error);
    if (child != 0)
        return child;
    exit_note_await_keeper(attempt->folder, LAST_CHANCE_US);
    execl(supervisor, supervisor, "--sweep", attempt->folder, NULL);
    _exit(EXIT_NOT_FOUND);
}

/* Whoever killed the supervisor may have gone on to the job. A shell passes such an end on as its status. */
static bool was_ended_from_outside(int status)
{
    int signal = status - EXIT_SIGNAL_BASE;
    return signal == SIGKILL || signal == SIGTERM || signal == SIGHUP || signal == SIGINT;
}

static json_t *result_of_own_end(const struct attempt *attempt, int status)
{
    g_autofree char *why = g_strdup_printf("exit status %d; its supervisor had died", status);
    json_t *result = backend_result(attempt, status ? VERDICT_FAILED : VERDICT_COMPLETED, why);
    json_object_set_new(result, "cause", json_string(verdict_cause_name(CAUSE_NONE)));
    json_object_set_new(result, "exit_status", json_integer(status));
    return result;
}

json_t *local_explain_loss(const struct attempt *attempt, GError **error)
{
    int wait_status;
    if (!exit_note_read(attempt->folder, &wait_status, error))
        return NULL;
    g_autoptr(json_t) reaping = record_read_verdict(attempt->folder);
    if (verdict_from_name(json_get_text(reaping, "verdict")) == VERDICT_COMPLETED)
        return result_of_own_end(attempt, 0);
    if (!reaping && wait_status >= 0 && !was_ended_from_outside(verdict_exit_status(wait_status)))
        return result_of_own_end(attempt, verdict_exit_status(wait_status));
    if (record_is_copy(attempt->folder))
        return backend_unknown_end(attempt, "the state folder was copied while it ran");
    return backend_result(attempt, VERDICT_LOST, "its supervisor died");
}
