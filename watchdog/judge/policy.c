#include "watchdog/judge/policy.h"

#include "src/base/duration.h"

struct policy policy_of_settings(const struct settings *settings)
{
    const struct setting_value *values = settings->values;
    int64_t stall_us = values[SETTING_STALL].number;
    /* A deadlock or an error never makes the wait longer than --stall, and an excuse never shorter. */
    return (struct policy){{[WINDOW_DEADLOCK] = MIN(values[SETTING_DEADLOCK].number, stall_us),
                            [WINDOW_AFTER_ERROR] = MIN(values[SETTING_AFTER_ERROR].number, stall_us),
                            [WINDOW_STALL] = stall_us,
                            [WINDOW_NAP] = settings_nap(settings),
                            [WINDOW_SLOW] = MAX(values[SETTING_SLOW].number, stall_us),
                            [WINDOW_NEVER] = DURATION_OFF},
                           values[SETTING_SILENCE].number,
                           values[SETTING_TIME].number,
                           values[SETTING_LOST_AFTER].number,
                           values[SETTING_PROGRESS].texts->len > 0,
                           values[SETTING_AFTER_ERROR].number < DURATION_OFF};
}

struct policy policy_of_span(int64_t span_us)
{
    struct policy policy = {
        {[WINDOW_NEVER] = DURATION_OFF}, DURATION_OFF, DURATION_OFF, DURATION_OFF, .heeds_errors = true};
    for (enum window window = WINDOW_DEADLOCK; window < WINDOW_NEVER; window++)
        policy.windows_us[window] = span_us;
    return policy;
}

struct pace policy_pace(const struct policy *policy)
{
    int64_t window_us = policy->silence_us;
    for (enum window window = WINDOW_DEADLOCK; window < WINDOW_NEVER; window++)
        window_us = MIN(window_us, policy->windows_us[window]);
    window_us = CLAMP(window_us, 300 * MILLISECOND_US, 120 * SECOND_US);
    int64_t slack_us = MAX(3 * SECOND_US, window_us / 10);
    return (struct pace){.alive_us = MIN(window_us / 4, slack_us * 4 / 10),
                         .quiet_us = MIN(window_us / 15, slack_us / 6),
                         .longest_quiet_us = window_us >= 60 * SECOND_US ? 6 * SECOND_US : window_us / 15,
                         .stack_delay_us = MIN(window_us / 2, slack_us / 2),
                         .output_trust_us = MIN(policy->windows_us[WINDOW_STALL] / 10, 60 * SECOND_US),
                         .window_us = window_us,
                         .nap_us = policy->windows_us[WINDOW_NAP]};
}
