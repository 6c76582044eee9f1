# shellcheck shell=bash
# Shared by the tests that run a job on the testbed's hosts.

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

# on_testbed ssh|slurm|gridengine SCENE LAUNCHER...
on_testbed() {
    local before=(./*) file status
    for _ in 1 2 3; do
        status=0
        RANKS=$RANKS on_cluster "$1" "${NODES:-2}" "$SRCDIR/tests/testbed/scenes" "${@:2}" || status=$?
        # srun has crashed by itself.
        ((status == 99)) || break
        for file in ./*; do [[ " ${before[*]} " == *" $file "* ]] || rm -r "$file"; done
    done
    return "$status"
}

hosts() {
    seq -s, -f 'node%g' "${NODES:-2}"
}

over_ssh() {
    use_mpi "$1"
    case $1 in
    mpich) on_testbed ssh "$2" env UCX_TLS=tcp,self "${MPIRUN[@]}" -launcher ssh -hosts "$(hosts)" -np "${NODES:-2}" ;;
    *) on_testbed ssh "$2" "${MPIRUN[@]}" --mca btl self,tcp --bind-to none -x HOME -H "$(hosts)" -np "${NODES:-2}" "${@:3}" ;;
    esac
}

under_srun() {
    use_mpi openmpi
    on_testbed slurm "$1" env OMPI_MCA_btl=self,tcp srun --mpi=pmix "${@:2}"
}
