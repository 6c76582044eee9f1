noinst_LIBRARIES += liballocation.a
liballocation_a_SOURCES = \
	watchdog/allocation/allocation.c watchdog/allocation/allocation.h \
	watchdog/allocation/outside_work.c watchdog/allocation/outside_work.h \
	watchdog/allocation/requeue.c watchdog/allocation/requeue.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/allocation/slurm_filters.c
