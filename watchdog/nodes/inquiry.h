/* Asks a scheduler how to reach the nodes of our allocation, without waiting for it. */
#pragma once

#include "launchers/launcher.h"

struct inquiry;

struct inquiry *inquiry_new(const struct launcher *scheduler);
void inquiry_free(struct inquiry *inquiry);

/* Call it in each round. Returns the plan, of struct reach_part, once there is one. A reason why there is
 * none is put in ERROR once. */
const GPtrArray *inquiry_advance(struct inquiry *inquiry, GError **error);
