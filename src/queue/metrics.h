/* The queue's figures, as a text file for Prometheus's node exporter. */
#pragma once

#include "src/queue/queue.h"

struct metrics *metrics_new(struct queue *queue);

/* Writes the file a last time. */
void metrics_free(struct metrics *metrics);

/* Has the file replaced within a second. METRICS may be NULL. */
void metrics_touch(struct metrics *metrics);

/* For a backend's own figures: the heading of the metric NAME, and one of its lines. */
void metrics_describe(GString *text, const char *name, const char *help);
void metrics_add_labelled(GString *text, const char *name, const char *key, const char *label, int64_t value);
