/* Queues a job for an engine of yascheduler's configuration, and prints its id once it is on disk. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/client.h"
#include "src/queue/client/submit/submission.h"
#include "src/queue/protocol/engine_spec.h"
#include "src/queue/protocol/spec.h"
#include "src/yascheduler/conf.h"
#include "src/yascheduler/task.h"

static bool check_inputs(const struct engine *engine, GError **error)
{
    for (char **input = engine->input_files; *input; input++)
        if (access(*input, R_OK) != 0)
            return error_from_errno(error, "the engine %s needs the input file %s", engine->name, *input);
    return true;
}

/* The same job as yasub would be given it. */
static char **as_yasub_words(const struct engine *engine)
{
    GPtrArray *words = g_ptr_array_new();
    for (char **input = engine->input_files; *input; input++)
        g_ptr_array_add(words, g_strconcat("--input=", *input, NULL));
    for (char **output = engine->output_files; *output; output++) {
        g_auto(GStrv) parts = g_strsplit(*output, "%", -1);
        g_autofree char *pattern = g_strjoinv("%%", parts);
        g_ptr_array_add(words, g_strconcat("--fetch=", pattern, NULL));
    }
    const char *const rest[] = {"--whole-node", "--", "sh", "-c", engine->spawn, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        g_ptr_array_add(words, g_strdup(rest[i]));
    return (char **)g_ptr_array_free(words, FALSE);
}

static json_t *shortened(const char *label)
{
    const char *end;
    g_utf8_validate(label, (gssize)MIN(strlen(label), SPEC_LONGEST_LABEL), &end);
    return json_stringn(label, (size_t)(end - label));
}

static json_t *prepare(const char *script, const struct task *task, GPtrArray *notices, GError **error)
{
    g_autoptr(Conf) conf = conf_open(notices, error);
    if (!conf)
        return NULL;
    const struct engine *engine = conf_find_engine(conf, task->engine, error);
    if (!engine || !check_inputs(engine, error)) {
        g_prefix_error(error, "%s: ", script);
        return NULL;
    }
    int status;
    g_auto(GStrv) words = as_yasub_words(engine);
    json_t *request = submission_prepare(words, notices, &status, error);
    json_t *spec = json_object_get(request, "spec");
    json_object_set_new(request, "label", shortened(task->label));
    json_object_set_new(spec, "engine", engine_spec_pack(engine));
    if (task->parent && conf->webhook_url)
        json_object_set_new(
            spec, "webhook",
            json_pack("{so si}", "url", json_text(conf->webhook_url), "limit", conf->webhook_limit));
    return request;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser =
        cli_new("yasubmit", "SCRIPT",
                "Queues a job for an engine of yascheduler's configuration. For other jobs, use yasub.\n"
                "\n"
                "Example:\n"
                "  echo ENGINE=pcrystal >job.sh; yasubmit job.sh");
    if (g_option_context_parse(parser, &argc, &argv, &error) && argc != 2)
        error_set(&error, "name one script; see yasubmit --help");
    if (error)
        return cli_fail(error, EXIT_USAGE);
    struct task task;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) request =
        task_read(&task, argv[1], &error) ? prepare(argv[1], &task, notices, &error) : NULL;
    task_clear(&task);
    /* AiiDA would log them as a warning on every job. */
    for (unsigned i = 0; isatty(STDERR_FILENO) && i < notices->len; i++)
        text_complain("yasubmit", "%s", (char *)notices->pdata[i]);
    g_autoptr(json_t) reply = request ? client_ask("submit_task", request, &error) : NULL;
    if (!reply)
        return cli_fail(error, EXIT_REFUSED);
    puts(json_get_text(reply, "ids"));
    return cli_finish(0);
}
