#include "src/queue/transfer/link.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/command.h"
#include "src/base/error.h"
#include "src/base/excerpt.h"
#include "src/base/ssh.h"
#include "src/base/words.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/access.h"
#include "src/queue/transfer/copy.h"

/* For a node that answers ssh's probes, but whose agent hangs. */
#define PATIENCE_MS 120000
#define COMPLAINT_LINES 20

/* All that a shell on the node ever sees of us; names come as data, on its standard input. It is one line
 * without a "!", for csh. Each file is acknowledged before the next is sent, as head may read ahead. */
static const char script[] =
    "say() { echo; echo \"" CHANNEL_MARK "{$1}\"; }; say \"\\\"system\\\":\\\"$(uname -sm)\\\"\"; "
    "IFS= read -r ya_folder && read -r ya_copy ya_key || exit; umask 077; "
    "mkdir -p \"$ya_folder/copies\" && cd \"$ya_folder\" || exit; "
    "[ -d copies/$ya_copy ] || ( d=$(mktemp -d copies/new.XXXXXX) || exit; "
    "trap \"rm -rf $d\" EXIT; trap exit HUP PIPE TERM; say; "
    "while read -r size name && [ $size -ge 0 ]; do "
    "mkdir -p \"$d/${name%/*}\" && head -c $size >\"$d/$name\" || exit; say; done; "
    "[ \"$size\" = -1 ] && chmod -R u+x $d && "
    "$d/" COPY_LOADER " $d/" COPY_AGENT " --settle $d \"$(pwd -P)/copies/$ya_copy\" ) || exit; "
    "exec copies/$ya_copy/" COPY_AGENT " --serve $ya_key";

static bool user_refuses_new_hosts(const json_t *access)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    WORDS_ADD(argv, "ssh", "-G");
    access_append_options(access, argv);
    WORDS_ADD(argv, "--", json_get_text(access, "host"));
    g_ptr_array_add(argv, NULL);
    g_autofree char *settings = command_output((const char *const *)argv->pdata, NULL, 0, NULL);
    return !settings || strstr(settings, "\nstricthostkeychecking true\n");
}

/* ssh's own -J gives the jump host none of the keys, and would ask about its host key. */
static char *proxy_option(const json_t *access, const json_t *gate)
{
    g_autoptr(json_t) way = json_deep_copy(gate);
    json_object_set_new(way, "identities", json_deep_copy(json_object_get(access, "identities")));
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    WORDS_ADD(argv, "-oBatchMode=yes", "-oControlPath=none");
    if (!user_refuses_new_hosts(way))
        WORDS_ADD(argv, "-oStrictHostKeyChecking=accept-new");
    access_append_options(way, argv);
    WORDS_ADD(argv, "--", json_get_text(way, "host"));
    GString *option = g_string_new("-oProxyCommand=ssh -W '[%h]:%p'");
    for (unsigned i = 0; i < argv->len; i++) {
        g_autofree char *quoted = g_shell_quote(argv->pdata[i]);
        g_auto(GStrv) parts = g_strsplit(quoted, "%", -1);
        g_autofree char *escaped = g_strjoinv("%%", parts);
        g_string_append_printf(option, " %s", escaped);
    }
    return g_string_free(option, FALSE);
}

/* A changed host key is refused whatever the user's configuration says. */
static GPtrArray *agent_command(const json_t *access, int pulse_s)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    WORDS_ADD(options, "-oRemoteCommand=none", "-oLogLevel=INFO");
    if (!user_refuses_new_hosts(access))
        WORDS_ADD(options, "-oStrictHostKeyChecking=accept-new");
    access_append_options(access, options);
    if (json_get_text(json_object_get(access, "gate"), "host"))
        g_ptr_array_add(options, proxy_option(access, json_object_get(access, "gate")));
    g_ptr_array_add(options, NULL);
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    ssh_append_command(argv, &(struct ssh_options){.overriding = (const char *const *)options->pdata,
                                                   .pulse_s = pulse_s,
                                                   .connect_s = CLAMP(4 * pulse_s, 5, 20)});
    g_autofree char *quoted = g_shell_quote(script);
    WORDS_ADD(argv, json_get_text(access, "host"), "exec", "sh", "-c", quoted);
    g_ptr_array_add(argv, NULL);
    return argv;
}

