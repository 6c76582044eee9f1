/* Makes a job's writes to a pipe fail while what they carry cannot be written. Closing the pipe would do that
 * too, but for good and with a SIGPIPE. A pipe that is full and does not block gives a plain error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct refusal {
    int job_end; /* it shares its flags with the job's descriptors */
    int our_end;
    bool unblocked; /* by us */
    int pipe_size;
    size_t filler; /* bytes of ours at the front of the pipe */
};

/* Begins a refusal, or goes on with it after a pause. */
void refusal_fill(struct refusal *refusal);

/* Takes the filler out. What the pipe then holds is the job's. It still does not block, since a writer that
 * was already asleep learns of that only now. */
void refusal_pause(struct refusal *refusal);

/* After a pause, or without any refusal. */
void refusal_end(struct refusal *refusal);
