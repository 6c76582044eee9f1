/* What yastatus does. Each call prints, takes the "ids" and "label" of SELECTION, and gives an exit status.
 * The listings also take "failed" and "since".
 */
#pragma once

#include "src/record/json.h"

int status_lines(json_t *selection);
int status_info(json_t *selection);
int status_outcome(json_t *selection);
int status_table(json_t *selection);
int status_detail(json_t *selection);
/* The same, with how far each running CRYSTAL job has converged. */
int status_convergence(json_t *selection);
int status_json(json_t *selection);
int status_wait(json_t *selection);
int status_watch(json_t *selection);
int status_follow(json_t *selection);
