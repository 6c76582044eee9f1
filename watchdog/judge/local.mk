noinst_LIBRARIES += libjudge.a
libjudge_a_SOURCES = \
	watchdog/judge/judge.c watchdog/judge/judge.h \
	watchdog/judge/suspects.c watchdog/judge/suspects.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/judge/judge.c \
	tests/unit/watchdog/judge/replay.c
