#include "watchdog/probe/proc/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watchdog/probe/proc/fabric.h"
#include "watchdog/probe/proc/notes_files.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/waits.h"

struct sampler {
    struct proctree *tree;
    struct roles *roles;
    sampler_redirection_fn *on_redirection;
    void *context;
    struct sample sample;
    struct sockets *sockets;
    struct notes_files *notes_files;
    struct fabric fabric;
};

struct sampler *sampler_new(struct proctree *tree, struct roles *roles,
                            sampler_redirection_fn *on_redirection, void *context)
{
    struct sampler *sampler = g_new(struct sampler, 1);
    *sampler = (struct sampler){
        tree, roles, on_redirection, context, .sockets = sockets_new(), .notes_files = notes_files_new()};
    sampler->sample.processes = g_array_new(FALSE, FALSE, sizeof(struct process_sample));
    sampler->sample.threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample));
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    g_array_unref(sampler->sample.processes);
    g_array_unref(sampler->sample.threads);
    sockets_free(sampler->sockets);
    notes_files_free(sampler->notes_files);
    g_free(sampler);
}

static void report_redirections(const struct sampler *sampler, const struct member *member)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        g_autofree char *target = procfile_descriptor(member->row.pid, fd);
        if (target && *target == '/' &&
            (!g_str_has_prefix(target, "/dev/") || g_str_has_prefix(target, "/dev/shm/")))
            sampler->on_redirection(member, fd, target, sampler->context);
    }
}

static bool has_just_ended(void)
{
    return errno == ENOENT || errno == ESRCH;
}

static void add_process(struct sampler *sampler, struct member *member)
{
    struct sample *sample = &sampler->sample;
    const struct proctable_row *row = &member->row;
    int plain_rank;
    bool plain = roles_is_plain(sampler->roles, &plain_rank);
    struct process_sample process = {
        .pid = row->pid,
        .start = row->start,
        /* ssh and srun only carry the output of others. */
        .role = member->launcher && member->launcher->remote && member->role != ROLE_RANK ? ROLE_LAUNCHER
                : plain                                                                   ? ROLE_RANK
                                                                                          : member->role,
        .launch = member->launch,
        .rank = plain ? plain_rank : member->rank,
        .local_size = roles_local_size(sampler->roles, member->launch),
        .uses_collectives = member->uses_mpi || (member->uses_collectives && member->role == ROLE_RANK),
        .lacks_mpi = !member->uses_mpi && (member->uses_collectives || member->worker_place.size > 0),
        .is_agent = member->launcher && member->launcher->is_agent,
        .has_gpu = member->has_gpu,
        .cpu_us = row->cpu_us,
        .children_cpu_us = row->children_cpu_us,
        .children_faults = row->children_faults,
        .major_faults = row->major_faults,
        .memory = row->memory,
        .parent = row->parent,
        .ignores_interrupts = !member->launch && !member->uses_mpi && procfile_ignores_interrupts(row->pid),
        .first_thread = sample->threads->len,
        .starting = roles_is_starting(sampler->roles, member, sample->now_us)};
    /* A set-id process hides its I/O, which matters only while it does anything at all. */
    bool shows_io = procfile_io(&process);
    bool io_failed = !shows_io && (errno != EACCES || row->cpu_us != member->sampled_cpu_us);
    member->sampled_cpu_us = row->cpu_us;
    for (unsigned i = 0; i < member->tids->len; i++) {
        struct thread_sample thread = {.tid = g_array_index(member->tids, int, i)};
        if (!procfile_thread(row->pid, &thread) || (shows_io && !procfile_thread_io(row->pid, &thread))) {
            /* The kernel hides the I/O of a thread that is ending. */
            sample->reasons |= has_just_ended() || errno == EACCES ? 0 : REASONS(UNSEEN_COUNTERS);
            continue;
        }
        /* It only waits for us to pass a signal on. */
        if (thread.state == 't' && procfile_tracer(row->pid, thread.tid) == getpid())
            thread.state = 'R';
        g_array_append_val(sample->threads, thread);
    }
    process.thread_count = sample->threads->len - process.first_thread;
    if (process.thread_count > 0 && io_failed)
        sample->reasons |= REASONS(UNSEEN_COUNTERS);
    if (process.thread_count > 0 && member->maps_notes)
        notes_files_sample(sampler->notes_files, member, &process, sample_thread(sample, &process, 0));
    if (process.thread_count > 0)
        g_array_append_val(sample->processes, process);
    report_redirections(sampler, member);
}

