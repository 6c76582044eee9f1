#!/usr/bin/env bats

load common
load calls

setup() { common_setup; }

system_library() {
    cc -print-file-name="$1"
}

@test "every call and binding of Open MPI is known" {
    need_program mpicc.openmpi
    knows_calls_of "$(mpicc.openmpi --showme:libdirs)"/libmpi{,_mpifh,_usempif08}.so
}

@test "every call and binding of Open MPI 5 is known" {
    [[ -n ${OPENMPI5_PREFIX:-} ]] || lacking "needs OPENMPI5_PREFIX"
    knows_calls_of "$("$OPENMPI5_PREFIX/bin/mpicc" --showme:libdirs)"/libmpi{,_mpifh,_usempif08}.so
}

@test "every call and binding of MPICH is known" {
    need_program mpicc.mpich
    knows_calls_of "$(system_library libmpich.so)" "$(system_library libmpichfort.so)"
}
