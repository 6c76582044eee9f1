#include "watchdog/probe/proc/procfile.h"

#include <signal.h>
#include <unistd.h>

#include "tests/unit/unit.h"

TEST(signal_sets_are_read_up_to_the_highest_signal)
{
    sigset_t highest, before;
    sigemptyset(&highest);
    sigaddset(&highest, SIGRTMAX);
    sigprocmask(SIG_SETMASK, &highest, &before);
    sighandler_t handler = signal(SIGUSR2, SIG_IGN);
    struct procfile_signals signals = procfile_signals(getpid());
    signal(SIGUSR2, handler);
    sigprocmask(SIG_SETMASK, &before, NULL);
    CU_ASSERT(procfile_has_signal(signals.blocked, SIGRTMAX) &&
              !procfile_has_signal(signals.blocked, SIGUSR2));
    CU_ASSERT(procfile_has_signal(signals.ignored, SIGUSR2) && !procfile_has_signal(signals.caught, SIGUSR2));
    CU_ASSERT_EQUAL(procfile_signals(-1).blocked, 0);
}
