/* The head's cost for 1,000 nodes of 128 ranks. Real frames go through the real decoder, roster and judge;
 * the links' own ssh processes are not counted. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "src/base/duration.h"
#include "watchdog/judge/judge.h"
#include "watchdog/nodes/details.h"
#include "watchdog/nodes/frames.h"
#include "watchdog/nodes/roster.h"
#include "watchdog/report/diagnosis.h"

enum {
    NODES = 1000,
    RANKS = 128,
    LISTED = 4,
    ABSENT = 77777
};

static struct roster roster;
static json_t *details;
static int64_t now_us = SECOND_US;

static void on_message(const char *host, json_t *message, void *node)
{
    if (json_object_get(message, "details"))
        json_object_set(details, host, json_object_get(message, "details"));
    else
        roster_hear(&roster, node, json_object_get(message, "digest"), now_us);
}

static void simulate(int index, const char *name, GString *round, GString *listing)
{
    g_autoptr(GArray) views = g_array_new(FALSE, FALSE, sizeof(struct rank_view));
    g_autoptr(json_t) entries = json_array();
    for (int rank = index * RANKS; rank < (index + 1) * RANKS; rank++) {
        struct rank_view view = {.rank = rank, .status = RANK_HELD};
        g_strlcpy(view.call, rank == ABSENT ? "MPI_Recv" : "MPI_Barrier", sizeof view.call);
        g_array_append_val(views, view);
        json_t *entry = json_pack("{si ss ss ss s[]}", "rank", rank, "host", name, "doing", view.call,
                                  "where", "main (a.c:1)", "stack");
        for (int frame = 0; rank % RANKS < LISTED && frame < 12; frame++)
            json_array_append_new(json_object_get(entry, "stack"),
                                  json_pack("{ss ss si ss si}", "function", "ompi_request_default_wait",
                                            "file", "request/req_wait.c", "line", 42, "module",
                                            "libmpi.so.40", "offset", 123456));
        json_array_append_new(entries, entry);
    }
    struct summary summary = {.ranks = views, .statuses[RANK_HELD] = RANKS};
    struct digest digest = digest_of_summary(&summary);
    digest.processes = digest.accounted = RANKS;
    digest.size = NODES * RANKS;
    g_autoptr(json_t) message = json_pack("{so s[]}", "digest", digest_to_json(&digest), "hosts");
    g_autoptr(json_t) part = json_pack("{so}", "details", details_of_node(&summary, entries, LISTED));
    frames_encode(name, message, round);
    frames_encode(name, part, listing);
}

static double cpu_ms(void)
{
    return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

int main(void)
{
    static struct frames *frames[NODES];
    static GString *rounds[NODES], *listings[NODES];
    g_autoptr(Settings) settings = settings_new();
    struct policy policy = policy_of_settings(settings);
    struct judge judge = judge_start(&policy, now_us);
    roster = roster_start(5 * SECOND_US);
    details = json_object();
    for (int i = 0; i < NODES; i++) {
        g_autofree char *name = g_strdup_printf("node%d", i);
        frames[i] = frames_new(on_message, NULL, roster_add(&roster, name, NULL));
        simulate(i, name, rounds[i] = g_string_new(NULL), listings[i] = g_string_new(NULL));
    }
    int count = 0;
    double start_ms = cpu_ms();
    for (struct ruling ruling = {0}; ruling.verdict != VERDICT_DEADLOCK; count++, now_us += SECOND_US) {
        for (int i = 0; i < NODES; i++)
            frames_feed(frames[i], rounds[i]->str, rounds[i]->len);
        ruling = judge_update(
            &judge, roster_merge(&roster, &(struct summary){.now_us = now_us}, &(struct digest){0}, false));
        if (count > 100)
            return EXIT_FAILURE;
    }
    printf("%d rounds to the verdict: %.1f ms each, %zu bytes a node\n", count, (cpu_ms() - start_ms) / count,
           rounds[0]->len);
    start_ms = cpu_ms();
    for (int i = 0; i < NODES; i++)
        frames_feed(frames[i], listings[i]->str, listings[i]->len);
    g_autoptr(json_t) evidence = json_object();
    g_array_unref(details_merge(evidence, NULL, details, true));
    g_autoptr(json_t) lines = diagnosis_lines("deadlock", evidence);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("the diagnosis: %.0f ms, once; peak memory %ld MB\n%s\n", cpu_ms() - start_ms,
           usage.ru_maxrss / 1000, json_string_value(json_array_get(lines, 1)));
    return json_integer_value(json_array_get(json_object_get(evidence, "suspects"), 0)) != ABSENT;
}
