#include "watchdog/probe/proc/proctree.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launchers/slurm.h"
#include "watchdog/probe/proc/procfile.h"

struct proctree {
    int ancestor;
    GPtrArray *members;
    GHashTable *by_pid;
    bool has_hidden;
    bool omits_supervisors;
};

static void member_free(void *pointer)
{
    g_array_unref(((struct member *)pointer)->tids);
    g_free(pointer);
}

struct proctree *proctree_new(int ancestor)
{
    struct proctree *tree = g_new(struct proctree, 1);
    *tree = (struct proctree){.ancestor = ancestor,
                              .members = g_ptr_array_new(),
                              .by_pid = g_hash_table_new_full(NULL, NULL, NULL, member_free)};
    return tree;
}

void proctree_free(struct proctree *tree)
{
    g_ptr_array_unref(tree->members);
    g_hash_table_unref(tree->by_pid);
    g_free(tree);
}

void proctree_set_ancestor(struct proctree *tree, int ancestor)
{
    tree->ancestor = ancestor;
}

void proctree_narrow(struct proctree *tree, int ancestor)
{
    tree->ancestor = ancestor;
    g_ptr_array_set_size(tree->members, 0);
    g_hash_table_remove_all(tree->by_pid);
}

const GPtrArray *proctree_members(const struct proctree *tree)
{
    return tree->members;
}

struct member *proctree_find(const struct proctree *tree, int pid)
{
    return g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(pid));
}

struct member *proctree_parent(const struct proctree *tree, const struct member *member)
{
    struct member *parent = proctree_find(tree, member->row.parent);
    return parent ? parent : proctree_find(tree, member->above);
}

bool proctree_has_hidden(const struct proctree *tree)
{
    return tree->has_hidden;
}

/* Also when /proc hides it. */
static bool exists(int pid)
{
    return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
}

static bool is_supervisor(const struct proctable_row *row)
{
    return strcmp(row->name, "yawatch") == 0 || strcmp(row->name, "yakeeper") == 0;
}

/* A job that calls yasub may have started the queue, which must outlive it with all its jobs. */
static bool may_belong(const struct proctree *tree, const struct proctable_row *row)
{
    return !row->ended && row->pid != getpid() && strcmp(row->name, "yaqueued") != 0 &&
           strcmp(row->name, "yaunwind") != 0 && !(tree->omits_supervisors && is_supervisor(row));
}

/* Should the keeper be killed, the job's orphans are our children, and so are our links to other nodes. */
static bool is_our_link(const struct proctable_row *row)
{
    g_auto(GStrv) environment = row->parent == getpid() ? procfile_words(row->pid, "environ") : NULL;
    return environment && g_environ_getenv(environment, MARKER_LINK_VARIABLE);
}

/* Returns the member, or NULL if it is none or no new one. */
static struct member *add_member(struct proctree *tree, const struct proctable_row *row)
{
    if (!may_belong(tree, row) || is_our_link(row) || proctree_find(tree, row->pid) ||
        row->pid == tree->ancestor)
        return NULL;
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.row = *row,
                              .tids = g_array_new(FALSE, FALSE, sizeof(int)),
                              .executed = true,
                              .above = row->parent,
                              .in_mpi = -1};
    g_ptr_array_add(tree->members, member);
    g_hash_table_insert(tree->by_pid, GINT_TO_POINTER(row->pid), member);
    return member;
}

void proctree_adopt(struct proctree *tree, int pid)
{
    struct proctable_row row;
    if (proctable_read_one(pid, &row))
        add_member(tree, &row);
}

/* sbatch and bsub copy the environment, marker and all, into another job. So the marker names its allocation:
 * UNIQUE@ID, or UNIQUE@ID+ID for a job of several components. */
char *proctree_new_marker(void)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *components = slurm_component_ids(environment);
    return g_strconcat(unique, "@", components ? components : launcher_job_id(environment), NULL);
}

char **proctree_jobs_of_marker(const char *marker)
{
    const char *at = strchr(marker, '@');
    return g_strsplit(at ? at + 1 : "", "+", 0);
}

static bool is_in_another_job(char **environment, const char *marker)
{
    const char *id = launcher_job_id(environment);
    g_auto(GStrv) ids = proctree_jobs_of_marker(marker);
    return !strchr(marker, '@') || (*id && !g_strv_contains((const char *const *)ids, id));
}

