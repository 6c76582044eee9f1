/* Enters the results of the planner's actions in the fleet. Each action but a drain gets exactly one, unless
 * the queue stops first. */
#pragma once

#include "src/cloud/reply.h"

void results_listed(struct fleet *fleet, int index, const struct reply *reply, int64_t now_us);
void results_created(struct fleet *fleet, const char *name, const struct reply *reply, int64_t now_us);
void results_deleted(struct fleet *fleet, const char *name, const struct reply *reply, int64_t now_us);

/* FAILURE is NULL if the node is ready, with CORES. Otherwise the set-up is repeated until the deadline. */
void results_set_up(struct fleet *fleet, const char *name, int cores, const char *failure, int64_t now_us);

/* For the planner: NODE did not come up, or proved useless. It goes, and its cloud backs off. */
void results_failed(struct fleet *fleet, struct rented_node *node, const char *why, int64_t now_us);

/* The wait after so many FAILURES in a row: it doubles from poll_us, to 64 times that. */
int64_t results_backoff_us(const struct cloud *cloud, int failures);
