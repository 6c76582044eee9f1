noinst_LIBRARIES += libdiagnosis.a
libdiagnosis_a_SOURCES = \
	watchdog/report/capture.c watchdog/report/capture.h \
	watchdog/report/diagnosis.c watchdog/report/diagnosis.h \
	watchdog/report/report.c watchdog/report/report.h \
	watchdog/report/report_folder.c watchdog/report/report_folder.h \
	watchdog/report/stack_json.c watchdog/report/stack_json.h \
	watchdog/report/timeline.c watchdog/report/timeline.h \
	watchdog/report/wait_json.c watchdog/report/wait_json.h \
	watchdog/report/wait_wording.c watchdog/report/wait_wording.h \
	watchdog/report/wording.c watchdog/report/wording.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/report/diagnosis.c \
	tests/unit/watchdog/report/timeline.c
