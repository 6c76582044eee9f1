noinst_LIBRARIES += libtrace.a
libtrace_a_SOURCES = \
	watchdog/probe/trace/breakpoints.c watchdog/probe/trace/breakpoints.h \
	watchdog/probe/trace/call_breakpoints.c watchdog/probe/trace/call_breakpoints.h \
	watchdog/probe/trace/descriptors.c watchdog/probe/trace/descriptors.h \
	watchdog/probe/trace/disarm.c watchdog/probe/trace/disarm.h \
	watchdog/probe/trace/exchange.h \
	watchdog/probe/trace/interruption.c watchdog/probe/trace/interruption.h \
	watchdog/probe/trace/machine.c watchdog/probe/trace/machine.h \
	watchdog/probe/trace/python_copy.c watchdog/probe/trace/python_copy.h \
	watchdog/probe/trace/rotation.c watchdog/probe/trace/rotation.h \
	watchdog/probe/trace/round_wait.h \
	watchdog/probe/trace/stack_probe.c watchdog/probe/trace/stack_probe.h \
	watchdog/probe/trace/thread_signals.c watchdog/probe/trace/thread_signals.h \
	watchdog/probe/trace/tracer.c watchdog/probe/trace/tracer.h \
	watchdog/probe/trace/transfers.c watchdog/probe/trace/transfers.h \
	watchdog/probe/trace/unwinder.c watchdog/probe/trace/unwinder.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/probe/trace/interruption.c \
	tests/unit/watchdog/probe/trace/rotation.c

TESTS += \
	tests/cli/side-effects.bats \
	tests/cli/stacks.bats

EXTRA_DIST += tests/programs/after-a-pause.c tests/programs/blocking-calls.c tests/programs/differential.py
CLEANFILES += tests/programs/after-a-pause tests/programs/blocking-calls

# The long form of the comparison in side-effects.bats.
DIFFERENTIAL_OPTIONS = --seeds 16 --steps 250 --jobs 24
.PHONY: differential
differential: all
	$(MKDIR_P) tests/programs
	mpicc.openmpi -O1 -g -pthread $(srcdir)/tests/programs/blocking-calls.c -o tests/programs/blocking-calls
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/programs/differential.py \
		$(DIFFERENTIAL_OPTIONS) tests/programs/blocking-calls
