"""Two processes under DistributedDataParallel reach the weights that one process does."""

import datetime
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch._higher_order_ops import scan
from torch_checks import PLAIN, compiled_programs

import hop.torch

PROCESSES = 2


class Model(nn.Module):
    def __init__(self, scan: Any) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.scan = scan
        self.cell, self.head = nn.Linear(4, 4), nn.Linear(4, 2**15 + 1)
        self.layer = nn.GRU(4, 4)

    def forward(self, xs: Tensor) -> Tensor:
        def step(h: Tensor, x: Tensor) -> Any:
            h = torch.tanh(self.cell(h) + x)
            return h, h.clone()

        states, _ = self.layer(self.scan(step, torch.zeros_like(xs[0]), xs)[1])
        return self.head(states).square().mean()


def train(model: Any, rows: slice) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for xs in torch.randn(3, 3, 4, 4, generator=torch.Generator().manual_seed(1)):
        optimizer.zero_grad()
        model(xs[:, rows].contiguous()).backward()
        optimizer.step()


def work(rank: int, directory: Path) -> None:
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    meeting, timeout = (directory / "store").as_uri(), datetime.timedelta(seconds=300)
    dist.init_process_group("gloo", init_method=meeting, rank=rank, world_size=PROCESSES, timeout=timeout)
    model = Model(scan)
    # The head fills a bucket, so Dynamo also cuts the graph before the backend sees it.
    wrapped = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
    with compiled_programs() as programs:
        train(torch.compile(wrapped, backend=hop.torch.backend), slice(rank, None, PROCESSES))
    assert any(program.count("hop.scan") == 2 and "hop.sigmoid" in program for program in programs)
    torch.save(model.state_dict(), directory / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_processes_match_one(tmp_path: Path) -> None:
    loopback = next(name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback}
    command = [sys.executable, __file__, str(tmp_path)]
    workers = [subprocess.Popen([*command, str(rank)], env=environment) for rank in range(PROCESSES)]
    try:
        assert [worker.wait(timeout=600) for worker in workers] == [0] * PROCESSES
    finally:
        for worker in workers:
            worker.kill()

    alone = Model(PLAIN.scan)
    train(alone, slice(None))
    assert not torch.equal(alone.cell.weight, Model(PLAIN.scan).cell.weight)
    for rank in range(PROCESSES):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone.state_dict(), rtol=0, atol=1e-12)


if __name__ == "__main__":
    work(int(sys.argv[2]), Path(sys.argv[1]))
