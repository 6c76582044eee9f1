noinst_LIBRARIES += libevidence.a
libevidence_a_SOURCES = \
	watchdog/evidence/activity.c watchdog/evidence/activity.h \
	watchdog/evidence/calls.c watchdog/evidence/calls.h \
	watchdog/evidence/counters.c watchdog/evidence/counters.h \
	watchdog/evidence/ranks.c watchdog/evidence/ranks.h \
	watchdog/evidence/sample.h \
	watchdog/evidence/stacks.c watchdog/evidence/stacks.h \
	watchdog/evidence/summary.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/evidence/calls.c
