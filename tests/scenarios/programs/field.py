"""field.py NAME: shapes of real Python jobs. Each hang is followed by its healthy twin."""
import ctypes
import os
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
ME = WORLD.rank
STEPS = 16


def every_half_second(name, act):
    def loop():
        set_name = 15
        ctypes.CDLL(None).prctl(set_name, name.encode())
        while True:
            act()
            time.sleep(0.5)

    threading.Thread(target=loop, daemon=True).start()


def read_metrics():
    with open("/proc/meminfo") as memory:
        memory.read()


def log_time():
    sys.stdout.write(f"{time.time():.3f} rank {ME} is alive\n")
    sys.stdout.flush()


def draw_bar():
    sys.stderr.write(f"\r 40%|####      | elapsed {time.monotonic():.1f}")
    sys.stderr.flush()


def deadlock():
    WORLD.recv(source=(ME + 1) % WORLD.size)


def slow_steps():
    for step in range(STEPS):
        if ME == 0:
            time.sleep(0.5)
            print(f"step {step}", flush=True)
    WORLD.Barrier()


def metrics_deadlock():
    if ME == 0:
        every_half_second("metrics", read_metrics)
    deadlock()


def metrics_steps():
    every_half_second("metrics", read_metrics)
    slow_steps()


def bar_deadlock():
    every_half_second("bar", draw_bar)
    deadlock()


def child_monitor_deadlock():
    subprocess.Popen(["sh", "-c", "while echo $((count += 1)) >> usage.log; do sleep 0.5; done"])
    deadlock()


def light_child():
    if ME == 0:
        subprocess.run(["sh", "-c", f"for part in $(seq {STEPS}); do echo got $part; sleep 0.5; done"], check=True)
    WORLD.Barrier()


def logged_empty_queue():
    every_half_second("logger", log_time)
    if ME == 1:
        queue.Queue().get()
    WORLD.Barrier()


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def light_workers():
    def work():
        with open(f"results.{ME}", "wb", buffering=0) as results:
            for _ in range(STEPS):
                results.write(b"converged\n")
                time.sleep(0.5)

    in_a_thread(work)
    WORLD.Barrier()


def worker_deadlock():
    in_a_thread(deadlock)


def thread_writes_checkpoint():
    def save():
        with open("checkpoint", "wb", buffering=0) as checkpoint:
            for _ in range(5 * STEPS):
                checkpoint.write(bytes(1 << 18))
                checkpoint.seek(0)
                time.sleep(0.1)
        for rank in range(WORLD.size):
            WORLD.send("saved", dest=rank)

    if ME == 0:
        threading.Thread(target=save).start()
    WORLD.recv(source=0)


def negotiates_for_ever():
    def negotiate():
        while len(set(WORLD.allgather(ME))) > 1:
            log_time()
            time.sleep(0.1)

    in_a_thread(negotiate)


def awaits_file():
    while ME == 0 and not os.path.exists("input.nc"):
        open("waiting", "w").close()
        time.sleep(0.3)
    WORLD.Barrier()


def repeats_itself():
    while not os.path.exists("input.nc"):
        open("waiting", "w").close()
        print("still waiting for the others to join", flush=True)
        time.sleep(0.2)


def workers_never_told():
    if ME != 0:
        WORLD.recv(source=0)


def nap_and_poll():
    while not WORLD.Iprobe():
        time.sleep(0.2)


def workers_raise():
    if ME != 0:
        raise ZeroDivisionError("no cells")
    nap_and_poll()


def logged_polls():
    every_half_second("logger", log_time)
    nap_and_poll()


def pool_of_threads():
    def task(number):
        time.sleep(0.5)
        with open(f"result.{number}", "w") as result:
            result.write("converged\n")

    if ME == 0:
        list(ThreadPoolExecutor(1).map(task, range(STEPS)))
    WORLD.Barrier()


def needs_licence():
    if not os.path.exists("licence"):
        raise ConnectionError("the licence server does not answer")


def unread_pipe():
    if ME == 0:
        child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
        child.wait()
    WORLD.Barrier()


globals()[sys.argv[1].replace("-", "_")]()
