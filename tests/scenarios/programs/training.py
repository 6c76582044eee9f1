"""training.py SHAPE [SECONDS]: data-parallel training with PyTorch and gloo. Rank 1 has the fault, if any."""
import logging
import os
import sys
import threading
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

SHAPE = sys.argv[1]
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 8
BATCH = 16


class Samples(Dataset):
    def __init__(self, batches, stuck_at=None):
        self.batches, self.stuck_at = batches, stuck_at

    def __len__(self):
        return self.batches * BATCH

    def __getitem__(self, index):
        if index == self.stuck_at:
            threading.Event().wait()  # the sample that never loads
        time.sleep(0.005)  # as if it came from a disk
        return torch.randn(64), torch.randn(1)


def loader(batches, stuck_at=None):
    return DataLoader(Samples(batches, stuck_at), BATCH, num_workers=1, multiprocessing_context="fork")


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    for inputs, targets in batches:  # waits for data
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()  # waits for gradients
        optimizer.step()


def all_agree(wish):
    vote = torch.tensor([int(wish)])
    dist.all_reduce(vote, dist.ReduceOp.MIN)  # waits for votes
    return bool(vote)


def repeat(step):
    end = time.monotonic() + SECONDS
    while all_agree(time.monotonic() < end):
        step()


def log_for_ever():
    while True:
        logging.warning("load average %s at %.1f", os.getloadavg()[0], time.time())
        time.sleep(1)


def epochs(model, me):
    threading.Thread(target=log_for_ever, daemon=True).start()
    repeat(lambda: train(model, tqdm(loader(50), disable=me != 0)))


def silent_steps(model, me):
    repeat(lambda: train(model, [(torch.randn(BATCH, 64), torch.randn(BATCH, 1))]))


def sleep_and_meet(model, me):
    repeat(lambda: time.sleep(0.7))


def one_evaluates(model, me):
    end = time.monotonic() + SECONDS
    while me == 1 and time.monotonic() < end:
        torch.randn(200, 200).inverse()
    dist.barrier()


def fails_once(model, me):
    """The second generation waits for longer than --after-error before it does anything."""
    if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0" and me == 1:
        raise ValueError("the loss is not a number")
    if os.environ["TORCHELASTIC_RESTART_COUNT"] == "1":
        time.sleep(SECONDS)
    dist.barrier()


def stuck_loader(model, me):
    train(model, loader(10, stuck_at=5 * BATCH if me == 1 else None))


def skipped_collective(model, me):
    train(model, loader(3))
    if me != 1:
        all_agree(True)
    dist.barrier()  # comes too early


def uneven_batches(model, me):
    train(model, loader(6 if me == 1 else 5))
    dist.barrier()  # after the last batch


def exception(model, me):
    uploader = threading.Thread(target=threading.Event().wait)
    uploader.start()
    try:
        train(model, [(torch.randn(BATCH, 64), torch.randn(BATCH, 1))] * 3)
        if me == 1:
            raise ValueError("the loss is not a number")
        all_agree(True)
    except ValueError:
        logging.exception("training failed")
        uploader.join()  # nobody has told it to end


def polls(model, me):
    if me == 1:
        threading.Event().wait()
    work = dist.all_reduce(torch.ones(1), async_op=True)
    while not work.is_completed():  # polls
        pass


if __name__ == "__main__":
    torch.set_num_threads(1)
    generation = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store, rank, size = next(dist.rendezvous("env://"))
    dist.init_process_group("gloo", store=dist.PrefixStore(generation, store), rank=rank, world_size=size)
    network = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
    globals()[SHAPE.replace("-", "_")](DistributedDataParallel(network), rank)
    dist.destroy_process_group()
