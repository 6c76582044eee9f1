noinst_LIBRARIES += librun.a
librun_a_SOURCES = \
	watchdog/run/attempt.c watchdog/run/attempt.h \
	watchdog/run/attempt_state.c watchdog/run/attempt_state.h \
	watchdog/run/conclusion.c watchdog/run/conclusion.h \
	watchdog/run/dry_run.c watchdog/run/dry_run.h \
	watchdog/run/hook.c watchdog/run/hook.h \
	watchdog/run/inner_watch.c watchdog/run/inner_watch.h \
	watchdog/run/left_running.c watchdog/run/left_running.h \
	watchdog/run/output_backup.c watchdog/run/output_backup.h \
	watchdog/run/reap.c watchdog/run/reap.h \
	watchdog/run/redirections.c watchdog/run/redirections.h \
	watchdog/run/reporter.c watchdog/run/reporter.h \
	watchdog/run/shared_report.c watchdog/run/shared_report.h \
	watchdog/run/streams.c watchdog/run/streams.h \
	watchdog/run/supervise.c watchdog/run/supervise.h

EXTRA_DIST += tests/programs/hang-files.c tests/programs/no-threads.c

TESTS += \
	tests/cli/transparent.bats \
	tests/cli/output.bats \
	tests/cli/responsive.bats \
	tests/cli/evidence.bats \
	tests/cli/reap.bats \
	tests/cli/reactions.bats \
	tests/cli/main-job.bats
