#include "src/queue/protocol/environment.h"

#include <string.h>

#include "src/backends/backend.h"

#define RECORDER "/libyarecorder.so"

/* ld.so splits the list at spaces and colons. */
static char **remove_from_preload(char **environment)
{
    g_auto(GStrv) libraries = g_strsplit_set(g_environ_getenv(environment, "LD_PRELOAD"), " :", 0);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **library = libraries; *library; library++)
        if (**library && !g_str_has_suffix(*library, RECORDER))
            g_string_append_printf(kept, "%s%s", kept->len ? ":" : "", *library);
    return kept->len ? g_environ_setenv(environment, "LD_PRELOAD", kept->str, TRUE)
                     : g_environ_unsetenv(environment, "LD_PRELOAD");
}

static bool mentions_recorder(char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);
    return value && strstr(value, RECORDER);
}

/* Undoes what a supervisor sets for a traced job, and what the recorder sets in mpirun. */
static char **remove_recorder(char **environment)
{
    if (mentions_recorder(environment, "OMPI_MCA_orte_launch_agent"))
        environment = g_environ_unsetenv(environment, "OMPI_MCA_orte_launch_agent");
    if (!mentions_recorder(environment, "LD_PRELOAD"))
        return environment;
    environment = remove_from_preload(environment);
    if (g_strcmp0(g_environ_getenv(environment, "ASAN_OPTIONS"), "verify_asan_link_order=0") == 0)
        environment = g_environ_unsetenv(environment, "ASAN_OPTIONS");
    const char *passed = "PMIX_MCA_pmdl_ompi_include_envars";
    if (g_strcmp0(g_environ_getenv(environment, passed), "OMPI_*,OPAL_*,LD_PRELOAD") == 0)
        environment = g_environ_unsetenv(environment, passed);
    return environment;
}

char **environment_outside_job(char **environment)
{
    static const char *const of_the_job[] = {
        "OMPI_YAWATCH_MARKER",
        "YAWATCH_ATTEMPT",
        VARIABLE_JOB_ID,
        VARIABLE_NCPUS,
        VARIABLE_CPUS,
        VARIABLE_ARRAY_ID,
        VARIABLE_ARRAY_INDEX,
        "APPTAINERENV_OMPI_YAWATCH_MARKER",
        VERDICT_AFTER_DEADLOCK_VARIABLE,
    };
    const char *topology = g_environ_getenv(environment, "HWLOC_XMLFILE");
    if (topology && g_str_has_suffix(topology, "/" BACKEND_TOPOLOGY_FILE)) {
        environment = g_environ_unsetenv(environment, "HWLOC_XMLFILE");
        environment = g_environ_unsetenv(environment, "HWLOC_THISSYSTEM");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(of_the_job); i++)
        environment = g_environ_unsetenv(environment, of_the_job[i]);
    return remove_recorder(environment);
}

GBytes *environment_pack(char *const *environment)
{
    GString *packed = g_string_new(NULL);
    for (; *environment; environment++)
        g_string_append_len(packed, *environment, (gssize)strlen(*environment) + 1);
    return g_string_free_to_bytes(packed);
}

char **environment_unpack(GBytes *packed)
{
    gsize size;
    const char *entries = g_bytes_get_data(packed, &size);
    GPtrArray *environment = g_ptr_array_new();
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(entries + at, size - at);
        g_ptr_array_add(environment, g_strndup(entries + at, length));
    }
    g_ptr_array_add(environment, NULL);
    return (char **)g_ptr_array_free(environment, FALSE);
}
