/* One pass over the queue or over reports, which fills both the history and the summary. */
#pragma once

#include "src/report/history/history.h"
#include "src/report/history/summary.h"

struct survey {
    struct history *history;
    struct summary *summary;
    const char *name; /* only jobs of this label, engine, program or name; or NULL */
    double since;     /* only jobs that ended after this Unix time */
    void (*warn)(const char *message);

    bool saw_scheduled_job; /* a report had the key "job" */
    bool failed;            /* a path that the user named could not be read */
    int64_t passed_over;    /* files, named or in folders */
    int64_t forbidden;      /* those in folders that we may not open */
};

bool survey_queue(struct survey *survey, GError **error);

/* PATHS are reports and folders of reports. A bad one is named in a warning, and the rest still count. */
void survey_paths(struct survey *survey, char *const *paths);
