#include "src/queue/webhooks.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/duration.h"
#include "src/base/excerpt.h"
#include "src/base/paths.h"
#include "src/queue/queue.h"
#include "src/yascheduler/task.h"

#define MOST_AT_ONCE 20
#define LONGEST_PAUSE_US (600 * SECOND_US)
/* About a day. */
#define MOST_TRIES 150

struct call {
    struct store_webhook webhook;
    pid_t child; /* 0 once it has ended */
    int wait_status;
    int complaints; /* a file with its standard error */
};

static void free_call(void *pointer)
{
    struct call *call = pointer;
    close(call->complaints);
    g_free(call->webhook.url);
    g_free(call);
}

/* It must not outlive the queue, or it could arrive after what the next queue sends. */
static pid_t spawn_caller(const struct call *call)
{
    g_autofree char *program = paths_helper("yawebhook");
    g_autofree char *text =
        task_webhook(call->webhook.url, call->webhook.job, (enum task_status)call->webhook.status);
    int input = child_input(text, NULL);
    if (input < 0)
        return -1;
    struct child_options options = {CHILD_STREAMS(input, call->complaints, call->complaints),
                                    .dies_with_parent = true};
    pid_t child = child_spawn((const char *const[]){program, NULL}, &options, NULL);
    close(input);
    return child;
}

static void begin(struct queue *queue, struct store_webhook *webhook)
{
    struct call *call = g_new(struct call, 1);
    *call = (struct call){*webhook, .wait_status = W_EXITCODE(EX_TEMPFAIL, 0),
                          .complaints = memfd_create("yawebhook", MFD_CLOEXEC)};
    webhook->url = NULL;
    pid_t child = spawn_caller(call);
    call->child = MAX(child, 0);
    queue->webhooks.calls = g_list_prepend(queue->webhooks.calls, call);
    if (child < 0)
        queue_wake(queue);
}

/* Gives whether the outcome is stored. */
static bool conclude(struct queue *queue, const struct call *call)
{
    const struct store_webhook *webhook = &call->webhook;
    bool again =
        call->wait_status != 0 && call->wait_status != W_EXITCODE(1, 0) && webhook->tries + 1 < MOST_TRIES;
    store_begin(queue->store);
    if (again)
        store_postpone_webhook(queue->store, webhook,
                               g_get_real_time() +
                                   MIN(SECOND_US << MIN(webhook->tries, 20), LONGEST_PAUSE_US));
    else
        store_remove_webhook(queue->store, webhook);
    if (!store_commit(queue->store, NULL))
        return false;
    if (call->wait_status != 0 && (!again || webhook->tries == 0)) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", call->complaints);
        g_auto(GStrv) said = excerpt_last_lines(path, 1);
        log_write(queue->log, "job %" PRId64 ": the webhook for status %d %s: %s", webhook->job,
                  webhook->status, again ? "will be retried" : "is given up on",
                  *said ? *said : "its program died");
    }
    return true;
}

static bool is_under_way(const struct webhooks *webhooks, int64_t id)
{
    for (const GList *each = webhooks->calls; each; each = each->next)
        if (((struct call *)each->data)->webhook.id == id)
            return true;
    return false;
}

/* Gives how long it is until the next is due, unless the end of a call will tell. */
static int64_t begin_due(struct queue *queue)
{
    for (int skipped = 0;; skipped++) {
        struct store_webhook webhook = {0};
        store_begin(queue->store);
        bool found = store_get_webhook(queue->store, skipped, &webhook);
        bool read = store_commit(queue->store, NULL);
        int64_t wait_us = read ? webhook.due_us - g_get_real_time() : SECOND_US;
        bool room = (int)g_list_length(queue->webhooks.calls) < CLAMP(webhook.most_at_once, 1, MOST_AT_ONCE);
        if (found && room && wait_us <= 0 && !is_under_way(&queue->webhooks, webhook.id))
            begin(queue, &webhook);
        g_free(webhook.url);
        if (wait_us > 0)
            return MIN(wait_us, LONGEST_PAUSE_US);
        if (!found || !room)
            return DURATION_OFF;
    }
}

static gboolean on_due(void *context)
{
    struct queue *queue = context;
    queue->webhooks.timer = 0;
    webhooks_tend(queue);
    return G_SOURCE_REMOVE;
}

void webhooks_tend(struct queue *queue)
{
    struct webhooks *webhooks = &queue->webhooks;
    bool unstored = false;
    for (GList *each = webhooks->calls, *next; each; each = next) {
        struct call *call = each->data;
        next = each->next;
        if (call->child || !conclude(queue, call)) {
            unstored |= !call->child;
            continue;
        }
        webhooks->calls = g_list_delete_link(webhooks->calls, each);
        free_call(call);
    }
    int64_t wait_us = unstored ? SECOND_US : begin_due(queue);
    g_clear_handle_id(&webhooks->timer, g_source_remove);
    if (wait_us < DURATION_OFF)
        webhooks->timer = g_timeout_add((unsigned)(wait_us / MILLISECOND_US) + 1, on_due, queue);
}

void webhooks_note_exit(struct webhooks *webhooks, pid_t child, int wait_status)
{
    for (GList *each = webhooks->calls; each; each = each->next) {
        struct call *call = each->data;
        if (call->child == child) {
            call->child = 0;
            call->wait_status = wait_status;
        }
    }
}

void webhooks_close(struct webhooks *webhooks)
{
    g_clear_handle_id(&webhooks->timer, g_source_remove);
    g_list_free_full(g_steal_pointer(&webhooks->calls), free_call);
}
