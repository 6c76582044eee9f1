/* A node's messages to the head, as lines of "yawatch-node HOST +PART" and a last "yawatch-node HOST =PART".
 * srun mixes the nodes' output and cuts long lines, so each line is short and names its host. */
#pragma once

#include "src/record/json.h"
#include "watchdog/probe/output/splitter.h"

#define FRAMES_TAG "yawatch-node"

struct frames;

/* MESSAGE is NULL when it was garbled. */
typedef void frames_message_fn(const char *host, json_t *message, void *context);

/* Any other line, such as a login banner or ssh's complaint. */
typedef void frames_stray_fn(const char *line, size_t length, void *context);

void frames_encode(const char *host, const json_t *message, GString *lines);

struct frames *frames_new(frames_message_fn *on_message, frames_stray_fn *on_stray, void *context);
void frames_free(struct frames *frames);
void frames_feed(struct frames *frames, const char *bytes, size_t length);
