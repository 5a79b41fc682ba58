"""A task in eager PyTorch, and through Hop's backend."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from models.tasks import Task
from variants import Variant


def make_variant(name: str, task: Task, model: Any) -> Variant:
    def checked() -> list[torch.Tensor]:
        torch.manual_seed(1)
        model.train(not task.draws_in_loop)
        results = task.run(model)
        model.train()
        return results

    return Variant(name, task.mode, partial(task.run, model), checked=checked)


def in_eager_mode(task: Task) -> Iterator[Variant]:
    """In eager mode the scan form is a loop over `unbind`, whose gradient is cheaper than that of `xs[t]`."""
    labels = {"scan": "unbind", "stock": "nn.LSTM"}
    yield make_variant("eager", task, task.model)
    for form, model in task.forms.items():
        yield make_variant(labels[form], task, model)


def with_hop(task: Task) -> Iterator[Variant]:
    torch.compiler.reset()
    for name, model in ("hop", task.model), ("hop+scan", task.forms.get("scan")):
        if model is not None:
            yield make_variant(name, task, torch.compile(model, backend="hop", fullgraph=task.fullgraph))
