/* Every threshold that turns a measurement into a reason. */
#pragma once

#include "src/base/duration.h"

#define KIBIBYTE INT64_C(1024)

/* REASON_COMPUTING. A thread is running if it had or wanted a core for this share of the last second. */
#define RUNNING_SHARE 0.2
#define RUNNING_AVERAGE_US SECOND_US
/* Any other thread computes only if it runs this long each time that it wakes. A sleeping loop takes less. */
#define BURST_US MILLISECOND_US
/* Below this share of a core, averaged over the shortest window, a main thread only checks on something. */
#define MAIN_THREAD_SHARE 0.01
/* Over less, the rounding to clock ticks would pass for work. */
#define SHORTEST_AVERAGE_US (2 * SECOND_US)
#define TICK_US (10 * MILLISECOND_US)

/* REASON_HEAVY_SIDE_ACTIVITY: more than a monitor takes, and less than a rank gets of a core that 30 share.
 */
#define HEAVY_SHARE 0.03
#define HEAVY_BYTES_PER_SECOND (256 * KIBIBYTE)

/* What an exited command has left running is at work if it writes heavily, or takes this share of a core: far
 * above a monitor, and far below a compressor or a copy. */
#define LEFT_RUNNING_SHARE 0.25

/* REASON_READ: a thread that is woken through a pipe or an eventfd reads less in a round. */
#define READ_TRICKLE 64

/* REASON_WRITE. MPI may keep its shared memory in a file, where a poller dirties a page after each
 * write-back. */
#define DIRTIED_TRICKLE (64 * KIBIBYTE)
/* An MPI library's error costs more writes than its text: wake-ups, and a message to the launcher. */
#define WRITTEN_FOR_A_LIBRARY_LINE KIBIBYTE
/* So many bytes cannot all be on their way to the output. */
#define MORE_THAN_PIPES_HOLD (4096 * KIBIBYTE)

/* REASON_OUTPUT: how far apart a write and the output that explains it may be seen. */
#define OUTPUT_LAG_US (300 * MILLISECOND_US)
/* Another node tells of its writes some rounds after their output has come. */
#define NODE_LAG_ROUNDS 4

/* REASON_TCP: keep-alives stay below this. */
#define TCP_TRICKLE_PER_SECOND (2 * KIBIBYTE)

/* REASON_MEMORY: an allocator's own changes stay below this. */
#define MEMORY_GROWTH (1024 * KIBIBYTE)
#define BYTES_FOR_A_FAULT (4 * KIBIBYTE)

/* REASON_COMPUTING between polls. A loop that only polls spends some time in its own code too, and often
 * reads the clock to time out. The shares are of the last 64 stack samples, and of no fewer than
 * FEWEST_SAMPLES. */
#define POLLER_OWN_CODE_SHARE 0.2
#define POLLER_OUTSIDE_MPI_SHARE 0.75
#define FEWEST_SAMPLES 16
#define SAMPLES_OF_A_POLLER 4
#define SAMPLES_IN_A_QUICK_CHECK 3
/* Python's instruction that polls counts as the poll until so many samples in a row have missed the call. */
#define MOST_SAMPLES_BESIDE_A_POLL 256
/* Python may spend only a twentieth of a polling loop in the call, which has to be met twice. */
#define SAMPLES_TO_FIND_A_POLL 128

/* A rank that naps is watched for polls through at least so many wakings, and then for messages again. */
#define WAKINGS_FOR_POLLS 2

/* REASON_UNSEEN_STACK: a breakpoint vouches for a polling thread through so many failed samples in a row. */
#define MOST_FAILED_SAMPLES 8

/* REASON_HELD_WITH_THREAD: a sleep is no heartbeat once it has lasted twice the thread's longest, and this.
 */
#define OVERSLEEP_US (500 * MILLISECOND_US)

/* REASON_HELD_WITH_FABRIC: far above a file system's pings. */
#define FABRIC_BYTES_PER_SECOND 1000000

/* Suspects: where stacks cannot be read, a rank above this share of a core is taken to keep waking. */
#define DOZING_SHARE 0.005

/* Errors: what a job does within this time after an error, or prints after a launch, is part of its end. */
#define ENDING_US (2 * SECOND_US)

/* Slow ranks: outside MPI for half as long again as the median rank, by more than ranks that share a
 * core differ anyway, and for nearly as long as the slowest. */
#define SLOW_RANK_FACTOR 1.5
#define SLOW_RANK_MARGIN 0.33
#define SLOW_RANK_SHARE_OF_SLOWEST 0.75
