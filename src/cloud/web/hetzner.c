#include "src/cloud/web/hetzner.h"

#include <string.h>

#include "src/cloud/reply.h"
#include "src/cloud/web/hetzner_api.h"

#define RATE_LIMIT_PAUSE_S 5
#define MOST_PAGES 200

static const char *text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);
    return text ? text : fallback;
}

static const char *setting(const json_t *request, const char *key, const char *fallback)
{
    return text_or(json_object_get(request, "settings"), key, fallback);
}

static const char *server_type(const json_t *request)
{
    return setting(request, "server_type", "cx53");
}

static bool is_ours(const json_t *request, const json_t *server)
{
    return g_strcmp0(json_get_text(json_object_get(server, "labels"), PROVIDER_LABEL_KEY),
                     json_get_text(request, "label")) == 0;
}

/* Without a public address, it is reached on its first private network. */
static json_t *describe(struct hetzner_api *api, const json_t *request, const json_t *server)
{
    json_int_t number = json_integer_value(json_object_get(server, "id"));
    if (number <= 0 || !json_get_text(server, "name") || !json_is_object(json_object_get(server, "labels")))
        return hetzner_api_fail(api, "unknown", "a malformed server in the reply");
    g_autofree char *id = g_strdup_printf("%" JSON_INTEGER_FORMAT, number);
    const char *inner = json_get_text(json_array_get(json_object_get(server, "private_net"), 0), "ip");
    const char *address =
        text_or(json_object_get(json_object_get(server, "public_net"), "ipv4"), "ip", inner);
    return json_pack("{ss ss ss ss?}", "id", id, "name", json_get_text(server, "name"), "label",
                     json_get_text(request, "label"), "address", address);
}

/* The first of the COLLECTION whose KEY is VALUE; JSON's null if there is none. */
static json_t *look_up(struct hetzner_api *api, const char *collection, const char *key, const char *value)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    g_autoptr(json_t) reply = hetzner_api_call(api, "GET", NULL, "%s?%s=%s", collection, key, escaped);
    json_t *first = json_array_get(json_object_get(reply, collection), 0);
    return !reply ? NULL : first ? json_incref(first) : json_null();
}

static json_t *read_pages(struct hetzner_api *api, const json_t *request, int *pages)
{
    g_autofree char *label = g_uri_escape_string(json_get_text(request, "label"), NULL, FALSE);
    g_autoptr(json_t) ours = json_array();
    for (*pages = 1; *pages <= MOST_PAGES; ++*pages) {
        g_autoptr(json_t) reply =
            hetzner_api_call(api, "GET", NULL, "servers?label_selector=%s%%3D%s&sort=id&per_page=50&page=%d",
                             PROVIDER_LABEL_KEY, label, *pages);
        if (!reply)
            return NULL;
        const json_t *servers = json_object_get(reply, "servers");
        const json_t *next =
            json_object_get(json_object_get(json_object_get(reply, "meta"), "pagination"), "next_page");
        if (!json_is_array(servers) || !(json_is_null(next) || json_integer_value(next) == *pages + 1))
            return hetzner_api_fail(api, "unknown", "a malformed list of servers");
        for (size_t i = 0; i < json_array_size(servers); i++) {
            g_autoptr(json_t) server = describe(api, request, json_array_get(servers, i));
            if (!server)
                return NULL;
            if (is_ours(request, json_array_get(servers, i)))
                json_array_append(ours, server);
        }
        if (json_is_null(next))
            return g_steal_pointer(&ours);
    }
    return hetzner_api_fail(api, "unknown", "the list of servers has more than %d pages", MOST_PAGES);
}

