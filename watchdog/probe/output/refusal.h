/* Makes a job's writes to a pipe fail while what they carry cannot be written. Closing the pipe would do that
 * too, but for good and with a SIGPIPE. A pipe that is full and does not block gives a plain error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct refusal {
    int job_end; /* it shares its flags with the job's descriptors */
    int our_end;
    bool was_blocking;
    int pipe_size;
    size_t filler; /* bytes of ours at the front of the pipe */
};

void refusal_begin(struct refusal *refusal);

/* Takes the filler out. What the pipe then holds is the job's. */
void refusal_end(struct refusal *refusal);
