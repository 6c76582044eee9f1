# The queue, its clients and their tests. SQLite and hwloc are linked into yaqueued alone.

noinst_LIBRARIES += libprotocol.a libclient.a libqueue.a

libprotocol_a_SOURCES = \
	src/queue/protocol/engine_spec.c src/queue/protocol/engine_spec.h \
	src/queue/protocol/environment.c src/queue/protocol/environment.h \
	src/queue/protocol/home.c src/queue/protocol/home.h \
	src/queue/protocol/ranges.c src/queue/protocol/ranges.h \
	src/queue/protocol/records.c src/queue/protocol/records.h \
	src/queue/protocol/spec.c src/queue/protocol/spec.h \
	src/queue/protocol/wire.c src/queue/protocol/wire.h

libclient_a_SOURCES = \
	src/queue/client/cli.c src/queue/client/cli.h \
	src/queue/client/client.c src/queue/client/client.h \
	src/queue/client/screen.c src/queue/client/screen.h \
	src/queue/client/table.c src/queue/client/table.h \
	src/queue/client/status/chart.c src/queue/client/status/chart.h \
	src/queue/client/status/follow.c src/queue/client/status/follow.h \
	src/queue/client/status/phrase.c src/queue/client/status/phrase.h \
	src/queue/client/status/status.c src/queue/client/status/status.h \
	src/queue/client/status/totals.c src/queue/client/status/totals.h \
	src/queue/client/status/view.h \
	src/queue/client/status/view_detail.c \
	src/queue/client/status/view_engine.c \
	src/queue/client/status/view_jobs.c \
	src/queue/client/status/view_ranks.c \
	src/queue/client/status/watch.c src/queue/client/status/watch.h \
	src/queue/client/submit/guess.c src/queue/client/submit/guess.h \
	src/queue/client/submit/job_options.c src/queue/client/submit/job_options.h \
	src/queue/client/submit/revision.c src/queue/client/submit/revision.h \
	src/queue/client/submit/sbatch_options.c src/queue/client/submit/sbatch_options.h \
	src/queue/client/submit/script.c src/queue/client/submit/script.h \
	src/queue/client/submit/staging.c src/queue/client/submit/staging.h \
	src/queue/client/submit/submission.c src/queue/client/submit/submission.h

libqueue_a_SOURCES = \
	src/queue/end_hooks.c src/queue/end_hooks.h \
	src/queue/end_summary.c src/queue/end_summary.h \
	src/queue/inquiry.c src/queue/inquiry.h \
	src/queue/launch.c src/queue/launch.h \
	src/queue/lifecycle.c src/queue/lifecycle.h \
	src/queue/log.c src/queue/log.h \
	src/queue/metrics.c src/queue/metrics.h \
	src/queue/plan.c src/queue/plan.h \
	src/queue/queue.c src/queue/queue.h \
	src/queue/queue_config.c src/queue/queue_config.h \
	src/queue/run.c src/queue/run.h \
	src/queue/schedule.c src/queue/schedule.h \
	src/queue/server.c src/queue/server.h \
	src/queue/webhooks.c src/queue/webhooks.h \
	src/queue/daemon/pidfile.c src/queue/daemon/pidfile.h \
	src/queue/daemon/service.c src/queue/daemon/service.h \
	src/queue/daemon/systemd.c src/queue/daemon/systemd.h \
	src/queue/placement/placement.c src/queue/placement/placement.h \
	src/queue/requests/control.c \
	src/queue/requests/job_limits.c src/queue/requests/job_limits.h \
	src/queue/requests/listing.c \
	src/queue/requests/requests.c src/queue/requests/requests.h \
	src/queue/requests/revisions.c \
	src/queue/requests/selection.c src/queue/requests/selection.h \
	src/queue/requests/submit.c \
	src/queue/store/attempts.c \
	src/queue/store/dependencies.c \
	src/queue/store/end_hooks.c \
	src/queue/store/fleet.c \
	src/queue/store/job.h \
	src/queue/store/jobs.c \
	src/queue/store/node.h \
	src/queue/store/nodes.c \
	src/queue/store/schema.c \
	src/queue/store/sql.c src/queue/store/sql.h \
	src/queue/store/store.h \
	src/queue/store/submissions.c \
	src/queue/store/webhooks.c

CLIENT_LIBS = libclient.a libtransfer.a libprotocol.a $(SHARED_LIBS)
QUEUE_LIBS = libqueue.a libyascheduler.a libcloud.a $(CLIENT_LIBS) $(SQLITE_LIBS) $(HWLOC_LIBS)

bin_PROGRAMS += bin/yasub bin/yastatus bin/yacancel bin/yactl bin/yaqueued
bin_yasub_SOURCES = src/cmd/yasub.c
bin_yasub_LDADD = $(CLIENT_LIBS)
bin_yastatus_SOURCES = src/cmd/yastatus.c
bin_yastatus_LDADD = $(CLIENT_LIBS)
bin_yacancel_SOURCES = src/cmd/yacancel.c
bin_yacancel_LDADD = $(CLIENT_LIBS)
bin_yactl_SOURCES = src/cmd/yactl.c
bin_yactl_LDADD = $(CLIENT_LIBS)
bin_yaqueued_SOURCES = src/cmd/yaqueued.c
bin_yaqueued_LDADD = $(QUEUE_LIBS)

check_PROGRAMS += tests/unit/run-queue
tests_unit_run_queue_SOURCES = $(UNIT_MAIN) \
	tests/unit/queue/plan.c \
	tests/unit/queue/client/status/views.c \
	tests/unit/queue/client/submit/sbatch_options.c \
	tests/unit/queue/client/submit/script.c \
	tests/unit/queue/placement/placement.c \
	tests/unit/queue/pool/pool.c \
	tests/unit/queue/protocol/protocol.c \
	tests/unit/queue/store/store.c
tests_unit_run_queue_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_queue_LDADD = $(QUEUE_LIBS) $(CUNIT_LIBS)

TESTS += \
	tests/cli/queue-endings.bats \
	tests/cli/queue-faults.bats \
	tests/cli/queue-input.bats \
	tests/cli/queue-jobs.bats \
	tests/cli/queue-placement.bats \
	tests/cli/queue-recovery.bats \
	tests/cli/queue-service.bats \
	tests/cli/queue-slurm.bats \
	tests/cli/queue-views.bats
EXTRA_DIST += tests/fixtures/queue-format-1.sql tests/fixtures/queue-format-2.sql \
	tests/fixtures/queue-format-6.sql tests/fixtures/queue-format-7.sql

# Installed with this build's own path to yaqueued.
userunitdir = $(datadir)/systemd/user
nodist_userunit_DATA = yaqueued.service
EXTRA_DIST += etc/yaqueued.service
CLEANFILES += yaqueued.service
yaqueued.service: etc/yaqueued.service Makefile
	$(AM_V_GEN)sed 's|/usr/bin/yaqueued|"$(bindir)/yaqueued"|' $(srcdir)/etc/yaqueued.service >$@

EXTRA_DIST += tests/bench/queue.py
.PHONY: bench-queue
bench-queue: all
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/bench/queue.py
