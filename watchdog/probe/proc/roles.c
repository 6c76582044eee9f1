#include "watchdog/probe/proc/roles.h"

#include <string.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/recorder/notes.h"

/* MPI maps its shared memory at the start. */
#define START_UP_US (60 * SECOND_US)
#define MOST_LOCAL_RANKS 65536

struct launch {
    int id;
    int size;
    int local_size;
    bool all_here;
    unsigned key;
    GHashTable *ranks_seen;
};

struct roles {
    struct leftovers *leftovers;
    GHashTable *launches;
    bool structured;
    bool partial;
    int last_accounted;
    /* We may be a rank ourselves, as in `mpirun yawatch PROGRAM`, and then the job inherits its variables. */
    const struct launcher *own_launcher;
    struct launcher_place own_place;
};

static void launch_free(void *pointer)
{
    g_hash_table_unref(((struct launch *)pointer)->ranks_seen);
    g_free(pointer);
}

struct roles *roles_new(struct leftovers *leftovers)
{
    struct roles *roles = g_new0(struct roles, 1);
    g_auto(GStrv) environment = g_get_environ();
    roles->leftovers = leftovers;
    roles->launches = g_hash_table_new_full(NULL, NULL, NULL, launch_free);
    roles->own_launcher = launcher_of_rank(environment, &roles->own_place);
    return roles;
}

void roles_free(struct roles *roles)
{
    g_hash_table_unref(roles->launches);
    g_free(roles);
}

void roles_make_partial(struct roles *roles)
{
    roles->partial = roles->structured = true;
    roles->own_launcher = launcher_of_rank(NULL, &roles->own_place);
}

bool roles_is_partial(const struct roles *roles)
{
    return roles->partial;
}

