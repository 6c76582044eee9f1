#include "src/backends/backend.h"

const char *backend_boot_id(void)
{
    static char *id;
    if (!id && g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL))
        g_strchomp(id);
    return id ? id : "";
}

json_t *backend_result(const struct attempt *attempt, enum verdict verdict, const char *why)
{
    bool never_ran = verdict == VERDICT_FAILED;
    json_t *result =
        json_pack("{si ss ss so s[] s[] s[] s[o]}", "attempt", attempt->number, "verdict",
                  verdict_name(verdict), "cause", verdict_cause_name(never_ran ? CAUSE_SETUP : CAUSE_NONE),
                  "exit_status", never_ran ? json_integer(EXIT_OWN_ERROR) : json_null(), "suspects", "ranks",
                  "signatures", "diagnosis", json_text(why));
    json_object_set_new(result, "host", json_text(attempt->host));
    json_object_set_new(result, "started", json_seconds(attempt->started_us));
    json_object_set_new(result, "ended", json_seconds(g_get_real_time()));
    return result;
}

json_t *backend_unknown_end(const struct attempt *attempt, const char *cause)
{
    g_autofree char *why =
        g_strconcat(cause, ", so its end is unknown; see its output, and yactl rerun", NULL);
    json_t *result = backend_result(attempt, VERDICT_LOST, why);
    json_object_set_new(result, "end_unknown", json_true());
    return result;
}

void backend_clear_attempt(struct attempt *attempt)
{
    g_free(attempt->backend);
    g_free(attempt->host);
    g_free(attempt->boot);
    g_free(attempt->cpus);
    g_free(attempt->output);
    g_free(attempt->error);
    g_free(attempt->folder);
    *attempt = (struct attempt){0};
}
