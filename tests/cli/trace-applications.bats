#!/usr/bin/env bats
# Real applications give the same results traced and untraced. On a busy machine a message costs a time slice, so
# the inputs have much work and few messages.

load trace

INPUTS=$SRCDIR/tests/scenarios/inputs

# same_traced FILTER FILE COMMAND...: what FILTER makes of the FILE that COMMAND writes is the same, traced or not.
same_traced() {
    use_mpi openmpi
    need_program "$3"
    for trace in off on; do
        OMP_NUM_THREADS=1 yawatch "${QUICK[@]}" --dry-run --trace "$trace" --capture rounds -- "${MPIRUN[@]}" -np 2 "${@:3}" >out 2>log
        sh -c "$1" <"$2" >"result.$trace"
        rm "$2"
    done
    [[ -s result.on ]]
    cmp result.on result.off
    # The last number of a process is its count of MPI calls.
    jq -se '[.[].processes[]?[-1]] | max > 20' rounds
}

@test "LAMMPS" {
    sed 's/0 6 0 6 0 6/0 16 0 16 0 16/' "$INPUTS/liquid.lammps" >liquid.lammps
    same_traced cat liquid.restart lmp -in liquid.lammps -var steps 250 -var seconds 999 -var checkpoint 250 -log none
}

@test "Quantum ESPRESSO" {
    sed 's/nstep = 100000/nstep = 1/; s/max_seconds = 8/max_seconds = 999/' "$INPUTS/silicon.pwi" >silicon.pwi
    same_traced 'grep -E "total energy|force ="' out pw.x -npool 2 -in silicon.pwi
}

@test "GROMACS" {
    need_program gmx
    gmx genconf -f "$INPUTS/argon.gro" -nbox 30 30 30 -o argon.gro >log 2>&1
    sed '$s/1000/27000/' "$INPUTS/argon.top" >argon.top
    gmx grompp -f "$INPUTS/argon.mdp" -p argon.top -c argon.gro -o argon.tpr >log 2>&1
    same_traced cat confout.gro gmx_mpi mdrun -s argon.tpr -ntomp 1 -dlb no -reprod -nsteps 400
}
