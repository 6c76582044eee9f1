#include "watchdog/recorder/calls.h"

#define ROW(name, arity, follower, pattern, communicator, peer)                                              \
    {"MPI_" #name, RECORDED_##name, arity, PATTERN_##pattern, communicator, peer},

const struct recorded_row recorded_rows[RECORDED_COUNT] = {{.name = ""}, RECORDED_CALLS(ROW)};
