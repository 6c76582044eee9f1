#include "src/base/command.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/error.h"

static void limit_time(void *seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(*(unsigned *)seconds);
}

bool command_run(const char *const *argv, char **environment, unsigned seconds, struct command_end *end,
                 GError **error)
{
    return g_spawn_sync(NULL, (char **)argv, environment,
                        environment ? G_SPAWN_SEARCH_PATH_FROM_ENVP : G_SPAWN_SEARCH_PATH, limit_time,
                        &seconds, &end->output, &end->complaint, &end->wait_status, error);
}

char *command_output(const char *const *argv, char **environment, unsigned seconds, GError **error)
{
    struct command_end end;
    if (!command_run(argv, environment, seconds, &end, error))
        return NULL;
    g_autofree char *output = end.output;
    g_autofree char *complaint = end.complaint;
    int status = end.wait_status;
    if (status == 0)
        return g_steal_pointer(&output);
    g_auto(GStrv) lines = g_strsplit(g_strstrip(complaint), "\n", 0);
    g_autofree char *words = g_strjoinv("; ", lines);
    if (WIFSIGNALED(status))
        error_set(error, "%s timed out or was killed", argv[0]);
    else if (*words)
        error_set(error, "%s", words);
    else
        error_set(error, "%s exited with %d", argv[0], WEXITSTATUS(status));
    return NULL;
}
