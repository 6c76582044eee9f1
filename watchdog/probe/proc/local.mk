noinst_LIBRARIES += libproc.a
libproc_a_SOURCES = \
	watchdog/probe/proc/fabric.c watchdog/probe/proc/fabric.h \
	watchdog/probe/proc/leftovers.c watchdog/probe/proc/leftovers.h \
	watchdog/probe/proc/marker.h \
	watchdog/probe/proc/notes_files.c watchdog/probe/proc/notes_files.h \
	watchdog/probe/proc/procfile.c watchdog/probe/proc/procfile.h \
	watchdog/probe/proc/proctable.c watchdog/probe/proc/proctable.h \
	watchdog/probe/proc/proctree.c watchdog/probe/proc/proctree.h \
	watchdog/probe/proc/roles.c watchdog/probe/proc/roles.h \
	watchdog/probe/proc/sampler.c watchdog/probe/proc/sampler.h \
	watchdog/probe/proc/sockets.c watchdog/probe/proc/sockets.h \
	watchdog/probe/proc/timers.c watchdog/probe/proc/timers.h \
	watchdog/probe/proc/wait_text.c watchdog/probe/proc/wait_text.h \
	watchdog/probe/proc/waits.c watchdog/probe/proc/waits.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/probe/proc/fabric.c \
	tests/unit/watchdog/probe/proc/procfile.c \
	tests/unit/watchdog/probe/proc/proctable.c
