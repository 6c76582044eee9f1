/* Queues a job, and prints its id once it is on disk. */
#include <stdio.h>

#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/submit/submission.h"

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    int status;
    g_autoptr(json_t) request = submission_prepare(argv + 1, warnings, &status, &error);
    if (!request)
        return cli_fail(error, status);
    for (unsigned i = 0; i < warnings->len; i++)
        text_complain("yasub", "%s", (char *)warnings->pdata[i]);
    /* An older queue refuses these asks, where it would pass over the backend or the hook. */
    const char *ask = json_object_get(json_object_get(request, "spec"), "on_end") ? "submit_with_hook"
                      : json_get_text(request, "backend")                         ? "submit_to"
                                                                                  : "submit";
    g_autoptr(json_t) reply = client_ask(ask, request, &error);
    if (!reply)
        return cli_fail(error, EXIT_REFUSED);
    cli_relay(reply);
    puts(json_get_text(reply, "ids"));
    return cli_finish(0);
}
