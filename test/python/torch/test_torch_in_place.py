"""In-place ops outside a loop or a branch."""

import pytest
import torch
from torch.nn import functional
from torch_checks import assert_same, compile_hop, compiled_programs, leaf

from hop.torch import FallbackWarning


def views_see_later_writes(x):
    y = x * 2
    row, columns = y[1], [y.t().narrow(0, 0, 2), y.t()[2:]]
    y += 1
    columns[1].sub_(x[:, 0])
    y.view(-1)[::3] = 5
    return row * columns[0].sum(), y


def writes_through_several_views(x):
    y = x.clone()
    y.transpose(0, 1).unsqueeze(0)[0, 1:].copy_(x[:, 0])
    y[0].diag_embed().add_(1)  # no view
    y.diagonal().add_(x[1, :3])
    y[:, 2] += y[:, 1] * 2
    return y


def spelled_by_an_argument(x):
    y = x - 0.1
    z = functional.leaky_relu(y, 0.2, True)
    return functional.relu(x * 3, inplace=True) + y + z


def writes_by_data(x):
    y = x * 1
    y[x > 0] = 0
    y[torch.tensor([2, 0]), 1] = x[:2, 0]
    return y.index_add_(0, torch.tensor([0, 0, 1]), x)


def only_looks_in_place(x):
    y = x[:, :3] * 1
    y[0] = 1
    y @= x[:, 1:]
    total = y.detach().sum()
    total[True] = 0
    return y + total


def keeps_its_dtype(x):
    y = torch.zeros(3, 4, dtype=torch.float32)
    y += x.detach()
    counts = torch.zeros(4, dtype=torch.int64)
    counts[0] = 2.5
    return y, counts + 1


@pytest.mark.parametrize(
    "f",
    [
        views_see_later_writes,
        writes_through_several_views,
        spelled_by_an_argument,
        writes_by_data,
        only_looks_in_place,
        keeps_its_dtype,
    ],
)
def test_they_run_in_one_program(f):
    x = leaf(3, 4)
    with compiled_programs() as programs, torch.no_grad():
        compile_hop(f, options={"target": "interp"})(x)
    assert len(programs) == 1
    assert_same(compile_hop(f, options={"target": "interp"})(x), f(x), x)


def test_returned_views_still_share_memory():
    def f(x):
        y = x * 2
        row = y[1]
        y[0] = 1
        return y, row, y.add_(1)

    y, row, same = compile_hop(f)(torch.ones(2, 3))
    assert y.tolist() == [[2] * 3, [3] * 3] and row.data_ptr() == y[1].data_ptr() and same.data_ptr() == y.data_ptr()


def unseen_by_autograd(x, state):
    y = x * 2
    with torch.no_grad():
        y.clamp_(-1, 1)
    return y + 1


def through_data(x, state):
    y = x * 2
    y.data.mul_(3)
    return y + 1


def changes_an_argument(x, state):
    y = (x + state).exp()
    state.add_(1)
    return y * state


def by_a_view_whose_index_changes(x, state):
    y, i = x * 2, torch.tensor(0)
    first = y[i]
    i += 1
    y.add_(1)
    return first + y[i]


@pytest.mark.parametrize("f", [unseen_by_autograd, through_data, changes_an_argument, by_a_view_whose_index_changes])
def test_other_writes_run_in_pytorch(f):
    x, got_state, want_state = leaf(3), torch.ones(3), torch.ones(3)
    with pytest.warns(FallbackWarning, match="in place"):
        got = compile_hop(f, options={"target": "interp"})(x, got_state)
    assert_same((got, got_state), (f(x, want_state), want_state), x)
