#include "watchdog/modes/modes.h"

#include <signal.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/error.h"
#include "src/base/text.h"
#include "src/record/verdict.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/proctable.h"

#define USUAL_SNOOZE "1h"

/* The signal would end any process that does not expect it, so it must be blocked there. */
static bool is_supervisor(const struct proctable_row *row)
{
    g_autofree char *program = procfile_program(row->pid);
    return g_strcmp0(program, "yawatch") == 0 &&
           procfile_has_signal(procfile_signals(row->pid).blocked, SIGNAL_SNOOZE);
}

static bool send_snooze(int pid, int64_t duration_us, GError **error)
{
    struct proctable_row row;
    if (!proctable_read_one(pid, &row))
        return error_set(error, "--snooze: there is no process %d", pid);
    while (!is_supervisor(&row))
        if (row.parent <= 0 || !proctable_read_one(row.parent, &row))
            return error_set(error, "--snooze: process %d is neither a yawatch of yours nor part of its job",
                             pid);
    int seconds = (int)CLAMP((duration_us + SECOND_US - 1) / SECOND_US, 1, G_MAXINT);
    if (sigqueue(row.pid, SIGNAL_SNOOZE, (union sigval){.sival_int = seconds}) != 0)
        return error_from_errno(error, "--snooze: process %d", row.pid);
    /* In a hook or a script, the job's own output says so. */
    g_autofree char *length = duration_format(seconds * SECOND_US);
    if (isatty(STDERR_FILENO))
        text_complain("yawatch", "snoozed: the job gets %s more", length);
    return true;
}

int snooze_job(int pid, const char *duration, GError **error)
{
    int64_t duration_us;
    if (!duration_parse(duration ? duration : USUAL_SNOOZE, &duration_us, error)) {
        g_prefix_error(error, "--snooze: ");
        return EXIT_OWN_ERROR;
    }
    return send_snooze(pid, duration_us, error) ? 0 : EXIT_OWN_ERROR;
}
