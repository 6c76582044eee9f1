#include "src/report/history/trend.h"

#include <time.h>

#define HOUR_S 3600.0

struct trend trend_start(double now)
{
    struct trend trend = {0};
    struct tm today;
    localtime_r(&(time_t){(time_t)now}, &today);
    for (int i = 0; i <= TREND_DAYS; i++) {
        struct tm day = {.tm_year = today.tm_year,
                         .tm_mon = today.tm_mon,
                         .tm_mday = today.tm_mday + i + 1 - TREND_DAYS,
                         .tm_isdst = -1};
        trend.midnights[i] = (double)mktime(&day);
    }
    return trend;
}

static void spread(const double *midnights, double from, double until, double cores, double *core_s)
{
    for (int i = 0; i < TREND_DAYS; i++) {
        double seconds = MIN(until, midnights[i + 1]) - MAX(from, midnights[i]);
        core_s[i] += cores * MAX(seconds, 0);
    }
}

void trend_add_attempt(struct trend *trend, double from, double until, double cores)
{
    spread(trend->midnights, from, until, cores, trend->watched_core_s);
}

void trend_add_hang(struct trend *trend, double from, double until, double cores)
{
    spread(trend->midnights, from, until, cores, trend->lost_core_s);
    for (int i = 0; i < TREND_DAYS; i++)
        trend->hangs[i] += until >= trend->midnights[i] && until < trend->midnights[i + 1];
}

json_t *trend_to_json(const struct trend *trend)
{
    json_t *days = json_array();
    for (int i = 0; i < TREND_DAYS; i++) {
        char date[16];
        char weekday[16];
        struct tm day;
        localtime_r(&(time_t){(time_t)trend->midnights[i]}, &day);
        strftime(date, sizeof date, "%F", &day);
        strftime(weekday, sizeof weekday, "%a", &day);
        json_array_append_new(days, json_pack("{ss so sI sf sf}", "date", date, "weekday", json_text(weekday),
                                              "hangs", (json_int_t)trend->hangs[i], "watched_core_hours",
                                              trend->watched_core_s[i] / HOUR_S, "lost_core_hours",
                                              trend->lost_core_s[i] / HOUR_S));
    }
    return days;
}
