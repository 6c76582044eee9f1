"""ranks.py NAME: mpi4py programs, hung and healthy."""
import asyncio
import sys
import time
import traceback

from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def deadlock() -> None:
    WORLD.recv()


def one_rank_raises() -> None:
    """The failed rank waits in MPI_Finalize on its way out, so the launcher never ends the job."""
    if WORLD.rank == 1:
        raise ValueError("the mesh has no cells")
    WORLD.recv(source=1)


def reductions() -> None:
    deadline = time.monotonic() + 8
    while not WORLD.allreduce(time.monotonic() > deadline, op=MPI.LOR):
        pass


def caught_exception() -> None:
    """Prints a traceback, then works in silence for longer than --after-error."""
    if WORLD.rank == 0:
        try:
            float("n/a")
        except ValueError:
            traceback.print_exc()
        deadline = time.monotonic() + 8
        while time.monotonic() < deadline:
            sum(range(100_000))
    WORLD.barrier()


def sleep_and_meet() -> None:
    """mpi4py imports every call, so one window has too few wakings to reach so rare a one."""
    for _ in range(6):
        time.sleep(1.5)
        WORLD.Dup().Free()


def event_loop() -> None:
    """Sleeps in epoll_wait, where ptrace may set no breakpoint."""
    for _ in range(16):
        asyncio.run(asyncio.sleep(1))
        WORLD.Barrier()


def sleep_and_poll() -> None:
    while not WORLD.Iprobe():
        time.sleep(0.5)


PROGRAMS = (deadlock, one_rank_raises, reductions, caught_exception, sleep_and_meet, event_loop, sleep_and_poll)
SCENARIOS = {run.__name__: run for run in PROGRAMS}
SCENARIOS[sys.argv[1].replace("-", "_")]()
