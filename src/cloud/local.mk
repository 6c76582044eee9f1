# Rented nodes and their tests. libcurl is linked into two helper programs alone.

noinst_LIBRARIES += libcloud.a libweb.a

libcloud_a_SOURCES = \
	src/cloud/config.c src/cloud/config.h \
	src/cloud/explain.c \
	src/cloud/fleet.c src/cloud/fleet.h \
	src/cloud/fleet_json.c \
	src/cloud/results.c src/cloud/results.h \
	src/cloud/planner.c src/cloud/planner.h \
	src/cloud/provider.c src/cloud/provider.h \
	src/cloud/reply.c src/cloud/reply.h

# Not among the common flags: on Debian they name this processor's own headers, which breaks cross checks.
libweb_a_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
libweb_a_SOURCES = \
	src/cloud/web/hetzner.c src/cloud/web/hetzner.h \
	src/cloud/web/hetzner_api.c src/cloud/web/hetzner_api.h \
	src/cloud/web/http.c src/cloud/web/http.h

CLOUD_LIBS = libyascheduler.a libcloud.a $(SHARED_LIBS)

pkglibexec_PROGRAMS += libexec/yawatch/yacloud-hetzner libexec/yawatch/yawebhook
libexec_yawatch_yacloud_hetzner_SOURCES = src/cmd/yacloud-hetzner.c
libexec_yawatch_yacloud_hetzner_LDADD = libweb.a $(SHARED_LIBS) $(CURL_LIBS)
libexec_yawatch_yawebhook_SOURCES = src/cmd/yawebhook.c
libexec_yawatch_yawebhook_LDADD = libweb.a $(SHARED_LIBS) $(CURL_LIBS)

SCRIPTED_PROVIDERS = libexec/yawatch/provider.bash libexec/yawatch/yacloud-azure libexec/yawatch/yacloud-upcloud
pkglibexec_SCRIPTS += $(SCRIPTED_PROVIDERS)
CLEANFILES += $(SCRIPTED_PROVIDERS)
EXTRA_DIST += etc/providers
$(SCRIPTED_PROVIDERS): libexec/yawatch/%: $(srcdir)/etc/providers/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@

check_PROGRAMS += tests/unit/run-cloud
tests_unit_run_cloud_SOURCES = $(UNIT_MAIN) \
	tests/unit/cloud/config.c \
	tests/unit/cloud/histories.c \
	tests/unit/cloud/planner.c \
	tests/unit/cloud/provider.c
tests_unit_run_cloud_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_cloud_LDADD = $(CLOUD_LIBS) $(CUNIT_LIBS)

TESTS += tests/cli/cloud-providers.bats
EXTRA_DIST += tests/mocks tests/fixtures/fleet-format-1.json tests/fixtures/yascheduler.conf
