/* thread-stacks PID...: a line of JSON with the described stack of each of their threads.
 * thread-stacks --time PID...: how long it takes to describe their main threads, five times over. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/trace/stack_probe.h"
#include "watchdog/report/stack_json.h"

static bool await_answer(int fd, G_GNUC_UNUSED int64_t until_us, G_GNUC_UNUSED void *context)
{
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100);
    return true;
}

static json_t *describe(struct stack_probe *probe, int pid, int tid)
{
    json_t *entry = json_pack("{si}", "tid", tid);
    const struct exchange *answer = stack_probe_describe(probe, pid, tid, false, 60 * SECOND_US);
    if (answer)
        stack_json_add(entry, answer);
    return entry;
}

static void print_threads(struct stack_probe *probe, int pid)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    procfile_threads(pid, tids);
    for (unsigned i = 0; i < tids->len; i++) {
        g_autoptr(json_t) entry = describe(probe, pid, g_array_index(tids, int, i));
        json_dumpf(entry, stdout, JSON_COMPACT);
        putchar('\n');
    }
}

static void print_time(struct stack_probe *probe, char **pids)
{
    int64_t start_us = g_get_monotonic_time();
    int count = 0;
    for (; *pids; pids++) {
        int pid = (int)strtol(*pids, NULL, 10);
        g_autoptr(json_t) entry = describe(probe, pid, pid);
        count += stack_json_is_in_python(entry);
    }
    printf("%d Python stacks in %.1f ms\n", count, (double)(g_get_monotonic_time() - start_us) / 1000);
}

int main(int argc, char **argv)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    struct proctree *tree = proctree_new(0);
    struct tracer *tracer = tracer_new(NULL, NULL, NULL);
    struct unwinder *unwinder = unwinder_new(await_answer, NULL);
    struct stack_probe *probe = stack_probe_new(tree, tracer, unwinder, BREAKPOINTS_OFF);
    bool timed = argc > 1 && strcmp(argv[1], "--time") == 0;
    for (int i = 0; timed && i < 5; i++)
        print_time(probe, argv + 2);
    for (int i = 1; !timed && i < argc; i++)
        print_threads(probe, (int)strtol(argv[i], NULL, 10));
    stack_probe_free(probe);
    unwinder_free(unwinder);
    tracer_free(tracer);
    proctree_free(tree);
    return 0;
}
