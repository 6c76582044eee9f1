/* The start and the end of MPI, collectives, and communicators as they are made, named and freed. All members
 * of a communicator must come to the same id for it without a message. */
#include <stdio.h>

#include "watchdog/recorder/follow.h"

#define THREAD_MULTIPLE 3
/* Open MPI takes the product of two groups' sizes to compare them. */
#define LARGEST_HASHED_GROUP 4096
#define ASSEMBLIES 1024

enum {
    WORLD_ID = 1,
    SELF_ID,
};

static word world_group;

TABLES_SELDOM int follow_init(struct call *call)
{
    static bool started;
    int result = abi_call(call->next, call->arguments);
    /* Another tool's MPI_Init may lead to our PMPI_Init. */
    if (result != 0 || started)
        return result;
    started = true;
    enum notes_state state = abi_identify();
    int rank = 0, size = 0, level = 0;
    if (state == NOTES_RECORDING &&
        !(ABI_ASK("PMPI_Comm_rank", abi.world, (word)&rank) &&
          ABI_ASK("PMPI_Comm_size", abi.world, (word)&size) && ABI_ASK("PMPI_Query_thread", (word)&level) &&
          ABI_ASK("PMPI_Comm_group", abi.world, (word)&world_group)))
        state = NOTES_UNKNOWN_MPI;
    struct notes *created = tables_create(state);
    if (created && state == NOTES_RECORDING) {
        notes = created;
        notes->header.rank = rank;
        notes->header.size = size;
        notes->header.is_threaded = tables_need_lock = level == THREAD_MULTIPLE;
        tables_add_communicator(abi.world, (struct notes_communicator){.id = WORLD_ID,
                                                                       .flags = COMMUNICATOR_WORLD_ORDER,
                                                                       .rank = rank,
                                                                       .size = size,
                                                                       .name = "MPI_COMM_WORLD"});
        tables_add_communicator(abi.self,
                                (struct notes_communicator){.id = tables_hash(SELF_ID, (uint64_t)rank << 8),
                                                            .size = 1,
                                                            .name = "MPI_COMM_SELF"});
    }
    if (created)
        __atomic_store_n(&created->header.magic, NOTES_MAGIC, __ATOMIC_RELEASE);
    return result;
}

/* Libraries make calls of their own from callbacks in here, and those are noted as any others. */
TABLES_SELDOM int follow_finalize(struct call *call)
{
    bool is_first = notes && !notes->header.in_finalize;
    if (is_first) {
        ABI_ASK("PMPI_Group_free", (word)&world_group);
        notes->header.in_finalize = 1;
        notes->header.changes += 2;
    }
    return abi_call(call->next, call->arguments);
}

/* Also from a callback within another call, or its handle would be taken for this one when MPI reuses it. */
TABLES_SELDOM int follow_free(struct call *call)
{
    if (notes && call->arguments[0]) {
        tables_begin();
        tables_free_communicator(abi_handle_at(call->arguments[0], 0));
        tables_end();
    }
    return abi_call(call->next, call->arguments);
}

TABLES_SELDOM int follow_name(struct call *call)
{
    int result = follow_pass_on(call);
    tables_lock();
    struct notes_communicator *communicator = result == 0 ? follow_communicator(call) : NULL;
    if (communicator)
        snprintf(communicator->name, sizeof communicator->name, "%.*s", (int)sizeof communicator->name - 1,
                 (const char *)call->arguments[1]);
    tables_unlock();
    return result;
}

/* Takes the call's place in its communicator's order. PARENT gets a copy of that, or a serial of 0. */
static struct notes_operation take_place(const struct call *call, struct notes_communicator *parent)
{
    struct notes_communicator *communicator = follow_communicator(call);
    if (parent)
        *parent = communicator ? *communicator : (struct notes_communicator){0};
    if (!communicator)
        return (struct notes_operation){.kind = OPERATION_UNKNOWN};
    /* The two groups of an intercommunicator name one root differently. */
    bool has_root = call->row->peer != NO_ARGUMENT && !(communicator->flags & COMMUNICATOR_INTER);
    int root = has_root ? (int)call->arguments[call->row->peer] : NOTES_ANY;
    communicator->history[communicator->collectives % NOTES_HISTORY] =
        (struct notes_collective){root, call->row->call};
    return (struct notes_operation){.kind = OPERATION_COLLECTIVE,
                                    .call = call->row->call,
                                    .communicator = communicator->serial,
                                    .peer = root,
                                    .order = communicator->collectives++};
}

static int run_collective(struct call *call, struct notes_communicator *parent)
{
    tables_begin();
    call->thread->operations[0] = take_place(call, parent);
    int result = follow_block(call);
    follow_end(call);
    return result;
}

static int start_collective(struct call *call, struct notes_communicator *parent)
{
    int result = follow_pass_on(call);
    if (result != 0)
        return result;
    tables_begin();
    struct notes_operation operation = take_place(call, parent);
    tables_add_request(abi_handle_at(*follow_last(call), 0), &operation);
    tables_end();
    return result;
}

TABLES_SELDOM int follow_collective(struct call *call)
{
    return run_collective(call, NULL);
}

TABLES_SELDOM int follow_start_collective(struct call *call)
{
    return start_collective(call, NULL);
}

