/* Reads a job's output, from any number of sources and threads, and says what was progress and what was
 * an error. */
#pragma once

#include "src/base/settings.h"
#include "watchdog/evidence/sample.h"
#include "watchdog/probe/output/findings.h"

struct scanner;
struct source;

/* LIBRARY and SETTINGS must outlive it. */
struct scanner *scanner_new(const GPtrArray *library, const struct settings *settings);
void scanner_free(struct scanner *scanner);

/* The scanner owns the source. LINES_BEFORE: how many lines of it were skipped. */
struct source *scanner_add_source(struct scanner *scanner, const char *name, uint64_t lines_before);
void scanner_rename_source(struct source *source, const char *name);
void scanner_feed(struct source *source, const char *bytes, size_t length, int64_t now_us);

/* We are about to append TEXT to a file that is read as the job's. It is neither progress nor an error. */
void scanner_pass_over(struct scanner *scanner, const char *text);

/* The source has ended, or starts again at its first line. */
void scanner_rewind(struct source *source, int64_t now_us);

/* An error line that another node has read. */
void scanner_quote(struct scanner *scanner, const char *name, uint64_t line_number, const char *line,
                   int64_t now_us);

/* Something was written that cannot be read as a stream, such as a file changed in place. */
void scanner_note_progress(struct scanner *scanner, int64_t now_us);

/* The totals so far. Lines that have not ended yet count too. */
struct output_sample scanner_sample(struct scanner *scanner, int64_t now_us);

/* As findings_to_json. */
json_t *scanner_findings(struct scanner *scanner, int64_t cleared_us);

/* The last lines, safe to print. */
json_t *scanner_tail(struct scanner *scanner);

/* The last of them that has a letter, or null. */
json_t *scanner_last_words(struct scanner *scanner);

/* As matcher_take_warning. */
char *scanner_take_warning(struct scanner *scanner);
