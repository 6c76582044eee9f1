/* long-report RANKS DAYS: the report of a run that no test could wait for, through the real timeline.
 * Rank 617 falls asleep ten minutes before the end, and all others then wait in one of two places. */
#include <stdlib.h>

#include "src/base/duration.h"
#include "watchdog/report/timeline.h"

#define SLEEPER 617
#define ROUND_S 20

static json_t *frame(const char *function, int line)
{
    return json_pack("{ss ss si ss}", "function", function, "file", "scf.f90", "line", line, "module", "scf");
}

static json_t *rank_entry(int rank)
{
    bool asleep = rank == SLEEPER;
    const char *call = asleep ? NULL : abs(rank - SLEEPER) == 1 ? "MPI_Recv" : "MPI_Allreduce";
    return json_pack("{si ss ss? so sb si s[o o o o]}", "rank", rank, "host", "node1", "call", call, "doing",
                     asleep ? json_string("asleep") : json_sprintf("waiting in %s", call), "suspect", asleep,
                     "own_frame", 1, "stack", frame(asleep ? "nanosleep" : "opal_progress", rank % 50),
                     frame(abs(rank - SLEEPER) <= 1 ? "halo" : "energy", asleep ? 88 : 90),
                     frame("iterate", 41), frame("main", 7));
}

int main(int argc, char **argv)
{
    int rank_count = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    int64_t end_s = argc == 3 ? strtol(argv[2], NULL, 10) * 86400 : 0;
    int64_t stuck_s = end_s - 600;
    struct timeline *timeline = timeline_new(0);
    for (int64_t now_s = ROUND_S; now_s <= end_s; now_s += ROUND_S) {
        bool stuck = now_s > stuck_s;
        bool checkpoints = !stuck && now_s % 86400 < 7200;
        for (int rank = 0; rank < rank_count; rank++)
            timeline_note_rank(timeline, rank,
                               stuck && rank == SLEEPER ? 0
                               : checkpoints            ? 0.3
                               : rank / 128 == 2        ? 0.7
                                                        : 1);
        timeline_end_round(timeline, (struct timeline_round){now_s * SECOND_US, MIN(now_s, stuck_s) * 100,
                                                             stuck ? stuck_s * SECOND_US : 0, stuck});
    }
    json_t *ranks = json_array();
    for (int rank = 0; rank < rank_count; rank++)
        json_array_append_new(ranks, rank_entry(rank));
    g_autoptr(json_t) report = json_pack(
        "{si s[{si ss s[s] si sI s[s] s[i] s[{ss ss si sI}] so so}]}", "format", 1, "attempts", "attempt", 1,
        "verdict", "stall", "command", "scf", "started", 1, "ended", (json_int_t)end_s + 1, "diagnosis",
        "stall", "suspects", SLEEPER, "signatures", "text", "recv failed", "source", "OUTPUT", "count", 1,
        "time", (json_int_t)stuck_s + 1, "ranks", ranks, "timeline", timeline_to_json(timeline));
    timeline_free(timeline);
    return json_dumpf(report, stdout, JSON_NUMBERS) != 0;
}
