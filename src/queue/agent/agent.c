#include "src/queue/agent/agent.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/queue/agent/answers.h"
#include "src/queue/agent/node_attempt.h"

#define TICK_MS 5000
/* A courier asks every few seconds, but sshd may take hours to notice that it is gone. */
#define LONGEST_SILENCE_US (600 * SECOND_US)
#define SUCCESSION_TRIES 3000

/* The last connection's agent may still be there, and must do nothing more. The lock is held until we end. */
static bool take_over(const struct agent *agent, GError **error)
{
    g_autofree char *path = g_strconcat(agent->folder, ".lock", NULL);
    int fd = g_mkdir_with_parents(agent->folder, 0700) == 0 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                                                            : -1;
    for (int tries = 0; fd >= 0 && tries < SUCCESSION_TRIES; tries++) {
        struct flock whole = {.l_type = F_WRLCK};
        if (fcntl(fd, F_SETLK, &whole) == 0)
            return true;
        if (fcntl(fd, F_GETLK, &whole) != 0)
            break;
        /* Across NFS, the pid could be another machine's. */
        g_autofree char *name_file = g_strdup_printf("/proc/%d/comm", whole.l_pid);
        g_autofree char *name = NULL;
        if (whole.l_type != F_UNLCK && g_file_get_contents(name_file, &name, NULL, NULL) &&
            g_str_equal(name, "yaagent\n"))
            kill(whole.l_pid, SIGKILL);
        g_usleep(10 * MILLISECOND_US);
    }
    return error_from_errno(error, "cannot lock %s", path);
}

static bool adopt_attempts(struct agent *agent, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(agent->folder, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        answers_attempt(agent, name);
    return entries != NULL;
}

static void collect_children(struct agent *agent, int signals)
{
    struct signalfd_siginfo signal;
    G_GNUC_UNUSED ssize_t ignored = read(signals, &signal, sizeof signal);
    g_autoptr(GList) attempts = g_hash_table_get_values(agent->attempts);
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        for (GList *each = attempts; each; each = each->next)
            node_attempt_note_exit(each->data, child, status);
}

/* Results that are fetched at once are spared the sync. Gives whether any attempt still needs us. */
static bool seal_ended(struct agent *agent)
{
    bool needed = false;
    g_autoptr(GList) attempts = g_hash_table_get_values(agent->attempts);
    for (GList *each = attempts; each; each = each->next) {
        struct node_attempt *attempt = each->data;
        if (attempt->result)
            node_attempt_seal(attempt);
        else
            needed |= node_attempt_check(attempt) != RECORD_UNSTARTED;
        needed |= attempt->sync_child != 0;
    }
    return needed;
}

static bool answer_requests(struct agent *agent, struct channel *channel)
{
    for (bool connected = channel_fill(channel, NULL); connected;) {
        g_autoptr(GBytes) payload = NULL;
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) request = channel_take(channel, &payload, &error);
        if (!request)
            return !error;
        g_autoptr(GBytes) reply_payload = NULL;
        g_autoptr(json_t) reply = answers_give(agent, request, payload, &reply_payload);
        connected = channel_send(channel, reply, reply_payload, NULL);
    }
    return false;
}

/* Without its courier, it stays until the attempts have ended and are sealed. */
static void serve(struct agent *agent, struct channel *channel)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    g_autoptr(json_t) nudge = json_pack("{sb}", "nudge", true);
    int64_t asked_us = g_get_monotonic_time();
    int64_t sealed_us = asked_us;
    for (bool connected = true, needed = true; connected || needed;) {
        struct pollfd events[] = {{connected ? channel->in : -1, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(events, G_N_ELEMENTS(events), TICK_MS);
        int64_t now_us = g_get_monotonic_time();
        if (events[1].revents) {
            collect_children(agent, signals);
            connected = connected && channel_send(channel, nudge, NULL, NULL);
        }
        if (events[0].revents)
            asked_us = now_us;
        connected = connected && (events[0].revents ? answer_requests(agent, channel)
                                                    : now_us - asked_us < LONGEST_SILENCE_US);
        if (!connected || now_us - sealed_us > TICK_MS * MILLISECOND_US) {
            needed = seal_ended(agent);
            sealed_us = now_us;
        }
    }
    close(signals);
}

/* The node's own login environment, less what belongs to this one connection. */
static char **login_environment(void)
{
    static const char *const passing[] = {"SSH_CLIENT", "SSH_CONNECTION", "SSH_AUTH_SOCK", "OLDPWD"};
    char **environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(passing); i++)
        environment = g_environ_unsetenv(environment, passing[i]);
    return environment;
}

/* What tells an engine's platforms apart. */
static json_t *read_release(void)
{
    json_t *release = json_object();
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents("/etc/os-release", &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_regex_split_simple("^(ID|ID_LIKE|VERSION_ID)=", *line, G_REGEX_RAW, 0);
        g_autofree char *value = g_strv_length(parts) == 3 ? g_shell_unquote(parts[2], NULL) : NULL;
        if (value)
            json_object_set_new(release, parts[1], json_text(value));
    }
    return release;
}

bool agent_run(const char *key, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    g_autofree char *root = g_get_current_dir();
    g_autofree char *folder = g_build_filename(root, "attempts", key, NULL);
    g_auto(GStrv) environment = login_environment();
    g_autoptr(GHashTable) attempts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, node_attempt_free);
    /* The node's own plugins would not fit the hwloc that we carry. */
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
    struct agent agent = {root, folder, environment, placement_new(NULL, error), attempts};
    bool ready = agent.placement && (!key || (take_over(&agent, error) && adopt_attempts(&agent, error)));
    if (ready) {
        struct channel channel =
            channel_open(STDIN_FILENO, STDOUT_FILENO, LONGEST_SILENCE_US / MILLISECOND_US);
        g_autoptr(json_t) greeting = json_pack(
            "{si si so so so}", "protocol", CHANNEL_PROTOCOL, "cores", placement_total(agent.placement),
            "folder", json_text(folder), "user", json_text(g_getenv("USER")), "release", read_release());
        if (channel_send(&channel, greeting, NULL, NULL) && key)
            serve(&agent, &channel);
        channel_close(&channel);
    }
    placement_free(agent.placement);
    return ready;
}