struct sample *sampler_take(struct sampler *sampler)
{
    struct sample *sample = &sampler->sample;
    *sample = (struct sample){.now_us = g_get_monotonic_time(),
                              .processes = g_array_set_size(sample->processes, 0),
                              .threads = g_array_set_size(sample->threads, 0)};
    bool readable = proctree_refresh(sampler->tree);
    roles_update(sampler->roles, sampler->tree, sample->now_us);
    const GPtrArray *members = proctree_members(sampler->tree);
    sample->reasons = readable && members->len > 0 ? 0 : REASONS(UNSEEN_COUNTERS);
    sample->reasons |= roles_unseen(sampler->roles, sampler->tree);
    for (unsigned i = 0; i < members->len; i++)
        add_process(sampler, members->pdata[i]);
    notes_files_sweep(sampler->notes_files);
    return sample;
}

struct holding {
    struct process_sample *process;
    uint32_t inode;
};

struct holdings {
    struct process_sample *process;
    GArray *sockets; /* of struct holding */
    bool uses_fabric;
};

static void on_descriptor(G_GNUC_UNUSED int fd, const char *target, void *context)
{
    struct holdings *holdings = context;
    struct process_sample *process = holdings->process;
    if (g_str_has_prefix(target, "socket:[")) {
        struct holding socket = {process, (uint32_t)strtoul(target + strlen("socket:["), NULL, 10)};
        g_array_append_val(holdings->sockets, socket);
    } else if (process->role != ROLE_LAUNCHER) {
        process->has_gpu |= fabric_is_gpu(target);
        holdings->uses_fabric |= fabric_is_device(target);
    }
}

static void inspect_sockets(struct sampler *sampler, struct sample *sample, const GArray *sockets)
{
    sockets_begin(sampler->sockets);
    for (unsigned i = 0; i < sockets->len; i++)
        sockets_add(sampler->sockets, g_array_index(sockets, struct holding, i).inode);
    if (!sockets_survey(sampler->sockets, &sample->retransmitting))
        sample->reasons |= REASONS(UNSEEN_SOCKETS);
    for (unsigned i = 0; i < sockets->len; i++) {
        const struct holding *socket = &g_array_index(sockets, struct holding, i);
        if (socket->process->role != ROLE_LAUNCHER)
            socket->process->tcp_bytes += sockets_take_bytes(sampler->sockets, socket->inode);
        else if (!roles_all_accounted_for(sampler->roles, socket->process->launch) &&
                 sockets_is_tcp_to_outside(sampler->sockets, socket->inode))
            sample->reasons |= REASONS(UNSEEN_REMOTE);
    }
}

static void inspect_threads(struct sampler *sampler, struct sample *sample,
                            const struct process_sample *process)
{
    int tracer = procfile_tracer(process->pid, process->pid);
    if (tracer && tracer != getpid() && !proctree_find(sampler->tree, tracer))
        sample->reasons |= REASONS(UNSEEN_DEBUGGER);
    for (unsigned i = 0; i < process->thread_count; i++) {
        struct thread_sample *thread = sample_thread(sample, process, i);
        if (thread->state == 'S')
            waits_classify(process->pid, thread, process->launch && process->rank == 0, sampler->sockets);
    }
}

void sampler_inspect(struct sampler *sampler, struct sample *sample)
{
    g_autoptr(GArray) sockets = g_array_new(FALSE, FALSE, sizeof(struct holding));
    struct holdings holdings = {.sockets = sockets};
    for (unsigned i = 0; i < sample->processes->len; i++) {
        holdings.process = sample_process(sample, i);
        holdings.process->has_gpu = false;
        /* A set-id process is judged by its CPU time alone. */
        if (!procfile_each_descriptor(holdings.process->pid, on_descriptor, &holdings) && !has_just_ended() &&
            errno != EACCES)
            sample->reasons |= REASONS(UNSEEN_COUNTERS);
        proctree_find(sampler->tree, holdings.process->pid)->has_gpu = holdings.process->has_gpu;
    }
    inspect_sockets(sampler, sample, sockets);
    sample->fabric_busy = holdings.uses_fabric && fabric_is_busy(&sampler->fabric, "/sys", sample->now_us);
    for (unsigned i = 0; i < sample->processes->len; i++)
        inspect_threads(sampler, sample, sample_process(sample, i));
}

struct sockets *sampler_sockets(const struct sampler *sampler)
{
    return sampler->sockets;
}
