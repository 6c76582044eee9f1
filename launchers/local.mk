noinst_LIBRARIES += liblaunchers.a
liblaunchers_a_SOURCES = \
	launchers/launcher.c launchers/launcher.h \
	launchers/reach.c launchers/reach.h \
	launchers/slurm.c launchers/slurm.h \
	launchers/slurm_command.c launchers/slurm_command.h \
	launchers/slurm_job.c launchers/slurm_job.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/launchers/launcher.c \
	tests/unit/launchers/reach.c
