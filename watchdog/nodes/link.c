#include "watchdog/nodes/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/paths.h"
#include "src/base/ssh.h"
#include "src/base/text.h"
#include "src/base/words.h"
#include "watchdog/probe/proc/proctree.h"

/* The shell outlives the signals that a scheduler sends, to tell that the supervisor is missing or has died.
 */
static const char node_script[] =
    "trap : HUP INT TERM USR1 USR2; p=$0; [ -x \"$p\" ] || p=yawatch; \"$p\" --node \"$1\"; "
    "s=$?; echo \"" FRAMES_TAG " $(uname -n) ={\\\"exit\\\":$s}\"";

static void add_ssh(GPtrArray *argv, const struct reach_part *part, int64_t lost_after_us)
{
    ssh_append_command(argv, &(struct ssh_options){
                                 .program = part->words ? part->words[0] : NULL,
                                 .pulse_s = (int)CLAMP(lost_after_us / SECOND_US / 8, 1, 15),
                                 .connect_s = 10,
                                 .yielding = part->words ? (const char *const *)part->words + 1 : NULL,
                             });
}

static char **command_for(const struct reach_part *part, const char *name, int64_t lost_after_us)
{
    g_autofree char *program = paths_program("yawatch");
    const char *const arguments[] = {node_script, program, name};
    bool through_shell = part->way == REACH_SSH || part->way == REACH_REMOTE_SHELL;
    GPtrArray *argv = g_ptr_array_new();
    if (part->way == REACH_SSH)
        add_ssh(argv, part, lost_after_us);
    else if (part->way != REACH_HERE)
        words_append(argv, (const char *const *)part->words);
    if (through_shell)
        WORDS_ADD(argv, part->host, "exec");
    WORDS_ADD(argv, "sh", "-c");
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        g_ptr_array_add(argv, through_shell ? g_shell_quote(arguments[i]) : g_strdup(arguments[i]));
    g_ptr_array_add(argv, NULL);
    return (char **)g_ptr_array_free(argv, FALSE);
}

static void pass_message(const char *host, json_t *message, void *context)
{
    const struct link *link = context;
    if (link->on_message)
        link->on_message(host, message, link->context);
}

static void keep_line(const char *line, size_t length, void *context)
{
    enum {
        LONGEST = 300
    };
    struct link *link = context;
    g_free(link->complaint);
    link->complaint = g_strstrip(text_printable(line, (gssize)MIN(length, LONGEST)));
    /* One line more than can be used, so that the excess is noticed. */
    if (link->answer && *link->complaint && link->answer->len <= REACH_MOST_NODES)
        g_ptr_array_add(link->answer, g_strdup(link->complaint));
}

/* Takes over ARGV. */
static struct link *new_link(char **argv, char **environment)
{
    struct link *link = g_new(struct link, 1);
    *link =
        (struct link){.argv = argv,
                      .environment = g_environ_setenv(environment ? g_strdupv(environment) : g_get_environ(),
                                                      MARKER_LINK_VARIABLE, "1", TRUE),
                      .requests = -1,
                      .replies = -1};
    return link;
}

struct link *link_new(const struct reach_part *part, const char *name, int64_t lost_after_us,
                      frames_message_fn *on_message, void *context)
{
    struct link *link = new_link(command_for(part, name, lost_after_us), part->environment);
    link->on_message = on_message;
    link->context = context;
    return link;
}

struct link *link_new_question(const char *question)
{
    g_autofree char *script = g_strconcat("exec </dev/null 2>/dev/null; ", question, NULL);
    struct link *link = new_link(g_strdupv((char *[]){"/bin/sh", "-c", script, NULL}), NULL);
    link->answer = g_ptr_array_new_with_free_func(g_free);
    return link;
}

static void disconnect(struct link *link)
{
    if (link->requests < 0)
        return;
    /* Our main loop may have collected it, and then the pid could be anyone's. */
    if (waitpid(link->pid, NULL, WNOHANG) == 0)
        kill(link->pid, SIGKILL);
    close(link->requests);
    close(link->replies);
    frames_free(link->frames);
    link->requests = link->replies = -1;
}

void link_free(struct link *link)
{
    disconnect(link);
    g_strfreev(link->argv);
    g_strfreev(link->environment);
    g_clear_pointer(&link->answer, g_ptr_array_unref);
    g_free(link->complaint);
    g_free(link);
}

/* In a session of its own, out of reach of the terminal's signals and prompts. */
static int spawn(struct link *link, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawnp(&link->pid, link->argv[0], &actions, &attributes, link->argv, link->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool link_connect(struct link *link)
{
    int down[2] = {-1, -1};
    int up[2] = {-1, -1};
    int failure =
        pipe2(down, O_CLOEXEC) != 0 || pipe2(up, O_CLOEXEC) != 0 ? errno : spawn(link, down[0], up[1]);
    close(down[0]);
    close(up[1]);
    g_clear_pointer(&link->complaint, g_free);
    if (failure) {
        close(down[1]);
        close(up[0]);
        link->complaint = g_strdup_printf("cannot run %s: %s", link->argv[0], g_strerror(failure));
        return false;
    }
    link->requests = down[1];
    link->replies = up[0];
    fcntl(link->requests, F_SETFL, O_NONBLOCK);
    fcntl(link->replies, F_SETFL, O_NONBLOCK);
    link->frames = frames_new(pass_message, keep_line, link);
    return true;
}

bool link_read(struct link *link)
{
    enum {
        MOST_READS = 256
    };
    char buffer[65536];
    for (int reads = 0; link->replies >= 0 && reads < MOST_READS; reads++) {
        ssize_t length = read(link->replies, buffer, sizeof buffer);
        if (length < 0 && errno == EAGAIN)
            break;
        if (length <= 0) {
            disconnect(link);
            return false;
        }
        frames_feed(link->frames, buffer, (size_t)length);
    }
    return true;
}

void link_send(const struct link *link, const json_t *request)
{
    if (link->requests < 0)
        return;
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    dprintf(link->requests, "%s\n", text);
}
