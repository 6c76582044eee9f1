/* Adds, drains and removes a node of the pool. Its lines are yascheduler's, which scripts read. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/login.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/access.h"
#include "src/queue/transfer/link.h"

#define SSH_PORT 22
#define PULSE_S 15

static const struct change {
    const char *name;
    const char *help;
    const char *done; /* NULL for a removal */
} changes[] = {
    {"remove-soft", "Remove it once its jobs' results are home", NULL},
    {"remove-hard", "Cancel its jobs, and remove it", NULL},
    {"drain", "Start no more jobs on it", "Drained host"},
    {"release", "Let it take jobs again, after a drain or a quarantine", "Released host"},
    {"give-up", "Stop waiting for it to answer, and rerun its jobs", "Gave up on host"},
};

struct arguments {
    const struct change *change; /* NULL to add the node */
    json_t *access;
    int cores_limit;
};

/* Takes VALUE. */
static void set_text(json_t *access, const char *key, char *value)
{
    if (value)
        json_object_set_new(access, key, json_text(value));
    g_free(value);
}

/* Takes WORDS. */
static void set_list(json_t *access, const char *key, char **words)
{
    if (words)
        json_object_set_new(access, key, wire_pack_words(words));
    g_strfreev(words);
}

/* The queue runs in another folder. */
static bool resolve_identities(char **paths, GError **error)
{
    for (; paths && *paths; paths++) {
        char *resolved = realpath(*paths, NULL);
        if (!resolved)
            return error_from_errno(error, "cannot read %s", *paths);
        g_free(*paths);
        *paths = resolved;
    }
    return true;
}

static bool choose_change(const gboolean *chosen, bool with_settings, struct arguments *arguments,
                          GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        if (chosen[i] && (arguments->change || with_settings))
            return error_set(error, "--%s goes with no other option", changes[i].name);
        arguments->change = chosen[i] ? &changes[i] : arguments->change;
    }
    return true;
}

static bool check_one_host(int argc, char **argv, GError **error)
{
    /* yascheduler's switches took a value. */
    for (int i = 1; argc > 2 && i < argc; i++)
        if (g_ascii_strcasecmp(argv[i], "true") == 0 || g_ascii_strcasecmp(argv[i], "false") == 0)
            return error_set(error, "a switch takes no value; leave out '%s'", argv[i]);
    return argc == 2 || error_set(error, "name one host; see yasetnode --help");
}

static bool parse(int argc, char **argv, struct arguments *arguments, GError **error)
{
    gboolean skip_setup = FALSE;
    char *jump = NULL;
    char *folder = NULL;
    char **identities = NULL;
    char **options = NULL;
    const GOptionEntry settings[] = {
        {"identity", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &identities, "Log in with this private key",
         "FILE"},
        {"jump", 'J', 0, G_OPTION_ARG_FILENAME, &jump, "Reach it through this host", "[USER@]HOST"},
        {"ssh-option", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &options, "Give this option to ssh",
         "NAME=VALUE"},
        {"folder", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Run its jobs below this folder (yawatch-pool)",
         "PATH"},
        {"skip-setup", 0, 0, G_OPTION_ARG_NONE, &skip_setup, "Install none of yascheduler's engines on it",
         NULL},
        {0},
    };
    gboolean chosen[G_N_ELEMENTS(changes)] = {0};
    GOptionEntry switches[G_N_ELEMENTS(changes) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        switches[i] =
            (GOptionEntry){changes[i].name, 0, 0, G_OPTION_ARG_NONE, &chosen[i], changes[i].help, NULL};
    g_autoptr(GOptionContext) parser =
        cli_new("yasetnode", "[USER@]HOST[:PORT][~CORES]",
                "Adds a machine on which the queue can run jobs through ssh, or drains or removes one.\n"
                "\n"
                "Examples:\n"
                "  yasetnode node1\n"
                "  yasetnode --remove-soft node1");
    g_option_context_add_main_entries(parser, settings, NULL);
    g_option_context_add_main_entries(parser, switches, NULL);
    if (g_option_context_parse(parser, &argc, &argv, error) && check_one_host(argc, argv, error) &&
        choose_change(chosen, jump || folder || identities || options, arguments, error) &&
        resolve_identities(identities, error))
        arguments->access = access_parse(argv[1], &arguments->cores_limit, error);
    set_text(arguments->access, "jump", jump);
    set_text(arguments->access, "folder", folder);
    set_list(arguments->access, "identities", identities);
    set_list(arguments->access, "options", options);
    json_object_set_new(arguments->access, "skip_setup", json_boolean(skip_setup));
    return arguments->access && access_check(arguments->access, error);
}

/* Takes REQUEST. */
static json_t *ask(const char *what, json_t *request, GError **error)
{
    json_object_set_new(request, "ssh_agent", wire_pack_bytes(g_getenv("SSH_AUTH_SOCK")));
    json_t *reply = client_ask(what, request, error);
    json_decref(request);
    return reply;
}

static json_t *look_up(const char *host, GError **error)
{
    return ask("nodes", json_pack("{ss}", "host", host), error);
}

static bool is_listed(const json_t *listing)
{
    return json_array_size(json_object_get(listing, "nodes")) > 0;
}

static bool follow_yascheduler(json_t *access, GError **error)
{
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Conf) conf = conf_open(notices, error);
    bool complete = conf && login_complete(access, conf, notices, error);
    for (unsigned i = 0; i < notices->len; i++)
        text_complain("yasetnode", "%s", (char *)notices->pdata[i]);
    if (complete && !json_is_true(json_object_get(access, "skip_setup")))
        puts("Setup host...");
    return complete;
}

