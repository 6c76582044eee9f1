noinst_LIBRARIES += libjudge.a
libjudge_a_SOURCES = \
	watchdog/judge/judge.c watchdog/judge/judge.h \
	watchdog/judge/policy.c watchdog/judge/policy.h \
	watchdog/judge/reasons.c watchdog/judge/reasons.h \
	watchdog/judge/rules.c watchdog/judge/rules.h \
	watchdog/judge/suspects.c watchdog/judge/suspects.h \
	watchdog/judge/warnings.c watchdog/judge/warnings.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/judge/judge.c \
	tests/unit/watchdog/judge/replay.c tests/replay/replay.c tests/replay/replay.h \
	tests/unit/watchdog/judge/rules.c \
	tests/unit/watchdog/judge/suspects.c

TESTS += tests/cli/signs.bats

EXTRA_PROGRAMS += tests/replay/replay
check_SCRIPTS = tests/replay/replay
tests_replay_replay_SOURCES = tests/replay/main.c tests/replay/replay.c tests/replay/replay.h
tests_replay_replay_CFLAGS = $(TEST_CFLAGS)
tests_replay_replay_LDADD = $(WATCHDOG_LIBS)
