/* Cancels jobs. */
#include "src/queue/client/cli.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = json_object();
    g_autoptr(GOptionContext) parser = cli_new("yacancel", "ID...",
                                               "Cancels jobs, whether they wait or run.\n"
                                               "\n"
                                               "Example:\n"
                                               "  yacancel 7 9 12-20");
    if (!cli_parse_targets(parser, &argc, &argv, request, &error) ||
        !cli_require_targets(request, argv + 1, &error))
        return cli_fail(error, EXIT_USAGE);
    int64_t cancelled;
    return cli_change("cancel", request, &cancelled);
}
