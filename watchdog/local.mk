# The supervisor, its helpers and their tests.

WATCHDOG_UNIT_TESTS = \
	tests/unit/base/duration.c \
	tests/unit/base/text.c \
	tests/unit/record/record.c \
	tests/unit/record/rerun.c \
	tests/unit/record/result.c

include launchers/local.mk
include watchdog/recorder/local.mk
include watchdog/evidence/local.mk
include watchdog/judge/local.mk
include watchdog/probe/proc/local.mk
include watchdog/probe/trace/local.mk
include watchdog/probe/output/local.mk
include watchdog/unwind/local.mk
include watchdog/loop/local.mk
include watchdog/nodes/local.mk
include watchdog/report/local.mk
include watchdog/watch/local.mk
include watchdog/allocation/local.mk
include watchdog/run/local.mk
include watchdog/modes/local.mk
include watchdog/spank/local.mk

WATCHDOG_LIBS = libmodes.a librun.a liballocation.a libwatch.a libdiagnosis.a libnodes.a libloop.a liboutput.a \
	libtrace.a libproc.a libjudge.a libevidence.a libjudge.a liblaunchers.a $(SHARED_LIBS) $(PROCPS_LIBS)
UNWIND_LIBS = $(DW_LIBS) $(HWLOC_LIBS) $(DEMANGLE_LIBS)

bin_PROGRAMS += bin/yawatch
bin_yawatch_SOURCES = src/cmd/yawatch.c
bin_yawatch_LDADD = $(WATCHDOG_LIBS)
EXTRA_bin_yawatch_DEPENDENCIES = libexec/yawatch/yakeeper libexec/yawatch/yaunwind libexec/yawatch/libyarecorder.so

pkglibexec_PROGRAMS += libexec/yawatch/yakeeper libexec/yawatch/yaunwind
libexec_yawatch_yakeeper_SOURCES = src/cmd/yakeeper.c
libexec_yawatch_yakeeper_LDADD = libloop.a libtrace.a libproc.a
libexec_yawatch_yaunwind_SOURCES = src/cmd/yaunwind.c
libexec_yawatch_yaunwind_LDADD = libunwinder.a $(WATCHDOG_LIBS) $(UNWIND_LIBS)

signaturesdir = $(pkgdatadir)/signatures
dist_signatures_DATA = \
	etc/signatures/README \
	etc/signatures/codes.conf \
	etc/signatures/fabric.conf \
	etc/signatures/fortran.conf \
	etc/signatures/intel-mpi.conf \
	etc/signatures/mpich.conf \
	etc/signatures/mpirun.conf \
	etc/signatures/nccl.conf \
	etc/signatures/openmpi.conf \
	etc/signatures/pmix.conf \
	etc/signatures/python.conf \
	etc/signatures/slurm.conf \
	etc/signatures/system.conf \
	etc/signatures/ucx.conf

distclean-local:
	rm -rf share

# In bin/, where it finds the signatures as yawatch does.
check_PROGRAMS += bin/run-watchdog-tests
bin_run_watchdog_tests_SOURCES = $(UNIT_MAIN) $(WATCHDOG_UNIT_TESTS)
bin_run_watchdog_tests_CFLAGS = $(TEST_CFLAGS)
bin_run_watchdog_tests_LDADD = libunwinder.a $(WATCHDOG_LIBS) $(UNWIND_LIBS) $(CUNIT_LIBS)

EXTRA_PROGRAMS += tests/programs/ini-dump
check_DATA += tests/programs/ini-dump
tests_programs_ini_dump_SOURCES = tests/programs/ini-dump.c
tests_programs_ini_dump_CFLAGS = $(TEST_CFLAGS)
tests_programs_ini_dump_LDADD = $(SHARED_LIBS)

EXTRA_PROGRAMS += tests/programs/call-names
check_DATA += tests/programs/call-names
tests_programs_call_names_SOURCES = tests/programs/call-names.c
tests_programs_call_names_CFLAGS = $(TEST_CFLAGS)
tests_programs_call_names_LDADD = $(WATCHDOG_LIBS)

TESTS += tests/cli/layers.bats tests/cli/calls.bats
EXTRA_DIST += tests/fixtures/calls-without-kind.txt
EXTRA_DIST += tests/programs/deny.c tests/programs/ranks.c tests/programs/srun.h tests/programs/terminal.py tests/programs/ini-oracle.py \
	tests/fixtures/captures tests/fixtures/record-1 tests/fixtures/report-1.json tests/scenarios tests/signatures \
	tests/testbed tests/bench/watchdog/watch.py tests/fuzz
CLEANFILES += tests/programs/deny tests/programs/ranks-* tests/programs/*.so $(EXTRA_PROGRAMS) bin/fuzz-*

EXTRA_PROGRAMS += tests/bench/stack-sample
tests_bench_stack_sample_SOURCES = tests/bench/watchdog/stack_sample.c
tests_bench_stack_sample_CFLAGS = $(TEST_CFLAGS)
tests_bench_stack_sample_LDADD = $(WATCHDOG_LIBS)

EXTRA_PROGRAMS += tests/bench/head
tests_bench_head_SOURCES = tests/bench/watchdog/head.c
tests_bench_head_CFLAGS = $(TEST_CFLAGS)
tests_bench_head_LDADD = $(WATCHDOG_LIBS)

.PHONY: bench-watch soak fuzz fuzz-ini fuzz-lines
bench-watch: all bin/thread-stacks tests/bench/stack-sample tests/bench/head tests/bench/wait-graph
	tests/bench/stack-sample
	tests/bench/head
	tests/bench/wait-graph
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/bench/watchdog/watch.py

soak: all
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/bench/watchdog/watch.py soak

# Needs clang and its libFuzzer. In bin/, where it finds the signatures as yawatch does.
FUZZ_SECONDS = 600
FUZZED = $(filter %.c,$(libbase_a_SOURCES) $(librecord_a_SOURCES) $(liboutput_a_SOURCES)) watchdog/probe/proc/procfile.c
fuzz: fuzz-ini fuzz-lines
fuzz-ini fuzz-lines: fuzz-%: all
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I. $(AM_CPPFLAGS) -o bin/$@ \
		$(addprefix $(srcdir)/,tests/fuzz/$*.c $(FUZZED)) $(JANSSON_LIBS) $(PCRE2_LIBS) $(GLIB_LIBS)
	$(MKDIR_P) $@-corpus
	bin/$@ -max_total_time=$(FUZZ_SECONDS) -max_len=10000 -verbosity=0 -print_final_stats=1 $@-corpus \
		$(srcdir)/tests/signatures $(srcdir)/etc/signatures
