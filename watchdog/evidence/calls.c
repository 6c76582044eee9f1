#include "watchdog/evidence/calls.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

static const struct {
    enum call_kind kind;
    const char *names;
} kinds[] = {
    {CALL_BLOCKING,
     " Send Ssend Rsend Bsend Recv Mrecv Sendrecv Sendrecv_replace Probe Mprobe Wait Waitall Waitany"
     " Waitsome Barrier Bcast Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan"
     " Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw"
     " Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv"
     " Neighbor_alltoallw "},
    {CALL_POLL, " Test Testall Testany Testsome Iprobe Improbe Request_get_status Win_test Win_sync Parrived"
                " Test_cancelled Request_get_status_all Request_get_status_any Request_get_status_some "},
    {CALL_START,
     " Isend Issend Irsend Ibsend Irecv Imrecv Isendrecv Start Startall Ibarrier Ibcast Ireduce"
     " Iallreduce Ireduce_scatter Iscan Igather Igatherv Iscatter Iscatterv Iallgather Iallgatherv"
     " Ialltoall Ialltoallv Ialltoallw Ineighbor_alltoall Ineighbor_alltoallv Put Get Accumulate Rput"
     " Rget Raccumulate Pready Pready_range Pready_list Isendrecv_replace Iexscan Ireduce_scatter_block"
     " Ineighbor_allgather Ineighbor_allgatherv Ineighbor_alltoallw Fetch_and_op Compare_and_swap"
     " Get_accumulate Rget_accumulate Buffer_iflush Comm_iflush_buffer Session_iflush_buffer "},
    {CALL_ARRANGE,
     " Win_fence Win_post Win_start Win_complete Win_wait Win_create Win_allocate"
     " Win_allocate_shared Comm_split Comm_split_type Comm_dup Comm_idup Comm_create Comm_create_group"
     " Comm_spawn Comm_spawn_multiple Intercomm_create Intercomm_merge Cart_create Cart_sub"
     " Win_create_dynamic Win_free Comm_dup_with_info Comm_idup_with_info Comm_create_from_group"
     " Intercomm_create_from_groups Graph_create Dist_graph_create Dist_graph_create_adjacent"
     " Buffer_flush Comm_flush_buffer Session_flush_buffer "},
    {CALL_JOIN, " Comm_accept Comm_connect Comm_join Lookup_name "},
    {CALL_CLOCK, " Wtime Wtick "},
    {CALL_LOCAL, " Pack Unpack Pack_external Unpack_external Reduce_local Type_commit "},
    {CALL_INIT, " Init Init_thread Session_init "},
    {CALL_FINALIZE, " Finalize Session_finalize "},
};

/* A C++ function has the name given here, and a C function its own. */
static const struct other_call {
    enum call_kind kind;
    const char *name;
    const char *symbols;
} other_calls[] = {
    {CALL_BLOCKING, "c10d::Work::wait",
     "_ZN4c10d@(4Work|12ProcessGroup4Work|16ProcessGroupGloo8@(Recv|Send)Work)4waitE*"},
    {CALL_BLOCKING, "c10d::Reducer", "_ZN4c10d7Reducer17finalize_backwardE*"},
    {CALL_BLOCKING, "c10d::monitoredBarrier", "_ZN4c10d16ProcessGroupGloo16monitoredBarrierE*"},
    {CALL_BLOCKING, "gloo::waitRecv", "_ZN4gloo9transport*Buffer8waitRecvE*"},
    {CALL_BLOCKING, "gloo::waitSend", "_ZN4gloo9transport*Buffer8waitSendE*"},
    {CALL_POLL, "c10d::Work::isCompleted", "_ZN4c10d@(4Work|12ProcessGroup4Work)11isCompletedEv"},
    {CALL_START, "c10d::ProcessGroupGloo",
     "_ZN4c10d16ProcessGroupGloo@(7enqueue|4send|4recv|13recvAnysource)E*"},
    {CALL_OTHER, "c10d::TCPStore::wait", "_ZN4c10d8TCPStore@(6doWait|14waitForWorkers)E*"},
    {CALL_OTHER, "c10::Future::wait", "_ZN@(3c106ivalue6Future|5torch3jit19PythonFutureWrapper)4waitEv"},
    {CALL_OTHER, "gloo::connectFullMesh", "_ZN4gloo10rendezvous7Context15connectFullMeshE*"},
    {CALL_GPU, "c10d::WorkNCCL::wait", "_ZN4c10d16ProcessGroupNCCL8WorkNCCL@(4wait|19synchronizeInternal)E*"},
    /* A copy, a free and a launch into a full queue all wait for the work before them. */
    {CALL_GPU, NULL,
     "@(cu|cuda|hip)@(@(Device|Thread|Ctx|Stream|Event)Synchronize|Memcpy*|?(Mem)Free?(Host)|HostFree|"
     "?(Module|ExtModule|Ext)Launch?(Cooperative)Kernel?(Ex|ExC)|GraphLaunch)"},
    {CALL_GPU, NULL,
     "nccl@(AllReduce|AllGather|AlltoAll|AllToAll?(v)|Broadcast|Bcast|Reduce|ReduceScatter|Gather|Scatter|"
     "Send|"
     "Recv|GroupEnd|CommInit@(Rank?(Config|Scalable)|All)|Comm@(Split|Finalize|Destroy|Abort))"},
};

