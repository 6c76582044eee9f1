"""A small mpi4py program with a bug: a rank that has no samples skips a collective."""

from mpi4py import MPI

world: MPI.Intracomm = MPI.COMM_WORLD


def total(samples: list[float]) -> float:
    if not samples:
        return 0.0
    return sum(world.allgather(sum(samples)))


def main() -> None:
    samples = [] if world.rank == 2 else [1.0, 2.0]
    result = total(samples)
    world.Barrier()
    print(result)


main()
