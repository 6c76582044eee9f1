"""ranks.py NAME: mpi4py programs, hung and healthy."""
import asyncio
import random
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


def busy_poll() -> None:
    request = WORLD.irecv()
    while True:
        done, _ = request.test()
        if done:
            break


def has_mail() -> bool:
    return WORLD.Iprobe()


def poll_with_deadline() -> None:
    start = time.monotonic()
    while not has_mail():
        if time.monotonic() - start > 3600:
            break


def sample_between_polls() -> None:
    """A few lines of arithmetic for each poll."""
    deadline, inside = time.monotonic() + 8, 0
    while not WORLD.Iprobe() and time.monotonic() < deadline:
        for _ in range(5):
            x, y = random.random(), random.random()
            inside += x * x + y * y < 1


def work_on_the_line_that_polls() -> None:
    deadline = time.monotonic() + 8
    while not WORLD.Iprobe() and sum(range(300)) and time.monotonic() < deadline:
        pass


def collects_garbage_alone() -> None:
    """The others are at one line, though in different MPI calls."""

    class Solver:
        def __init__(self) -> None:
            self.communicator = WORLD.Dup()

        def __del__(self) -> None:
            self.communicator.Barrier()

    WORLD.allreduce(0)
    solver = Solver()
    if WORLD.rank == 1:
        del solver
    WORLD.allreduce(1)


globals()[sys.argv[1].replace("-", "_")]()
