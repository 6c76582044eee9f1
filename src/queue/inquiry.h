/* When a backend's batch system is asked about its attempts: by one child at a time, soon after a change, and
 * ever more seldom while there is none. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct queue;
struct queue_backend;

struct inquiry {
    pid_t child; /* 0 once collected */
    int64_t began_us;
    int64_t hastened_us;
};

/* An attempt was handed over or cancelled. */
void inquiry_hasten(struct inquiry *inquiry);

/* Begins one if it is due. */
void inquiry_tend(struct queue *queue, struct queue_backend *backend);
