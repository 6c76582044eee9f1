#include "watchdog/nodes/starters.h"

#include <string.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"

#define SSH_WITH_ARGUMENT "BbcDEeFIiJLlmOoPpQRSWw"
#define SSH_HOW_TO_CONNECT "46BbcFIiJlmop"
/* By then a launcher has started its first ranks, or the ssh for them. */
#define LAUNCH_US (3 * SECOND_US)

/* Returns the word after the options. */
static char *const *read_options(char *const *word, GPtrArray *options)
{
    for (; *word && **word == '-' && strcmp(*word, "--") != 0; word++) {
        for (const char *letter = *word + 1; *letter; letter++) {
            bool has_argument = strchr(SSH_WITH_ARGUMENT, *letter) != NULL;
            const char *argument = !has_argument ? "" : letter[1] ? letter + 1 : word[1] ? *++word : "";
            if (strchr(SSH_HOW_TO_CONNECT, *letter))
                g_ptr_array_add(options, g_strdup_printf("-%c%s", *letter, argument));
            if (has_argument)
                break;
        }
    }
    return word;
}

const char *starters_parse_ssh(char *const *argv, GPtrArray *options)
{
    char *const *word = *argv ? read_options(argv + 1, options) : argv;
    bool separated = *word && strcmp(*word, "--") == 0;
    word += separated;
    if (!*word || !reach_is_host_name(*word))
        return NULL;
    if (!separated)
        read_options(word + 1, options);
    return *word;
}

static void note_ssh(struct starters *starters, const struct member *member)
{
    int pid = member->row.pid;
    g_auto(GStrv) argv = procfile_words(pid, "cmdline");
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, g_file_read_link(link, NULL));
    const char *host = argv && command->pdata[0] ? starters_parse_ssh(argv, command) : NULL;
    starters->unfollowed |= !host;
    if (!host)
        return;
    starters->ssh_launch = member->launch;
    g_ptr_array_add(starters->hosts, g_strdup(host));
    g_ptr_array_add(command, NULL);
    if (!starters->ssh)
        starters->ssh = g_strdupv((char **)command->pdata);
}

static void note_allocation(struct starters *starters, const struct launcher *scheduler)
{
    starters->unfollowed |= starters->allocation && starters->allocation != scheduler;
    starters->allocation = starters->allocation ? starters->allocation : scheduler;
}

static void note_starter(struct starters *starters, const struct member *member)
{
    const struct launcher *starter = member->launcher;
    bool passes_marker = !starter->is_shell || (member->launch && member->role != ROLE_RANK);
    if (passes_marker && starter->is_ssh)
        note_ssh(starters, member);
    else if (passes_marker && launcher_can_reach(starter))
        note_allocation(starters, starter);
    else
        starters->unfollowed = true;
}

/* A launcher with no starter below it, whose ranks are not all here, has asked the scheduler directly. */
static void note_lone_launcher(struct starters *starters, const struct roles *roles,
                               const struct member *member)
{
    const struct launcher *scheduler = launcher_of_library();
    if (roles_all_accounted_for(roles, member->launch))
        return;
    if (scheduler && g_get_monotonic_time() - member->first_seen_us >= LAUNCH_US)
        note_allocation(starters, scheduler);
    else
        starters->unfollowed |= scheduler || roles_starts_elsewhere(roles, member);
}

struct starters starters_find(const struct proctree *tree, const struct roles *roles)
{
    struct starters starters = {.hosts = g_ptr_array_new_with_free_func(g_free),
                                .unfollowed = proctree_has_hidden(tree)};
    g_autoptr(GHashTable) with_starter = g_hash_table_new(NULL, NULL);
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        const struct member *parent = proctree_parent(tree, member);
        /* A starter's own helpers, such as a jump host's ssh, start nothing. */
        if (!member->launcher || !member->launcher->remote ||
            (parent && parent->launcher && parent->launcher->remote))
            continue;
        note_starter(&starters, member);
        g_hash_table_add(with_starter, GINT_TO_POINTER(member->launch));
    }
    for (unsigned i = 0; !roles_is_partial(roles) && i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (member->role == ROLE_LAUNCHER && member->launch == member->row.pid &&
            !g_hash_table_contains(with_starter, GINT_TO_POINTER(member->launch)))
            note_lone_launcher(&starters, roles, member);
    }
    return starters;
}

void starters_clear(struct starters *starters)
{
    g_ptr_array_unref(starters->hosts);
    g_strfreev(starters->ssh);
}
