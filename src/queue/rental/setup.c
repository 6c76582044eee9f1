#include "src/queue/rental/setup.h"

#include <glib-unix.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/error.h"
#include "src/base/ssh.h"
#include "src/base/words.h"
#include "src/queue/protocol/spec.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/access.h"
#include "src/queue/transfer/link.h"

#define PULSE_S 15
#define CONNECT_S 20
#define LONGEST_FAILURE 1000
#define SSH_ITSELF_FAILED 255

struct setup {
    pid_t child;
    int answer; /* a pipe, for one write of "CORES" or "0 FAILURE" */
    unsigned source;
    setup_done_fn *done;
    void *context;
};

static GPtrArray *shell_command(const json_t *access)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    WORDS_ADD(options, "-oRemoteCommand=none", "-oLogLevel=ERROR");
    access_append_options(access, options);
    g_ptr_array_add(options, NULL);
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    ssh_append_command(argv, &(struct ssh_options){.overriding = (const char *const *)options->pdata,
                                                   .pulse_s = PULSE_S,
                                                   .connect_s = CONNECT_S});
    /* The command may hold secrets, so it comes on standard input, of which it then finds nothing left. */
    WORDS_ADD(argv, json_get_text(access, "host"), "exec sh -c 'eval \"$(cat)\"'");
    g_ptr_array_add(argv, NULL);
    return argv;
}

/* Reads FD to its end, and closes it. */
static char *last_words(int fd)
{
    FILE *stream = fdopen(fd, "r");
    char line[LONGEST_FAILURE], last[LONGEST_FAILURE] = "";
    while (stream && fgets(line, sizeof line, stream))
        if (*g_strstrip(line))
            g_strlcpy(last, line, sizeof last);
    if (stream)
        fclose(stream);
    return g_strdup(last);
}

static bool run_command(const json_t *access, const char *command, GError **error)
{
    g_autofree char *line = g_strconcat(command, "\n", NULL);
    int input = child_input(line, error);
    int output[2];
    if (input < 0 || (pipe2(output, O_CLOEXEC) != 0 && !error_from_errno(error, "cannot start ssh")))
        return false;
    g_autoptr(GPtrArray) argv = shell_command(access);
    struct child_options options = {CHILD_STREAMS(input, output[1], output[1]), .dies_with_parent = true};
    pid_t ssh = child_spawn((const char *const *)argv->pdata, &options, error);
    close(output[1]);
    g_autofree char *words = last_words(output[0]);
    int status = 0;
    if (ssh < 0)
        return false;
    if (waitpid(ssh, &status, 0) == ssh && status == 0)
        return true;
    if (!WIFEXITED(status) || WEXITSTATUS(status) == SSH_ITSELF_FAILED)
        return error_set(error, "%s", *words ? words : "ssh failed");
    return error_set(error, "setup exited with %d%s%s", WEXITSTATUS(status), *words ? ": " : "", words);
}

static void work(const struct home *home, const json_t *access, const char *command)
{
    g_autoptr(GError) error = NULL;
    if (command)
        run_command(access, command, &error);
    if (error) {
        dprintf(STDOUT_FILENO, "0 %.*s", LONGEST_FAILURE, error->message);
        return;
    }
    g_autoptr(Link) link = link_open(home, access, NULL, PULSE_S);
    if (link->failure)
        dprintf(STDOUT_FILENO, "0 %.*s", LONGEST_FAILURE, link->failure);
    else
        dprintf(STDOUT_FILENO, "%d", (int)CLAMP(wire_integer(link->greeting, "cores"), 1, SPEC_MOST_CORES));
}

void setup_cancel(struct setup *setup)
{
    child_kill(setup->child);
    g_source_remove(setup->source);
    close(setup->answer);
    g_free(setup);
}

static gboolean on_answer(int fd, G_GNUC_UNUSED GIOCondition condition, void *context)
{
    struct setup ended = *(struct setup *)context;
    char answer[PIPE_BUF] = "";
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, answer, sizeof answer - 1));
    char *rest;
    int cores = (int)strtol(answer, &rest, 10);
    setup_cancel(context);
    ended.done(cores, cores ? NULL : size > 0 ? g_strchug(rest) : "its set-up was killed", ended.context);
    return G_SOURCE_REMOVE;
}

struct setup *setup_start(const struct home *home, const json_t *access, const char *command,
                          setup_done_fn *done, void *context, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_from_errno(error, "cannot start its set-up");
        return NULL;
    }
    /* It ends with the queue, whose successor starts over. */
    struct child_options options = {CHILD_STREAMS(CHILD_NO_STREAM, ends[1], CHILD_NO_STREAM), "yasetup",
                                    .own_session = true, .dies_with_parent = true};
    pid_t child = child_fork(&options, error);
    if (child == 0) {
        work(home, access, command);
        _exit(0);
    }
    struct setup *setup = NULL;
    if (child < 0) {
        close(ends[0]);
    } else {
        setup = g_new(struct setup, 1);
        *setup = (struct setup){child, ends[0], g_unix_fd_add(ends[0], G_IO_IN | G_IO_HUP, on_answer, setup),
                                done, context};
    }
    close(ends[1]);
    return setup;
}
