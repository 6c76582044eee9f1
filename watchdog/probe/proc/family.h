/* The processes that belong to a job. The cost grows with the job, not with the machine's other processes. */
#pragma once

#include "launchers/launcher.h"
#include "watchdog/evidence/sample.h"
#include "watchdog/probe/proc/marker.h"
#include "watchdog/probe/proc/proctable.h"

/* Set in the supervisor's own ssh and srun. */
#define FAMILY_LINK_MARKER "YAWATCH_LINK"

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
    bool is_around_agent;               /* it was started as a rank, but only to start the real ones */
    bool maps_mpi, maps_recorder, maps_notes;
    int64_t mapped_address_space;
    int64_t first_seen_us;

    /* Kept by sampler.c. */
    bool has_gpu;
    int64_t sampled_cpu_us;
    unsigned notes_state; /* enum notes_state, or 0 */

    double in_mpi; /* its share of time, if --attach or --job has sampled it; else negative */
};

struct family;

/* The descendants of ANCESTOR, which may be 0 for none. */
struct family *family_new(int ancestor);
void family_free(struct family *family);
void family_set_ancestor(struct family *family, int ancestor);

/* Forgets all members, and starts again below ANCESTOR. */
void family_narrow(struct family *family, int ancestor);

/* Makes PID, and so its descendants, a member. */
void family_adopt(struct family *family, int pid);

/* A value for FAMILY_MARKER that no other job has. The caller frees it. */
char *family_new_marker(void);

/* The ids of the allocation that MARKER names. The caller frees them. */
char **family_jobs_of_marker(const char *marker);

/* Adopts every process of this machine that carries MARKER. */
void family_adopt_marked(struct family *family, const char *marker);

/* For a node's supervisor: the same with the launcher's daemons above them, but without what the head sees
 * by itself. */
void family_adopt_part(struct family *family, const char *marker);

/* For a job that was started without our marker: adopts what runs here of the Slurm jobs IDS. From then on,
 * no yawatch or helper of one is a member, though what it supervises is. */
void family_adopt_slurm_job(struct family *family, char *const *ids);

/* Whether the process was found by its marker alone, and what started it still lives. */
bool family_is_task(const struct member *member);

/* Whether, at the last refresh, a member had a child that hidepid hides, with nothing in sight below it. */
bool family_has_hidden(const struct family *family);

/* Returns false, and changes nothing, when /proc cannot be read. */
bool family_refresh(struct family *family);

/* Of struct member: the live ones as of the last refresh, parents first. */
const GPtrArray *family_members(const struct family *family);
struct member *family_find(const struct family *family, int pid);

/* The member that MEMBER descends from directly or through a hidden process, or NULL. */
struct member *family_parent(const struct family *family, const struct member *member);