static bool cut_suffix(char *text, const char *suffix)
{
    bool found = g_str_has_suffix(text, suffix);
    if (found)
        text[strlen(text) - strlen(suffix)] = '\0';
    return found;
}

/* SYMBOL after its prefix, or NULL. Libraries give their inner functions some of these prefixes too, so
 * those count only with a Fortran suffix. */
static const char *after_prefix(const char *symbol, bool *needs_suffix)
{
    static const struct {
        const char *text;
        bool needs_suffix;
    } prefixes[] = {{"mpi_", false}, {"pmpi_", false}, {"ompi_", true}, {"pmpir_", true}};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        *needs_suffix = prefixes[i].needs_suffix;
        if (g_ascii_strncasecmp(symbol, prefixes[i].text, strlen(prefixes[i].text)) == 0)
            return symbol + strlen(prefixes[i].text);
    }
    return NULL;
}

bool calls_name_of_symbol(const char *symbol, char *name, size_t size)
{
    bool needs_suffix;
    const char *rest = after_prefix(symbol, &needs_suffix);
    if (!rest)
        return false;
    char stem[64];
    g_strlcpy(stem, rest, sizeof stem);
    stem[strcspn(stem, ".@")] = '\0';
    for (char *letter = stem; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    while (cut_suffix(stem, "_"))
        continue;
    cut_suffix(stem, "_large");
    bool fortran = cut_suffix(stem, "_f") || cut_suffix(stem, "_f08") || cut_suffix(stem, "_f08ts") ||
                   cut_suffix(stem, "_fts") || cut_suffix(stem, "_f90");
    cut_suffix(stem, "_cptr");
    cut_suffix(stem, "_c");
    if (!*stem || (needs_suffix && !fortran))
        return false;
    *stem = g_ascii_toupper(*stem);
    g_snprintf(name, size, "MPI_%s", stem);
    return true;
}

/* TEXT is a symbol without its suffixes, or a row's name. */
static const struct other_call *find_other_call(const char *text)
{
    static const char *const prefixes[] = {
        "_ZN4c10d", "_ZN4gloo", "_ZN3c106iv", "_ZN5torch3jit19", "c10", "gloo::", "cu", "hip", "nccl"};
    bool may_match = false;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        may_match |= *text == *prefixes[i] && g_str_has_prefix(text, prefixes[i]);
    for (size_t i = 0; may_match && i < G_N_ELEMENTS(other_calls); i++)
        if (g_strcmp0(other_calls[i].name, text) == 0 ||
            fnmatch(other_calls[i].symbols, text, FNM_EXTMATCH) == 0)
            return &other_calls[i];
    return NULL;
}

bool calls_name_outside_mpi(const char *symbol, char *name, size_t size)
{
    /* NCCL's functions have a second name for profilers, and the others suffixes such as _v2 and _ptsz. */
    bool is_cxx = *symbol == '_';
    char stem[64];
    symbol += *symbol == 'p' && g_str_has_prefix(symbol, "pnccl");
    if (!is_cxx)
        g_strlcpy(stem, symbol, MIN(strcspn(symbol, "_.@") + 1, sizeof stem));
    const struct other_call *call = find_other_call(is_cxx ? symbol : stem);
    if (call)
        g_strlcpy(name, call->name ? call->name : stem, size);
    return call != NULL;
}

bool calls_is_outside_mpi(const char *name)
{
    return *name && !g_str_has_prefix(name, "MPI_");
}

enum call_kind calls_kind(const char *name)
{
    if (!g_str_has_prefix(name, "MPI_")) {
        const struct other_call *call = find_other_call(name);
        return call ? call->kind : CALL_OTHER;
    }
    char word[72];
    g_snprintf(word, sizeof word, " %s ", name + strlen("MPI_"));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strstr(kinds[i].names, word))
            return kinds[i].kind;
    return CALL_OTHER;
}

bool calls_shows_progress(const char *name)
{
    enum call_kind kind = calls_kind(name);
    return kind == CALL_START || kind == CALL_ARRANGE || kind == CALL_BLOCKING;
}

int calls_rarity(const char *name)
{
    /* Four are watched at a time, and a thread that polls is mostly watched at the first four. */
    static const char *const commonest[] = {
        "MPI_Isend",        "MPI_Send",    "MPI_Ibarrier", "MPI_Iallreduce", "MPI_Barrier",
        "MPI_Allreduce",    "MPI_Bcast",   "MPI_Recv",     "MPI_Irecv",      "MPI_Sendrecv",
        "MPI_Wait",         "MPI_Waitall", "MPI_Gather",   "MPI_Reduce",     "MPI_Allgather",
        "MPI_Fetch_and_op", "MPI_Put",     "MPI_Get",      "MPI_Win_fence",  "MPI_Comm_split",
        "MPI_Iprobe",       "MPI_Test",    "MPI_Testall",  "MPI_Improbe"};
    int rarity = 0;
    while (rarity < (int)G_N_ELEMENTS(commonest) && strcmp(commonest[rarity], name) != 0)
        rarity++;
    return rarity;
}
