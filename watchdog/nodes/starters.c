#include "watchdog/nodes/starters.h"

#include <string.h>

#include "watchdog/nodes/frames.h"
#include "watchdog/probe/proc/procfile.h"

#define SSH_WITH_ARGUMENT "BbcDEeFIiJLlmOoPpQRSWw"
#define SSH_HOW_TO_CONNECT "46BbcFIiJlmop"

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
    if (!*word || !frames_is_host_name(*word))
        return NULL;
    if (!separated)
        read_options(word + 1, options);
    return *word;
}

static void note_ssh(struct starters *starters, int pid)
{
    g_auto(GStrv) argv = procfile_words(pid, "cmdline");
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, g_file_read_link(link, NULL));
    const char *host = argv && command->pdata[0] ? starters_parse_ssh(argv, command) : NULL;
    starters->stray |= !host;
    if (!host)
        return;
    g_ptr_array_add(starters->hosts, g_strdup(host));
    g_ptr_array_add(command, NULL);
    if (!starters->ssh)
        starters->ssh = g_strdupv((char **)command->pdata);
}

struct starters starters_find(const struct family *family)
{
    struct starters starters = {.hosts = g_ptr_array_new_with_free_func(g_free)};
    const GPtrArray *members = family_members(family);
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        const struct member *parent = family_find(family, member->row.parent);
        /* A starter's own helpers, such as a jump host's ssh, start nothing. */
        if (!member->launcher || !member->launcher->remote ||
            (parent && parent->launcher && parent->launcher->remote))
            continue;
        if (strcmp(member->row.name, "srun") == 0 && g_getenv("SLURM_JOB_ID"))
            starters.srun = true;
        /* Only a launcher carries the job's marker across ssh. */
        else if (strcmp(member->row.name, "ssh") == 0 && member->launch && member->role != ROLE_RANK)
            note_ssh(&starters, member->row.pid);
        else
            starters.stray = true;
    }
    return starters;
}

void starters_clear(struct starters *starters)
{
    g_ptr_array_unref(starters->hosts);
    g_strfreev(starters->ssh);
}
