#include "watchdog/probe/output/refusal.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

void refusal_fill(struct refusal *refusal)
{
    int flags = fcntl(refusal->job_end, F_GETFL);
    refusal->unblocked |= !(flags & O_NONBLOCK);
    refusal->pipe_size = fcntl(refusal->our_end, F_GETPIPE_SZ);
    fcntl(refusal->job_end, F_SETFL, flags | O_NONBLOCK);
    /* A whole page fits into a pipe of one page only while that is empty, so it never mixes with the job's
     * bytes. A job that gets in first soon fills the pipe itself. */
    int page = getpagesize();
    g_autofree char *newlines = memset(g_malloc((size_t)page), '\n', (size_t)page);
    bool filled = fcntl(refusal->our_end, F_SETPIPE_SZ, page) == page &&
                  write(refusal->job_end, newlines, (size_t)page) == page;
    refusal->filler = filled ? (size_t)page : 0;
}

void refusal_pause(struct refusal *refusal)
{
    fcntl(refusal->our_end, F_SETPIPE_SZ, refusal->pipe_size);
    g_autofree char *filler = g_malloc(refusal->filler);
    G_GNUC_UNUSED ssize_t ignored = read(refusal->our_end, filler, refusal->filler);
}

void refusal_end(struct refusal *refusal)
{
    if (refusal->unblocked)
        fcntl(refusal->job_end, F_SETFL, fcntl(refusal->job_end, F_GETFL) & ~O_NONBLOCK);
    refusal->unblocked = false;
}
