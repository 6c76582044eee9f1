# The plugin for Slurm. slurmstepd loads it, so it is built without sanitizers, and links only the C library.
SPANK_FILES = \
	watchdog/spank/ancestors.c watchdog/spank/ancestors.h \
	watchdog/spank/forwarding.c watchdog/spank/forwarding.h \
	watchdog/spank/inherited.c watchdog/spank/inherited.h \
	watchdog/spank/spank.c \
	watchdog/spank/task.c watchdog/spank/task.h

spankdir = $(exec_prefix)/lib/yawatch
if HAVE_SPANK
spank_DATA = lib/yawatch/spank.so
endif
lib/yawatch/spank.so: $(SPANK_FILES) watchdog/spank/exports.map watchdog/loop/keeper_protocol.h watchdog/probe/proc/marker.h
	@$(MKDIR_P) lib/yawatch
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE -I$(srcdir) $(CPPFLAGS) -std=c11 $(WARN_CFLAGS) \
		$(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -shared -fPIC \
		-Wl,--version-script=$(srcdir)/watchdog/spank/exports.map -o $@ $(addprefix $(srcdir)/,$(filter %.c,$(SPANK_FILES))) -ldl

hooksdir = $(pkgdatadir)/hooks
dist_hooks_SCRIPTS = etc/hooks/chat etc/hooks/mail

EXTRA_DIST += $(SPANK_FILES) watchdog/spank/exports.map tests/bench/site-start
CLEANFILES += lib/yawatch/spank.so
TESTS += tests/cli/site.bats tests/cli/site-trial.bats tests/cli/site-faults.bats
