# yascheduler's files, and jobs for its engines.

noinst_LIBRARIES += libyascheduler.a

libyascheduler_a_SOURCES = \
	src/yascheduler/conf.c src/yascheduler/conf.h \
	src/yascheduler/convergence.c src/yascheduler/convergence.h \
	src/yascheduler/engine.c src/yascheduler/engine.h \
	src/yascheduler/task.c src/yascheduler/task.h

bin_PROGRAMS += bin/yasubmit
bin_yasubmit_SOURCES = src/cmd/yasubmit.c
bin_yasubmit_LDADD = libyascheduler.a libcloud.a $(CLIENT_LIBS)

tests_unit_run_cloud_SOURCES += \
	tests/unit/yascheduler/conf.c \
	tests/unit/yascheduler/convergence.c \
	tests/unit/yascheduler/task.c
TESTS += tests/cli/yascheduler.bats
EXTRA_DIST += tests/fixtures/queue-format-5.sql
