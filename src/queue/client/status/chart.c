#include "src/queue/client/status/chart.h"

#include <inttypes.h>
#include <string.h>

#include "src/queue/protocol/wire.h"

#define LEVELS 8

struct chart {
    GHashTable *histories; /* by host and pid: a digit a sample, the oldest first */
};

static GHashTable *new_histories(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

struct chart *chart_new(void)
{
    struct chart *chart = g_new(struct chart, 1);
    chart->histories = new_histories();
    return chart;
}

void chart_free(struct chart *chart)
{
    g_hash_table_unref(chart->histories);
    g_free(chart);
}

static char *key_of(const json_t *rank)
{
    const char *host = json_get_text(rank, "host");
    return g_strdup_printf("%s %" PRId64, host ? host : "", wire_integer(rank, "pid"));
}

/* The last COUNT samples, or as many as there are. */
static const char *recent(const struct chart *chart, const char *key, size_t count)
{
    const char *history = g_hash_table_lookup(chart->histories, key);
    return history ? history + strlen(history) - MIN(strlen(history), count) : "";
}

void chart_sample(struct chart *chart, const json_t *jobs)
{
    GHashTable *histories = new_histories();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *ranks = json_object_get(json_object_get(json_array_get(jobs, i), "status"), "ranks");
        for (size_t k = 0; k < json_array_size(ranks); k++) {
            char *key = key_of(json_array_get(ranks, k));
            double percent = wire_number(json_array_get(ranks, k), "cpu");
            int level = (int)(CLAMP(percent, 0, 100) / 100 * (LEVELS - 1) + 0.5);
            g_hash_table_replace(histories, key,
                                 g_strdup_printf("%s%d", recent(chart, key, CHART_WIDEST - 1), level));
        }
    }
    g_hash_table_unref(chart->histories);
    chart->histories = histories;
}

char *chart_draw(const struct chart *chart, const json_t *rank, int width, bool unicode)
{
    static const char *const bars[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char plain_bars[] = "_.:-=+*#";
    g_autofree char *key = key_of(rank);
    const char *samples = recent(chart, key, (size_t)width);
    GString *picture = g_string_new(NULL);
    g_string_printf(picture, "%*s", width - (int)strlen(samples), "");
    for (; *samples; samples++) {
        if (unicode)
            g_string_append(picture, bars[*samples - '0']);
        else
            g_string_append_c(picture, plain_bars[*samples - '0']);
    }
    return g_string_free(picture, FALSE);
}
