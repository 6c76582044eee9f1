#include "src/record/blame.h"

#include <string.h>

static const char *only_host(const json_t *evidence, bool of_suspects)
{
    const json_t *ranks = json_object_get(evidence, "ranks");
    const char *only = NULL;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        const char *host = json_get_text(rank, "host");
        if (!host || (of_suspects && !json_is_true(json_object_get(rank, "suspect"))))
            continue;
        if (only && strcmp(host, only) != 0)
            return NULL;
        only = host;
    }
    return only;
}

static bool spans_nodes(const json_t *evidence)
{
    return json_array_size(json_object_get(evidence, "ranks")) > 1 && !only_host(evidence, false);
}

const char *blame_host_of_suspects(const json_t *evidence)
{
    return spans_nodes(evidence) ? only_host(evidence, true) : NULL;
}

const char *blame_host_of_errors(const json_t *evidence)
{
    const json_t *findings = json_object_get(evidence, "signatures");
    const char *only = NULL;
    for (size_t i = 0; json_is_true(json_object_get(json_array_get(findings, i), "standing")); i++) {
        const json_t *hosts = json_object_get(json_array_get(findings, i), "hosts");
        const char *host = json_string_value(json_array_get(hosts, 0));
        if (json_array_size(hosts) > 1 || (host && only && strcmp(host, only) != 0))
            return NULL;
        only = host ? host : only;
    }
    return spans_nodes(evidence) ? only : NULL;
}

const char *blame_host(const json_t *evidence)
{
    const json_t *missing = json_object_get(evidence, "missing_nodes");
    if (json_array_size(missing) == 1)
        return json_string_value(json_array_get(missing, 0));
    const char *host = blame_host_of_suspects(evidence);
    return host ? host : blame_host_of_errors(evidence);
}
