#include "launchers/reach.h"

#include <string.h>

#include "src/base/error.h"

#define LONGEST_HOST 255

static void part_free(void *pointer)
{
    struct reach_part *part = pointer;
    g_free(part->host);
    g_strfreev(part->words);
    g_strfreev(part->environment);
    g_free(part);
}

GPtrArray *reach_new_parts(void)
{
    return g_ptr_array_new_with_free_func(part_free);
}

void reach_add(GPtrArray *parts, struct reach_part part)
{
    struct reach_part *copy = g_new(struct reach_part, 1);
    *copy = part;
    g_ptr_array_add(parts, copy);
}

bool reach_is_host_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:@%");
    return length > 0 && length <= LONGEST_HOST && !name[length] && *name != '-';
}

int reach_parse_count(const char *text)
{
    gint64 count;
    return text && g_ascii_string_to_signed(text, 10, 1, REACH_MOST_NODES, &count, NULL) ? (int)count : 0;
}

/* Either name may have a domain. */
static bool is_this_host(const char *host)
{
    const char *own = g_get_host_name();
    size_t length = MIN(strlen(own), strlen(host));
    return strncmp(own, host, length) == 0 && strchr(".", own[length]) && strchr(".", host[length]);
}

bool reach_listed_hosts(const struct reach *reach, char *const *answer, G_GNUC_UNUSED char **environment,
                        GPtrArray *parts, GError **error)
{
    for (; *answer; answer++) {
        if (!reach_is_host_name(*answer))
            return error_set(error, "the scheduler lists '%s', which is no host name", *answer);
        if (parts->len == REACH_MOST_NODES)
            return error_set(error, "there are more than %d of them", REACH_MOST_NODES);
        enum reach_way way = is_this_host(*answer) ? REACH_HERE
                             : reach->words        ? REACH_REMOTE_SHELL
                                                   : REACH_SSH;
        reach_add(parts, (struct reach_part){.way = way,
                                             .host = g_strdup(*answer),
                                             .nodes = 1,
                                             .words = g_strdupv((char **)reach->words)});
    }
    return true;
}

bool reach_counted_nodes(const struct reach *reach, char *const *answer, G_GNUC_UNUSED char **environment,
                         GPtrArray *parts, GError **error)
{
    int nodes = reach_parse_count(*answer);
    if (!nodes)
        return error_set(error, "the scheduler counts '%s' nodes, and yawatch follows 1 to %d", *answer,
                         REACH_MOST_NODES);
    reach_add(parts, (struct reach_part){.way = REACH_ALL_AT_ONCE,
                                         .nodes = nodes,
                                         .words = g_strdupv((char **)reach->words)});
    return true;
}
