/* The functions that the recorder exports. Fortran's bindings and other tools call PMPI_X, and C calls MPI_X,
 * so it has both. Each passes the call to the next library that has the same name. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "watchdog/recorder/follow.h"

/* MPI_ERR_COUNT in both families; and a class that is an error in any. */
#define ERROR_OF_COUNT 2
#define ERROR_OF_MISSING_FUNCTION 15

#define LIST_0(EACH) EACH##_OF_NONE
#define LIST_1(EACH) EACH(0)
#define LIST_2(EACH) LIST_1(EACH), EACH(1)
#define LIST_3(EACH) LIST_2(EACH), EACH(2)
#define LIST_4(EACH) LIST_3(EACH), EACH(3)
#define LIST_5(EACH) LIST_4(EACH), EACH(4)
#define LIST_6(EACH) LIST_5(EACH), EACH(5)
#define LIST_7(EACH) LIST_6(EACH), EACH(6)
#define LIST_8(EACH) LIST_7(EACH), EACH(7)
#define LIST_9(EACH) LIST_8(EACH), EACH(8)
#define LIST_10(EACH) LIST_9(EACH), EACH(9)
#define LIST_11(EACH) LIST_10(EACH), EACH(10)
#define LIST_12(EACH) LIST_11(EACH), EACH(11)
#define PARAMETER(index) word a##index
#define PARAMETER_OF_NONE void
#define ARGUMENT(index) a##index
#define ARGUMENT_OF_NONE 0

struct wrapper {
    abi_function *next;
    const char *name;
    unsigned large_counts; /* a bit for each position */
    bool is_narrowed;      /* NEXT is the twin with counts of type int */
};

/* A name for each call's follower, which its twin with large counts shares. */
#define FOLLOWER(name, arity, follower, ...)                                                                 \
    static inline int follower_of_##name(struct call *call)                                                  \
    {                                                                                                        \
        return follow_##follower(call);                                                                      \
    }
RECORDED_CALLS(FOLLOWER)

static __thread __attribute__((tls_model("initial-exec"))) struct {
    struct notes_thread *slot;
    word outermost; /* the frame of the call that it is in, or 0 */
} self;

TABLES_SELDOM static abi_function *resolve(struct wrapper *wrapper)
{
    abi_function *next = abi_find(wrapper->name);
    char narrow[40] = "";
    if (!next && wrapper->large_counts) {
        snprintf(narrow, sizeof narrow, "%.*s", (int)(strlen(wrapper->name) - strlen("_c")), wrapper->name);
        next = abi_find(narrow);
    }
    wrapper->is_narrowed = *narrow;
    __atomic_store_n(&wrapper->next, next, __ATOMIC_RELEASE);
    return next;
}

static bool counts_fit(unsigned positions, const struct call *call)
{
#define FITS(i) (!(positions >> (i)&1) || (intptr_t)call->arguments[i] <= INT_MAX)
    return FITS(1) && FITS(2) && FITS(4) && FITS(6);
}

/* Returns 0, or an error for the program. */
static inline int find_next(struct wrapper *wrapper, unsigned large_counts, struct call *call)
{
    call->next = __atomic_load_n(&wrapper->next, __ATOMIC_ACQUIRE);
    if (!call->next && !(call->next = resolve(wrapper)))
        return ERROR_OF_MISSING_FUNCTION;
    return large_counts && wrapper->is_narrowed && !counts_fit(large_counts, call) ? ERROR_OF_COUNT : 0;
}

static inline bool needs_no_thread(enum recorded_call name)
{
    return name == RECORDED_Init || name == RECORDED_Init_thread || name == RECORDED_Finalize ||
           name == RECORDED_Comm_free || name == RECORDED_Comm_disconnect;
}

/* Returns whether the call is to be noted. One within another is MPI's or a tool's own. One that lies no
 * deeper in the stack shows that an error handler has jumped out of the other. */
static inline bool claim_call(struct call *call, word depth)
{
    if (self.outermost && depth >= self.outermost)
        tables_give_up();
    else if (self.outermost || !notes)
        return false;
    if (!self.slot && !(self.slot = tables_claim_thread()))
        return false;
    call->thread = self.slot;
    self.outermost = depth;
    return true;
}

static inline int release_call(int result)
{
    self.outermost = 0;
    return result;
}

/* With all but the slow paths inlined, the call's row is a constant and its arguments stay in registers. */
#define WRAPPER(symbol, name, arity, large_counts)                                                           \
    __attribute__((visibility("default"))) int symbol(LIST_##arity(PARAMETER));                              \
    __attribute__((flatten)) int symbol(LIST_##arity(PARAMETER))                                             \
    {                                                                                                        \
        static struct wrapper wrapper = {NULL, #symbol, large_counts, false};                                \
        struct call call = {{LIST_##arity(ARGUMENT)}, &recorded_rows[RECORDED_##name], NULL, NULL};          \
        int error = find_next(&wrapper, large_counts, &call);                                                \
        if (error || needs_no_thread(RECORDED_##name))                                                       \
            return error ? error : follower_of_##name(&call);                                                \
        return claim_call(&call, (word)__builtin_frame_address(0)) ? release_call(follower_of_##name(&call)) \
                                                                   : follow_call_next(&call);                \
    }
#define WRAPPERS(name, arity, ...) WRAPPER(MPI_##name, name, arity, 0) WRAPPER(PMPI_##name, name, arity, 0)
#define LARGE_WRAPPERS(name, arity, counts)                                                                  \
    WRAPPER(MPI_##name##_c, name, arity, counts) WRAPPER(PMPI_##name##_c, name, arity, counts)

RECORDED_CALLS(WRAPPERS)
RECORDED_LARGE_CALLS(LARGE_WRAPPERS)
