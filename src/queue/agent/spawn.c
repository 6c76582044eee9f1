#include "src/queue/agent/spawn.h"

#include <inttypes.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/command.h"
#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/paths.h"
#include "src/queue/agent/agent.h"
#include "src/queue/protocol/engine_spec.h"
#include "src/queue/protocol/wire.h"
#include "src/record/verdict.h"

#define ENGINE_SPEC_FILE "engine.json"
#define START_TIME_FIELD 19
#define FOR_EVER "3650d"

struct engine_watch {
    const json_t *spec;
    int status;
    pid_t match;      /* the process that check_pname found last, or 0 */
    unsigned probes;  /* of it */
    int64_t pause_us; /* before check_cmd is run again */
    bool excused;
};

char **spawn_prepare(const json_t *order, const char *folder, GError **error)
{
    g_autoptr(json_t) spec = json_deep_copy(json_object_get(order, "engine"));
    g_autofree char *work = g_build_filename(folder, AGENT_WORK, NULL);
    g_autofree char *engine = engine_spec_path(json_object_get(spec, "setup"));
    g_autofree char *cores = g_strdup_printf("%" PRId64, wire_integer(order, "cores"));
    const char *spawn = json_get_text(spec, "spawn");
    g_autofree char *line = engine_command(spawn ? spawn : "", work, engine, cores, error);
    json_object_set_new(spec, "spawn", wire_pack_bytes(line));
    json_object_del(spec, "setup");
    g_autofree char *path = g_build_filename(folder, ENGINE_SPEC_FILE, NULL);
    g_autofree char *self = line ? g_file_read_link("/proc/self/exe", error) : NULL;
    if (!self || !json_replace_file(path, spec, JSON_COMPACT, false, error))
        return NULL;
    return g_strdupv((char *[]){self, "--spawn", (char *)folder, NULL});
}

json_t *spawn_read(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ENGINE_SPEC_FILE, NULL);
    return json_load_file(path, 0, NULL);
}

/* As sshd would run it. */
static int run_in_shell(const char *line, bool quiet)
{
    const char *shell = g_getenv("SHELL") ? g_getenv("SHELL") : "/bin/sh";
    struct child_options options = {
        .streams = quiet ? CHILD_STREAMS(STDIN_FILENO, CHILD_NO_STREAM, CHILD_NO_STREAM) : NULL};
    pid_t child = child_spawn((const char *const[]){shell, "-c", line, NULL}, &options, NULL);
    int status = W_EXITCODE(EXIT_OWN_ERROR, 0);
    /* Orphans that end meanwhile must not stay as zombies, which the line may be waiting to see gone. */
    for (pid_t ended = 0; child > 0 && ended >= 0 && ended != child;)
        ended = waitpid(quiet ? child : -1, &status, 0);
    return verdict_exit_status(status);
}

/* 0 for one that has ended, or is one of our own programs. */
static uint64_t start_time(const char *pid)
{
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !strrchr(text, ')'))
        return 0;
    if (strcmp(pid, "self") != 0 &&
        g_regex_match_simple("^\\d+ \\(ya(agent|unwind|watch|keeper)\\)", text, G_REGEX_RAW, 0))
        return 0;
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') + 2, " ", 0);
    return g_strv_length(fields) > START_TIME_FIELD ? g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10)
                                                    : 0;
}

static bool command_matches(const char *pid, const regex_t *pattern)
{
    g_autofree char *path = g_build_filename("/proc", pid, "cmdline", NULL);
    g_autofree char *words = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &words, &size, NULL) || size == 0)
        return false;
    for (gsize i = 0; i + 1 < size; i++)
        if (!words[i])
            words[i] = ' ';
    return regexec(pattern, words, 0, NULL, 0) == 0;
}

/* As pgrep -f, among the processes that are no older than the job. */
static pid_t find_process(const char *expression)
{
    regex_t pattern;
    if (regcomp(&pattern, expression, REG_EXTENDED | REG_NOSUB) != 0)
        return 0;
    uint64_t began = start_time("self");
    pid_t found = 0;
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; !found && entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name) && start_time(name) >= began && command_matches(name, &pattern))
            found = (pid_t)g_ascii_strtoll(name, NULL, 10);
    regfree(&pattern);
    return found;
}

/* Gives whether any is left. The failure of one that outlived the shell is the job's. */
static bool collect_orphans(struct engine_watch *watch)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        watch->status = watch->status ? watch->status : verdict_exit_status(status);
        watch->pause_us = 0;
    }
    return child == 0;
}

/* The supervisor must not take our checks for the job's progress. So a process that was found is mostly
 * probed, and while there is a job to watch, the command is run ever more rarely. */
static bool engine_runs(struct engine_watch *watch, bool orphans)
{
    const char *expression = json_get_text(watch->spec, "check_pname");
    const char *command = json_get_text(watch->spec, "check_cmd");
    watch->pause_us = !expression && command && orphans ? 2 * watch->pause_us + SECOND_US : SECOND_US;
    /* It may have been a copy of the shell, on its way to become another program. */
    bool doubted = (watch->probes & (watch->probes - 1)) == 0;
    if (expression && (!watch->match || doubted || getpgid(watch->match) < 0))
        watch->match = find_process(expression);
    watch->probes = watch->match ? watch->probes + 1 : 0;
    if (expression)
        return watch->match != 0;
    return command ? run_in_shell(command, true) == wire_integer(watch->spec, "check_cmd_code") : orphans;
}

/* The supervisor cannot see an engine that a daemon runs for us, and would take the silence for a stall. */
static void excuse(struct engine_watch *watch)
{
    if (watch->excused)
        return;
    g_autofree char *supervisor = paths_program("yawatch");
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    g_autofree char *said =
        command_output((const char *const[]){supervisor, "--snooze", pid, FOR_EVER, NULL}, NULL, 0, NULL);
    watch->excused = said != NULL;
}

static void outlast_engine(struct engine_watch *watch)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int64_t patience_us = MAX(wire_integer(watch->spec, "sleep_interval"), 1) * SECOND_US;
    int64_t missed_us = 0;
    for (bool orphans = collect_orphans(watch);; orphans = collect_orphans(watch)) {
        bool runs = engine_runs(watch, orphans);
        int64_t now_us = g_get_monotonic_time();
        missed_us = runs ? 0 : missed_us ? missed_us : now_us;
        if (!runs && (!orphans || now_us - missed_us >= patience_us))
            return;
        if (runs && !orphans)
            excuse(watch);
        /* The end of a check tells nothing. */
        sigtimedwait(&children, NULL, &(struct timespec){0});
        siginfo_t ended = {0};
        waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (!ended.si_pid)
            sigtimedwait(&children, NULL,
                         &(struct timespec){.tv_sec = runs ? watch->pause_us / SECOND_US : 1});
    }
}

int spawn_run(const char *folder, GError **error)
{
    g_autoptr(json_t) spec = spawn_read(folder);
    g_autofree char *line = wire_unpack_bytes(json_object_get(spec, "spawn"));
    if (!line)
        return error_set(error, "cannot read %s/" ENGINE_SPEC_FILE, folder);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct engine_watch watch = {spec, .status = run_in_shell(line, false)};
    outlast_engine(&watch);
    return watch.status;
}
