#include "watchdog/recorder/abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A container may have an older C library than the one that we were built with, and would not start a program
 * for want of a newer version of these. There they are in libdl, which only a program with MPI is sure to
 * have. */
#if defined(__x86_64__)
#define OLDEST_LIBC "@GLIBC_2.2.5"
#else
#define OLDEST_LIBC "@GLIBC_2.17"
#endif
#if __GLIBC_PREREQ(2, 34)
#define USE_OLDEST(name) __asm__(".symver " #name ", " #name OLDEST_LIBC)
USE_OLDEST(dlsym);
USE_OLDEST(dlopen);
USE_OLDEST(dladdr);
USE_OLDEST(dlclose);
#endif
#pragma weak dlsym
#pragma weak dlopen
#pragma weak dladdr
#pragma weak dlclose

#define LONGEST_VERSION 8192

struct abi abi;

static bool is_ours(const void *address)
{
    Dl_info ours, theirs;
    return dladdr(&abi, &ours) && dladdr(address, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

struct nth_library {
    int left;
    const char *name;
};

static int count_down(struct dl_phdr_info *library, size_t size, void *context)
{
    struct nth_library *wanted = context;
    (void)size;
    wanted->name = library->dlpi_name;
    return wanted->left-- == 0;
}

/* Python loads MPI for one module alone, where no other library can see it. */
static void *find_private(const char *name)
{
    static void *holder;
    for (int index = 0; !holder; index++) {
        struct nth_library library = {index, NULL};
        if (!dl_iterate_phdr(count_down, &library))
            return NULL;
        void *handle = *library.name ? dlopen(library.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *symbol = handle ? dlsym(handle, name) : NULL;
        if (symbol && !is_ours(symbol))
            holder = handle;
        else if (handle)
            dlclose(handle);
    }
    return dlsym(holder, name);
}

static void *find_after(void *scope, const char *name)
{
    void *symbol = dlsym(scope, name);
    return symbol ? symbol : find_private(name);
}

abi_function *abi_find(const char *name)
{
    void *symbol = dlsym ? find_after(RTLD_NEXT, name) : NULL;
    abi_function *function;
    memcpy(&function, &symbol, sizeof symbol);
    return function;
}

bool abi_ask(const char *name, const word *arguments)
{
    abi_function *function = abi_find(name);
    return function && abi_call(function, arguments) == 0;
}

/* The program may hold its own copy of a library's variable. */
static word variable(const char *name)
{
    return (word)find_after(RTLD_DEFAULT, name);
}

static bool is_mpich(void)
{
    static const char *const names[] = {"MPICH", "Intel(R) MPI", "MVAPICH", "MPI VERSION    : CRAY MPICH"};
    static char version[LONGEST_VERSION];
    int length;
    bool answered = ABI_ASK("PMPI_Get_library_version", (word)version, (word)&length);
    for (size_t i = 0; answered && i < sizeof names / sizeof *names; i++)
        if (strncmp(version, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

enum notes_state abi_identify(void)
{
    if (dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init") ||
        dlsym(RTLD_DEFAULT, "__msan_init"))
        return NOTES_SANITIZER;
    /* MPI 5's standard ABI has the same names with other constants. */
    Dl_info library;
    if (!dladdr(find_after(RTLD_NEXT, "PMPI_Init"), &library) || strstr(library.dli_fname, "mpi_abi"))
        return NOTES_UNKNOWN_MPI;
    if (variable("ompi_mpi_comm_world"))
        abi = (struct abi){.handle_size = sizeof(word),
                           .handle_mask = UINTPTR_MAX,
                           .world = variable("ompi_mpi_comm_world"),
                           .self = variable("ompi_mpi_comm_self"),
                           .null_communicator = variable("ompi_mpi_comm_null"),
                           .null_request = variable("ompi_request_null"),
                           .finished_send = variable("ompi_request_empty"),
                           .any_source = -1,
                           .no_process = -2,
                           .no_status = 0,
                           .status_size = 24,
                           .source_in_status = 0};
    else if (is_mpich())
        abi = (struct abi){.handle_size = sizeof(uint32_t),
                           .handle_mask = UINT32_MAX,
                           .world = 0x44000000,
                           .self = 0x44000001,
                           .null_communicator = 0x04000000,
                           .null_request = 0x2c000000,
                           .finished_send = 0x6c000001,
                           .any_source = -2,
                           .no_process = -1,
                           .no_status = 1,
                           .status_size = 20,
                           .source_in_status = 8};
    return abi.handle_size ? NOTES_RECORDING : NOTES_UNKNOWN_MPI;
}

/* AddressSanitizer would refuse to start behind a preloaded library. It asks this for its options. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* Open MPI 4 passes no variable of ours through ssh, but lets a prefix be put before its daemon. Version 5
 * takes the same setting and has another daemon, so only mpirun itself can tell. Schedulers pass everything
 * on. */
__attribute__((constructor)) static void reach_other_nodes(void)
{
    static const char *const reasons_not_to[] = {"OMPI_COMM_WORLD_RANK", "OMPI_MCA_orte_launch_agent",
                                                 "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    Dl_info self;
    for (size_t i = 0; i < sizeof reasons_not_to / sizeof *reasons_not_to; i++)
        if (getenv(reasons_not_to[i]))
            return;
    if (!dlsym ||
        !strstr(" mpirun mpiexec orterun mpirun.openmpi mpiexec.openmpi ", program_invocation_short_name) ||
        !dlsym(RTLD_DEFAULT, "orte_submit_init") || !dladdr(&abi, &self))
        return;
    /* csh fails on a variable that is not set. */
    const char *shell = getenv("SHELL");
    char agent[4200];
    snprintf(agent, sizeof agent, "env LD_PRELOAD=%s%s orted",
             shell && strstr(shell, "csh") ? "" : "$LD_PRELOAD:", self.dli_fname);
    setenv("OMPI_MCA_orte_launch_agent", agent, 0);
}
