# rpmbuild --with slurm also builds the plugin.
%bcond_with slurm

Name:           yawatch
Version:        0.3.0
Release:        1%{?dist}
Summary:        Supervisor for MPI jobs that reaps and reruns those that hang
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc gcc-c++ make
BuildRequires:  pkgconfig(glib-2.0) pkgconfig(jansson) pkgconfig(libpcre2-8) pkgconfig(sqlite3) pkgconfig(libcurl)
BuildRequires:  pkgconfig(hwloc) pkgconfig(libdw) pkgconfig(libelf) pkgconfig(libcurl)
BuildRequires:  procps-ng-devel
%if %{with slurm}
BuildRequires:  slurm-devel
%endif
Recommends:     openssh-clients

%description
yawatch wraps mpirun, watches every rank, says which one is stuck and why,
kills the job cleanly and runs it again. It needs no relinking, no root and no
tuning. Its queue runs jobs on this machine, on ssh hosts, on Slurm and on
rented cloud nodes.

%prep
%setup -q

%build
%configure --docdir=%{_defaultdocdir}/%{name} %{!?with_slurm:ac_cv_header_slurm_spank_h=no}
%make_build

%install
%make_install

%files
%license LICENSE
%{_bindir}/ya*
%{_libexecdir}/%{name}/
%if %{with slurm}
%{_prefix}/lib/%{name}/
%endif
%{_datadir}/%{name}/
%{_datadir}/bash-completion/completions/ya*
%{_datadir}/modulefiles/%{name}/
%{_datadir}/systemd/user/yaqueued.service
%{_mandir}/man1/ya*.1*
%doc %{_defaultdocdir}/%{name}/
