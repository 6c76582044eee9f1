/* Lists the pool's nodes. */
#include <inttypes.h>
#include <stdio.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/table.h"
#include "src/queue/protocol/wire.h"

#define SSH_PORT 22

static const struct table_column columns[] = {
    {"NODE", .narrowest = 15},
    {"STATE", .numeric = false},
    {"CORES", .numeric = true},
    {"FREE", .numeric = true, .optional = 2},
    {"JOBS", .narrowest = 8, .optional = 1},
    {"CLOUD", .optional = 4},
    {"AGE", .numeric = true},
    {"COST", .numeric = true},
    {"SINCE", .optional = 3},
    {"NOTE", .narrowest = 30},
};

static char *address(const json_t *node, bool by_name)
{
    int64_t port = wire_integer(node, "port");
    const char *host = json_get_text(node, "host");
    const char *rented = json_get_text(json_object_get(node, "rented"), "address");
    host = rented && !by_name ? rented : host;
    return port && port != SSH_PORT ? g_strdup_printf("%s:%" PRId64, host, port) : g_strdup(host);
}

/* As yascheduler prints it, with the first of the node's jobs. */
static void print_line(const json_t *node)
{
    const json_t *job = json_array_get(json_object_get(node, "jobs"), 0);
    int64_t limit = wire_integer(node, "cores_limit");
    g_autofree char *where = address(node, false);
    const char *cloud = json_get_text(json_object_get(node, "rented"), "cloud");
    g_autofree char *cores = limit ? g_strdup_printf("%" PRId64, limit) : g_strdup("MAX");
    g_autofree char *label = text_printable(job ? json_get_text(job, "label") : "-", -1);
    g_autofree char *id = job ? g_strdup_printf("%" PRId64, wire_integer(job, "id")) : g_strdup("-");
    printf("ip=%s ncpus=%s enabled=%s occupied_by=%s (task_id=%s) %s\n", where, cores,
           json_is_true(json_object_get(node, "enabled")) ? "True" : "False", label, id, cloud ? cloud : "");
}

/* Of a rented node or a cloud; NULL where the price is unknown. */
static char *cost(const json_t *payable)
{
    const char *currency = json_get_text(payable, "currency");
    if (!json_is_number(json_object_get(payable, "cost")))
        return NULL;
    return g_strdup_printf("%.2f%s%s", wire_number(payable, "cost"), currency ? " " : "",
                           currency ? currency : "");
}

static char *note(const json_t *node)
{
    const json_t *rented = json_object_get(node, "rented");
    const char *reason = json_get_text(node, "reason");
    if (json_get_text(rented, "note"))
        return g_strjoin("; ", json_get_text(rented, "note"), reason, NULL);
    if (reason || !json_is_number(json_object_get(rented, "returns")))
        return g_strdup(reason);
    g_autofree char *left = phrase_seconds(MAX(wire_number(rented, "returns") - phrase_now(), 0));
    return g_strconcat("idle; returned in ", left, NULL);
}

static void add_row(struct table *table, const json_t *node)
{
    const json_t *jobs = json_object_get(node, "jobs");
    const char *state = json_get_text(node, "state");
    const char *reason = json_get_text(node, "reason");
    GString *ids = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        g_string_append_printf(ids, "%s%" PRId64, i ? "," : "", wire_integer(json_array_get(jobs, i), "id"));
    table_take(table, STYLE_PLAIN, address(node, true));
    table_add(table, reason ? STYLE_BAD : g_strcmp0(state, "alive") == 0 ? STYLE_GOOD : STYLE_WARNING, state);
    table_take(table, STYLE_PLAIN, g_strdup_printf("%" PRId64, wire_integer(node, "cores")));
    table_take(table, STYLE_PLAIN, g_strdup_printf("%" PRId64, wire_integer(node, "free_cores")));
    table_take(table, STYLE_PLAIN, g_string_free(ids, FALSE));
    const json_t *rented = json_object_get(node, "rented");
    table_add(table, STYLE_PLAIN, json_get_text(rented, "cloud"));
    table_take(table, STYLE_PLAIN,
               json_is_object(rented) ? phrase_seconds(MAX(phrase_now() - wire_number(rented, "ordered"), 0))
                                      : NULL);
    table_take(table, STYLE_PLAIN, cost(rented));
    table_take(table, STYLE_PLAIN, phrase_time(json_object_get(node, "unknown_since")));
    table_take(table, STYLE_PLAIN, note(node));
}

