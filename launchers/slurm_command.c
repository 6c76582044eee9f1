#include "launchers/slurm_command.h"

#include <fnmatch.h>

#include "src/base/command.h"

#define PATIENCE_S 30
#define DROPPED "@(SQUEUE_*|SCONTROL_*|SINFO_*|SLURM_!(CONF*|JWT|SACK_*)|OMPI_YAWATCH_*)"

char **slurm_command_environment(void)
{
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (fnmatch(DROPPED, *name, FNM_EXTMATCH) == 0)
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}

char **slurm_command_lines(const char *const *argv, GError **error)
{
    g_auto(GStrv) environment = slurm_command_environment();
    g_autofree char *output = command_output(argv, environment, PATIENCE_S, error);
    return output ? g_strsplit(g_strstrip(output), "\n", 0) : NULL;
}
