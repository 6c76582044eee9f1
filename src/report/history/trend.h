/* The last seven days, in local time. Core-hours count on the days on which they were spent. */
#pragma once

#include "src/record/json.h"

#define TREND_DAYS 7

struct trend {
    double midnights[TREND_DAYS + 1];
    double watched_core_s[TREND_DAYS];
    double lost_core_s[TREND_DAYS];
    int64_t hangs[TREND_DAYS]; /* by the day on which they ended */
};

/* Times are Unix seconds. The last day is that of NOW. */
struct trend trend_start(double now);
void trend_add_attempt(struct trend *trend, double from, double until, double cores);
void trend_add_hang(struct trend *trend, double from, double until, double cores);

json_t *trend_to_json(const struct trend *trend);
