#include "src/queue/inquiry.h"

#include "src/base/duration.h"
#include "src/queue/run.h"

#define SHORTEST_PAUSE_US SECOND_US
/* A controller serves a whole site. An ordinary end is read from the record, and does not wait for this. */
#define LONGEST_PAUSE_US (30 * SECOND_US)

void inquiry_hasten(struct inquiry *inquiry)
{
    inquiry->hastened_us = g_get_monotonic_time();
}

void inquiry_tend(struct queue *queue, struct queue_backend *backend)
{
    struct inquiry *inquiry = &backend->inquiry;
    int64_t now_us = g_get_monotonic_time();
    int64_t pause_us = CLAMP((now_us - inquiry->hastened_us) / 4, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
    if (inquiry->child || now_us < inquiry->began_us + pause_us)
        return;
    g_autoptr(GPtrArray) attempts = g_ptr_array_new();
    for (unsigned i = 0; i < queue->runs->len; i++) {
        struct run *run = queue->runs->pdata[i];
        if (run->backend == backend->row && !run->result)
            g_ptr_array_add(attempts, &run->attempt);
    }
    if (attempts->len == 0)
        return;
    g_autoptr(GError) error = NULL;
    pid_t child = backend->row->inquire(attempts, &error);
    inquiry->child = MAX(child, 0);
    inquiry->began_us = now_us;
    if (error)
        log_write(queue->log, "cannot ask %s: %s", backend->row->name, error->message);
}
