#include "src/queue/agent/node_attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/backends/local/local.h"
#include "src/backends/starter.h"
#include "src/base/child.h"
#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/queue/agent/spawn.h"
#include "src/queue/protocol/environment.h"
#include "src/queue/protocol/records.h"
#include "src/queue/protocol/wire.h"

#define PLACE_FILE "place.json"
#define SEALED_LINK "sealed"
#define KEEP_LINK "keep"
/* What cannot be killed must not hold the job for ever; it has only this attempt's folder to spoil. */
#define MOST_SWEEPS 3

static void take_place(struct node_attempt *attempt, const json_t *place)
{
    backend_clear_attempt(&attempt->local);
    attempt->local = (struct attempt){
        .number = (int)wire_integer(place, "attempt"),
        .started_us = wire_integer(place, "started"),
        .host = g_strdup(g_get_host_name()),
        .boot = g_strdup(json_get_text(place, "boot")),
        .cpus = g_strdup(json_get_text(place, "cpus")),
        .output = g_build_filename(attempt->folder, AGENT_OUTPUT, NULL),
        .error = json_is_true(json_object_get(place, "error"))
                     ? g_build_filename(attempt->folder, AGENT_ERROR, NULL)
                     : NULL,
        .folder = g_build_filename(attempt->folder, "record", NULL),
    };
}

struct node_attempt *node_attempt_new(const char *folder)
{
    struct node_attempt *attempt = g_new0(struct node_attempt, 1);
    attempt->folder = g_strdup(folder);
    g_autofree char *path = g_build_filename(folder, PLACE_FILE, NULL);
    g_autoptr(json_t) place = json_load_file(path, 0, NULL);
    take_place(attempt, place);
    /* A power cut can leave the record without the place. */
    if (!attempt->local.boot && starter_check(attempt->local.folder) != STARTER_NONE)
        attempt->local.boot = g_strdup("unknown");
    return attempt;
}

void node_attempt_free(void *pointer)
{
    struct node_attempt *attempt = pointer;
    backend_clear_attempt(&attempt->local);
    json_decref(attempt->result);
    json_decref(attempt->status);
    engine_progress_clear(&attempt->progress);
    g_free(attempt->folder);
    g_free(attempt);
}

/* NULL when too few are free, as on a node that was given more cores than it has. */
static char *choose_cpus(struct agent *agent, int cores)
{
    placement_release(agent->placement, placement_all_cpus(agent->placement));
    GHashTableIter each;
    g_hash_table_iter_init(&each, agent->attempts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct node_attempt *other = value;
        if (other->local.cpus && node_attempt_check(other) == RECORD_ALIVE)
            placement_take(agent->placement, other->local.cpus);
    }
    return placement_choose(agent->placement, cores);
}

