# The library that is preloaded into a traced job. It runs in other people's programs, so it is built without
# sanitizers, and links nothing but the C library. It is compiled as one unit, since inlining halves its cost.
RECORDER_FILES = \
	watchdog/recorder/abi.c watchdog/recorder/abi.h \
	watchdog/recorder/calls.c watchdog/recorder/calls.h \
	watchdog/recorder/communicators.c \
	watchdog/recorder/follow.h \
	watchdog/recorder/messages.c \
	watchdog/recorder/notes.h \
	watchdog/recorder/requests.c \
	watchdog/recorder/tables.c watchdog/recorder/tables.h \
	watchdog/recorder/wrappers.c

pkglibexec_SCRIPTS += libexec/yawatch/libyarecorder.so
libexec/yawatch/libyarecorder.so: $(RECORDER_FILES)
	@$(MKDIR_P) libexec/yawatch
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE -I$(srcdir) -std=c11 $(WARN_CFLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) \
		-O2 -shared -fPIC -fvisibility=hidden -fno-plt -o $@ $(srcdir)/watchdog/recorder/wrappers.c \
		$(addprefix -include $(srcdir)/,$(filter-out %.h %/wrappers.c,$(RECORDER_FILES)))

EXTRA_DIST += $(RECORDER_FILES)
CLEANFILES += libexec/yawatch/libyarecorder.so

TESTS += tests/cli/trace.bats tests/cli/trace-evidence.bats tests/cli/trace-nodes.bats
EXTRA_DIST += tests/programs/other-tool.c tests/programs/random-waits.py tests/programs/scripted.c tests/programs/waits.c \
	tests/programs/wrong-tag.F90
CLEANFILES += tests/programs/scripted-* tests/programs/waits-*
EXTRA_DIST += tests/bench/watchdog/recorder.c
