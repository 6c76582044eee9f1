#include "watchdog/probe/proc/family.h"

#include <string.h>
#include <unistd.h>

#include "watchdog/probe/proc/procfile.h"

struct family {
    int ancestor;
    GPtrArray *members;
    GHashTable *by_pid;
};

static void member_free(void *pointer)
{
    g_array_unref(((struct member *)pointer)->tids);
    g_free(pointer);
}

struct family *family_new(int ancestor)
{
    struct family *family = g_new(struct family, 1);
    *family =
        (struct family){ancestor, g_ptr_array_new(), g_hash_table_new_full(NULL, NULL, NULL, member_free)};
    return family;
}

void family_free(struct family *family)
{
    g_ptr_array_unref(family->members);
    g_hash_table_unref(family->by_pid);
    g_free(family);
}

void family_set_ancestor(struct family *family, int ancestor)
{
    family->ancestor = ancestor;
}

void family_narrow(struct family *family, int ancestor)
{
    family->ancestor = ancestor;
    g_ptr_array_set_size(family->members, 0);
    g_hash_table_remove_all(family->by_pid);
}

const GPtrArray *family_members(const struct family *family)
{
    return family->members;
}

struct member *family_find(const struct family *family, int pid)
{
    return g_hash_table_lookup(family->by_pid, GINT_TO_POINTER(pid));
}

/* A job that calls yasub may have started the queue, which must outlive it with all its jobs. */
static bool may_belong(const struct proctable_row *row)
{
    return !row->ended && row->pid != getpid() && strcmp(row->name, "yaqueued") != 0 &&
           strcmp(row->name, "yaunwind") != 0;
}

/* Should the keeper be killed, the job's orphans are our children, and so are our links to other nodes. */
static bool is_our_link(const struct proctable_row *row)
{
    g_auto(GStrv) environment = row->parent == getpid() ? procfile_words(row->pid, "environ") : NULL;
    return environment && g_environ_getenv(environment, FAMILY_LINK_MARKER);
}

static void add_member(struct family *family, const struct proctable_row *row)
{
    if (!may_belong(row) || is_our_link(row) || family_find(family, row->pid) || row->pid == family->ancestor)
        return;
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.row = *row, .tids = g_array_new(FALSE, FALSE, sizeof(int)), .executed = true};
    g_ptr_array_add(family->members, member);
    g_hash_table_insert(family->by_pid, GINT_TO_POINTER(row->pid), member);
}

void family_adopt(struct family *family, int pid)
{
    struct proctable_row row;
    if (proctable_read_one(pid, &row))
        add_member(family, &row);
}

/* sbatch copies the environment, marker and all, into another job. So the marker names its allocation. */
static const char *allocation_of(char **environment)
{
    const char *id = g_environ_getenv(environment, "SLURM_JOB_ID");
    return id ? id : "";
}

char *family_new_marker(void)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat(unique, "@", allocation_of(environment), NULL);
}

static bool is_marked(int pid, const char *marker)
{
    g_auto(GStrv) environment = procfile_words(pid, "environ");
    const char *allocation = strchr(marker, '@');
    if (!environment || !allocation ||
        (*allocation_of(environment) && strcmp(allocation_of(environment), allocation + 1) != 0))
        return false;
    return g_strcmp0(g_environ_getenv(environment, FAMILY_MARKER), marker) == 0 ||
           g_strcmp0(g_environ_getenv(environment, FAMILY_SLURM_MARKER), marker) == 0;
}

void family_adopt_marked(struct family *family, const char *marker)
{
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        const struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        if (!family_find(family, row->pid) && is_marked(row->pid, marker))
            add_member(family, row);
    }
}

/* The topmost marked process or launcher's daemon at or above ROW; 0 when the head's keeper is above it. */
static int root_of(struct proctable_row row, const char *marker)
{
    int root = row.pid;
    bool unbroken = true;
    while (strcmp(row.name, "yakeeper") != 0 || !is_marked(row.pid, marker)) {
        if (row.parent <= 1 || !proctable_read_one(row.parent, &row))
            return root;
        g_autofree char *program = procfile_program(row.pid);
        const struct launcher *launcher = program ? launcher_of_program(program) : NULL;
        unbroken = unbroken && ((launcher && !launcher->remote) || is_marked(row.pid, marker));
        root = unbroken ? row.pid : root;
    }
    return 0;
}

void family_adopt_part(struct family *family, const char *marker)
{
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        const struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        int root = !family_find(family, row->pid) && is_marked(row->pid, marker) ? root_of(*row, marker) : 0;
        if (root)
            family_adopt(family, root);
    }
}

bool family_is_task(const struct proctable_row *row)
{
    struct proctable_row parent;
    return proctable_read_one(row->parent, &parent) && strcmp(parent.name, "slurmstepd") == 0;
}

static bool update_members(struct family *family)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (unsigned i = 0; i < family->members->len; i++)
        g_array_append_val(pids, ((struct member *)family->members->pdata[i])->row.pid);
    g_autoptr(GArray) rows = proctable_read(pids);
    if (!rows)
        return false;
    g_autoptr(GHashTable) row_of = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        struct proctable_row *row = &g_array_index(rows, struct proctable_row, i);
        g_hash_table_insert(row_of, GINT_TO_POINTER(row->pid), row);
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < family->members->len; i++) {
        struct member *member = family->members->pdata[i];
        const struct proctable_row *row = g_hash_table_lookup(row_of, GINT_TO_POINTER(member->row.pid));
        if (!row || row->start != member->row.start || !may_belong(row)) {
            g_hash_table_remove(family->by_pid, GINT_TO_POINTER(member->row.pid));
            continue;
        }
        member->executed |=
            row->stack_start != member->row.stack_start || strcmp(row->name, member->row.name) != 0;
        member->row = *row;
        family->members->pdata[kept++] = member;
    }
    g_ptr_array_set_size(family->members, (int)kept);
    return true;
}

static void adopt_children_among(struct family *family, const GArray *rows, int parent)
{
    for (unsigned i = 0; rows && i < rows->len; i++)
        if (g_array_index(rows, struct proctable_row, i).parent == parent)
            add_member(family, &g_array_index(rows, struct proctable_row, i));
}

/* WHOLE_TABLE is for kernels without the children files. */
static void adopt_children(struct family *family, int parent, GArray *tids, const GArray *whole_table)
{
    g_array_set_size(tids, 0);
    procfile_threads(parent, tids);
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(int));
    for (unsigned i = 0; !whole_table && i < tids->len; i++)
        procfile_numbers(children, "", "%d/task/%d/children", parent, g_array_index(tids, int, i));
    unsigned unknown = 0;
    for (unsigned i = 0; i < children->len; i++)
        if (!family_find(family, g_array_index(children, int, i)))
            g_array_index(children, int, unknown++) = g_array_index(children, int, i);
    g_array_set_size(children, unknown);
    g_autoptr(GArray) rows = unknown > 0 ? proctable_read(children) : NULL;
    adopt_children_among(family, whole_table ? whole_table : rows, parent);
}

bool family_refresh(struct family *family)
{
    if (!update_members(family))
        return false;
    g_autoptr(GArray) whole_table =
        access("/proc/thread-self/children", R_OK) == 0 ? NULL : proctable_read(NULL);
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    if (family->ancestor)
        adopt_children(family, family->ancestor, tids, whole_table);
    for (unsigned i = 0; i < family->members->len; i++) {
        struct member *member = family->members->pdata[i];
        adopt_children(family, member->row.pid, member->tids, whole_table);
    }
    return true;
}