static struct launch *launch_of(struct roles *roles, int id)
{
    struct launch *launch = g_hash_table_lookup(roles->launches, GINT_TO_POINTER(id));
    if (!launch) {
        launch = g_new(struct launch, 1);
        *launch = (struct launch){.id = id, .ranks_seen = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(roles->launches, GINT_TO_POINTER(id), launch);
    }
    return launch;
}

static void make_rank(struct roles *roles, struct member *member, int launch_id,
                      const struct launcher_place *place)
{
    struct launch *launch = launch_of(roles, launch_id);
    launch->size = MAX(launch->size, place->size);
    launch->local_size = MAX(launch->local_size, place->local_size);
    launch->all_here |= place->all_here;
    launch->key = place->launch_key;
    g_hash_table_add(launch->ranks_seen, GINT_TO_POINTER(place->rank));
    member->role = ROLE_RANK;
    member->launch = launch_id;
    member->rank = place->rank;
    roles->structured = true;
}

static int starter_above(const struct proctree *tree, const struct member *member)
{
    /* The count guards against a circle of reused pids. */
    for (unsigned steps = proctree_members(tree)->len; member && !member->starter && steps > 0; steps--)
        member = proctree_parent(tree, member);
    return member ? member->starter : 0;
}

static void identify_by_environment(struct roles *roles, const struct proctree *tree, struct member *member,
                                    const struct member *parent, char **environment)
{
    struct launcher_place place;
    const struct launcher *launcher = launcher_of_rank(environment, &place);
    bool inherited =
        !member->launch && launcher == roles->own_launcher && place.rank == roles->own_place.rank;
    /* What a rank has left behind keeps its variables, but is no second rank. */
    bool orphan =
        !parent && (roles->partial ? !proctree_is_task(member) : member != proctree_members(tree)->pdata[0]);
    if (launcher_is_plain(launcher) || inherited || orphan || (launcher->is_agent && parent) ||
        member->is_around_agent)
        return;
    int launch = member->launch ? member->launch : starter_above(tree, member);
    make_rank(roles, member, launch ? launch : member->row.parent, &place);
    leftovers_note_session(roles->leftovers, environment, member->launch);
}

const struct launcher *roles_launcher_of(const struct proctable_row *row)
{
    g_autofree char *program = procfile_program(row->pid);
    /* RHEL's is named platform-python3.6. */
    if (!program || !strstr(program, "python"))
        return launcher_of_program(program ? program : row->name);
    g_auto(GStrv) arguments = procfile_words(row->pid, "cmdline");
    return launcher_of_python(arguments);
}

/* In `srun train.sh`, Slurm's rank only wraps the agent. One that uses MPI is a rank in its own right. */
static bool demote_rank(const struct proctree *tree, const struct member *rank)
{
    const GPtrArray *members = proctree_members(tree);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (unsigned i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        if (member->role != ROLE_RANK || member->launch != rank->launch || member->rank != rank->rank)
            continue;
        if (member->uses_mpi)
            return false;
        g_ptr_array_add(parts, member);
    }
    for (unsigned i = 0; i < parts->len; i++) {
        struct member *member = parts->pdata[i];
        member->role = ROLE_SCRIPT;
        member->launch = 0;
        member->is_around_agent = true;
    }
    return true;
}

static bool is_same_place(const struct launcher_place *left, const struct launcher_place *right)
{
    return left->rank == right->rank && left->size == right->size && left->launch_key == right->launch_key;
}

/* Whether PARENT has started it with an agent's variables. `RANK=$SLURM_PROCID python` is the same rank
 * still. */
static bool is_worker(struct roles *roles, const struct member *member, const struct member *parent)
{
    const struct launcher_place *place = &member->worker_place;
    if (!parent || place->size == 0 || is_same_place(place, &parent->worker_place))
        return false;
    if (parent->role == ROLE_RANK)
        return place->rank != parent->rank || place->size != launch_of(roles, parent->launch)->size;
    return parent->role != ROLE_LAUNCHER || parent->launcher->is_agent;
}

static gboolean has_key(G_GNUC_UNUSED void *id, void *launch, void *key)
{
    return ((struct launch *)launch)->key == GPOINTER_TO_UINT(key);
}

/* The workers that meet at one address are one launch, whoever has started them. Each restart is another. */
static void make_worker(struct roles *roles, struct member *member, struct member *parent)
{
    const struct launcher_place *place = &member->worker_place;
    const struct launch *known =
        place->launch_key ? g_hash_table_find(roles->launches, has_key, GUINT_TO_POINTER(place->launch_key))
                          : NULL;
    int id = known ? known->id : place->launch_key ? member->row.pid : parent->row.pid;
    make_rank(roles, member, id, place);
    member->is_around_agent = false;
    if (parent->role == ROLE_LAUNCHER)
        parent->launch = id;
}

static void make_launcher(struct roles *roles, const struct proctree *tree, struct member *member,
                          const struct member *parent)
{
    bool is_agent = member->launcher->is_agent;
    bool joins_parent = parent && parent->role != ROLE_RANK && parent->launch && !is_agent;
    if (is_agent && parent && parent->role == ROLE_RANK)
        demote_rank(tree, parent);
    /* Until its exec, a worker has the agent's own variables, such as SLURM_PROCID. */
    member->is_around_agent |= is_agent;
    member->role = ROLE_LAUNCHER;
    member->launch = joins_parent ? parent->launch : member->row.pid;
    roles->structured = true;
}

static void identify(struct roles *roles, const struct proctree *tree, struct member *member)
{
    struct member *parent = proctree_parent(tree, member);
    const struct launcher *launcher = roles_launcher_of(&member->row);
    g_auto(GStrv) environment = procfile_words(member->row.pid, "environ");
    /* An agent renames itself, and what it forks has its command line. */
    bool is_agent = launcher && launcher->is_agent;
    if (is_agent && member->launcher == launcher)
        return;
    member->launcher = is_agent && parent && parent->launcher == launcher ? NULL : launcher;
    member->uses_mpi = member->uses_collectives = member->maps_mpi = member->maps_recorder =
        member->maps_notes = false;
    member->notes_state = 0;
    member->mapped_address_space = 0;
    member->worker_place = launcher_place_of_worker(environment);
    member->is_around_agent |= parent && parent->is_around_agent;
    if (member->launcher && !member->launcher->remote) {
        make_launcher(roles, tree, member, parent);
    } else if (is_worker(roles, member, parent) && (parent->role != ROLE_RANK || demote_rank(tree, parent))) {
        make_worker(roles, member, parent);
    } else if (parent && parent->role == ROLE_RANK) {
        member->role = ROLE_RANK;
        member->launch = parent->launch;
        member->rank = parent->rank;
    } else if (member->role != ROLE_RANK) {
        member->role = ROLE_SCRIPT;
        member->launch = parent ? parent->launch : 0;
        identify_by_environment(roles, tree, member, parent, environment);
    }
}

struct mapping_context {
    struct roles *roles;
    struct member *member;
};

static void on_mapping(const struct procfile_mapping *mapping, void *pointer)
{
    const struct mapping_context *context = pointer;
    static const char *const others[] = {"/libtorch_cpu.", "/libgloo.", "/libnccl.", "/librccl."};
    context->member->maps_mpi |= mapping->executable && strstr(mapping->path, "/libmpi");
    context->member->uses_mpi |= context->member->maps_mpi;
    context->member->maps_recorder |= mapping->executable && strstr(mapping->path, "/" RECORDER_LIBRARY);
    context->member->maps_notes |= g_str_has_prefix(mapping->path, "/memfd:" NOTES_NAME);
    for (size_t i = 0; mapping->executable && i < G_N_ELEMENTS(others); i++)
        context->member->uses_collectives |= strstr(mapping->path, others[i]) != NULL;
    leftovers_note_mapping(context->roles->leftovers, mapping->path);
}

static void read_mappings(struct roles *roles, struct member *member, int64_t now_us)
{
    bool settled = (member->uses_mpi || member->uses_collectives) &&
                   now_us - member->first_seen_us > START_UP_US &&
                   member->maps_recorder == member->maps_notes;
    if (member->role == ROLE_LAUNCHER || settled || member->mapped_address_space == member->row.address_space)
        return;
    member->mapped_address_space = member->row.address_space;
    procfile_each_mapping(member->row.pid, on_mapping, &(struct mapping_context){roles, member});
    if (!member->uses_mpi || member->role == ROLE_RANK || !roles->structured)
        return;
    /* Its environment was cleaned, or it started MPI by itself. Launchers start their ranks in order. */
    int id = member->launch ? member->launch : member->row.pid;
    struct launcher_place place = {0};
    while (g_hash_table_contains(launch_of(roles, id)->ranks_seen, GINT_TO_POINTER(place.rank)))
        place.rank++;
    make_rank(roles, member, id, &place);
}

static void add_output_pipes(GHashTable *pipes, const struct member *member)
{
    for (int fd = 1; fd <= 2; fd++) {
        char *target = procfile_descriptor(member->row.pid, fd);
        if (target && g_str_has_prefix(target, "pipe:"))
            g_hash_table_add(pipes, target);
        else
            g_free(target);
    }
}

static void find_filters(const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    g_autoptr(GHashTable) pipes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < members->len; i++)
        if (((struct member *)members->pdata[i])->role == ROLE_LAUNCHER)
            add_output_pipes(pipes, members->pdata[i]);
    for (unsigned i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        g_autofree char *input = member->role == ROLE_SCRIPT ? procfile_descriptor(member->row.pid, 0) : NULL;
        if (input && g_hash_table_contains(pipes, input))
            member->role = ROLE_FILTER;
        if (member->role == ROLE_FILTER)
            add_output_pipes(pipes, member);
    }
}

