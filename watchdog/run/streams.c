#include "watchdog/run/streams.h"

#include <sys/stat.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/watch/notices.h"

static bool ours_are_one_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino;
}

bool streams_open(struct streams *streams, struct scanner *scanner, struct keeper_job *job, GError **error)
{
    *streams = (struct streams){.count = ours_are_one_file() ? 1 : 2};
    for (int i = 0; i < streams->count; i++) {
        const char *name = streams->count == 1 ? "stdout+stderr" : i == 0 ? "stdout" : "stderr";
        if (!(streams->relays[i] =
                  relay_open(STDOUT_FILENO + i, scanner_add_source(scanner, name, 0), error)))
            return false;
    }
    for (int i = 0; i < KEEPER_STREAMS; i++) {
        job->job_ends[i] = relay_job_end(streams->relays[i % streams->count]);
        job->our_ends[i] = i < streams->count ? relay_our_end(streams->relays[i]) : -1;
    }
    return true;
}

void streams_on_job_start(struct streams *streams)
{
    for (int i = 0; i < streams->count; i++)
        relay_on_job_start(streams->relays[i]);
}

void streams_tend(struct streams *streams, struct session *session, struct events *events)
{
    for (int i = 0; i < streams->count; i++) {
        struct relay *relay = streams->relays[i];
        if (events->resized)
            relay_copy_window_size(relay);
        if (relay_is_broken(relay) && !streams->dropped[i])
            streams->dropped[i] = keeper_tell(&events->keeper, KEEPER_DROP_STREAM, i);
        int failure = relay_error(relay);
        if (failure && !streams->complained)
            notices_warn(session, "some of the job's output could not be written: %s", g_strerror(failure));
        streams->complained |= failure != 0;
    }
    if (streams->count > 0)
        relay_update_mid_line(streams->relays[streams->count - 1], &session->stderr_writer.mid_line);
    events->resized = false;
}

bool streams_are_blocked(const struct streams *streams)
{
    for (int i = 0; i < streams->count; i++)
        if (relay_is_blocked(streams->relays[i], g_get_monotonic_time()))
            return true;
    return false;
}

bool streams_drain(struct streams *streams, struct session *session, struct events *events)
{
    /* A job may have taken a signal and carried on, and then its output is worth any wait. */
    bool ended_by_signal = session->interrupted && events->keeper.wait_status != 0;
    int64_t deadline_us = session_file_deadline(session, ended_by_signal, g_get_monotonic_time());
    events->interrupted_by = 0;
    for (int i = 0; i < streams->count; i++)
        relay_drain(streams->relays[i]);
    for (int i = 0; i < streams->count && !streams->abandoned;) {
        if (relay_has_finished(streams->relays[i]))
            i++;
        else if (streams_are_blocked(streams) &&
                 (events->interrupted_by || g_get_monotonic_time() >= deadline_us))
            streams->abandoned = true;
        else
            events_wait(events, g_get_monotonic_time() + SECOND_US / 10);
    }
    streams_tend(streams, session, events);
    session->has_stuck_thread |= streams->abandoned;
    return !streams->abandoned;
}

void streams_conclude(const struct streams *streams, struct result *result)
{
    for (int i = 0; i < streams->count && !result->output_error; i++)
        if (relay_error(streams->relays[i]))
            result->output_error = g_strdup(g_strerror(relay_error(streams->relays[i])));
    if (streams->abandoned && !result->output_error)
        result->output_error = g_strdup("the reader did not take it in time");
    /* Few programs fail for their standard error alone. */
    bool incomplete = streams->count > 0 &&
                      (relay_has_lost_bytes(streams->relays[0]) || !relay_has_finished(streams->relays[0]));
    if (incomplete && result->verdict == VERDICT_COMPLETED) {
        result->verdict = VERDICT_FAILED;
        result->exit_status = EXIT_OUTPUT_LOST;
    }
}

void streams_close(struct streams *streams)
{
    for (int i = 0; i < streams->count; i++)
        relay_free(streams->relays[i]);
}
