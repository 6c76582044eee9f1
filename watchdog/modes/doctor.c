#include "watchdog/modes/modes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/paths.h"
#include "watchdog/loop/events.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/sockets.h"
#include "watchdog/probe/trace/stack_probe.h"

static bool check(const char *subject, bool works, const char *otherwise, ...) G_GNUC_PRINTF(3, 4);

static bool check(const char *subject, bool works, const char *otherwise, ...)
{
    printf("%-34s %s\n", subject, works ? "yes" : "no");
    va_list arguments;
    va_start(arguments, otherwise);
    g_autofree char *advice = g_strdup_vprintf(otherwise, arguments);
    va_end(arguments);
    if (!works)
        printf("    %s\n", advice);
    return works;
}

static long kernel_setting(const char *name, long otherwise)
{
    char text[32];
    return procfile_read(text, sizeof text, "sys/kernel/%s", name) ? strtol(text, NULL, 10) : otherwise;
}

/* A real stack sample, of a busy child of ours. */
static enum place try_a_stack_sample(struct session *session)
{
    enum {
        TRIES = 5
    };
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (true)
            getppid();
    }
    if (child < 0)
        return PLACE_UNKNOWN;
    struct events events;
    events_open(&events, &session->signal_setup);
    struct proctree *tree = proctree_new(0);
    struct stack_probe *stack_probe = stack_probe_new(tree, events.tracer, events.unwinder, BREAKPOINTS_OFF);
    enum place place = PLACE_UNKNOWN;
    for (int tries = 0; place == PLACE_UNKNOWN && tries < TRIES; tries++) {
        g_usleep(20000);
        place = stack_probe_sample(stack_probe, child, child).place;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    stack_probe_free(stack_probe);
    proctree_free(tree);
    events_close(&events);
    return place;
}

static bool can_survey_sockets(void)
{
    struct sockets *sockets = sockets_new();
    bool retransmitting;
    sockets_add(sockets, 1);
    bool surveyed = sockets_survey(sockets, &retransmitting);
    sockets_free(sockets);
    return surveyed;
}

static void check_counters(void)
{
    char text[256];
    check("run-queue wait (schedstat)", procfile_read(text, sizeof text, "self/schedstat"),
          "A rank that is starved of a core may look idle. It needs a kernel with CONFIG_SCHED_INFO.");
    check("I/O counters", procfile_read(text, sizeof text, "self/io"),
          "Quiet file I/O is not seen as progress; name such files with --watch.");
    check("TCP counters (sock_diag)", can_survey_sockets(),
          "A job that holds sockets is never reaped as stuck. Load the tcp_diag module.");
}

int doctor_examine(struct session *session)
{
    session->signal_setup = signal_setup_apply();
    long scope = kernel_setting("yama/ptrace_scope", 0);
    g_autofree char *unwinder = paths_helper("yaunwind");
    check_counters();
    enum place place = try_a_stack_sample(session);
    bool has_stacks =
        check("ptrace", place != PLACE_DENIED, "%s",
              scope >= 2
                  ? "Yama bars it. An admin can allow it: sysctl kernel.yama.ptrace_scope=1"
                  : "It is denied, as by a container's seccomp profile. Allow it: --cap-add SYS_PTRACE") &&
        check("reading stacks", place != PLACE_UNKNOWN,
              "Check that %s runs, and that this is x86-64 or aarch64.", unwinder);
    if (has_stacks)
        check("--attach to other jobs of yours", scope == 0 || geteuid() == 0,
              "Yama lets only a job's ancestors read its stacks. Use sudo, or: sysctl "
              "kernel.yama.ptrace_scope=0");
    long paranoia = kernel_setting("perf_event_paranoid", 0);
    bool perf = check(
        "breakpoints by perf_event_open", breakpoints_work(BREAKPOINTS_PERF), "%s",
        paranoia > 2 ? "They are the safer kind. An admin can allow them: sysctl kernel.perf_event_paranoid=2"
                     : "The kernel, a seccomp profile or the hypervisor refuses them.");
    bool ptrace = check("breakpoints by ptrace", breakpoints_work(BREAKPOINTS_PTRACE), "%s",
                        has_stacks ? "The processor or the hypervisor has no debug registers to give."
                                   : "They need ptrace.");
    printf("%-34s %u\n\n", "error signatures", session->library->len);
    if (has_stacks && (perf || ptrace))
        puts("Idle hangs and hangs at full CPU will both be reaped.");
    else if (has_stacks)
        puts("Idle hangs will be reaped. A hang at full CPU gets a warning, and is reaped only after an "
             "error.");
    else
        puts("Idle hangs will be reaped. A hang at full CPU only gets a warning; --silence can bound it.");
    return 0;
}