static gboolean launch_has_ended(void *id, G_GNUC_UNUSED void *launch, void *live)
{
    return !g_hash_table_contains(live, id);
}

void roles_update(struct roles *roles, const struct proctree *tree, int64_t now_us)
{
    const GPtrArray *members = proctree_members(tree);
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    bool changed = false;
    bool was_structured = roles->structured;
    for (unsigned i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        if (member->executed) {
            member->first_seen_us = now_us;
            identify(roles, tree, member);
        }
        changed |= member->executed;
        member->executed = false;
    }
    for (unsigned i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        if (roles->structured != was_structured)
            member->mapped_address_space = 0;
        read_mappings(roles, member, now_us);
        g_hash_table_add(live, GINT_TO_POINTER(member->launch));
    }
    if (changed)
        find_filters(tree);
    int size;
    roles_count(roles, &roles->last_accounted, &size);
    g_hash_table_foreach_remove(roles->launches, launch_has_ended, live);
}

bool roles_is_plain(const struct roles *roles, int *rank)
{
    *rank = roles->own_place.rank;
    return !roles->structured;
}

bool roles_all_accounted_for(const struct roles *roles, int id)
{
    const struct launch *launch = g_hash_table_lookup(roles->launches, GINT_TO_POINTER(id));
    return launch && (launch->all_here ||
                      (launch->size > 0 && (int)g_hash_table_size(launch->ranks_seen) >= launch->size));
}

bool roles_starts_elsewhere(const struct roles *roles, const struct member *member)
{
    return member->launcher && (member->launcher->remote ||
                                (member->launcher->may_be_remote &&
                                 !g_hash_table_contains(roles->launches, GINT_TO_POINTER(member->launch))));
}

bool roles_is_starting(const struct roles *roles, const struct member *member, int64_t now_us)
{
    return member->role == ROLE_LAUNCHER && now_us - member->first_seen_us < START_UP_US &&
           !g_hash_table_contains(roles->launches, GINT_TO_POINTER(member->launch));
}

int roles_local_size(const struct roles *roles, int id)
{
    const struct launch *launch = g_hash_table_lookup(roles->launches, GINT_TO_POINTER(id));
    return launch && launch->all_here && launch->size <= MOST_LOCAL_RANKS ? launch->size : 0;
}

reason_set roles_unseen(const struct roles *roles, const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    reason_set unseen = !roles->structured && roles->own_place.size != 1 ? REASONS(UNSEEN_RANKS) : 0;
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        const struct launch *launch = g_hash_table_lookup(roles->launches, GINT_TO_POINTER(member->launch));
        if (launch && launch->size > 0 && !roles_all_accounted_for(roles, member->launch))
            return REASONS(UNSEEN_RANKS);
        if (roles_starts_elsewhere(roles, member) || proctree_has_hidden(tree))
            unseen = REASONS(UNSEEN_REMOTE);
    }
    return unseen;
}

void roles_count(const struct roles *roles, int *accounted, int *size)
{
    int sum = 0;
    *size = 0;
    GHashTableIter launches;
    g_hash_table_iter_init(&launches, roles->launches);
    for (struct launch *launch; g_hash_table_iter_next(&launches, NULL, (void **)&launch);) {
        sum += MIN(MAX(launch->local_size, (int)g_hash_table_size(launch->ranks_seen)), MOST_LOCAL_RANKS);
        *size = MAX(*size, launch->size);
    }
    *accounted = sum > 0 ? sum : roles->last_accounted;
}
