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
	src/queue/client/chart.c src/queue/client/chart.h \
	src/queue/client/cli.c src/queue/client/cli.h \
	src/queue/client/client.c src/queue/client/client.h \
	src/queue/client/follow.c src/queue/client/follow.h \
	src/queue/client/guess.c src/queue/client/guess.h \
	src/queue/client/job_options.c src/queue/client/job_options.h \
	src/queue/client/phrase.c src/queue/client/phrase.h \
	src/queue/client/revision.c src/queue/client/revision.h \
	src/queue/client/sbatch_options.c src/queue/client/sbatch_options.h \
	src/queue/client/screen.c src/queue/client/screen.h \
	src/queue/client/script.c src/queue/client/script.h \
	src/queue/client/staging.c src/queue/client/staging.h \
	src/queue/client/status.c src/queue/client/status.h \
	src/queue/client/submission.c src/queue/client/submission.h \
	src/queue/client/table.c src/queue/client/table.h \
	src/queue/client/totals.c src/queue/client/totals.h \
	src/queue/client/view.h \
	src/queue/client/view_detail.c \
	src/queue/client/view_engine.c \
	src/queue/client/view_jobs.c \
	src/queue/client/view_ranks.c \
	src/queue/client/watch.c src/queue/client/watch.h

libqueue_a_SOURCES = \
	src/queue/control.c \
	src/queue/end_hooks.c src/queue/end_hooks.h \
	src/queue/end_summary.c src/queue/end_summary.h \
	src/queue/inquiry.c src/queue/inquiry.h \
	src/queue/job_limits.c src/queue/job_limits.h \
	src/queue/launch.c src/queue/launch.h \
	src/queue/lifecycle.c src/queue/lifecycle.h \
	src/queue/listing.c \
	src/queue/log.c src/queue/log.h \
	src/queue/metrics.c src/queue/metrics.h \
	src/queue/pidfile.c src/queue/pidfile.h \
	src/queue/placement/placement.c src/queue/placement/placement.h \
	src/queue/plan.c src/queue/plan.h \
	src/queue/queue.c src/queue/queue.h \
	src/queue/queue_config.c src/queue/queue_config.h \
	src/queue/requests.c src/queue/requests.h \
	src/queue/revisions.c \
	src/queue/run.c src/queue/run.h \
	src/queue/schedule.c src/queue/schedule.h \
	src/queue/selection.c src/queue/selection.h \
	src/queue/server.c src/queue/server.h \
	src/queue/service.c src/queue/service.h \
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
	src/queue/store/webhooks.c \
	src/queue/submit.c \
	src/queue/systemd.c src/queue/systemd.h \
	src/queue/webhooks.c src/queue/webhooks.h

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
	tests/unit/queue/placement.c \
	tests/unit/queue/plan.c \
	tests/unit/queue/pool.c \
	tests/unit/queue/protocol.c \
	tests/unit/queue/sbatch_options.c \
	tests/unit/queue/script.c \
	tests/unit/queue/store.c \
	tests/unit/queue/views.c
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

dist_man_MANS += doc/yasub.1 doc/yastatus.1 doc/yacancel.1 doc/yactl.1 doc/yaqueued.1
dist_doc_DATA += doc/queue.md doc/queue-slurm.md
