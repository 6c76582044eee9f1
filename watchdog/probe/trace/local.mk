noinst_LIBRARIES += libtrace.a
libtrace_a_SOURCES = \
	watchdog/probe/trace/breakpoints.c watchdog/probe/trace/breakpoints.h \
	watchdog/probe/trace/call_breakpoints.c watchdog/probe/trace/call_breakpoints.h \
	watchdog/probe/trace/disarm.c watchdog/probe/trace/disarm.h \
	watchdog/probe/trace/exchange.h \
	watchdog/probe/trace/machine.c watchdog/probe/trace/machine.h \
	watchdog/probe/trace/rotation.c watchdog/probe/trace/rotation.h \
	watchdog/probe/trace/stack_probe.c watchdog/probe/trace/stack_probe.h \
	watchdog/probe/trace/tracer.c watchdog/probe/trace/tracer.h \
	watchdog/probe/trace/unwinder.c watchdog/probe/trace/unwinder.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/probe/rotation.c

TESTS += \
	tests/cli/stacks.bats
