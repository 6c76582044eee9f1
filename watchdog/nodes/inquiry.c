#include "watchdog/nodes/inquiry.h"

#include "src/base/duration.h"
#include "src/base/error.h"
#include "watchdog/nodes/link.h"

#define TRIES_BEFORE_WARNING 3
#define QUICK_RETRY_US SECOND_US
#define SLOW_RETRY_US (60 * SECOND_US)

struct inquiry {
    const struct launcher *scheduler;
    struct link *link; /* NULL once it has answered */
    GPtrArray *parts;
    int failures;
    int64_t retry_us;
};

struct inquiry *inquiry_new(const struct launcher *scheduler)
{
    struct inquiry *inquiry = g_new(struct inquiry, 1);
    *inquiry = (struct inquiry){.scheduler = scheduler, .link = link_new_question(scheduler->reach.question)};
    return inquiry;
}

void inquiry_free(struct inquiry *inquiry)
{
    g_clear_pointer(&inquiry->link, link_free);
    g_clear_pointer(&inquiry->parts, g_ptr_array_unref);
    g_free(inquiry);
}

static void read_answer(struct inquiry *inquiry, GError **error)
{
    const struct reach *reach = &inquiry->scheduler->reach;
    GPtrArray *answer = inquiry->link->answer;
    if (answer->len == 0) {
        if (++inquiry->failures == TRIES_BEFORE_WARNING)
            error_set(error, "%s gives no answer to `%s`", inquiry->scheduler->name, reach->question);
        inquiry->retry_us = g_get_monotonic_time() +
                            (inquiry->failures < TRIES_BEFORE_WARNING ? QUICK_RETRY_US : SLOW_RETRY_US);
        return;
    }
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GPtrArray) parts = reach_new_parts();
    g_ptr_array_add(answer, NULL);
    if (reach->plan(reach, (char **)answer->pdata, environment, parts, error))
        inquiry->parts = g_steal_pointer(&parts);
    g_clear_pointer(&inquiry->link, link_free);
}

const GPtrArray *inquiry_advance(struct inquiry *inquiry, GError **error)
{
    struct link *link = inquiry->link;
    if (!link)
        return inquiry->parts;
    bool ended = link->replies >= 0 ? !link_read(link)
                                    : g_get_monotonic_time() >= inquiry->retry_us && !link_connect(link);
    if (ended)
        read_answer(inquiry, error);
    return inquiry->parts;
}
