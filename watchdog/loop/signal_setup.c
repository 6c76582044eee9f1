#include "watchdog/loop/signal_setup.h"

#include <stddef.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct signal_setup signal_setup_apply(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    struct signal_setup signal_setup = {.ignores_children = is_ignored(SIGCHLD)};
    signal(SIGCHLD, SIG_DFL);
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    sigprocmask(SIG_BLOCK, &blocked, &signal_setup.mask);
    /* Our own writes raise these two. A signal that we were told to ignore, as by nohup, stays ignored. */
    sigset_t handled = blocked;
    for (int number = 1; number < NSIG; number++)
        if (number == SIGPIPE || number == SIGXFSZ || is_ignored(number))
            sigdelset(&handled, number);
    signal_setup.signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Each breakpoint takes a descriptor. */
    getrlimit(RLIMIT_NOFILE, &signal_setup.open_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){signal_setup.open_files.rlim_max, signal_setup.open_files.rlim_max});
    return signal_setup;
}

void signal_setup_restore(const struct signal_setup *signal_setup)
{
    if (signal_setup->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    setrlimit(RLIMIT_NOFILE, &signal_setup->open_files);
    sigprocmask(SIG_SETMASK, &signal_setup->mask, NULL);
}

void signal_setup_raise(int signal)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}