static void tell_if_different(const struct arguments *arguments, const json_t *listing)
{
    const json_t *node = json_array_get(json_object_get(listing, "nodes"), 0);
    bool differs = arguments->cores_limit && arguments->cores_limit != wire_integer(node, "cores_limit");
    const char *key;
    json_t *value;
    json_object_foreach (arguments->access, key, value) {
        bool usual_port = strcmp(key, "port") == 0 && json_integer_value(value) == SSH_PORT;
        bool unsaid = json_is_false(value) || (usual_port && !json_object_get(node, key));
        differs |= strcmp(key, "host") != 0 && !unsaid && !json_equal(value, json_object_get(node, key));
    }
    if (differs)
        text_complain("yasetnode", "its settings stay as they were; to change them, remove it first");
    else if (!json_is_true(json_object_get(node, "enabled")) &&
             !json_is_object(json_object_get(node, "rented")))
        text_complain("yasetnode", "it takes no jobs until yasetnode --release");
}

/* The queue hears of the node only once the supervisor is known to run there. */
static bool add(const struct arguments *arguments, const json_t *listing, GError **error)
{
    const char *host = json_get_text(arguments->access, "host");
    if (is_listed(listing)) {
        tell_if_different(arguments, listing);
        return printf("Host already in DB: %s\n", host);
    }
    g_autofree char *unread = conf_why_unread();
    if (unread)
        text_complain("yasetnode", "%s; its user, keys and folder are not used", unread);
    if (conf_is_in_use() && !follow_yascheduler(arguments->access, error))
        return false;
    if (!json_object_get(arguments->access, "folder"))
        json_object_set(arguments->access, "folder", json_object_get(listing, "folder"));
    g_autoptr(Home) home = home_open(error);
    g_autoptr(Link) link = home ? link_open(home, arguments->access, NULL, PULSE_S) : NULL;
    if (!link || link->failure)
        return link && error_set(error, "%s was not added: %s", host, link->failure);
    g_autoptr(json_t) reply = ask("add_node",
                                  json_pack("{sO sI si}", "access", arguments->access, "cores",
                                            (json_int_t)wire_integer(link->greeting, "cores"), "cores_limit",
                                            arguments->cores_limit),
                                  error);
    int64_t port = wire_integer(arguments->access, "port");
    int64_t cores = wire_integer(link->greeting, "cores");
    if (reply && arguments->cores_limit > cores)
        text_complain("yasetnode", "%s has %" PRId64 " core%s, so jobs that use %d will crowd it", host,
                      cores, cores == 1 ? "" : "s", arguments->cores_limit);
    return reply && printf("Added host to yascheduler: %s:%" PRId64 "\n", host, port ? port : SSH_PORT);
}

/* By the name in LISTING, since a rented node's address may pass to its successor. */
static bool await_removal(const char *host, const json_t *listing, GError **error)
{
    const char *name = json_get_text(json_array_get(json_object_get(listing, "nodes"), 0), "host");
    for (;; g_usleep(50 * MILLISECOND_US)) {
        g_autoptr(json_t) latest = look_up(name, error);
        if (!is_listed(latest))
            return latest && printf("Removed host from yascheduler: %s\n", host);
    }
}

static bool change(const struct arguments *arguments, const json_t *listing, GError **error)
{
    const char *host = json_get_text(arguments->access, "host");
    const struct change *change = arguments->change;
    if (!change->done && !is_listed(listing))
        return printf("Host NOT in DB: %s\n", host);
    g_autoptr(json_t) reply =
        ask("change_node", json_pack("{ss ss}", "host", host, "change", change->name), error);
    if (!reply || change->done)
        return reply && printf("%s: %s\n", change->done, host);
    bool soft = strcmp(change->name, "remove-soft") == 0;
    if (soft && wire_integer(reply, "jobs") > 0)
        return printf("%s: %s\n",
                      conf_is_in_use() ? "A task associated, prevent from assigning the new tasks\n"
                                         "Prevented from assigning the new tasks"
                                       : "Draining host, to be removed once its jobs are home",
                      host);
    /* What yascheduler says of the node's jobs. */
    const json_t *jobs = json_object_get(json_array_get(json_object_get(listing, "nodes"), 0), "jobs");
    if (conf_is_in_use() && soft)
        puts("No tasks associated, remove node immediately");
    else if (conf_is_in_use())
        for (size_t i = 0; i < json_array_size(jobs); i++)
            printf("An associated task %" PRId64 " at %s is now marked done!\n",
                   wire_integer(json_array_get(jobs, i), "id"), host);
    return await_removal(host, listing, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct arguments arguments = {0};
    bool parsed = parse(argc, argv, &arguments, &error);
    g_autoptr(json_t) listing = parsed ? look_up(json_get_text(arguments.access, "host"), &error) : NULL;
    if (listing)
        (arguments.change ? change : add)(&arguments, listing, &error);
    json_decref(arguments.access);
    return error ? cli_fail(error, parsed ? EXIT_REFUSED : EXIT_USAGE) : cli_finish(0);
}
