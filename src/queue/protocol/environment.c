#include "src/queue/protocol/environment.h"

#include <string.h>

#include "src/backends/backend.h"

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
    return environment;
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