static char **job_environment(const struct agent *agent, const json_t *order, const char *work,
                              const char *cpus)
{
    char **environment = g_environ_setenv(g_strdupv(agent->environment), "PWD", work, TRUE);
    g_auto(GStrv) entries = wire_unpack_words(json_object_get(order, "environment"));
    for (char **entry = entries; entry && *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        if (parts[0] && parts[1])
            environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return cpus ? g_environ_setenv(environment, VARIABLE_CPUS, cpus, TRUE) : environment;
}

static bool launch(const struct agent *agent, struct node_attempt *attempt, const json_t *order,
                   const char *work, GError **error)
{
    const char *cpus = attempt->local.cpus;
    bool bind = cpus && json_is_true(json_object_get(order, "bind")) && placement_is_real(agent->placement);
    g_autofree char *topology = bind ? placement_describe(agent->placement, cpus) : NULL;
    g_auto(GStrv) environment = job_environment(agent, order, work, cpus);
    g_auto(GStrv) flags = wire_unpack_words(json_object_get(order, "flags"));
    g_auto(GStrv) command = json_object_get(order, "engine")
                                ? spawn_prepare(order, attempt->folder, error)
                                : wire_unpack_words(json_object_get(order, "command"));
    if (!command && json_object_get(order, "engine"))
        return false;
    g_auto(GStrv) interpreter = wire_unpack_words(json_object_get(order, "interpreter"));
    g_autoptr(GBytes) script = wire_unpack_blob(json_object_get(order, "script"));
    if (!flags || !command || !*command || !interpreter)
        return error_set(error, "the order is malformed");
    struct launch launch = {
        .flags = flags,
        .command = command,
        .interpreter = interpreter,
        .script = script,
        .environment = environment,
        .folder = work,
        .umask = (int)wire_integer(order, "umask"),
        .bind = bind,
        .topology = topology,
    };
    pid_t child = local_start(&attempt->local, &launch, error);
    attempt->child = MAX(child, 0);
    return child > 0;
}

bool node_attempt_start(struct agent *agent, struct node_attempt *attempt, const json_t *order,
                        GError **error)
{
    if (node_attempt_check(attempt) != RECORD_UNSTARTED)
        return true;
    g_autofree char *work = g_build_filename(attempt->folder, AGENT_WORK, NULL);
    if (g_mkdir_with_parents(work, 0700) != 0)
        return error_from_errno(error, "cannot make %s", work);
    g_autofree char *cpus = choose_cpus(agent, (int)wire_integer(order, "cores"));
    g_autoptr(json_t) place =
        json_pack("{sI sI ss ss? sb}", "attempt", (json_int_t)wire_integer(order, "attempt"), "started",
                  (json_int_t)g_get_real_time(), "boot", backend_boot_id(), "cpus", cpus, "error",
                  json_object_get(order, AGENT_ERROR) != NULL);
    g_autofree char *path = g_build_filename(attempt->folder, PLACE_FILE, NULL);
    if (!json_replace_file(path, place, JSON_COMPACT, false, error))
        return false;
    take_place(attempt, place);
    return launch(agent, attempt, order, work, error);
}

void node_attempt_note_exit(struct node_attempt *attempt, pid_t child, int wait_status)
{
    if (child == attempt->sync_child) {
        attempt->sync_child = 0;
        /* Not in the child, which could make the link while the folder is being removed. */
        if (wait_status == 0 && starter_make_link(attempt->folder, SEALED_LINK, "yes"))
            disk_sync(attempt->folder, NULL);
    }
    if (child != attempt->child)
        return;
    attempt->child = 0;
    if (attempt->sweeping)
        attempt->swept = wait_status == 0 || ++attempt->sweeps_failed >= MOST_SWEEPS;
    else
        attempt->local.signalled = WIFSIGNALED(wait_status);
}

/* The record's end is synced, and the job's files are not. */
static void distrust_after_restart(struct node_attempt *attempt)
{
    g_autofree char *sealed = starter_read_link(attempt->folder, SEALED_LINK);
    if (sealed || strcmp(attempt->local.boot, backend_boot_id()) == 0 ||
        verdict_from_name(json_get_text(attempt->result, "verdict")) != VERDICT_COMPLETED)
        return;
    json_decref(attempt->result);
    attempt->result = backend_result(&attempt->local, VERDICT_LOST,
                                     "the node was restarted before the results were on its disk");
}

enum record_state node_attempt_check(struct node_attempt *attempt)
{
    if (attempt->result || attempt->child || !attempt->local.boot)
        return attempt->result ? RECORD_ENDED : attempt->child ? RECORD_ALIVE : RECORD_UNSTARTED;
    enum record_state state = local_check(&attempt->local, &attempt->result, NULL);
    if (state == RECORD_LOST && !attempt->swept) {
        pid_t child = local_sweep(&attempt->local, NULL);
        attempt->child = MAX(child, 0);
        attempt->sweeping = true;
        return RECORD_ALIVE;
    }
    if (state != RECORD_LOST && state != RECORD_ENDED)
        return state == RECORD_UNSTARTED ? state : RECORD_ALIVE;
    if (state == RECORD_LOST && !(attempt->result = local_explain_loss(&attempt->local, NULL)))
        return RECORD_ALIVE;
    if (!json_is_object(attempt->result)) {
        json_decref(attempt->result);
        attempt->result = backend_result(&attempt->local, VERDICT_LOST, "its record is unreadable");
    }
    distrust_after_restart(attempt);
    return RECORD_ENDED;
}

void node_attempt_seal(struct node_attempt *attempt)
{
    if (attempt->sealing || strcmp(attempt->local.boot, backend_boot_id()) != 0)
        return;
    attempt->sealing = true;
    pid_t child = child_fork(NULL, NULL);
    if (child == 0)
        _exit(syncfs(open(attempt->folder, O_RDONLY | O_DIRECTORY)) == 0 ? 0 : 1);
    attempt->sync_child = MAX(child, 0);
}

char *node_attempt_keep(const struct agent *agent, const struct node_attempt *attempt, GError **error)
{
    g_autofree char *name = g_path_get_basename(attempt->folder);
    g_autofree char *kept = g_build_filename(agent->root, "kept", NULL);
    g_autofree char *place = g_build_filename(kept, name, NULL);
    if (g_mkdir_with_parents(kept, 0700) == 0 &&
        (starter_make_link(attempt->folder, KEEP_LINK, place) || errno == EEXIST))
        return g_steal_pointer(&place);
    error_from_errno(error, "cannot write in %s", agent->root);
    return NULL;
}

static int unlock_folder(const char *path, const struct stat *status, int type,
                         G_GNUC_UNUSED struct FTW *walk)
{
    if ((type == FTW_D || type == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    return 0;
}

bool node_attempt_discard(struct node_attempt *attempt)
{
    if (node_attempt_check(attempt) == RECORD_ALIVE) {
        starter_cancel(&attempt->local, NULL);
        return false;
    }
    if (attempt->sync_child)
        child_kill(attempt->sync_child);
    g_autofree char *place = starter_read_link(attempt->folder, KEEP_LINK);
    g_autofree char *work = g_build_filename(attempt->folder, AGENT_WORK, NULL);
    if (place && rename(work, place) != 0 && errno != ENOENT)
        return true;
    nftw(work, unlock_folder, 4, FTW_PHYS | FTW_MOUNT);
    records_remove(attempt->folder);
    return true;
}
