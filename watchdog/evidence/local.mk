noinst_LIBRARIES += libevidence.a
libevidence_a_SOURCES = \
	watchdog/evidence/activity.c watchdog/evidence/activity.h \
	watchdog/evidence/calls.c watchdog/evidence/calls.h \
	watchdog/evidence/counters.c watchdog/evidence/counters.h \
	watchdog/evidence/main_threads.c watchdog/evidence/main_threads.h \
	watchdog/evidence/output.c watchdog/evidence/output.h \
	watchdog/evidence/pace.h \
	watchdog/evidence/polling.c watchdog/evidence/polling.h \
	watchdog/evidence/rank_notes.c watchdog/evidence/rank_notes.h \
	watchdog/evidence/rank_status.c watchdog/evidence/rank_status.h \
	watchdog/evidence/ranks.c watchdog/evidence/ranks.h \
	watchdog/evidence/reason.h \
	watchdog/evidence/round.h \
	watchdog/evidence/sample.h \
	watchdog/evidence/sign.h \
	watchdog/evidence/stacks.c watchdog/evidence/stacks.h \
	watchdog/evidence/summary.h \
	watchdog/evidence/thresholds.h \
	watchdog/evidence/usage.c watchdog/evidence/usage.h \
	watchdog/evidence/waiting.c watchdog/evidence/waiting.h \
	watchdog/recorder/calls.c

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/evidence/activity.c \
	tests/unit/watchdog/evidence/calls.c \
	tests/unit/watchdog/evidence/counters.c \
	tests/unit/watchdog/evidence/fake_job.c \
	tests/unit/watchdog/evidence/fake_job.h \
	tests/unit/watchdog/evidence/main_threads.c \
	tests/unit/watchdog/evidence/output.c \
	tests/unit/watchdog/evidence/polling.c \
	tests/unit/watchdog/evidence/ranks.c \
	tests/unit/watchdog/evidence/stacks.c \
	tests/unit/watchdog/evidence/rank_status.c \
	tests/unit/watchdog/evidence/usage.c \
	tests/unit/watchdog/evidence/waiting.c
