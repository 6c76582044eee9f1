#include "watchdog/loop/session.h"

#include "src/base/duration.h"

/* How long a file may still keep us once a signal has asked us to end, or --time has run out. */
#define AFTER_SIGNAL_US (2 * SECOND_US)
#define AFTER_TIME_LIMIT_US (5 * SECOND_US)

int64_t session_file_deadline(const struct session *session, bool interrupted, int64_t now_us)
{
    /* After one has been given up on, the others are likely to hang too. */
    int64_t shares = session->has_stuck_thread ? 3 : 1;
    return interrupted ? now_us + AFTER_SIGNAL_US / shares
                       : MAX(now_us, session->time_limit_us) + AFTER_TIME_LIMIT_US / shares;
}

bool session_await(struct session *session, struct events *events, struct worker *worker, int64_t patience_us)
{
    int64_t now_us = g_get_monotonic_time();
    for (int64_t deadline_us = now_us + patience_us; !worker_is_idle(worker);
         now_us = g_get_monotonic_time()) {
        session->interrupted |= events->interrupted_by != 0;
        deadline_us = MIN(deadline_us, session_file_deadline(session, session->interrupted, now_us));
        if (now_us >= deadline_us)
            return false;
        events_wait(events, deadline_us);
    }
    return true;
}

bool session_retire(struct session *session, struct events *events, struct worker *worker,
                    int64_t patience_us)
{
    bool finished = session_await(session, events, worker, patience_us);
    if (finished)
        worker_free(worker);
    session->has_stuck_thread |= !finished;
    return finished;
}

bool session_call(struct session *session, struct events *events, worker_task_fn *task, void *data,
                  int64_t patience_us)
{
    struct worker *worker = worker_new();
    worker_push(worker, task, data);
    return session_retire(session, events, worker, patience_us);
}