/* It is given a pointer to the handle, which goes where the call's row has its communicator. */
TABLES_SELDOM int follow_close(struct call *call)
{
    word handle = call->arguments[0] ? abi_handle_at(call->arguments[0], 0) : 0;
    call->arguments[call->row->communicator] = handle;
    tables_begin();
    call->thread->operations[0] = take_place(call, NULL);
    /* Now, since another thread may get the same handle before we are back. */
    tables_free_communicator(handle);
    int result = follow_block(call);
    follow_end(call);
    return result;
}

static void add(const struct call *call, word handle, struct notes_communicator communicator)
{
    communicator.made_by = call->row->call;
    tables_begin();
    tables_add_communicator(handle, communicator);
    tables_end();
}

static uint64_t id_below(const struct notes_communicator *parent)
{
    return tables_hash(tables_hash(0, parent->id), parent->collectives + 1);
}

static void add_duplicate(const struct call *call, word pointer, const struct notes_communicator *parent)
{
    if (parent->serial)
        add(call, abi_handle_at(pointer, 0),
            (struct notes_communicator){.id = id_below(parent),
                                        .flags = parent->flags & ~(uint32_t)COMMUNICATOR_UNCOUNTED,
                                        .rank = parent->rank,
                                        .size = parent->size});
}

TABLES_SELDOM int follow_duplicate(struct call *call)
{
    struct notes_communicator parent;
    int result = run_collective(call, &parent);
    if (result == 0)
        add_duplicate(call, *follow_last(call), &parent);
    return result;
}

TABLES_SELDOM int follow_start_duplicate(struct call *call)
{
    struct notes_communicator parent = {0};
    int result = start_collective(call, &parent);
    add_duplicate(call, call->arguments[1], &parent);
    return result;
}

/* Of the world ranks of a group's members, or only of its first; 0 if one is not in our world. */
static uint64_t hash_group(const char *getter, word communicator, bool whole)
{
    word group = 0;
    int size = 0;
    if (!ABI_ASK(getter, communicator, (word)&group))
        return 0;
    abi_function *translate = abi_find("PMPI_Group_translate_ranks");
    uint64_t hash = translate && ABI_ASK("PMPI_Group_size", group, (word)&size) &&
                    (!whole || size <= LARGEST_HASHED_GROUP);
    for (int rank = 0; hash && rank < (whole ? size : 1); rank++) {
        int in_world = -1;
        abi_call(translate, (const word[ABI_ARGUMENTS]){group, 1, (word)&rank, world_group, (word)&in_world});
        hash = in_world < 0 ? 0 : tables_hash(hash, (uint64_t)in_world << 8);
    }
    ABI_ASK("PMPI_Group_free", (word)&group);
    return hash;
}

/* Its id is that of its members, and 0 if they cannot be told. */
static struct notes_communicator describe(word handle, bool whole)
{
    struct notes_communicator made = {0};
    int is_inter = 0;
    if (handle == abi.null_communicator || notes->header.in_finalize ||
        !ABI_ASK("PMPI_Comm_test_inter", handle, (word)&is_inter) ||
        !ABI_ASK("PMPI_Comm_rank", handle, (word)&made.rank) ||
        !ABI_ASK("PMPI_Comm_size", handle, (word)&made.size))
        return made;
    made.id = hash_group("PMPI_Comm_group", handle, whole);
    if (!is_inter)
        return made;
    uint64_t remote = hash_group("PMPI_Comm_remote_group", handle, whole);
    made.flags = COMMUNICATOR_INTER | (made.id > remote ? COMMUNICATOR_SECOND_GROUP : 0);
    made.id = made.id && remote ? made.id + remote : 0;
    return made;
}

/* One call makes several, which their first members tell apart. */
TABLES_SELDOM int follow_derive(struct call *call)
{
    struct notes_communicator parent;
    int result = run_collective(call, &parent);
    if (result != 0 || !parent.serial)
        return result;
    word handle = abi_handle_at(*follow_last(call), 0);
    struct notes_communicator made = describe(handle, false);
    if (made.id) {
        made.id = tables_hash(id_below(&parent), made.id);
        add(call, handle, made);
    }
    return result;
}

/* How many have been made with this KEY, this one included; or 0. */
static uint64_t count_assembly(uint64_t key)
{
    static struct {
        uint64_t key, count;
    } made[ASSEMBLIES];
    for (size_t i = 0; i < ASSEMBLIES; i++) {
        if (made[i].key == key || !made[i].count) {
            made[i].key = key;
            return ++made[i].count;
        }
    }
    return 0;
}

/* These have no place in one communicator's order. But the same members make theirs in the same order, unless
 * a tag tells them apart. */
TABLES_SELDOM int follow_assemble(struct call *call)
{
    int result = follow_other(call);
    if (result != 0)
        return result;
    word handle = abi_handle_at(*follow_last(call), 0);
    struct notes_communicator made = describe(handle, true);
    bool has_tag = call->row->call == RECORDED_Comm_create_group;
    uint64_t key = tables_hash(made.id, has_tag ? (uint32_t)call->arguments[2] : 0);
    tables_lock();
    uint64_t count = made.id ? count_assembly(key) : 0;
    tables_unlock();
    made.id = tables_hash(key, count);
    if (count)
        add(call, handle, made);
    return result;
}
