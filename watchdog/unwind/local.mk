noinst_LIBRARIES += libunwinder.a
libunwinder_a_SOURCES = \
	watchdog/unwind/answers.c watchdog/unwind/answers.h \
	watchdog/unwind/crowding.c watchdog/unwind/crowding.h \
	watchdog/unwind/describe.c watchdog/unwind/describe.h \
	watchdog/unwind/library_waits.c watchdog/unwind/library_waits.h \
	watchdog/unwind/merge.c watchdog/unwind/merge.h \
	watchdog/unwind/module.c watchdog/unwind/module.h \
	watchdog/unwind/place.c watchdog/unwind/place.h \
	watchdog/unwind/python_frames.c watchdog/unwind/python_frames.h \
	watchdog/unwind/python_layout.c watchdog/unwind/python_layout.h \
	watchdog/unwind/python_lines.c watchdog/unwind/python_lines.h \
	watchdog/unwind/python_process.c watchdog/unwind/python_process.h \
	watchdog/unwind/space.c watchdog/unwind/space.h \
	watchdog/unwind/symbols.c watchdog/unwind/symbols.h \
	watchdog/unwind/unwind.c watchdog/unwind/unwind.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/unwind/crowding.c \
	tests/unit/watchdog/unwind/python_frames.c \
	tests/unit/watchdog/unwind/python_lines.c

# In bin/, where it finds yaunwind as yawatch does.
EXTRA_PROGRAMS += bin/thread-stacks
check_DATA += bin/thread-stacks
bin_thread_stacks_SOURCES = tests/programs/thread-stacks.c
bin_thread_stacks_CFLAGS = $(TEST_CFLAGS)
bin_thread_stacks_LDADD = $(WATCHDOG_LIBS)

TESTS += tests/cli/python.bats
EXTRA_DIST += tests/programs/damage-frames.py tests/programs/extension.c tests/programs/python-frames.py
