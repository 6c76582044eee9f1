/* Names a frame's function, file and line, from whatever the module and local debug files hold. */
#pragma once

#include "watchdog/probe/trace/exchange.h"
#include "watchdog/unwind/space.h"

struct frame_description describe_location(const struct location *location);
