/* The processes that belong to a job. The cost grows with the job, not with the machine's other processes. */
#pragma once

#include "launchers/launcher.h"
#include "watchdog/evidence/sample.h"
#include "watchdog/probe/proc/marker.h"
#include "watchdog/probe/proc/proctable.h"

/* Set in the supervisor's own ssh and srun. */
#define MARKER_LINK_VARIABLE "YAWATCH_LINK"

struct member {
    struct proctable_row row;
    GArray *tids;
    bool executed; /* it is new, or has called exec, since the last refresh */
    int above;     /* the process that it was found below: its parent, or the one above a hidden parent */
    int starter;   /* of one found by its marker alone: the daemon that started its launch; else 0 */

    /* Filled in by roles.c. */
    enum role role;
    const struct launcher *launcher; /* the row of its executable, or NULL */
    int launch;                      /* the topmost launcher above it, else its rank's parent, or 0 */
    int rank;
    bool uses_mpi;
    bool uses_collectives;              /* of another library */
    struct launcher_place worker_place; /* what an agent's variables say, inherited or not */
    bool is_around_agent; /* it only helps to start the real ranks, whatever its variables say */
    bool maps_mpi, maps_recorder, maps_notes;
    int64_t mapped_address_space;
    int64_t first_seen_us;

    /* Kept by sampler.c. */
    bool has_gpu;
    int64_t sampled_cpu_us;
    unsigned notes_state; /* enum notes_state, or 0 */

    double in_mpi; /* its share of time, if --attach or --job has sampled it; else negative */
};

struct proctree;

/* The descendants of ANCESTOR, which may be 0 for none. */
struct proctree *proctree_new(int ancestor);
void proctree_free(struct proctree *tree);
void proctree_set_ancestor(struct proctree *tree, int ancestor);

/* Forgets all members, and starts again below ANCESTOR. */
void proctree_narrow(struct proctree *tree, int ancestor);

/* Makes PID, and so its descendants, a member. */
void proctree_adopt(struct proctree *tree, int pid);

/* A value for MARKER_VARIABLE that no other job has. The caller frees it. */
char *proctree_new_marker(void);

/* The ids of the allocation that MARKER names. The caller frees them. */
char **proctree_jobs_of_marker(const char *marker);

/* Adopts every process of this machine that carries MARKER. */
void proctree_adopt_marked(struct proctree *tree, const char *marker);

/* For a node's supervisor: the same with the launcher's daemons above them, but without what the head sees
 * by itself. */
void proctree_adopt_part(struct proctree *tree, const char *marker);

/* For a job that was started without our marker: adopts what runs here of the Slurm jobs IDS. From then on,
 * no yawatch or helper of one is a member, though what it supervises is. */
void proctree_adopt_slurm_job(struct proctree *tree, char *const *ids);

/* Whether the process was found by its marker alone, and what started it still lives. */
bool proctree_is_task(const struct member *member);

/* Whether, at the last refresh, a member had a child that hidepid hides, with nothing in sight below it. */
bool proctree_has_hidden(const struct proctree *tree);

/* Returns false, and changes nothing, when /proc cannot be read. */
bool proctree_refresh(struct proctree *tree);

/* Of struct member: the live ones as of the last refresh, parents first. */
const GPtrArray *proctree_members(const struct proctree *tree);
struct member *proctree_find(const struct proctree *tree, int pid);

/* The member that MEMBER descends from directly or through a hidden process, or NULL. */
struct member *proctree_parent(const struct proctree *tree, const struct member *member);
