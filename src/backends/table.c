/* The one list of backends. A new one is a folder here and a row. */
#include "src/backends/backend.h"
#include "src/backends/local/local.h"
#include "src/backends/names.h"
#include "src/backends/slurm/slurm.h"
#include "src/backends/ssh/ssh.h"
#include "src/backends/starter.h"

static const struct backend local = {
    .name = BACKEND_LOCAL,
    .cores = CORES_OWN,
    .check = local_check,
    .start = local_start,
    .cancel = starter_cancel,
    .status = starter_status,
    .sweep = local_sweep,
    .explain_loss = local_explain_loss,
};

static const struct backend slurm = {
    .name = BACKEND_SLURM,
    .cores = CORES_TASKS,
    .check = slurm_check,
    .start = slurm_start,
    .cancel = slurm_cancel,
    .status = starter_status,
    .describe = slurm_describe,
    .listing_key = "slurm_job",
    .batch_system = "Slurm",
    .most_at_once = SLURM_MOST_AT_ONCE,
    .inquire = slurm_inquire,
};

static const struct backend ssh = {
    .name = BACKEND_SSH,
    .cores = CORES_OF_NODE,
    .check = ssh_check,
    .cancel = ssh_cancel,
    .status = ssh_status,
    .describe = ssh_describe,
    .listing_key = "node_folder",
    .service = &ssh_service,
};

const struct backend *const backend_table[] = {&local, &slurm, &ssh, NULL};

const struct backend *backend_find(const char *name)
{
    const struct backend *const *row = backend_table;
    while (*row && g_strcmp0(name, (*row)->name) != 0)
        row++;
    return *row;
}
