/* Says what one line of output is. Not for two threads at once. */
#pragma once

#include "watchdog/probe/output/signature.h"

struct matcher;

struct match {
    const struct signature *signature; /* the heaviest that fits, or NULL */
    bool is_heading;
    bool done;
    int rank;   /* that an error names, or -1 */
    char *host; /* or NULL; the caller frees it */
};

/* The arguments must outlive it. DONE and IGNORE hold patterns that are known to compile. */
struct matcher *matcher_new(const GPtrArray *library, const GPtrArray *done, const GPtrArray *ignore);
void matcher_free(struct matcher *matcher);

/* Skips to a line of TEXT that may match something; NULL when none can. */
const char *matcher_skip(struct matcher *matcher, const char *text, size_t length);

/* LINE has no newline and no escape sequences. */
struct match matcher_match(struct matcher *matcher, const char *line, size_t length);
bool matcher_ignores(struct matcher *matcher, const char *line, size_t length);

/* The length of a launcher's label at the start of LINE, such as "[1,7]<stderr>:" or " 12: ", or 0. */
size_t matcher_label_length(const char *line, size_t length, int *rank);

/* A warning about a pattern that was switched off, once; else NULL. The caller frees it. */
char *matcher_take_warning(struct matcher *matcher);
