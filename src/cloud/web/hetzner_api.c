#include "src/cloud/web/hetzner_api.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/cloud/reply.h"
#include "src/cloud/web/http.h"

#define DEFAULT_ENDPOINT "https://api.hetzner.cloud/v1"
#define TRIES 3
#define FIRST_WAIT_US (100 * MILLISECOND_US)
#define LONGEST_WAIT_US (5 * SECOND_US)

/* Any other code leaves the outcome unknown, and is worth another try. */
static const struct {
    const char *api_code, *code;
    bool retry;
} refusals[] = {
    {"unauthorized", "unauthorized", false},
    {"token_readonly", "unauthorized", false},
    {"forbidden", "unauthorized", false},
    {"resource_limit_exceeded", "quota", false},
    {"invalid_input", "invalid", false},
    {"invalid_server_type", "invalid", false},
    {"unsupported_error", "invalid", false},
    {"deprecated_api_endpoint", "invalid", false},
    {"json_error", "invalid", false},
    {"not_found", "invalid", false},
    {"uniqueness_error", "invalid", false},
    {"protected", "invalid", false},
    {"resource_unavailable", "unavailable", false},
    {"placement_error", "unavailable", false},
    {"maintenance", "unavailable", false},
    {"conflict", "unavailable", true},
    {"locked", "unavailable", true},
    {"resource_locked", "unavailable", false},
    {"rate_limit_exceeded", "rate_limit", true},
};

json_t *hetzner_api_fail(struct hetzner_api *api, const char *code, const char *format, ...)
{
    hetzner_api_close(api);
    va_list arguments;
    va_start(arguments, format);
    api->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    api->code = code;
    return NULL;
}

bool hetzner_api_open(struct hetzner_api *api, const json_t *settings)
{
    const char *endpoint = json_get_text(settings, "endpoint");
    if (!endpoint)
        endpoint = g_getenv("HCLOUD_ENDPOINT");
    *api = (struct hetzner_api){.endpoint = endpoint && *endpoint ? endpoint : DEFAULT_ENDPOINT,
                                .token = json_get_text(settings, "token"),
                                .ca_file = json_get_text(settings, "ca_file")};
    api->plain = g_regex_match_simple("^http://(127\\.0\\.0\\.1|localhost|\\[::1\\])(:\\d+)?(/|$)",
                                      api->endpoint, G_REGEX_RAW, 0);
    if (!api->plain && !g_str_has_prefix(api->endpoint, "https://"))
        hetzner_api_fail(api, "invalid",
                         "the endpoint must start with https://, unless it is on this machine");
    else if (!api->token || !g_regex_match_simple("^[\\w.-]+\\z", api->token, G_REGEX_RAW, 0))
        hetzner_api_fail(api, "unauthorized", "the token is missing, or holds quotes, spaces or the like");
    return !api->message;
}

void hetzner_api_close(struct hetzner_api *api)
{
    g_clear_pointer(&api->api_code, g_free);
    g_clear_pointer(&api->message, g_free);
}

/* Tells whether another try may help. */
static bool note_failure(struct hetzner_api *api, const struct http_reply *reply, const json_t *root)
{
    const json_t *error = json_object_get(root, "error");
    const char *api_code = json_get_text(error, "code");
    const char *message = json_get_text(error, "message");
    if (reply->trouble) {
        hetzner_api_fail(api, reply->sent ? "unknown" : "unavailable", "%s", reply->trouble);
        return !reply->hopeless;
    }
    if (!api_code || !message) {
        hetzner_api_fail(api, "unknown", "a malformed reply with HTTP status %ld", reply->status);
        return reply->status >= 500 || reply->status == 429;
    }
    size_t row = 0;
    while (row < G_N_ELEMENTS(refusals) && strcmp(refusals[row].api_code, api_code) != 0)
        row++;
    bool refused = row < G_N_ELEMENTS(refusals);
    hetzner_api_fail(api, refused ? refusals[row].code : "unknown", "%s (%s)", message, api_code);
    api->api_code = g_strdup(api_code);
    return !refused || refusals[row].retry;
}

json_t *hetzner_api_call(struct hetzner_api *api, const char *method, const json_t *body, const char *format,
                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *url = g_build_path("/", api->endpoint, path, NULL);
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct http_request request = {method,
                                   url,
                                   api->token,
                                   text,
                                   "application/json",
                                   api->ca_file,
                                   .no_proxy = api->plain,
                                   .largest_reply = PROVIDER_LARGEST_REPLY};
    for (int try = 1;; try++) {
        struct http_reply reply;
        http_send(&request, &reply);
        g_autoptr(json_t) root = json_loadb(reply.body, reply.length, 0, NULL);
        bool done = reply.status / 100 == 2 && json_is_object(root);
        bool retry = !done && note_failure(api, &reply, root);
        http_reply_clear(&reply);
        if (body && strcmp(path, "servers") == 0)
            api->in_doubt |= done || strcmp(api->code, "unknown") == 0;
        if (!retry || try == TRIES)
            return done ? g_steal_pointer(&root) : NULL;
        /* The allowance grows by one request a second; RateLimit-Reset tells only when it is full. */
        g_usleep((gulong)(reply.status == 429 ? SECOND_US : FIRST_WAIT_US * try * try));
    }
}

/* The caller's time limit ends an action that never does. */
bool hetzner_api_await(struct hetzner_api *api, json_t *action)
{
    g_autoptr(json_t) latest = NULL;
    json_int_t id = json_integer_value(json_object_get(action, "id"));
    for (int64_t wait_us = FIRST_WAIT_US; g_strcmp0(json_get_text(action, "status"), "running") == 0;
         wait_us *= 2) {
        wait_us = MIN(wait_us, LONGEST_WAIT_US);
        g_usleep((gulong)wait_us);
        json_decref(latest);
        latest = hetzner_api_call(api, "GET", NULL, "actions/%" JSON_INTEGER_FORMAT, id);
        if (!latest)
            return false;
        action = json_object_get(latest, "action");
    }
    const char *status = json_get_text(action, "status");
    const char *why = json_get_text(json_object_get(action, "error"), "message");
    if (g_strcmp0(status, "success") == 0)
        return true;
    hetzner_api_fail(api, g_strcmp0(status, "error") == 0 ? "failed" : "unknown", "%s",
                     why ? why : "a malformed action");
    return false;
}
