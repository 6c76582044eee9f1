noinst_LIBRARIES += libnodes.a
libnodes_a_SOURCES = \
	watchdog/nodes/details.c watchdog/nodes/details.h \
	watchdog/nodes/digest.c watchdog/nodes/digest.h \
	watchdog/nodes/frames.c watchdog/nodes/frames.h \
	watchdog/nodes/head.c watchdog/nodes/head.h \
	watchdog/nodes/inquiry.c watchdog/nodes/inquiry.h \
	watchdog/nodes/link.c watchdog/nodes/link.h \
	watchdog/nodes/reachability.c watchdog/nodes/reachability.h \
	watchdog/nodes/requests.c watchdog/nodes/requests.h \
	watchdog/nodes/roster.c watchdog/nodes/roster.h \
	watchdog/nodes/routes.c watchdog/nodes/routes.h \
	watchdog/nodes/starters.c watchdog/nodes/starters.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/nodes/roster.c

TESTS += \
	tests/cli/nodes-openmpi.bats \
	tests/cli/nodes-mpich.bats \
	tests/cli/nodes-slurm.bats \
	tests/cli/nodes-sites.bats \
	tests/cli/job.bats \
	tests/cli/nodes-schedulers.bats \
	tests/cli/nodes-torch.bats
