#!/usr/bin/env bats
# Intel MPI, MVAPICH, Apptainer and Grid Engine themselves. ./bootstrap check-wide installs them.

load nodes
load calls

need_prefix() {
    [[ -d ${!1:-} ]] || lacking "needs $1"
}

# use_foreign_mpi NAME PREFIX [PROGRAM]: both have MPICH's ABI, and Intel's package has no header.
# shellcheck disable=SC2034
use_foreign_mpi() {
    local header program=${3:-ranks}
    header=$(mpicc.mpich -show | grep -o -- '-I[^ ]*')
    build "$program-$1" "programs/$program.c" cc "$header" -Wl,--no-as-needed "-L$2/lib" "-Wl,-rpath,$2/lib" -lmpi
    RANKS=$PROGRAMS/$program-$1
    LAUNCH=(env "PATH=$2/bin:$PATH" "I_MPI_ROOT=$2" "FI_PROVIDER_PATH=$2/lib" FI_PROVIDER=tcp "UCX_TLS=tcp,self" mpirun)
}

@test "every call and binding of Intel MPI and MVAPICH is known" {
    need_prefix INTEL_MPI_PREFIX
    need_prefix MVAPICH_PREFIX
    knows_calls_of "$INTEL_MPI_PREFIX"/lib/libmpi{,fort}.so
    knows_calls_of "$MVAPICH_PREFIX"/lib/libmpi{,fort}.so
}

@test "Intel MPI: a lone worker is spared, and a deadlock reaped" {
    need_prefix INTEL_MPI_PREFIX
    use_foreign_mpi intel "$INTEL_MPI_PREFIX"
    on_testbed ssh spared_then_reaped "${LAUNCH[@]}" -bootstrap ssh -hosts "$(hosts)" -ppn 1 -np 2
}

@test "MVAPICH: a lone worker is spared, and a deadlock reaped" {
    need_prefix MVAPICH_PREFIX
    use_foreign_mpi mvapich "$MVAPICH_PREFIX"
    on_testbed ssh spared_then_reaped "${LAUNCH[@]}" -launcher ssh -hosts "$(hosts)" -np 2
}

@test "Grid Engine, MPICH: a lone worker is spared, and a deadlock reaped" {
    need_prefix GRID_ENGINE_PREFIX
    use_mpi mpich
    on_testbed gridengine spared_then_reaped env UCX_TLS=tcp,self "${MPIRUN[@]}" -np 2
}

@test "Grid Engine, Open MPI: a lone worker is spared, and a deadlock reaped" {
    need_prefix GRID_ENGINE_PREFIX
    use_mpi openmpi
    on_testbed gridengine spared_then_reaped "${MPIRUN[@]}" --mca btl self,tcp --bind-to none -np 2
}

# Sets CONTAINED to the words that run a program in an image made of this machine's own files.
use_apptainer() {
    local link
    need_prefix APPTAINER_PREFIX
    mkdir -p image/{usr,etc,tmp,proc,sys,dev,var/tmp}
    touch image/etc/{passwd,group,hosts,resolv.conf}
    for link in bin lib lib64; do ln -s "usr/$link" "image/$link"; done
    CONTAINED=("$APPTAINER_PREFIX/bin/apptainer" exec --no-privs --no-home
        --bind "/usr,/etc/alternatives,/etc/ld.so.cache,$PROGRAMS,$PWD" "$PWD/image")
}

@test "Apptainer below mpirun: a lone worker is spared, and a deadlock reaped" {
    use_apptainer
    use_mpi mpich
    on_testbed ssh spared_then_reaped env UCX_TLS=tcp,self "${MPIRUN[@]}" -launcher ssh -hosts "$(hosts)" -np 2 "${CONTAINED[@]}"
}

@test "Apptainer below srun: a lone worker is spared, and a deadlock reaped" {
    use_apptainer
    use_mpi mpich
    on_testbed slurm spared_then_reaped env UCX_TLS=tcp,self srun --mpi=pmi2 "${CONTAINED[@]}"
}

# is_traced NAME PREFIX
is_traced() {
    use_foreign_mpi "$1" "$2" waits
    background yawatch "${QUICK[@]}" --trace on -- "${LAUNCH[@]}" -np 2 "$RANKS" long_life
    finishes_with 75
    logged 'rank 1 waits for tag 17 from rank 0, which sent it tag 71'
}

@test "Intel MPI is traced" {
    need_prefix INTEL_MPI_PREFIX
    is_traced intel "$INTEL_MPI_PREFIX"
}

@test "MVAPICH is traced" {
    need_prefix MVAPICH_PREFIX
    is_traced mvapich "$MVAPICH_PREFIX"
}