/* The price includes tax. Where Hetzner picks the location, it is the dearest one's. */
static json_t *find_offer(struct hetzner_api *api, const json_t *request)
{
    g_autoptr(json_t) type = look_up(api, "server_types", "name", server_type(request));
    if (!json_is_object(type))
        return json_null();
    const char *location = setting(request, "location", NULL);
    const json_t *prices = json_object_get(type, "prices");
    double price = 0;
    for (size_t i = 0; i < json_array_size(prices); i++) {
        const json_t *row = json_array_get(prices, i);
        double gross = g_ascii_strtod(text_or(json_object_get(row, "price_hourly"), "gross", "0"), NULL);
        if (gross > price && gross < 1e9 &&
            (!location || g_strcmp0(location, json_get_text(row, "location")) == 0))
            price = gross;
    }
    g_autoptr(json_t) pricing = hetzner_api_call(api, "GET", NULL, "pricing");
    return json_pack("{sI sf ss?}", "cores", json_integer_value(json_object_get(type, "cores")), "price",
                     price, "currency", json_get_text(json_object_get(pricing, "pricing"), "currency"));
}

static json_t *list(struct hetzner_api *api, const json_t *request)
{
    int pages;
    g_autoptr(json_t) servers = read_pages(api, request, &pages);
    if (!servers)
        return NULL;
    /* A deletion between two pages shifts a server out of sight, so they are read twice. */
    g_autoptr(json_t) again = pages > 1 ? read_pages(api, request, &pages) : json_incref(servers);
    json_t *offer =
        json_is_true(json_object_get(request, "want_offer")) ? find_offer(api, request) : json_null();
    return json_pack("{sO sb so}", "servers", again ? again : servers, "complete", json_equal(servers, again),
                     "offer", offer);
}

static char *fingerprint_of(const char *key)
{
    g_auto(GStrv) words = g_strsplit(key, " ", 3);
    gsize size = 0;
    g_autofree guchar *blob = g_strv_length(words) > 1 ? g_base64_decode(words[1], &size) : NULL;
    if (size == 0)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, blob, size);
    GString *fingerprint = g_string_new(NULL);
    for (const char *pair = digest; *pair; pair += 2)
        g_string_append_printf(fingerprint, "%s%.2s", pair == digest ? "" : ":", pair);
    return g_string_free(fingerprint, FALSE);
}

static json_t *find_or_upload_key(struct hetzner_api *api, const char *key)
{
    g_autofree char *fingerprint = fingerprint_of(key);
    if (!fingerprint)
        return hetzner_api_fail(api, "invalid", "the ssh key is not an OpenSSH public key");
    json_t *known = look_up(api, "ssh_keys", "fingerprint", fingerprint);
    if (!json_is_null(known))
        return known;
    g_autoptr(json_t) body = json_pack("{ss+ ss}", "name", "yawatch ", fingerprint, "public_key", key);
    g_autoptr(json_t) reply = hetzner_api_call(api, "POST", body, "ssh_keys");
    if (reply)
        return json_incref(json_object_get(reply, "ssh_key"));
    return g_strcmp0(api->api_code, "uniqueness_error") == 0
               ? look_up(api, "ssh_keys", "fingerprint", fingerprint)
               : NULL;
}

/* Hetzner gives the key to root alone, so cloud-init makes any other user. JSON is YAML. */
static char *make_user_data(const json_t *request, const char *key)
{
    const char *user = text_or(request, "user", "root");
    if (setting(request, "user_data", NULL) || strcmp(user, "root") == 0)
        return g_strdup(setting(request, "user_data", NULL));
    g_autoptr(json_t) users = json_pack("{s[{ss ss ss s[s]}]}", "users", "name", user, "shell", "/bin/bash",
                                        "sudo", "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys", key);
    g_autofree char *text = json_dumps(users, 0);
    return g_strconcat("#cloud-config\n", text, "\n", NULL);
}

static json_t *created(struct hetzner_api *api, const json_t *request, const json_t *server)
{
    json_t *described = describe(api, request, server);
    return described ? json_pack("{so}", "server", described) : NULL;
}

/* Names are unique, which is what makes an order safe to repeat. */
static json_t *adopt(struct hetzner_api *api, const json_t *request, const char *name)
{
    bool earlier_doubt = api->in_doubt;
    api->in_doubt = true;
    g_autoptr(json_t) server = look_up(api, "servers", "name", name);
    if (!json_is_object(server))
        return hetzner_api_fail(api, "unknown", "the name %s is taken, but its server cannot be found yet",
                                name);
    if (is_ours(request, server))
        return created(api, request, server);
    api->in_doubt = earlier_doubt;
    return hetzner_api_fail(api, "invalid", "the name %s belongs to a server without our label", name);
}

