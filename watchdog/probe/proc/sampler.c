#include "watchdog/probe/proc/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watchdog/probe/proc/fabric.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/probe/proc/waits.h"

struct sampler {
    struct family *family;
    struct roles *roles;
    sampler_redirection_fn *on_redirection;
    void *context;
    struct sample sample;
    struct sockets *sockets;
    struct fabric fabric;
};

struct sampler *sampler_new(struct family *family, struct roles *roles,
                            sampler_redirection_fn *on_redirection, void *context)
{
    struct sampler *sampler = g_new(struct sampler, 1);
    *sampler = (struct sampler){family, roles, on_redirection, context, .sockets = sockets_new()};
    sampler->sample.processes = g_array_new(FALSE, FALSE, sizeof(struct process_sample));
    sampler->sample.threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample));
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    g_array_unref(sampler->sample.processes);
    g_array_unref(sampler->sample.threads);
    sockets_free(sampler->sockets);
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
        .uses_mpi = member->uses_mpi,
        .has_gpu = member->has_gpu,
        .cpu_us = row->cpu_us,
        .children_cpu_us = row->children_cpu_us,
        .children_faults = row->children_faults,
        .major_faults = row->major_faults,
        .memory = row->memory,
        .first_thread = sample->threads->len,
        .starting = roles_is_starting(sampler->roles, member, sample->now_us)};
    /* A set-id process hides its I/O, which matters only while it does anything at all. */
    if (!procfile_io(&process) && errno == EACCES && row->cpu_us != member->sampled_cpu_us)
        sample->unseen = MAX(sample->unseen, UNSEEN_COUNTERS);
    member->sampled_cpu_us = row->cpu_us;
    for (unsigned i = 0; i < member->tids->len; i++) {
        struct thread_sample thread = {.tid = g_array_index(member->tids, int, i)};
        if (!procfile_thread(row->pid, &thread))
            continue;
        /* It only waits for us to pass a signal on. */
        if (thread.state == 't' && procfile_tracer(row->pid, thread.tid) == getpid())
            thread.state = 'R';
        g_array_append_val(sample->threads, thread);
    }
    process.thread_count = sample->threads->len - process.first_thread;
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
    bool readable = family_refresh(sampler->family);
    roles_update(sampler->roles, sampler->family, sample->now_us);
    const GPtrArray *members = family_members(sampler->family);
    sample->unseen = readable && members->len > 0 ? UNSEEN_NOTHING : UNSEEN_COUNTERS;
    sample->elsewhere = roles_unseen(sampler->roles, sampler->family);
    for (unsigned i = 0; i < members->len; i++)
        add_process(sampler, members->pdata[i]);
    return sample;
}

struct holdings {
    struct sampler *sampler;
    struct process_sample *process;
    GArray *launcher_sockets; /* of launchers whose ranks may be elsewhere */
    bool uses_fabric;
};

static void on_descriptor(G_GNUC_UNUSED int fd, const char *target, void *context)
{
    struct holdings *holdings = context;
    struct process_sample *process = holdings->process;
    bool is_launcher = process->role == ROLE_LAUNCHER;
    if (g_str_has_prefix(target, "socket:[")) {
        uint32_t inode = (uint32_t)strtoul(target + strlen("socket:["), NULL, 10);
        sockets_add(holdings->sampler->sockets, inode, !is_launcher);
        if (is_launcher && !roles_all_accounted_for(holdings->sampler->roles, process->launch))
            g_array_append_val(holdings->launcher_sockets, inode);
    } else if (!is_launcher) {
        process->has_gpu |= fabric_is_gpu(target);
        holdings->uses_fabric |= fabric_is_device(target);
    }
}

static void inspect_threads(struct sampler *sampler, struct sample *sample,
                            const struct process_sample *process)
{
    int tracer = procfile_tracer(process->pid, process->pid);
    if (tracer && tracer != getpid() && !family_find(sampler->family, tracer))
        sample->unseen = MAX(sample->unseen, UNSEEN_DEBUGGER);
    for (unsigned i = 0; i < process->thread_count; i++) {
        struct thread_sample *thread = sample_thread(sample, process, i);
        if (thread->state == 'S')
            thread->wait = waits_classify(process->pid, thread->tid, process->launch && process->rank == 0,
                                          sampler->sockets);
    }
}

void sampler_inspect(struct sampler *sampler, struct sample *sample)
{
    g_autoptr(GArray) launcher_sockets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct holdings holdings = {.sampler = sampler, .launcher_sockets = launcher_sockets};
    sockets_begin(sampler->sockets);
    for (unsigned i = 0; i < sample->processes->len; i++) {
        holdings.process = sample_process(sample, i);
        holdings.process->has_gpu = false;
        procfile_each_descriptor(holdings.process->pid, on_descriptor, &holdings);
        family_find(sampler->family, holdings.process->pid)->has_gpu = holdings.process->has_gpu;
    }
    struct socket_traffic traffic;
    bool surveyed = sockets_survey(sampler->sockets, &traffic);
    sample->tcp_bytes = traffic.bytes;
    sample->retransmitting = traffic.retransmitting;
    sample->fabric_busy =
        !surveyed || (holdings.uses_fabric && fabric_is_busy(&sampler->fabric, "/sys", sample->now_us));
    for (unsigned i = 0; i < launcher_sockets->len; i++)
        if (sockets_is_tcp_to_outside(sampler->sockets, g_array_index(launcher_sockets, uint32_t, i)))
            sample->elsewhere = MAX(sample->elsewhere, UNSEEN_REMOTE);
    for (unsigned i = 0; i < sample->processes->len; i++)
        inspect_threads(sampler, sample, sample_process(sample, i));
}
