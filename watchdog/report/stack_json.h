/* A described stack in the report, and which of its frames is the user's own line. */
#pragma once

#include "src/record/json.h"
#include "watchdog/probe/trace/exchange.h"

/* Sets "stack", "own_frame", "where", "library_call", "path" and "no_python_frames" of a rank's or a child's
 * ENTRY. */
void stack_json_add(json_t *entry, const struct exchange *answer);

/* Such as "main (solver.f90:41)". The caller frees it. */
char *stack_json_frame_text(const json_t *frame);

/* Whether an entry's "where" is a line of Python's; and whether it is a line outside the known libraries. */
bool stack_json_is_in_python(const json_t *entry);
bool stack_json_is_in_own_code(const json_t *entry);

/* The number behind an entry's "path", or 0. */
uint64_t stack_json_path(const json_t *entry);
