/* The shared memory and session folders that a killed launcher cannot remove. Only what the job's own
 * processes were seen to use is ever touched. */
#pragma once

struct leftovers;

struct leftovers *leftovers_new(void);
void leftovers_free(struct leftovers *leftovers);

void leftovers_note_session(struct leftovers *leftovers, char **rank_environment, int launcher_pid);
void leftovers_note_mapping(struct leftovers *leftovers, const char *path);

/* Notes what PID has mapped now. */
void leftovers_note_process(struct leftovers *leftovers, int pid);

/* Call it once the job's processes have ended. */
void leftovers_remove(const struct leftovers *leftovers);
