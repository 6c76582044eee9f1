noinst_LIBRARIES += librun.a
librun_a_SOURCES = \
	watchdog/run/allocation.c watchdog/run/allocation.h \
	watchdog/run/attempt.c watchdog/run/attempt.h \
	watchdog/run/attempt_state.c watchdog/run/attempt_state.h \
	watchdog/run/binding.c watchdog/run/binding.h \
	watchdog/run/conclusion.c watchdog/run/conclusion.h \
	watchdog/run/dry_run.c watchdog/run/dry_run.h \
	watchdog/run/hook.c watchdog/run/hook.h \
	watchdog/run/inner_watch.c watchdog/run/inner_watch.h \
	watchdog/run/left_running.c watchdog/run/left_running.h \
	watchdog/run/notices.c watchdog/run/notices.h \
	watchdog/run/output_backup.c watchdog/run/output_backup.h \
	watchdog/run/reap.c watchdog/run/reap.h \
	watchdog/run/redirections.c watchdog/run/redirections.h \
	watchdog/run/reporter.c watchdog/run/reporter.h \
	watchdog/run/requeue.c watchdog/run/requeue.h \
	watchdog/run/shared_report.c watchdog/run/shared_report.h \
	watchdog/run/streams.c watchdog/run/streams.h \
	watchdog/run/supervise.c watchdog/run/supervise.h \
	watchdog/run/tracing.c watchdog/run/tracing.h \
	watchdog/run/visitors.c watchdog/run/visitors.h \
	watchdog/run/watch.c watchdog/run/watch.h \
	watchdog/run/watch_json.c watchdog/run/watch_json.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/record/result.c \
	tests/unit/watchdog/run/slurm_filters.c

EXTRA_DIST += tests/programs/hang-files.c tests/programs/no-threads.c

TESTS += \
	tests/cli/transparent.bats \
	tests/cli/output.bats \
	tests/cli/responsive.bats \
	tests/cli/evidence.bats \
	tests/cli/reap.bats \
	tests/cli/reactions.bats \
	tests/cli/main-job.bats
