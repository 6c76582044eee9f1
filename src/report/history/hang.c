#include "src/report/history/hang.h"

#include "src/base/duration.h"
#include "src/queue/protocol/wire.h"

#define MOST_CORES 1e9

enum verdict hang_verdict(const struct result *result)
{
    if (verdict_is_hang(result->verdict))
        return result->verdict;
    const struct spared_verdict *standing = result_standing_hang(result);
    return standing ? standing->verdict : VERDICT_NONE;
}

double hang_seconds(const struct result *result)
{
    const struct spared_verdict *standing = result_standing_hang(result);
    if (standing)
        return duration_seconds(
            MAX(result->quiet_us, standing->quiet_us + result->ended_us - standing->time_us));
    return result->verdict == VERDICT_SILENCE
               ? wire_number(json_object_get(result->details, "longest"), "silence")
               : duration_seconds(result->quiet_us);
}

static double count_of(const json_t *object, const char *key)
{
    double count = wire_number(object, key);
    return CLAMP(count, 0, MOST_CORES);
}

double hang_cores(const json_t *job, const struct result *result)
{
    double allocated = count_of(json_object_get(job, "job"), "cores");
    double ranks = (double)json_array_size(json_object_get(result->details, "ranks")) +
                   count_of(result->details, "ranks_left_out");
    return allocated >= 1 ? allocated : MAX(MAX(ranks, count_of(job, "cores")), 1);
}

GHashTable *hang_nodes(const struct result *result)
{
    GHashTable *blamed = g_hash_table_new(g_str_hash, g_str_equal);
    const json_t *attempt = result->details;
    const json_t *ranks = json_object_get(attempt, "ranks");
    bool hung = hang_verdict(result) != VERDICT_NONE;
    bool all_are_blamed = json_array_size(json_object_get(attempt, "suspects")) == 0;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        if (i > 0 && rank == json_array_get(ranks, i - 1))
            continue;
        char *host = (char *)json_get_text(rank, "host");
        bool is_blamed = hung && (all_are_blamed || json_is_true(json_object_get(rank, "suspect")));
        if (host && !g_hash_table_lookup(blamed, host))
            g_hash_table_insert(blamed, host, GINT_TO_POINTER(is_blamed));
    }
    if (g_hash_table_size(blamed) == 0 && json_get_text(attempt, "host"))
        g_hash_table_insert(blamed, (char *)json_get_text(attempt, "host"), GINT_TO_POINTER(hung));
    return blamed;
}
