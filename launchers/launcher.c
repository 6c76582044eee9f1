#include "launchers/launcher.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "launchers/slurm.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Schedulers list a host once for each slot or queue. */
#define FIRST_WORDS "awk 'NF && !seen[$1]++ { print $1 }'"

/* The first row whose rank variable is set wins: inside an allocation, SLURM_PROCID is 0 on every rank that
 * mpirun starts. */
static const struct launcher launchers[] = {
    {
        .name = "Open MPI 2 to 4",
        .programs = LIST("orterun", "orted"),
        .rank_variable = "OMPI_COMM_WORLD_RANK",
        .size_variable = "OMPI_COMM_WORLD_SIZE",
        .local_size_variable = "OMPI_COMM_WORLD_LOCAL_SIZE",
        .session_variable = "OMPI_MCA_orte_jobfam_session_dir",
        .segments = LIST("vader_segment.*", "osc_sm.*", "osc_rdma.*", "open_mpi.*"),
    },
    {
        /* It sets the variables above too; PMIX_RANK is what a container's cleaned environment keeps. */
        .name = "Open MPI 5",
        .programs = LIST("prterun", "prte", "prted", "ompi-prte*"),
        .rank_variable = "PMIX_RANK",
        .size_variable = "SLURM_STEP_NUM_TASKS",
        .session_variable = "PMIX_SERVER_TMPDIR",
        .segments = LIST("sm_segment.*"),
    },
    {
        /* Of MPICH, Intel MPI and MVAPICH. */
        .name = "Hydra",
        .programs = LIST("mpiexec.hydra", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"),
        .rank_variable = "PMI_RANK",
        .size_variable = "PMI_SIZE",
        .local_size_variable = "MPI_LOCALNRANKS",
        .segments = LIST("mpich_shar_tmp*", "mpich_shm_*", "mpich_vci_*", "Intel_MPI_*", "ucx_shm_posix_*",
                         "psm*_shm.*"),
    },
    {
        .name = "Hydra with -pmi-port",
        .rank_variable = "PMI_ID",
    },
    {
        .name = "MVAPICH's mpirun_rsh",
        .programs = LIST("mpirun_rsh", "mpispawn"),
        .rank_variable = "MV2_COMM_WORLD_RANK",
        .size_variable = "MV2_COMM_WORLD_SIZE",
        .local_size_variable = "MV2_COMM_WORLD_LOCAL_SIZE",
    },
    {
        /* In Open MPI and Hydra these two names are links to the programs above. Its nodes are those of PBS.
         */
        .name = "Cray PALS",
        .programs = LIST("mpiexec", "mpirun"),
        .services = LIST("palsd"),
        .may_be_remote = true,
        .rank_variable = "PALS_RANKID",
        .local_size_variable = "PALS_LOCAL_SIZE",
    },
    {
        .name = "Flux",
        .programs = LIST("flux", "flux-job", "flux-exec"),
        .scripts = LIST("flux-*.py"),
        .services = LIST("flux-shell", "flux-broker*"),
        .remote = true,
        .rank_variable = "FLUX_TASK_RANK",
        .size_variable = "FLUX_JOB_SIZE",
        .allocation_variable = "FLUX_URI",
        .reach = {"flux getattr size", reach_counted_nodes, LIST("flux", "exec", "--dir=/")},
    },
    {
        .name = "Slurm",
        .programs = LIST("srun"),
        .services = LIST("slurmstepd"),
        .remote = true,
        .rank_variable = "SLURM_PROCID",
        .size_variable = "SLURM_STEP_NUM_TASKS",
        .allocation_variable = "SLURM_JOB_ID",
        .job_variable = "SLURM_JOB_ID",
        .reach = {"srun --version", slurm_plan_steps, NULL},
    },
    {
        /* After the others, whose ranks may have inherited these names from a platform that sets them. */
        .name = "torchrun",
        .scripts = LIST("torchrun", "torch.distributed.run", "torch.distributed.launch"),
        .is_agent = true,
        .rank_variable = "RANK",
        .size_variable = "WORLD_SIZE",
        .local_size_variable = "LOCAL_WORLD_SIZE",
        .launch_variables = LIST("MASTER_PORT", "MASTER_ADDR", "WORLD_SIZE", "TORCHELASTIC_RESTART_COUNT"),
    },
    {
        /* pbs_tmrsh passes no input on, so we use ssh. */
        .name = "PBS",
        .programs = LIST("pbs_tmrsh", "pbsdsh"),
        .services = LIST("pbs_mom"),
        .remote = true,
        .is_shell = true,
        .has_library = true,
        .allocation_variable = "PBS_JOBID",
        .job_variable = "PBS_JOBID",
        .reach = {FIRST_WORDS " \"$PBS_NODEFILE\"", reach_listed_hosts, NULL},
    },
    {
        .name = "LSF",
        .programs = LIST("blaunch"),
        .services = LIST("res"),
        .remote = true,
        .is_shell = true,
        .has_library = true,
        .allocation_variable = "LSB_JOBID",
        .job_variable = "LSB_JOBID",
        .reach = {"printf '%s %s\\n' $LSB_MCPU_HOSTS | " FIRST_WORDS, reach_listed_hosts, LIST("blaunch")},
    },
    {
        /* A qrsh of ours would take a slot, and the job's own could then be refused. So we use ssh. */
        .name = "Grid Engine",
        .programs = LIST("qrsh", "qsh"),
        .services = LIST("qrsh_starter", "sge_shepherd"),
        .remote = true,
        .is_shell = true,
        .allocation_variable = "PE_HOSTFILE",
        .job_variable = "JOB_ID",
        .reach = {FIRST_WORDS " \"$PE_HOSTFILE\"", reach_listed_hosts, NULL},
    },
    {
        .name = "ssh",
        .programs = LIST("ssh"),
        .services = LIST("sshd*"),
        .remote = true,
        .is_shell = true,
        .is_ssh = true,
    },
    {
        .name = "a starter that we cannot follow",
        .programs = LIST("rsh", "rsh-*", "pdsh", "aprun", "jsrun", "prun", "sbatch", "salloc", "sattach",
                         "qsub", "bsub", "bwait", "lsrun", "lsgrun", "docker", "kubectl"),
        .remote = true,
    },
    {.name = "a plain command"},
};

static const struct launcher *const plain = &launchers[G_N_ELEMENTS(launchers) - 1];

static bool any_matches(const char *const *globs, const char *name)
{
    for (; globs && *globs; globs++)
        if (fnmatch(*globs, name, 0) == 0)
            return true;
    return false;
}

const struct launcher *launcher_of_program(const char *name)
{
    for (const struct launcher *row = launchers; row < plain; row++)
        if (any_matches(row->programs, name))
            return row;
    return NULL;
}

/* The argument that names the script or the module, after the interpreter's options; or the last, NULL. */
static char *const *python_script(char *const *arguments)
{
    char *const *word = arguments + 1;
    while (*word && **word == '-')
        word += word[1] && any_matches(LIST("-X", "-W"), *word) ? 2 : 1;
    return word;
}

const struct launcher *launcher_of_python(char *const *arguments)
{
    char *const *script = arguments && *arguments ? python_script(arguments) : NULL;
    /* Flux starts its commands through this. */
    if (script && *script && g_str_has_suffix(*script, "/py-runner.py"))
        script++;
    g_autofree char *name = script && *script ? g_path_get_basename(*script) : NULL;
    for (const struct launcher *row = launchers; name && row < plain; row++)
        if (any_matches(row->scripts, name))
            return row;
    return NULL;
}

bool launcher_is_service(const char *name)
{
    for (const struct launcher *row = launchers; row < plain; row++)
        if (any_matches(row->services, name))
            return true;
    return false;
}

bool launcher_can_reach(const struct launcher *launcher)
{
    return launcher->reach.question && g_getenv(launcher->allocation_variable);
}

const struct launcher *launcher_of_library(void)
{
    /* The first scheduler is the real one: Slurm can imitate the variables of PBS. */
    for (const struct launcher *row = launchers; row < plain; row++)
        if (launcher_can_reach(row))
            return row->has_library ? row : NULL;
    return NULL;
}

const char *launcher_job_id(char **environment)
{
    for (const struct launcher *row = launchers; row < plain; row++) {
        const char *id = row->job_variable ? g_environ_getenv(environment, row->job_variable) : NULL;
        if (id && g_environ_getenv(environment, row->allocation_variable))
            return id;
    }
    return "";
}

static int number_in(char **environment, const char *variable, int otherwise)
{
    const char *text = variable && environment ? g_environ_getenv(environment, variable) : NULL;
    gint64 number;
    return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number : otherwise;
}

static unsigned launch_key_in(char **environment, const char *const *variables)
{
    if (!variables || !environment || !g_environ_getenv(environment, *variables))
        return 0;
    unsigned key = 0;
    for (; *variables; variables++) {
        const char *value = g_environ_getenv(environment, *variables);
        key = key * 65599 + g_str_hash(value ? value : "");
    }
    return MAX(key, 1);
}

static bool read_place(const struct launcher *row, char **environment, struct launcher_place *place)
{
    place->rank = number_in(environment, row->rank_variable, -1);
    place->size = number_in(environment, row->size_variable, 0);
    place->local_size = number_in(environment, row->local_size_variable, 0);
    place->all_here = place->size > 0 && place->local_size == place->size;
    place->launch_key = launch_key_in(environment, row->launch_variables);
    /* A batch script has a SLURM_PROCID, but it is no step's task. And RANK alone may mean anything. */
    return place->rank >= 0 && (row->is_agent ? place->rank < place->size : place->size > 0 || !row->remote);
}

struct launcher_place launcher_place_of_worker(char **environment)
{
    struct launcher_place place;
    for (const struct launcher *row = launchers; row < plain; row++)
        if (row->is_agent && read_place(row, environment, &place))
            return place;
    return (struct launcher_place){0};
}

const struct launcher *launcher_of_rank(char **environment, struct launcher_place *place)
{
    for (const struct launcher *row = launchers; row < plain; row++)
        if (read_place(row, environment, place))
            return row;
    *place = (struct launcher_place){.rank = 0, .size = 1, .all_here = true};
    return plain;
}

bool launcher_is_plain(const struct launcher *launcher)
{
    return launcher == plain;
}

static bool names_session_of(const char *component, int pid)
{
    g_autofree char *number = g_strdup_printf("%d", pid);
    g_auto(GStrv) parts = g_strsplit(component, ".", 0);
    unsigned count = g_strv_length(parts);
    /* KIND.PID or KIND.HOST.PID.UID, but not KIND.HOST.UID, which a user's jobs share. */
    return count >= 2 && count != 3 &&
           any_matches(LIST("pid", "ompi", "prte", "prterun", "prted", "dvm"), parts[0]) &&
           strcmp(parts[count == 2 ? 1 : count - 2], number) == 0;
}

char *launcher_session_folder(char **environment, int launcher_pid)
{
    for (const struct launcher *row = launchers; environment && row < plain; row++) {
        const char *path =
            row->session_variable ? g_environ_getenv(environment, row->session_variable) : NULL;
        if (!path || !g_path_is_absolute(path))
            continue;
        g_auto(GStrv) components = g_strsplit(path, "/", 0);
        for (unsigned count = g_strv_length(components); count > 0; count--) {
            if (names_session_of(components[count - 1], launcher_pid))
                return g_strjoinv("/", components);
            g_clear_pointer(&components[count - 1], g_free);
        }
    }
    return NULL;
}

bool launcher_owns_segment(const char *name)
{
    for (const struct launcher *row = launchers; row < plain; row++)
        if (any_matches(row->segments, name))
            return true;
    return false;
}
