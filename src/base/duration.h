/* Durations, in microseconds, as users type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SECOND_US INT64_C(1000000)
#define MILLISECOND_US INT64_C(1000)
/* Longer than any job, and small enough to add to a time. */
#define DURATION_OFF (INT64_MAX / 4)

/* Reads 90, 90s, 1.5m, 2h, 3d, 1h30m, 1:30 (M:SS), 1:30:00 or off, up to 3650 days. */
bool duration_parse(const char *text, int64_t *duration_us, GError **error);

/* The same for the age of a job. Any but 0 needs a unit, since whoever types 30 hardly means seconds. */
bool duration_parse_age(const char *text, int64_t *age_us, GError **error);

/* "2.5s", "1m00s", "2h05m" or "off", which duration_parse reads back. The caller frees it. */
char *duration_format(int64_t duration_us);

static inline double duration_seconds(int64_t duration_us)
{
    return (double)duration_us / (double)SECOND_US;
}
