# What is told afterwards: a job's page, and the lessons of many jobs.

noinst_LIBRARIES += libreport.a
libreport_a_SOURCES = \
	src/report/history/breakdown.c src/report/history/breakdown.h \
	src/report/history/hang.c src/report/history/hang.h \
	src/report/history/history.c src/report/history/history.h \
	src/report/history/history_view.c src/report/history/history_view.h \
	src/report/history/quota.c src/report/history/quota.h \
	src/report/history/summary.c src/report/history/summary.h \
	src/report/history/summary_files.c src/report/history/summary_files.h \
	src/report/history/summary_metrics.c src/report/history/summary_metrics.h \
	src/report/history/summary_page.c src/report/history/summary_page.h \
	src/report/history/summary_table.c src/report/history/summary_table.h \
	src/report/history/summary_text.c src/report/history/summary_text.h \
	src/report/history/survey.c src/report/history/survey.h \
	src/report/history/trend.c src/report/history/trend.h \
	src/report/input/folder.c src/report/input/folder.h \
	src/report/input/plausible.c src/report/input/plausible.h \
	src/report/input/skim.c src/report/input/skim.h \
	src/report/input/source.c src/report/input/source.h \
	src/report/page/array_page.c src/report/page/array_page.h \
	src/report/page/graph_picture.c src/report/page/graph_picture.h \
	src/report/page/heatmap.c src/report/page/heatmap.h \
	src/report/page/html.c src/report/page/html.h \
	src/report/page/page.c src/report/page/page.h \
	src/report/page/picture.c src/report/page/picture.h \
	src/report/page/stacktree.c src/report/page/stacktree.h

bin_PROGRAMS += bin/yareport bin/yahistory
bin_yareport_SOURCES = src/cmd/yareport.c
bin_yareport_LDADD = libreport.a $(CLIENT_LIBS)
bin_yahistory_SOURCES = src/cmd/yahistory.c
bin_yahistory_LDADD = libreport.a $(CLIENT_LIBS)

EXTRA_PROGRAMS += tests/programs/long-report
check_DATA += tests/programs/long-report
tests_programs_long_report_SOURCES = tests/programs/long-report.c
tests_programs_long_report_CFLAGS = $(TEST_CFLAGS)
tests_programs_long_report_LDADD = $(WATCHDOG_LIBS)

check_PROGRAMS += tests/unit/run-report
tests_unit_run_report_SOURCES = $(UNIT_MAIN) \
	tests/unit/report/history/breakdown.c \
	tests/unit/report/history/trend.c \
	tests/unit/report/input/skim.c
tests_unit_run_report_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_report_LDADD = libreport.a $(CLIENT_LIBS) $(CUNIT_LIBS)

EXTRA_DIST += tests/bench/history.py
.PHONY: bench-history
bench-history: all
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/bench/history.py

TESTS += tests/cli/history.bats tests/cli/reports.bats
EXTRA_DIST += tests/programs/read-page.py tests/programs/damage-report.py tests/fixtures/report-1-timeline.json
