"""damage-frames.py circle|dangling|code: spoils its own chain of frames, and blocks."""
import ctypes
import sys

# Of the pointers to a frame's caller and to its code.
PREVIOUS, CODE = {9: (24, 32), 10: (24, 32), 11: (48, 32)}.get(sys.version_info.minor, (8, 0))


def pointer_at(address):
    return ctypes.c_uint64.from_address(address)


def damage(how):
    pause = ctypes.CDLL(None).pause
    frame = id(sys._getframe(1))
    if sys.version_info >= (3, 11):
        frame = pointer_at(frame + 24).value
    offset, value = {"circle": (PREVIOUS, frame), "dangling": (PREVIOUS, 8), "code": (CODE, id(how))}[how]
    pointer_at(frame + offset).value = value
    pause()


damage(sys.argv[1])
