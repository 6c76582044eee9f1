noinst_LIBRARIES += libmodes.a
libmodes_a_SOURCES = \
	watchdog/modes/attach.c \
	watchdog/modes/doctor.c \
	watchdog/modes/modes.h \
	watchdog/modes/node.c \
	watchdog/modes/scan.c \
	watchdog/modes/shares.c watchdog/modes/shares.h \
	watchdog/modes/show_config.c \
	watchdog/modes/snooze.c \
	watchdog/modes/sweep.c
