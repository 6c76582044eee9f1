/* scripted FOLDER: each rank makes the calls in FOLDER/RANK, a line each, and notes in FOLDER/RANK.at how
 * many it has begun. random-waits.py writes them. A line is a name and three numbers: a communicator, a peer
 * or root, and a tag. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGE (1 << 18)
#define MOST_REQUESTS 8
#define IS(text) (strcmp(name, text) == 0)

static char out[LARGE], in[MOST_REQUESTS + 1][LARGE];
static MPI_Comm comms[4];
static MPI_Request requests[MOST_REQUESTS];
static int is_persistent[MOST_REQUESTS];
static int pending;

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the script has started them. */
static void finish_requests(const char *name)
{
    int index, count = 0, indices[MOST_REQUESTS];
    MPI_Status statuses[MOST_REQUESTS];
    if (IS("waitall"))
        MPI_Waitall(pending, requests, statuses);
    while (IS("waitsome") && count != MPI_UNDEFINED)
        MPI_Waitsome(pending, requests, &count, indices, statuses);
    for (int i = 0; IS("waitany") && i < pending; i++)
        MPI_Waitany(pending, requests, &index, MPI_STATUS_IGNORE);
    for (int i = 0; IS("wait") && i < pending; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int done = 0; IS("testall") && !done;)
        MPI_Testall(pending, requests, &done, statuses);
    for (; pending > 0; is_persistent[pending] = 0)
        if (is_persistent[--pending])
            MPI_Request_free(&requests[pending]);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void start(const char *name, MPI_Comm comm, int peer, int tag)
{
    MPI_Request *request = &requests[pending];
    if (IS("isend") || IS("isend-large"))
        MPI_Isend(out, IS("isend") ? 1 : LARGE, MPI_CHAR, peer, tag, comm, request);
    else if (IS("issend"))
        MPI_Issend(out, 1, MPI_CHAR, peer, tag, comm, request);
    else if (IS("isend-persistent"))
        MPI_Send_init(out, 1, MPI_CHAR, peer, tag, comm, request);
    else if (IS("irecv"))
        MPI_Irecv(in[pending], LARGE, MPI_CHAR, peer, tag, comm, request);
    else if (IS("irecv-persistent"))
        MPI_Recv_init(in[pending], LARGE, MPI_CHAR, peer, tag, comm, request);
    else if (IS("ibarrier"))
        MPI_Ibarrier(comm, request);
    else
        MPI_Ibcast(in[pending], 1, MPI_CHAR, peer, comm, request);
    is_persistent[pending] = strstr(name, "persistent") != NULL;
    if (is_persistent[pending++])
        MPI_Start(request);
}

static void call(const char *name, MPI_Comm comm, int peer, int tag)
{
    char *buffer = in[MOST_REQUESTS];
    MPI_Message message;
    if (IS("send") || IS("send-large"))
        MPI_Send(out, IS("send") ? 1 : LARGE, MPI_CHAR, peer, tag, comm);
    else if (IS("ssend"))
        MPI_Ssend(out, 1, MPI_CHAR, peer, tag, comm);
    else if (IS("recv"))
        MPI_Recv(buffer, LARGE, MPI_CHAR, peer, tag, comm, MPI_STATUS_IGNORE);
    else if (IS("recv-matched") && MPI_Mprobe(peer, tag, comm, &message, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        MPI_Mrecv(buffer, LARGE, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    else if (IS("barrier"))
        MPI_Barrier(comm);
    else if (IS("allreduce"))
        MPI_Allreduce(out, buffer, 1, MPI_INT, MPI_SUM, comm);
    else if (IS("bcast"))
        MPI_Bcast(buffer, 1, MPI_INT, peer, comm);
    else if (IS("reduce"))
        MPI_Reduce(out, buffer, 1, MPI_INT, MPI_SUM, peer, comm);
    else if (IS("pause"))
        pause();
    else if (*name == 'i')
        start(name, comm, peer, tag);
    else
        finish_requests(name);
}

int main(int argc, char **argv)
{
    int rank;
    char path[4096], line[100];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(comms[0] = MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(comms[0], &comms[1]);
    MPI_Comm_split(comms[1], rank % 2, -rank, &comms[2]);
    MPI_Comm_split(comms[0], 0, -rank, &comms[3]);
    snprintf(path, sizeof path, "%s/%d", argv[1], rank);
    FILE *script = fopen(path, "r");
    snprintf(path, sizeof path, "%s/%d.at", argv[1], rank);
    int progress = open(path, O_WRONLY | O_CREAT, 0600);
    while (script && fgets(line, sizeof line, script) && write(progress, ".", 1) == 1) {
        char *numbers = strchr(line, ' ');
        *numbers++ = '\0';
        MPI_Comm comm = comms[strtol(numbers, &numbers, 10)];
        int peer = (int)strtol(numbers, &numbers, 10);
        int tag = (int)strtol(numbers, &numbers, 10);
        call(line, comm,
             peer == -1   ? MPI_ANY_SOURCE
             : peer == -2 ? MPI_PROC_NULL
                          : peer,
             tag < 0 ? MPI_ANY_TAG : tag);
    }
    if (script)
        fclose(script);
    return write(progress, ".", 1) != 1 || MPI_Finalize();
}
