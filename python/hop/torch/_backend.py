"""The backend that Dynamo calls: passes over its graph, and then the partition."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import fx

from ._errors import UnsupportedError
from ._graph.autocast import mark_autocast, restore_autocast
from ._graph.tidy import tidy_sizes
from ._partition import check_loop, partition
from ._passes.checkpoints import compile_checkpoints
from ._passes.detached import rewrite_detached_writes
from ._passes.hooks import place_hooks
from ._passes.in_place import make_writes_functional
from ._passes.large_views import leave_large_views
from ._passes.layers import scan_stock_layers
from ._passes.loops import roll_loops
from ._passes.statistics import spell_out_running_statistics
from ._passes.transforms import outline_transforms
from ._passes.writes import carry_writes
from ._runtime import Place


def _check_rolled(body: fx.GraphModule, scan: list[fx.Node]) -> None:
    scan_stock_layers(body)
    check_loop(body, scan)


def _compile(module: fx.GraphModule, place: Place) -> Callable[..., Any]:
    compile_checkpoints(module, lambda body: _compile(body, place))
    leave_large_views(module)
    partitioned = partition(module, place)
    restore_autocast(partitioned)
    return partitioned.forward


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(f, backend="hop")` calls. See docs/pytorch.md for `options`."""
    if mode is not None:
        raise UnsupportedError(f"the hop backend has no modes, but got mode={mode!r}; leave that out")
    place = Place.of(module.graph, options or {})
    mark_autocast(module)
    tidy_sizes(module)
    outline_transforms(module)
    rewrite_detached_writes(module)
    place_hooks(module)
    carry_writes(module)
    spell_out_running_statistics(module)
    make_writes_functional(module)
    roll_loops(module, _check_rolled)
    # After the rolling, a layer that a Python loop calls is rewritten once, and not for each step.
    scan_stock_layers(module)
    return _compile(module, place)
