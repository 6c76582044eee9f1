AC_PREREQ([2.69])
AC_INIT([yawatch], [0.3.0])
AC_CONFIG_SRCDIR([src/base/duration.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_REQUIRE_AUX_FILE([tap-driver.sh])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.56])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8 >= 10.30])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.61])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0])
PKG_CHECK_MODULES([DW], [libdw libelf])
PKG_CHECK_MODULES([PROCPS], [libproc2],
    [AC_DEFINE([HAVE_LIBPROC2], [1], [Define for procps 4, and not for libprocps 3.3.])],
    [PKG_CHECK_MODULES([PROCPS], [libprocps >= 3.3], [],
        [AC_MSG_ERROR([neither libproc2 nor libprocps 3.3 was found; install libproc2-dev, libprocps-dev or procps-ng-devel])])])
PKG_CHECK_MODULES([CUNIT], [cunit], [], [AC_MSG_NOTICE([CUnit is missing: only make check needs it])])

AC_CHECK_LIB([stdc++], [__cxa_demangle],
    [AC_DEFINE([HAVE_CXA_DEMANGLE], [1], [Define to show C++ names readably.])
     AC_SUBST([DEMANGLE_LIBS], [-lstdc++])])

# Most users have no Slurm, so its absence is not worth a warning.
AC_CHECK_HEADER([slurm/spank.h])
AM_CONDITIONAL([HAVE_SPANK], [test "x$ac_cv_header_slurm_spank_h" = xyes])

AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_56], [The oldest GLib supported.])
AC_DEFINE([GLIB_VERSION_MAX_ALLOWED], [GLIB_VERSION_2_56], [Newer calls are warned about.])
AC_DEFINE([PCRE2_CODE_UNIT_WIDTH], [8], [Patterns match bytes.])

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [turn the source's warnings into errors, as CI does])])
WARN_CFLAGS="-Wall -Wextra"
AS_IF([test "x$enable_werror" = xyes], [WARN_CFLAGS="$WARN_CFLAGS -Wconversion -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_CONFIG_COMMANDS([signatures],
    [mkdir -p share/yawatch && ln -sfn "$ac_abs_top_srcdir/etc/signatures" share/yawatch/signatures])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
