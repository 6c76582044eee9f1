noinst_LIBRARIES += libjudge.a
libjudge_a_SOURCES = \
	watchdog/judge/collectives.c watchdog/judge/collectives.h \
	watchdog/judge/judge.c watchdog/judge/judge.h \
	watchdog/judge/matching.c watchdog/judge/matching.h \
	watchdog/judge/memberships.c watchdog/judge/memberships.h \
	watchdog/judge/needs.c watchdog/judge/needs.h \
	watchdog/judge/policy.c watchdog/judge/policy.h \
	watchdog/judge/reasons.c watchdog/judge/reasons.h \
	watchdog/judge/rules.c watchdog/judge/rules.h \
	watchdog/judge/slow_ranks.c watchdog/judge/slow_ranks.h \
	watchdog/judge/stuck.c watchdog/judge/stuck.h \
	watchdog/judge/suspects.c watchdog/judge/suspects.h \
	watchdog/judge/wait_graph.c watchdog/judge/wait_graph.h \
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

FAKE_NOTES = tests/unit/watchdog/judge/fake_notes.c tests/unit/watchdog/judge/fake_notes.h
WATCHDOG_UNIT_TESTS += $(FAKE_NOTES) tests/unit/watchdog/judge/wait_graph.c

EXTRA_PROGRAMS += tests/bench/wait-graph
tests_bench_wait_graph_SOURCES = tests/bench/watchdog/wait_graph.c $(FAKE_NOTES)
tests_bench_wait_graph_CFLAGS = $(TEST_CFLAGS)
tests_bench_wait_graph_LDADD = $(WATCHDOG_LIBS)
