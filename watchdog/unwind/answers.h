/* The answers to the supervisor's questions about one thread. MEMORY is its /proc/PID/mem, or -1. */
#pragma once

#include "watchdog/probe/trace/exchange.h"
#include "watchdog/unwind/space.h"

void answers_about_python(struct space *space, int memory, struct exchange *exchange);
void answers_about_stack(struct space *space, int memory, struct exchange *exchange);
