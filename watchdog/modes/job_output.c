#include "watchdog/modes/job_output.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "watchdog/modes/observation.h"

/* Replaces the paths with the real ones. */
static void resolve(void *pointer)
{
    struct job_output *output = pointer;
    GPtrArray *real = g_ptr_array_new();
    for (char **file = output->paths; *file; file++) {
        char *path = realpath(*file, NULL);
        struct stat status;
        if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, R_OK) == 0) {
            g_ptr_array_add(real, g_strdup(path));
            int64_t idle_us = MAX(g_get_real_time() / SECOND_US - status.st_mtime, 0) * SECOND_US;
            if (!output->newest || idle_us < output->idle_us) {
                output->newest = real->pdata[real->len - 1];
                output->idle_us = idle_us;
            }
        }
        free(path);
    }
    g_ptr_array_add(real, NULL);
    g_strfreev(output->paths);
    output->paths = (char **)g_ptr_array_free(real, FALSE);
}

struct job_output job_output_find(struct session *session, struct events *events, char *const *files)
{
    /* A thread that is stuck keeps it. */
    struct job_output *shared = g_new(struct job_output, 1);
    *shared = (struct job_output){.paths = g_strdupv((char **)files)};
    if (!session_call(session, events, resolve, shared, OBSERVATION_OLD_OUTPUT_US))
        return (struct job_output){.paths = g_new0(char *, 1)};
    struct job_output output = *shared;
    g_free(shared);
    return output;
}

void job_output_clear(struct job_output *output)
{
    g_strfreev(output->paths);
}

void job_output_read(const struct job_output *output, struct watch *watch)
{
    for (char **path = output->paths; *path; path++)
        follower_add_redirection(watch->follower, 0, -1, *path);
    follower_poll(watch->follower, OBSERVATION_OLD_OUTPUT_US);
    watch_round(watch, false);
}

void job_output_describe(const struct job_output *output, json_t *result)
{
    if (!output->newest)
        return;
    g_autofree char *age = duration_format(output->idle_us);
    g_autofree char *line =
        g_strdup_printf("  output: %s, last written %s before this diagnosis", output->newest, age);
    json_array_append_new(json_object_get(result, "diagnosis"), json_text(line));
}