static bool is_marked(int pid, const char *marker)
{
    g_auto(GStrv) environment = procfile_words(pid, "environ");
    if (!environment || is_in_another_job(environment, marker))
        return false;
    return g_strcmp0(g_environ_getenv(environment, MARKER_VARIABLE), marker) == 0 ||
           g_strcmp0(g_environ_getenv(environment, MARKER_SLURM_VARIABLE), marker) == 0;
}

void proctree_adopt_marked(struct proctree *tree, const char *marker)
{
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        const struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        if (!proctree_find(tree, row->pid) && is_marked(row->pid, marker))
            add_member(tree, row);
    }
}

static bool is_local_launcher(int pid)
{
    g_autofree char *program = procfile_program(pid);
    const struct launcher *launcher = program ? launcher_of_program(program) : NULL;
    return launcher && !launcher->remote;
}

/* Moves ROOT up to the topmost marked process or launcher's daemon. Returns false when the head's keeper is
 * above it. */
static bool find_root(struct proctable_row *root, const char *marker)
{
    struct proctable_row row = *root;
    bool unbroken = true;
    while (strcmp(row.name, "yakeeper") != 0 || !is_marked(row.pid, marker)) {
        if (row.parent <= 1 || !proctable_read_one(row.parent, &row))
            return true;
        unbroken = unbroken && (is_local_launcher(row.pid) || is_marked(row.pid, marker));
        *root = unbroken ? row : *root;
    }
    return false;
}

/* The daemon that started ROW, above any container's starter or other wrapper; 0 when init has adopted ROW.
 * All ranks of a launch on this node have the same. It may be another job's too, so it is never a member. */
static int starter_of(struct proctable_row row)
{
    int starter = 0;
    while (row.parent > 1) {
        int parent = row.parent;
        /* Under hidepid, a scheduler's daemon cannot be read. */
        if (!proctable_read_one(parent, &row) || launcher_is_service(row.name) || is_local_launcher(parent))
            return parent;
        if (strcmp(row.name, "systemd") == 0)
            break;
        starter = parent;
    }
    return starter;
}

void proctree_adopt_part(struct proctree *tree, const char *marker)
{
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        struct proctable_row root = g_array_index(rows, struct proctable_row, i);
        bool belongs =
            !proctree_find(tree, root.pid) && is_marked(root.pid, marker) && find_root(&root, marker);
        struct member *member = belongs ? add_member(tree, &root) : NULL;
        if (member && !proctree_find(tree, root.parent))
            member->starter = starter_of(root);
    }
}

/* A task that has emptied its environment is still known by its parent's title, "slurmstepd: [ID.STEP]". */
static bool is_child_of_step(const struct proctable_row *row, char *const *ids)
{
    char title[64];
    if (!procfile_read(title, sizeof title, "%d/cmdline", row->parent) ||
        !g_str_has_prefix(title, "slurmstepd: [") || strstr(title, ".extern]"))
        return false;
    char *id = strchr(title, '[') + 1;
    id[strcspn(id, ".")] = '\0';
    return g_strv_contains((const char *const *)ids, id);
}

/* Everything that a supervisor's link has started, on either side, has the link's marker. */
static bool is_of_slurm_job(const struct proctable_row *row, char *const *ids)
{
    g_auto(GStrv) environment = launcher_is_service(row->name) ? NULL : procfile_words(row->pid, "environ");
    if (!environment || g_environ_getenv(environment, MARKER_LINK_VARIABLE))
        return false;
    const char *id = g_environ_getenv(environment, "SLURM_JOB_ID");
    return (id && g_strv_contains((const char *const *)ids, id)) || is_child_of_step(row, ids);
}

/* Whether a refresh will find ROW below another process of the job. */
static bool is_below_job(struct proctable_row row, char *const *ids)
{
    while (row.parent > 1 && proctable_read_one(row.parent, &row) && !is_supervisor(&row))
        if (is_of_slurm_job(&row, ids))
            return true;
    return false;
}

/* The command that PID keeps, or 0 if it is no yakeeper. Its other children are orphans. */
static int command_of_keeper(int pid)
{
    struct proctable_row row;
    bool is_keeper = proctable_read_one(pid, &row) && strcmp(row.name, "yakeeper") == 0;
    g_auto(GStrv) argv = is_keeper ? procfile_words(pid, "cmdline") : NULL;
    return argv && g_strv_length(argv) == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
}

