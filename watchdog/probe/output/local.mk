noinst_LIBRARIES += liboutput.a
liboutput_a_SOURCES = \
	watchdog/probe/output/findings.c watchdog/probe/output/findings.h \
	watchdog/probe/output/follower.c watchdog/probe/output/follower.h \
	watchdog/probe/output/literals.c watchdog/probe/output/literals.h \
	watchdog/probe/output/logfile.c watchdog/probe/output/logfile.h \
	watchdog/probe/output/matcher.c watchdog/probe/output/matcher.h \
	watchdog/probe/output/prefilter.c watchdog/probe/output/prefilter.h \
	watchdog/probe/output/refusal.c watchdog/probe/output/refusal.h \
	watchdog/probe/output/relay.c watchdog/probe/output/relay.h \
	watchdog/probe/output/scanner.c watchdog/probe/output/scanner.h \
	watchdog/probe/output/signature.c watchdog/probe/output/signature.h \
	watchdog/probe/output/splitter.c watchdog/probe/output/splitter.h \
	watchdog/probe/output/tail.c watchdog/probe/output/tail.h \
	watchdog/probe/output/verdict_lines.c watchdog/probe/output/verdict_lines.h \
	watchdog/probe/output/write_all.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/probe/output/scanner.c

TESTS += \
	tests/cli/logs.bats
