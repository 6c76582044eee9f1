"""A small PyTorch training with a bug: rank 1 has one batch more than the others."""

import torch
import torch.distributed as dist


def train(model: torch.nn.Module, batches: int) -> None:
    for _ in range(batches):
        loss = model(torch.ones(8, 4)).sum()
        loss.backward()


def main() -> None:
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    train(model, batches=4 if dist.get_rank() == 1 else 3)
    dist.barrier()
    dist.destroy_process_group()


main()
