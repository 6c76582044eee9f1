/* The ranks that the others spend their time waiting for. It never decides a verdict. */
#pragma once

#include <glib.h>

struct rank_share {
    int rank;
    double in_mpi; /* of its time */
};

struct slowness {
    GArray *ranks;      /* of int, in the order of the shares; empty for an even job */
    double their_share; /* the mean in MPI of those, and of the rest */
    double others_share;
    double cost; /* of all ranks' time: what they wait longer than the slowest does */
};

/* SHARES is of struct rank_share. The caller frees the result's ranks. */
struct slowness slow_ranks_find(const GArray *shares);