static json_t *create(struct hetzner_api *api, const json_t *request)
{
    const char *name = text_or(request, "name", "");
    g_autofree char *key = g_strstrip(g_strdup(text_or(request, "ssh_key", "")));
    g_autoptr(json_t) uploaded = find_or_upload_key(api, key);
    if (!json_is_integer(json_object_get(uploaded, "id")))
        return api->message ? NULL : hetzner_api_fail(api, "unknown", "a malformed ssh key in the reply");
    g_autofree char *user_data = make_user_data(request, key);
    g_autoptr(json_t) body =
        json_pack("{ss ss ss ss* ss* s[O] s{ss}}", "name", name, "server_type", server_type(request), "image",
                  setting(request, "image_name", "debian-12"), "location", setting(request, "location", NULL),
                  "user_data", user_data, "ssh_keys", json_object_get(uploaded, "id"), "labels",
                  PROVIDER_LABEL_KEY, json_get_text(request, "label"));
    g_autoptr(json_t) reply = hetzner_api_call(api, "POST", body, "servers");
    if (!reply)
        return g_strcmp0(api->api_code, "uniqueness_error") == 0 ? adopt(api, request, name) : NULL;
    /* Only the action's own failure counts against a server that exists. */
    if (!hetzner_api_await(api, json_object_get(reply, "action")) && strcmp(api->code, "failed") == 0)
        return NULL;
    return created(api, request, json_object_get(reply, "server"));
}

static json_t *destroy(struct hetzner_api *api, const json_t *request)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(text_or(request, "id", ""), 10, 1, G_MAXINT64, &id, NULL))
        return hetzner_api_fail(api, "invalid", "the request lacks a server's id");
    g_autoptr(json_t) found = hetzner_api_call(api, "GET", NULL, "servers/%" G_GUINT64_FORMAT, id);
    const json_t *server = json_object_get(found, "server");
    g_autoptr(json_t) well_formed = found ? describe(api, request, server) : NULL;
    if (well_formed && !is_ours(request, server))
        return json_pack("{sb}", "deleted", true);
    g_autoptr(json_t) reply =
        well_formed ? hetzner_api_call(api, "DELETE", NULL, "servers/%" G_GUINT64_FORMAT, id) : NULL;
    bool gone = reply ? hetzner_api_await(api, json_object_get(reply, "action"))
                      : g_strcmp0(api->api_code, "not_found") == 0;
    return gone ? json_pack("{sb}", "deleted", true) : NULL;
}

static json_t *dispatch(struct hetzner_api *api, const json_t *request)
{
    const char *operation = text_or(request, "operation", "");
    json_t *(*perform)(struct hetzner_api *, const json_t *) = strcmp(operation, "list") == 0     ? list
                                                               : strcmp(operation, "create") == 0 ? create
                                                               : strcmp(operation, "delete") == 0 ? destroy
                                                                                                  : NULL;
    if (!perform || json_integer_value(json_object_get(request, "format")) != PROVIDER_FORMAT ||
        !*text_or(request, "label", ""))
        return hetzner_api_fail(api, "invalid", "this is not a request in format %d", PROVIDER_FORMAT);
    return hetzner_api_open(api, json_object_get(request, "settings")) ? perform(api, request) : NULL;
}

json_t *hetzner_answer(const json_t *request)
{
    struct hetzner_api api = {0};
    json_t *reply = dispatch(&api, request);
    if (!reply) {
        const char *code = api.in_doubt && strcmp(api.code, "failed") != 0 ? "unknown" : api.code;
        int pause = strcmp(api.code, "rate_limit") == 0 ? RATE_LIMIT_PAUSE_S : 0;
        reply = json_pack("{s{ss so si}}", "error", "code", code, "message", json_text(api.message),
                          "retry_after", pause);
    }
    json_object_set_new(reply, "format", json_integer(PROVIDER_FORMAT));
    hetzner_api_close(&api);
    return reply;
}
