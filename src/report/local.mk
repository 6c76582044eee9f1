# What is told afterwards: a job's page, and the lessons of many jobs.

noinst_LIBRARIES += libreport.a
libreport_a_SOURCES = \
	src/report/breakdown.c src/report/breakdown.h \
	src/report/folder.c src/report/folder.h \
	src/report/array_page.c src/report/array_page.h \
	src/report/graph_picture.c src/report/graph_picture.h \
	src/report/hang.c src/report/hang.h \
	src/report/heatmap.c src/report/heatmap.h \
	src/report/history.c src/report/history.h \
	src/report/history_view.c src/report/history_view.h \
	src/report/html.c src/report/html.h \
	src/report/page.c src/report/page.h \
	src/report/picture.c src/report/picture.h \
	src/report/plausible.c src/report/plausible.h \
	src/report/quota.c src/report/quota.h \
	src/report/skim.c src/report/skim.h \
	src/report/source.c src/report/source.h \
	src/report/stacktree.c src/report/stacktree.h \
	src/report/summary.c src/report/summary.h \
	src/report/summary_files.c src/report/summary_files.h \
	src/report/summary_metrics.c src/report/summary_metrics.h \
	src/report/summary_page.c src/report/summary_page.h \
	src/report/summary_table.c src/report/summary_table.h \
	src/report/summary_text.c src/report/summary_text.h \
	src/report/survey.c src/report/survey.h \
	src/report/trend.c src/report/trend.h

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
	tests/unit/report/breakdown.c \
	tests/unit/report/skim.c \
	tests/unit/report/trend.c
tests_unit_run_report_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_report_LDADD = libreport.a $(CLIENT_LIBS) $(CUNIT_LIBS)

EXTRA_DIST += tests/bench/history.py
.PHONY: bench-history
bench-history: all
	PATH='$(abs_builddir)/bin':"$$PATH" python3 -u $(srcdir)/tests/bench/history.py

TESTS += tests/cli/history.bats tests/cli/reports.bats
EXTRA_DIST += tests/programs/read-page.py tests/programs/damage-report.py tests/fixtures/report-1-timeline.json
dist_man_MANS += doc/yareport.1 doc/yahistory.1
dist_doc_DATA += doc/reports.md
