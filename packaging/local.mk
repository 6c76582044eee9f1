# Packages, the module file and completion. doc/install.md says how each is made.

EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	packaging/yawatch.spec packaging/module.lua.in etc/completion.bash tests/packages
TESTS += tests/cli/install.bats

completiondir = $(datadir)/bash-completion/completions
moduledir = $(datadir)/modulefiles/yawatch
COMMANDS = $(notdir $(bin_PROGRAMS))

# bash-completion loads a file by its command's name.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)' '$(DESTDIR)$(moduledir)'
	$(INSTALL_DATA) $(srcdir)/etc/completion.bash '$(DESTDIR)$(completiondir)/yawatch'
	for name in $(filter-out yawatch,$(COMMANDS)); do ln -sf yawatch '$(DESTDIR)$(completiondir)'/$$name || exit; done
	sed 's|@''VERSION@|$(VERSION)|; s|@''bindir@|$(bindir)|; s|@''mandir@|$(mandir)|' $(srcdir)/packaging/module.lua.in \
		>'$(DESTDIR)$(moduledir)/$(VERSION).lua'
	chmod 644 '$(DESTDIR)$(moduledir)/$(VERSION).lua'

uninstall-local:
	rm -f '$(DESTDIR)$(moduledir)/$(VERSION).lua'
	for name in $(COMMANDS); do rm -f '$(DESTDIR)$(completiondir)'/$$name; done

snakemakedir = $(pkgdatadir)/snakemake
dist_snakemake_DATA = etc/snakemake/config.yaml etc/snakemake/config.v8+.yaml
dist_snakemake_SCRIPTS = etc/snakemake/job-status
TESTS += tests/cli/workflows.bats
