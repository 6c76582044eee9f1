#include "src/queue/client/cli.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/client.h"
#include "src/queue/protocol/wire.h"

static gboolean show_version(G_GNUC_UNUSED const char *flag, G_GNUC_UNUSED const char *value,
                             G_GNUC_UNUSED void *context, G_GNUC_UNUSED GError **error)
{
    printf("%s (yawatch) " PACKAGE_VERSION "\n", g_get_prgname());
    exit(0);
}

GOptionContext *cli_new(const char *program, const char *operands, const char *summary)
{
    static const GOptionEntry entries[] = {
        {"version", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)show_version, "Show the version",
         NULL},
        {0},
    };
    if (!g_get_prgname()) {
        setlocale(LC_CTYPE, "");
        g_set_prgname(program);
    }
    GOptionContext *context = g_option_context_new(operands);
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries, NULL);
    return context;
}

int cli_fail(const GError *error, int status)
{
    fflush(stdout);
    text_complain(g_get_prgname(), "%s", error->message);
    return status;
}

static size_t relay_list(const json_t *remarks)
{
    for (size_t i = 0; i < json_array_size(remarks); i++)
        text_complain(g_get_prgname(), "%s", json_string_value(json_array_get(remarks, i)));
    return json_array_size(remarks);
}

bool cli_relay(const json_t *reply)
{
    relay_list(json_object_get(reply, "warnings"));
    return relay_list(json_object_get(reply, "complaints")) == 0;
}

bool cli_select(json_t *request, char *const *ids, const char *label, GError **error)
{
    g_autoptr(GArray) ranges = ranges_new();
    for (; ids && *ids; ids++)
        if (!ranges_parse_ids(*ids, ranges, error))
            return false;
    if (ranges->len > 0)
        json_object_set_new(request, "ids", ranges_pack(ranges));
    if (label)
        json_object_set_new(request, "label", json_text(label));
    return true;
}

bool cli_parse_targets(GOptionContext *parser, int *argc, char ***argv, json_t *request, GError **error)
{
    g_autofree char *label = NULL;
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"label", 'J', 0, G_OPTION_ARG_FILENAME, &label, "Choose the jobs with this label", "TEXT"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Choose every job", NULL},
        {0},
    };
    g_option_context_add_main_entries(parser, entries, NULL);
    if (!g_option_context_parse(parser, argc, argv, error))
        return false;
    json_object_set_new(request, "all", json_boolean(all));
    return cli_select(request, NULL, label, error);
}

bool cli_require_targets(json_t *request, char *const *ids, GError **error)
{
    if (!*ids && !json_object_get(request, "label") && !json_is_true(json_object_get(request, "all")))
        return error_set(error, "no jobs named; give ids, --label or --all");
    return cli_select(request, ids, NULL, error);
}

static void count_page(const json_t *reply, void *changed)
{
    *(int64_t *)changed += wire_integer(reply, "changed");
}

int cli_change(const char *ask, json_t *request, int64_t *changed)
{
    g_autoptr(GError) error = NULL;
    *changed = 0;
    g_autoptr(json_t) remarks = client_ask_pages(ask, request, count_page, changed, &error);
    if (!remarks)
        return cli_fail(error, EXIT_REFUSED);
    return cli_relay(remarks) ? 0 : EXIT_REFUSED;
}

int cli_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    text_complain(g_get_prgname(), "cannot write to standard output: %s", g_strerror(errno));
    return EXIT_REFUSED;
}
