/* A node's round in a few numbers, whatever its count of ranks. It holds no time, so clocks may differ. */
#pragma once

#include "src/record/json.h"
#include "watchdog/evidence/summary.h"

struct digest {
    int64_t round; /* of the head's, that it answers */
    reason_set reasons;
    reason_set script_excuses;
    bool new_ranks;
    bool restarted;
    bool waits_outside_mpi;
    bool counted; /* it has read output that counts against --silence */
    bool done;
    bool has_unfollowed_work; /* it has started something elsewhere that nobody can follow */
    int processes;
    int accounted; /* ranks that are here or were */
    int size;      /* of its largest launch */
    int statuses[RANK_STATUS_COUNT];
    int64_t cost_us; /* of a round that examines every rank */
    struct sign main_sign;
    struct sign side_sign;
    struct writers writers; /* these three are since its last digest */
    int64_t output_bytes;
    int64_t library_lines;
};

/* All that a summary tells. */
struct digest digest_of_summary(const struct summary *summary);

json_t *digest_to_json(const struct digest *digest);
bool digest_from_json(const json_t *numbers, struct digest *digest);
