#!/usr/bin/env bats
# Traced jobs on two hosts, and real applications.

load nodes

# use_waits MPI: the scenes run tests/programs/waits.c.
# shellcheck disable=SC2034
use_waits() {
    use_mpi "$1"
    build "waits-$1" programs/waits.c "$MPICC"
    RANKS=$PROGRAMS/waits-$1
}

over_ssh_with_open_mpi() {
    use_waits "$1"
    on_testbed ssh "$2" "${MPIRUN[@]}" --mca btl self,tcp --bind-to none -x HOME -H node1,node2 -np 2
}

@test "Open MPI: the recorder reaches both hosts" { over_ssh_with_open_mpi openmpi traced_wrong_tag; }
@test "Open MPI 5: the recorder reaches both hosts" { over_ssh_with_open_mpi openmpi5 traced_wrong_tag; }
@test "a slow rank is named with its node" { over_ssh_with_open_mpi openmpi traced_slow_rank; }

@test "MPICH: the recorder reaches both hosts" {
    use_waits mpich
    on_testbed ssh traced_wrong_tag env UCX_TLS=tcp,self "${MPIRUN[@]}" -launcher ssh -hosts node1,node2 -np 2
}

@test "srun: a deadlock on two hosts is proven and reaped without ptrace" {
    use_waits openmpi
    build deny programs/deny.c cc
    DENY=$PROGRAMS/deny on_testbed slurm traced_without_ptrace env OMPI_MCA_btl=self,tcp srun --mpi=pmix
}

# same_traced FILTER FILE COMMAND...: what FILTER makes of the FILE that COMMAND writes is the same, traced or not.
same_traced() {
    [[ -z ${NARROW_CHECK:-} ]] || skip "left to ./bootstrap check-wide"
    use_mpi openmpi
    need_program "$3"
    for trace in off on; do
        OMP_NUM_THREADS=1 yawatch --trace "$trace" --deadlock 4s --capture rounds -- "${MPIRUN[@]}" -np 2 "${@:3}" >out 2>log
        sh -c "$1" <"$2" >"result.$trace"
        rm "$2"
    done
    [[ -s result.on ]]
    cmp result.on result.off
    # The last number of a process is its count of MPI calls.
    jq -se '[.[].processes[]?[-1]] | max > 100' rounds
}

@test "LAMMPS gives the same result traced" {
    same_traced cat liquid.restart lmp -in "$SRCDIR/tests/scenarios/inputs/liquid.lammps" -var steps 6000 -var seconds 999 -var checkpoint 6000 -log none
}

@test "Quantum ESPRESSO gives the same result traced" {
    sed 's/nstep = 100000/nstep = 2/; s/max_seconds = 8/max_seconds = 999/' "$SRCDIR/tests/scenarios/inputs/silicon.pwi" >silicon.pwi
    same_traced 'grep -E "total energy|force ="' out pw.x -in silicon.pwi
}

@test "GROMACS gives the same result traced" {
    [[ -z ${NARROW_CHECK:-} ]] || skip "left to ./bootstrap check-wide"
    need_program gmx
    local inputs=$SRCDIR/tests/scenarios/inputs
    gmx genconf -f "$inputs/argon.gro" -nbox 10 10 10 -o argon.gro >log 2>&1
    gmx grompp -f "$inputs/argon.mdp" -p "$inputs/argon.top" -c argon.gro -o argon.tpr >log 2>&1
    same_traced cat confout.gro gmx_mpi mdrun -s argon.tpr -ntomp 1 -dlb no -reprod -nsteps 6000
}
