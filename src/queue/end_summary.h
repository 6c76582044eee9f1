/* What an --on-end command is told. */
#pragma once

#include "src/queue/store/store.h"

/* JOB has just ended. If it is the last of its submission, the store now owes that one's hook, if it has any.
 */
void end_summary_note(struct store *store, const struct job *job);
