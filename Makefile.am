# One non-recursive build. Programs land in bin/ and libexec/yawatch/, laid out as an install is, so
# that they find each other the same way in both.

# Libraries' headers are system headers, so that our warnings are about our code.
LIBRARY_CFLAGS = $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(PCRE2_CFLAGS) $(SQLITE_CFLAGS) $(HWLOC_CFLAGS) \
	$(DW_CFLAGS) $(PROCPS_CFLAGS) $(CUNIT_CFLAGS)
AM_CPPFLAGS = -include config.h -I$(srcdir) $(patsubst -I%,-isystem %,$(LIBRARY_CFLAGS)) \
	-DBINDIR='"$(bindir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DPKGDATADIR='"$(pkgdatadir)"' \
	-DSYSCONFDIR='"$(sysconfdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARN_CFLAGS)
AM_LDFLAGS = -pthread -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
pkglibexec_PROGRAMS =
pkglibexec_SCRIPTS =
check_PROGRAMS =
check_DATA =
EXTRA_PROGRAMS =
noinst_LIBRARIES = libbase.a librecord.a
EXTRA_DIST = LICENSE bootstrap tests/lint .clang-format .clang-tidy
CLEANFILES =
TESTS = $(check_PROGRAMS)

libbase_a_SOURCES = \
	src/base/child.c src/base/child.h \
	src/base/command.c src/base/command.h \
	src/base/disk.c src/base/disk.h \
	src/base/duration.c src/base/duration.h \
	src/base/error.c src/base/error.h \
	src/base/excerpt.c src/base/excerpt.h \
	src/base/inheritance.c src/base/inheritance.h \
	src/base/ini.c src/base/ini.h \
	src/base/paths.c src/base/paths.h \
	src/base/regex.c src/base/regex.h \
	src/base/settings.c src/base/settings.h \
	src/base/settings_file.c src/base/settings_file.h \
	src/base/site_file.c src/base/site_file.h \
	src/base/ssh.c src/base/ssh.h \
	src/base/text.c src/base/text.h \
	src/base/words.h \
	src/base/worker.c src/base/worker.h

librecord_a_SOURCES = \
	src/record/blame.c src/record/blame.h \
	src/record/explanation.c src/record/explanation.h \
	src/record/exit_note.c src/record/exit_note.h \
	src/record/heat.h \
	src/record/json.c src/record/json.h \
	src/record/record.c src/record/record.h \
	src/record/rerun.c src/record/rerun.h \
	src/record/result.c src/record/result.h \
	src/record/verdict.c src/record/verdict.h

SHARED_LIBS = librecord.a libbase.a $(JANSSON_LIBS) $(PCRE2_LIBS) $(GLIB_LIBS)

# Tests. The strict warnings are for the source alone.
TEST_CFLAGS = -std=c11 -pthread -Wall -DSRCDIR='"$(abs_srcdir)"'
UNIT_MAIN = tests/unit/unit.c tests/unit/unit.h
TEST_EXTENSIONS = .bats
BATS_LOG_COMPILER = bats
AM_BATS_LOG_FLAGS = --tap --print-output-on-failure
BATS_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export BUILDDIR='$(abs_builddir)';
EXTRA_DIST += tests/cli

include watchdog/local.mk
include src/queue/local.mk
include src/queue/pool/local.mk
include src/queue/rental/local.mk
include src/backends/local.mk
include src/cloud/local.mk
include src/yascheduler/local.mk
include src/report/local.mk
include packaging/local.mk
include doc/local.mk

.PHONY: bench
bench:
	$(MAKE) bench-watch
	$(MAKE) bench-queue
	$(MAKE) bench-history
	if [ "$$(id -u)" = 0 ]; then $(MAKE) bench-pool; else echo "bench-pool is left out: it needs root"; fi

.PHONY: print-cppflags print-tests
print-tests:
	@echo $(TESTS)
print-cppflags:
	@printf '%s ' $(AM_CPPFLAGS); echo
