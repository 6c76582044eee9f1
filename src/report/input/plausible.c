#include "src/report/input/plausible.h"

#include "src/base/error.h"
#include "src/queue/protocol/wire.h"

#define DAY_S 86400.0
#define LONGEST_JOB_S (366 * DAY_S)
#define MOST_CORES 1e7
#define MOST_ATTEMPTS 2000
/* The clocks of a cluster's nodes differ, and are sometimes set. */
#define CLOCK_ERROR_S DAY_S

static bool within(const json_t *object, const char *key, double most, GError **error)
{
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return true;
    if (!json_is_number(value))
        return error_set(error, "\"%s\" is not a number", key);
    double number = json_number_value(value);
    return (number >= 0 && number <= most) || error_set(error, "\"%s\" cannot be %g", key, number);
}

static bool plausible_attempt(const json_t *attempt, double latest, GError **error)
{
    const json_t *spared = json_object_get(attempt, "spared");
    for (size_t i = 0; i < json_array_size(spared); i++) {
        const json_t *verdict = json_array_get(spared, i);
        if (!within(verdict, "time", latest, error) || !within(verdict, "recovered", latest, error) ||
            !within(verdict, "quiet", LONGEST_JOB_S, error))
            return false;
    }
    return within(attempt, "started", latest, error) && within(attempt, "ended", latest, error) &&
           within(attempt, "quiet", LONGEST_JOB_S, error) &&
           within(json_object_get(attempt, "longest"), "silence", LONGEST_JOB_S, error) &&
           within(attempt, "ranks_left_out", MOST_CORES, error);
}

bool plausible_job(const json_t *job, double now, GError **error)
{
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *facts = json_object_get(job, "job");
    if (json_array_size(attempts) > MOST_ATTEMPTS)
        return error_set(error, "it lists more than %d attempts", MOST_ATTEMPTS);
    double total_s = 0;
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);
        if (!plausible_attempt(attempt, now + CLOCK_ERROR_S, error))
            return false;
        if (!json_is_number(json_object_get(attempt, "started")) ||
            !json_is_number(json_object_get(attempt, "ended")))
            continue;
        double seconds = wire_number(attempt, "ended") - wire_number(attempt, "started");
        if (seconds < -CLOCK_ERROR_S)
            return error_set(error, "an attempt ends before it starts");
        total_s += MAX(seconds, 0);
    }
    if (total_s > LONGEST_JOB_S)
        return error_set(error, "it claims to have run for more than a year");
    return within(facts, "cores", MOST_CORES, error) && within(facts, "nodes", MOST_CORES, error) &&
           within(facts, "restarts", G_MAXINT, error);
}