void proctree_adopt_slurm_job(struct proctree *tree, char *const *ids)
{
    tree->omits_supervisors = true;
    g_autoptr(GArray) rows = proctable_read(NULL);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (unsigned i = 0; rows && i < rows->len; i++) {
        struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        /* A supervised command comes first, so that it stands for the script, and not the shell above it. */
        if (!proctree_find(tree, row->pid) && is_of_slurm_job(row, ids) && !is_below_job(*row, ids))
            g_ptr_array_insert(roots, command_of_keeper(row->parent) == row->pid ? 0 : -1, row);
    }
    for (unsigned i = 0; i < roots->len; i++) {
        const struct proctable_row *row = roots->pdata[i];
        struct member *member = add_member(tree, row);
        int command = command_of_keeper(row->parent);
        if (member && (!command || command == row->pid))
            member->starter = starter_of(*row);
    }
}

bool proctree_is_task(const struct member *member)
{
    return exists(member->starter);
}

static bool update_members(struct proctree *tree)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (unsigned i = 0; i < tree->members->len; i++)
        g_array_append_val(pids, ((struct member *)tree->members->pdata[i])->row.pid);
    g_autoptr(GArray) rows = proctable_read(pids);
    if (!rows)
        return false;
    g_autoptr(GHashTable) row_of = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        g_hash_table_insert(row_of, GINT_TO_POINTER(row->pid), row);
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < tree->members->len; i++) {
        struct member *member = tree->members->pdata[i];
        const struct proctable_row *row = g_hash_table_lookup(row_of, GINT_TO_POINTER(member->row.pid));
        if (!row || row->start != member->row.start || !may_belong(tree, row)) {
            g_hash_table_remove(tree->by_pid, GINT_TO_POINTER(member->row.pid));
            continue;
        }
        member->executed |=
            row->stack_start != member->row.stack_start || strcmp(row->name, member->row.name) != 0;
        if (row->parent != member->row.parent) {
            member->above = row->parent;
            member->starter = 0;
        }
        member->row = *row;
        tree->members->pdata[kept++] = member;
    }
    g_ptr_array_set_size(tree->members, (int)kept);
    return true;
}

/* Returns whether PARENT has any among ROWS. ABOVE is the member that they count as children of. */
static bool adopt_children_among(struct proctree *tree, const GArray *rows, int parent, int above)
{
    bool any = false;
    for (unsigned i = 0; rows && i < rows->len; i++) {
        const struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        struct member *member = row->parent == parent ? add_member(tree, row) : NULL;
        if (member)
            member->above = above;
        any |= row->parent == parent;
    }
    return any;
}

/* hidepid hides a set-id process, such as a container's starter, even from its parent's owner. */
static void adopt_below_hidden(struct proctree *tree, int parent, const GArray *children, GArray **table)
{
    for (unsigned i = 0; i < children->len; i++) {
        int child = g_array_index(children, int, i);
        struct proctable_row row;
        if (proctree_find(tree, child) || proctable_read_one(child, &row) || !exists(child))
            continue;
        *table = *table ? *table : proctable_read(NULL);
        tree->has_hidden |= !adopt_children_among(tree, *table, child, parent);
    }
}

/* WHOLE_TABLE is for kernels without the children files. SPARE_TABLE is read once, if it is needed. */
static void adopt_children(struct proctree *tree, int parent, GArray *tids, const GArray *whole_table,
                           GArray **spare_table)
{
    g_array_set_size(tids, 0);
    procfile_threads(parent, tids);
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(int));
    for (unsigned i = 0; !whole_table && i < tids->len; i++)
        procfile_numbers(children, "", "%d/task/%d/children", parent, g_array_index(tids, int, i));
    unsigned unknown = 0;
    for (unsigned i = 0; i < children->len; i++)
        if (!proctree_find(tree, g_array_index(children, int, i)))
            g_array_index(children, int, unknown++) = g_array_index(children, int, i);
    g_array_set_size(children, unknown);
    g_autoptr(GArray) rows = unknown > 0 ? proctable_read(children) : NULL;
    adopt_children_among(tree, whole_table ? whole_table : rows, parent, parent);
    if (rows && rows->len < unknown)
        adopt_below_hidden(tree, parent, children, spare_table);
}

bool proctree_refresh(struct proctree *tree)
{
    if (!update_members(tree))
        return false;
    g_autoptr(GArray) whole_table =
        access("/proc/thread-self/children", R_OK) == 0 ? NULL : proctable_read(NULL);
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) spare_table = NULL;
    tree->has_hidden = false;
    if (tree->ancestor)
        adopt_children(tree, tree->ancestor, tids, whole_table, &spare_table);
    for (unsigned i = 0; i < tree->members->len; i++) {
        struct member *member = tree->members->pdata[i];
        adopt_children(tree, member->row.pid, member->tids, whole_table, &spare_table);
    }
    return true;
}
