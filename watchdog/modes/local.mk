noinst_LIBRARIES += libmodes.a
libmodes_a_SOURCES = \
	watchdog/modes/attach.c \
	watchdog/modes/doctor.c \
	watchdog/modes/job.c \
	watchdog/modes/job_output.c watchdog/modes/job_output.h \
	watchdog/modes/job_part.c watchdog/modes/job_part.h \
	watchdog/modes/modes.h \
	watchdog/modes/node.c \
	watchdog/modes/observation.c watchdog/modes/observation.h \
	watchdog/modes/scan.c \
	watchdog/modes/shares.c watchdog/modes/shares.h \
	watchdog/modes/show_config.c \
	watchdog/modes/site.c watchdog/modes/site.h \
	watchdog/modes/snooze.c \
	watchdog/modes/sweep.c