/* In a session of its own, so that no jump host can prompt on a terminal. */
static bool start_ssh(struct link *link, const char *const *argv, GError **error)
{
    int requests[2];
    int replies[2];
    link->complaints = memfd_create("ssh", MFD_CLOEXEC);
    if (link->complaints < 0 || pipe2(requests, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
        return error_from_errno(error, "cannot start ssh");
    struct child_options options = {CHILD_STREAMS(requests[0], replies[1], link->complaints),
                                    .own_session = true, .dies_with_parent = true};
    link->ssh = child_spawn(argv, &options, error);
    close(requests[0]);
    close(replies[1]);
    link->channel = channel_open(replies[0], requests[1], PATIENCE_MS);
    return link->ssh > 0;
}

static void stop_ssh(struct link *link)
{
    if (link->ssh > 0) {
        kill(-link->ssh, SIGKILL);
        kill(link->ssh, SIGKILL);
        waitpid(link->ssh, NULL, 0);
    }
    link->ssh = 0;
}

/* What ssh or the node said last tells more than a closed connection does. */
static bool fail(struct link *link, const GError *error)
{
    /* ssh closes its output before it says why. */
    for (int waits = 0; waits < 100; waits++) {
        siginfo_t end = {0};
        if (waitid(P_PID, (id_t)link->ssh, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid)
            break;
        g_usleep(10000);
    }
    stop_ssh(link);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", link->complaints);
    g_auto(GStrv) lines = excerpt_last_lines(path, COMPLAINT_LINES);
    const char *said = NULL;
    for (char **line = lines; *line; line++) {
        bool follows_cause = g_str_has_prefix(*line, "Host key verification failed") && said;
        if (**line && !follows_cause && !g_str_has_prefix(*line, "Warning: Permanently added"))
            said = *line;
    }
    link->failure = g_strdup(said ? said : error->message);
    return false;
}

static json_t *receive(struct link *link, GBytes **payload)
{
    g_autoptr(GError) error = NULL;
    json_t *message = channel_receive(&link->channel, payload, &error);
    if (!message)
        fail(link, error);
    return message;
}

static bool send_bytes(struct link *link, const char *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    return channel_write(&link->channel, bytes, size, &error) || fail(link, error);
}

static bool install(struct link *link, json_t *files, GError **error)
{
    const char *name;
    json_t *value;
    json_object_foreach (files, name, value) {
        g_autofree char *path = wire_unpack_bytes(value);
        g_autofree char *content = NULL;
        gsize size;
        if (!g_file_get_contents(path, &content, &size, error))
            return false;
        g_autofree char *header = g_strdup_printf("%zu %s\n", size, name);
        g_autoptr(json_t) receipt =
            send_bytes(link, header, strlen(header)) && send_bytes(link, content, size) ? receive(link, NULL)
                                                                                        : NULL;
        if (!receipt)
            return false;
    }
    return send_bytes(link, "-1\n", strlen("-1\n"));
}

static bool check_system(const json_t *opening, GError **error)
{
    struct utsname own;
    uname(&own);
    g_autofree char *ours = g_strconcat(own.sysname, " ", own.machine, NULL);
    const char *theirs = json_get_text(opening, "system");
    return g_strcmp0(ours, theirs) == 0 ||
           error_set(error, "it runs %s, and this yawatch is built for %s", theirs ? theirs : "?", ours);
}

static bool greet(struct link *link, const struct home *home, const char *folder, const char *key,
                  GError **error)
{
    g_autoptr(json_t) opening = receive(link, NULL);
    g_autoptr(json_t) files = opening && check_system(opening, error) ? copy_list(error) : NULL;
    g_autofree char *cache = home_file(home, "copy-name");
    g_autofree char *name = files ? copy_name(files, cache, error) : NULL;
    if (!name)
        return false;
    g_autofree char *names =
        g_strdup_printf("%s%s\n%s %s\n", *folder == '/' ? "" : "./",
                        folder + (g_str_has_prefix(folder, "~/") ? 2 : 0), name, key ? key : "");
    link->greeting = send_bytes(link, names, strlen(names)) ? receive(link, NULL) : NULL;
    if (link->greeting && json_object_size(link->greeting) == 0) {
        json_decref(link->greeting);
        link->greeting = install(link, files, error) ? receive(link, NULL) : NULL;
    }
    if (!link->greeting)
        return false;
    json_object_update(link->greeting, opening);
    return wire_integer(link->greeting, "protocol") == CHANNEL_PROTOCOL ||
           error_set(error, "yawatch was upgraded; run yaqueued --replace");
}

struct link *link_open(const struct home *home, const json_t *access, const char *key, int pulse_s)
{
    signal(SIGPIPE, SIG_IGN);
    struct link *link = g_new0(struct link, 1);
    g_autoptr(GPtrArray) argv = agent_command(access, pulse_s);
    g_autoptr(GError) error = NULL;
    if (start_ssh(link, (const char *const *)argv->pdata, &error))
        greet(link, home, json_get_text(access, "folder"), key, &error);
    if (error)
        link->failure = g_strdup(error->message);
    /* A banner does not explain what goes wrong from now on. */
    if (ftruncate(link->complaints, 0) == 0)
        lseek(link->complaints, 0, SEEK_SET);
    return link;
}

void link_close(struct link *link)
{
    stop_ssh(link);
    channel_close(&link->channel);
    close(link->complaints);
    json_decref(link->greeting);
    g_free(link->failure);
    g_free(link);
}

json_t *link_ask(struct link *link, json_t *request, GBytes *payload, GBytes **reply_payload, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!link->failure && !channel_send(&link->channel, request, payload, &failure))
        fail(link, failure);
    json_decref(request);
    while (!link->failure) {
        g_autoptr(GBytes) data = NULL;
        g_autoptr(json_t) reply = receive(link, &data);
        if (json_get_text(reply, "error")) {
            error_set(error, "%s", json_get_text(reply, "error"));
            return NULL;
        }
        if (json_object_get(reply, "nudge")) {
            link->nudged = true;
        } else if (reply) {
            if (reply_payload)
                *reply_payload = g_steal_pointer(&data);
            return g_steal_pointer(&reply);
        }
    }
    error_set(error, "%s", link->failure);
    return NULL;
}
