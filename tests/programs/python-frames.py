"""python-frames.py [fork]: parks a thread in each of many kinds of frame, and writes Python's own view of them."""
import asyncio
import contextlib
import functools
import json
import os
import sys
import threading
import time

sys.path.insert(0, ".")
import extension

arrived = []


def park():
    arrived.append(threading.get_ident()), time.sleep(3600)


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


@contextlib.contextmanager
def scope():
    yield


@logged
@functools.lru_cache(None)
@scope()
def decorated():
    park()


def generators():
    def inner():
        yield 1
        yield park()

    def outer():
        yield from inner()

    return [item for item in (item for item in outer())]


def coroutines():
    async def stream():
        await asyncio.sleep(0)
        yield park()

    async def consume():
        async for _ in stream():
            pass

    async def main():
        await asyncio.gather(asyncio.sleep(3600), consume())

    asyncio.run(main())


def through_c():
    extension.call(lambda: sorted([1, 2], key=lambda _: extension.call(park)))


class Solver:
    def __init__(self, parks):
        if parks:
            self.residual

    @property
    def residual(self):
        try:
            raise ValueError
        except ValueError:
            return max(
                0,
                park(),
            )


def specialised():
    for step in range(2000):
        Solver(step == 1999)


def recursive(depth=40):
    return recursive(depth - 1) if depth else park()


def größe_計算():
    park()


def far_lines():
    """The line table's steps are too large for one entry, forwards and backwards."""
    source = "def long():\n" + "    a = [1, 2]\n" * 300 + "    print(" + "\n" * 700 + "len(a), park(\n" + "\n" * 200 + "))\n"
    names = {"park": park}
    exec(compile(source, "generated.py", "exec"), names)
    names["long"]()


def frames_of(frame):
    return [[frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno]] + frames_of(frame.f_back) if frame else []


def report(count):
    while len(arrived) < count:
        time.sleep(0.01)
    frames = sys._current_frames()
    with open("expected.tmp", "w") as out:
        json.dump([frames_of(frames[thread]) for thread in arrived], out)
    os.rename("expected.tmp", "expected.json")


if sys.argv[1:] and os.fork():
    os.wait()
shapes = [decorated, generators, coroutines, through_c, specialised, recursive, größe_計算, far_lines]
for shape in shapes:
    threading.Thread(target=shape, daemon=True).start()
with open("pid", "w") as out:
    print(os.getpid(), file=out)
threading.Thread(target=report, args=[len(shapes) + 1]).start()
park()
