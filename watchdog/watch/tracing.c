#include "watchdog/watch/tracing.h"

#include <string.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/paths.h"
#include "watchdog/judge/reasons.h"
#include "watchdog/probe/proc/notes_files.h"

/* Past their share of these, ranks come without their counts of messages. */
#define MOST_NOTES_OF_A_JOB (256 << 20)
#define MOST_NOTES_OF_A_NODE (16 << 20)

/* ld.so splits LD_PRELOAD at spaces and colons, and Open MPI hands the path to a shell. */
#define SAFE_IN_A_PATH G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-@,=~%"

bool tracing_is_wanted(const struct session *session)
{
    int64_t choice = session->settings->values[SETTING_TRACE].number;
    bool after_deadlock = session->record_folder && g_getenv(VERDICT_AFTER_DEADLOCK_VARIABLE);
    for (unsigned i = 0; i < session->results->len; i++)
        after_deadlock |= ((const struct result *)session->results->pdata[i])->verdict == VERDICT_DEADLOCK;
    return choice == TRACE_ON || (choice == TRACE_AUTO && after_deadlock);
}

static char **append_to(char **environment, const char *name, const char *otherwise, const char *separator,
                        const char *value)
{
    const char *old = g_environ_getenv(environment, name);
    old = old && *old ? old : otherwise;
    g_autofree char *joined = old ? g_strconcat(old, separator, value, NULL) : g_strdup(value);
    return g_environ_setenv(environment, name, joined, TRUE);
}

char **tracing_preload(struct watch *watch, char **environment)
{
    g_autofree char *library = paths_helper(RECORDER_LIBRARY);
    watch->is_traced = true;
    watch->untraced_because = access(library, R_OK) != 0 ? RECORDER_LIBRARY " is not installed"
                              : library[strspn(library, SAFE_IN_A_PATH)]
                                  ? "the path of " RECORDER_LIBRARY
                                    " has a character that cannot be preloaded, such as a space"
                                  : NULL;
    if (watch->untraced_because)
        return environment;
    /* After the job's own, so that another tool sees the calls as it would without us. */
    environment = append_to(environment, "LD_PRELOAD", NULL, ":", library);
    /* For a program that sets AddressSanitizer's defaults itself. */
    environment = append_to(environment, "ASAN_OPTIONS", NULL, ":", "verify_asan_link_order=0");
    /* Open MPI 5 passes these on through ssh. The recorder itself sees to version 4. */
    return append_to(environment, "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*", ",", "LD_PRELOAD");
}

static const char *problem_of_rank(const struct member *member, bool stays_held)
{
    if (member->notes_state == NOTES_UNKNOWN_MPI)
        return "its MPI is of neither Open MPI's kind nor MPICH's";
    if (member->notes_state == NOTES_SANITIZER)
        return "the program is built with a sanitizer";
    if (member->notes_state || !member->uses_mpi)
        return NULL;
    if (!member->maps_mpi)
        return "MPI is linked statically";
    if (!member->maps_recorder)
        return "the recorder did not reach its ranks, as when a container or a node lacks " RECORDER_LIBRARY;
    return stays_held && !member->maps_notes ? "the program's MPI calls do not pass through the recorder"
                                             : NULL;
}

const char *tracing_problem(const struct watch *watch, bool at_end)
{
    const char *problem = watch->untraced_because;
    for (unsigned i = 0; !problem && watch->summary && i < watch->summary->ranks->len; i++) {
        const struct rank_view *view = summary_rank(watch->summary, i);
        const struct member *member =
            view->status == RANK_GONE ? NULL : proctree_find(watch->tree, view->pid);
        /* In the first quiet round, its mappings may be from before MPI_Init. */
        bool stays_held = view->status == RANK_HELD && watch->ruling.still_us > 0;
        problem = member ? problem_of_rank(member, stays_held) : NULL;
    }
    if (!problem && at_end && watch->ranks_ran && !watch->ranks_mapped_mpi)
        return "its ranks have loaded no MPI library; MPI may be linked statically";
    return problem;
}

static void read_node(const struct watch *watch, size_t most_bytes, GPtrArray *blocks)
{
    const GPtrArray *members = proctree_members(watch->tree);
    size_t share = most_bytes / MAX(watch->summary->ranks->len, 1);
    for (unsigned i = 0; i < members->len; i++) {
        GBytes *block = notes_files_read(members->pdata[i], share);
        if (block)
            g_ptr_array_add(blocks, block);
    }
}

static GPtrArray *new_blocks(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

json_t *tracing_node_notes(const struct watch *watch, size_t most_bytes)
{
    g_autoptr(GPtrArray) blocks = new_blocks();
    read_node(watch, most_bytes, blocks);
    json_t *texts = json_array();
    for (unsigned i = 0; i < blocks->len; i++) {
        size_t size = g_bytes_get_size(blocks->pdata[i]);
        g_autofree char *text =
            size <= most_bytes ? g_base64_encode(g_bytes_get_data(blocks->pdata[i], NULL), size) : NULL;
        if (text)
            json_array_append_new(texts, json_string(text));
        most_bytes -= text ? size : 0;
    }
    return texts;
}

/* Returns the world's size, or 0 if the notes are not all of one world. */
static int place_notes(struct traced_job *job)
{
    int size = 0;
    for (unsigned i = 0; i < job->blocks->len; i++) {
        const struct rank_notes *notes = rank_notes_check(job->blocks->pdata[i]);
        if (!notes)
            continue;
        if (size == 0)
            job->ranks = g_new0(struct traced_rank, (size_t)(size = notes->header.size));
        if (notes->header.size != size || job->ranks[notes->header.rank].notes)
            return 0;
        job->ranks[notes->header.rank].notes = notes;
    }
    return size;
}

struct traced_job tracing_read(const struct watch *watch, const GArray *views)
{
    struct traced_job job = {.blocks = new_blocks()};
    size_t share =
        MIN(MOST_NOTES_OF_A_JOB / (head_roster(watch->head)->nodes->len + 1), MOST_NOTES_OF_A_NODE);
    read_node(watch, share, job.blocks);
    if (watch->is_traced)
        head_read_notes(watch->head, share, job.blocks);
    int size = place_notes(&job);
    for (unsigned i = 0; views && i < views->len; i++) {
        const struct rank_view *view = &g_array_index(views, struct rank_view, i);
        /* Then the launcher's numbers are not MPI's, or there are several launches. */
        if (view->rank < 0 || view->rank >= size || (i > 0 && view->rank <= view[-1].rank))
            return job;
        job.ranks[view->rank].status = view->status;
    }
    job.graph = size > 0 ? wait_graph_new(job.ranks, size) : NULL;
    return job;
}

void tracing_clear(struct traced_job *job)
{
    g_clear_pointer(&job->graph, wait_graph_free);
    g_free(job->ranks);
    g_ptr_array_unref(job->blocks);
}

void tracing_seek_proof(struct watch *watch)
{
    const struct summary *whole = watch->whole;
    if (!(whole->reasons & REASONS(UNSEEN_TRANSFER)) || !reasons_all_held(whole) ||
        watch->judge.deadlock_is_proven || watch->ruling.still_us < watch->proof_due_after_us)
        return;
    g_auto(TracedJob) job = tracing_read(watch, NULL);
    watch->judge.deadlock_is_proven = job.graph && job.graph->is_proven;
    /* Only a node that was late could change the answer. */
    watch->proof_due_after_us = 2 * watch->ruling.still_us + watch->pace.window_us;
}
