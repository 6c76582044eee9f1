/* The lengths of the windows and limits, and how often to sample for them. */
#pragma once

#include "src/base/settings.h"
#include "watchdog/evidence/pace.h"
#include "watchdog/judge/rules.h"

struct policy {
    int64_t windows_us[WINDOW_COUNT];
    int64_t silence_us;
    int64_t time_us;
    int64_t lost_after_us;
    bool has_progress_pattern;
    bool heeds_errors; /* not with --after-error off */
};

struct policy policy_of_settings(const struct settings *settings);

/* Every window is SPAN_US long, and there is no limit. */
struct policy policy_of_span(int64_t span_us);

struct pace policy_pace(const struct policy *policy);
