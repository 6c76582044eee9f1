noinst_LIBRARIES += libevidence.a
libevidence_a_SOURCES = \
	watchdog/evidence/activity.c watchdog/evidence/activity.h \
	watchdog/evidence/calls.c watchdog/evidence/calls.h \
	watchdog/evidence/counters.c watchdog/evidence/counters.h \
	watchdog/evidence/main_line.c watchdog/evidence/main_line.h \
	watchdog/evidence/output.c watchdog/evidence/output.h \
	watchdog/evidence/pace.h \
	watchdog/evidence/ranks.c watchdog/evidence/ranks.h \
	watchdog/evidence/reason.h \
	watchdog/evidence/round.h \
	watchdog/evidence/sample.h \
	watchdog/evidence/sign.h \
	watchdog/evidence/stacks.c watchdog/evidence/stacks.h \
	watchdog/evidence/stances.c watchdog/evidence/stances.h \
	watchdog/evidence/summary.h \
	watchdog/evidence/thresholds.h \
	watchdog/evidence/usage.c watchdog/evidence/usage.h \
	watchdog/evidence/waiting.c watchdog/evidence/waiting.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/evidence/calls.c