static void print_table(const json_t *nodes)
{
    if (json_array_size(nodes) == 0) {
        puts("The pool has no nodes; yasetnode HOST adds one.");
        return;
    }
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        add_row(table, json_array_get(nodes, i));
    g_auto(Screen) screen = {0};
    screen_open(&screen);
    table_render(table, &screen, 0);
    screen_flush(&screen);
}

/* Takes LINE. */
static void print_safely(char *line)
{
    g_autofree char *printable = text_printable(line, -1);
    puts(printable);
    g_free(line);
}

static void print_cloud(const json_t *cloud)
{
    g_autofree char *spent = cost(cloud);
    const char *trouble = json_get_text(cloud, "trouble");
    print_safely(g_strdup_printf("%s: %" PRId64 " of at most %" PRId64 " nodes%s%s%s%s",
                                 json_get_text(cloud, "name"), wire_integer(cloud, "nodes"),
                                 wire_integer(cloud, "max_nodes"), spent ? "; cost so far " : "",
                                 spent ? spent : "", trouble ? "; " : "", trouble ? trouble : ""));
}

static void print_nodes(const json_t *reply, bool table, bool json)
{
    json_t *nodes = json_object_get(reply, "nodes");
    json_t *clouds = json_object_get(reply, "clouds");
    if (json) {
        g_autoptr(json_t) whole = json_pack("{si sO so}", "format", 1, "nodes", nodes, "clouds",
                                            clouds ? json_incref(clouds) : json_array());
        json_dumpf(whole, stdout, JSON_NUMBERS | JSON_ENSURE_ASCII);
        putchar('\n');
    } else if (table) {
        print_table(nodes);
        for (size_t i = 0; i < json_array_size(clouds); i++)
            if (json_is_true(json_object_get(json_array_get(clouds, i), "configured")))
                print_cloud(json_array_get(clouds, i));
    } else {
        for (size_t i = 0; i < json_array_size(nodes); i++)
            print_line(json_array_get(nodes, i));
    }
}

static void print_plan(const json_t *lines, const char *if_none)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        print_safely(g_strdup(json_string_value(json_array_get(lines, i))));
    if (json_array_size(lines) == 0)
        puts(if_none);
}

int main(int argc, char **argv)
{
    gboolean table = FALSE;
    gboolean json = FALSE;
    gboolean dry_run = FALSE;
    gboolean return_idle = FALSE;
    const GOptionEntry entries[] = {
        {"long", 'l', 0, G_OPTION_ARG_NONE, &table, "Print a table, with costs and why a node takes no jobs",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print everything as JSON, for scripts", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Say what would be rented or returned now", NULL},
        {"return-idle", 0, 0, G_OPTION_ARG_NONE, &return_idle, "Return every idle rented node now", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser =
        cli_new("yanodes", NULL,
                "Lists the machines on which the queue can run jobs through ssh.\n"
                "\n"
                "Example:\n"
                "  yanodes -l");
    g_option_context_add_main_entries(parser, entries, NULL);
    if (g_option_context_parse(parser, &argc, &argv, &error) &&
        (argc > 1 || table + json + (dry_run || return_idle) > 1))
        error_set(&error, "it takes -l, or --json, or --dry-run and --return-idle, and nothing else");
    if (error)
        return cli_fail(error, EXIT_USAGE);
    g_autoptr(json_t) request = json_pack("{sb}", "return_idle", return_idle);
    g_autoptr(json_t) reply = client_ask(dry_run       ? "dry_run"
                                         : return_idle ? "return_idle"
                                                       : "nodes",
                                         request, &error);
    if (!reply)
        return cli_fail(error, EXIT_REFUSED);
    if (dry_run || return_idle)
        print_plan(json_object_get(reply, "lines"), dry_run ? "nothing to do now" : "no idle node to return");
    else
        print_nodes(reply, table, json);
    fflush(stdout);
    cli_relay(reply);
    return cli_finish(0);
}
