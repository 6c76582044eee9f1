/* The errors that a log has shown, counted by signature and ranked. */
#pragma once

#include "src/record/json.h"
#include "watchdog/probe/output/matcher.h"

struct findings;

struct findings *findings_new(void);
void findings_free(struct findings *findings);

void findings_add(struct findings *findings, const struct match *match, const char *source,
                  uint64_t line_number, const char *line, size_t length, int64_t now_us);

/* Takes every line that was matched, before findings_add: it may give a heading's reason, or withdraw an
 * error. */
void findings_read_line(struct findings *findings, const struct match *match, const char *source,
                        uint64_t line_number, const char *line, size_t length);

/* The report's list: those last seen after CLEARED_US stand, and the root cause comes first. */
json_t *findings_to_json(const struct findings *findings, int64_t cleared_us);

/* The cause that such a list gives. */
enum cause findings_cause(const json_t *list);

/* Appends "SOURCE:LINE  TEXT REASON  (15 times, ranks 2, 6-7, on node3)" for one entry of such a list. */
void findings_describe(const json_t *finding, GString *text);
