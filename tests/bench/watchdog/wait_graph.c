/* The wait-for graph of 100,000 simulated ranks, each of which has exchanged messages with six neighbours. */
#include <stdio.h>

#include "tests/unit/watchdog/judge/fake_notes.h"
#include "watchdog/report/wait_wording.h"

#define SIZE 100000
#define TAGS 4

static const int steps[] = {1, SIZE - 1, 50, SIZE - 50, 2500, SIZE - 2500};

static void ring(struct fake_notes *job, int rank)
{
    fake_notes_call(job, rank, RECORDED_Recv, (rank + 1) % SIZE, 0, FAKE_WORLD);
}

static void half_in_a_barrier(struct fake_notes *job, int rank)
{
    fake_notes_call(job, rank, rank % 2 ? RECORDED_Barrier : RECORDED_Allreduce, NOTES_ANY, 0, FAKE_WORLD);
}

static void halo_exchange(struct fake_notes *job, int rank)
{
    job->ranks[rank].status = rank == 777 ? RANK_ASLEEP : RANK_HELD;
    for (size_t i = 0; rank != 777 && i < G_N_ELEMENTS(steps); i++) {
        fake_notes_call(job, rank, RECORDED_Irecv, (rank + steps[i]) % SIZE, 1, FAKE_HALO);
        fake_notes_call(job, rank, RECORDED_Isend, (rank + steps[i]) % SIZE, 1, FAKE_HALO);
    }
    fake_notes_wait(job, rank, RECORDED_Waitall);
}

static void any_source(struct fake_notes *job, int rank)
{
    fake_notes_call(job, rank, RECORDED_Recv, NOTES_ANY, 9, FAKE_WORLD);
}

int main(void)
{
    void (*const shapes[])(struct fake_notes *, int) = {ring, half_in_a_barrier, halo_exchange, any_source};
    for (size_t shape = 0; shape < G_N_ELEMENTS(shapes); shape++) {
        struct fake_notes job = fake_notes_new(SIZE);
        for (int rank = 0; rank < SIZE; rank++)
            for (size_t i = 0; i < G_N_ELEMENTS(steps) * TAGS; i++)
                fake_notes_message(&job, rank, (rank + steps[i / TAGS]) % SIZE, (int)(i % TAGS), FAKE_HALO,
                                   true);
        for (int rank = 0; rank < SIZE; rank++)
            shapes[shape](&job, rank);
        fake_notes_pack(&job);
        int64_t start_us = g_get_monotonic_time();
        struct wait_graph *graph = fake_notes_graph(&job);
        g_autofree char *finding = graph->finding.kind ? wait_wording_finding(graph) : NULL;
        printf("%4.0f ms to check the notes and find: %s\n",
               (double)(g_get_monotonic_time() - start_us) / 1000, finding ? finding : "nothing");
        wait_graph_free(graph);
        fake_notes_clear(&job);
    }
    return 0;
}
