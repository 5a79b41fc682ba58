"""Recurrences that are linear in their state."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.loops import scan


class Mamba(nn.Module):
    """A selective state-space block. The batch is the first axis."""

    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        channels, rank = 2 * width, max(1, width // 16)
        self.widen, self.narrow = nn.Linear(width, 2 * channels), nn.Linear(channels, width)
        self.blur = nn.Conv1d(channels, channels, 4, padding=3, groups=channels)
        self.parts = [rank, modes, modes]
        self.select, self.pace = nn.Linear(channels, sum(self.parts), bias=False), nn.Linear(rank, channels)
        self.log_rates = nn.Parameter(torch.linspace(1, modes, modes).log().expand(channels, -1).clone())
        self.bypass = nn.Parameter(torch.ones(channels))

    def forward(self, xs: Tensor) -> Any:
        signal, gate = self.widen(xs).chunk(2, dim=2)
        signal = functional.silu(self.blur(signal.mT)[:, :, : xs.shape[1]].mT)
        pace, write, read = self.select(signal).split(self.parts, dim=2)
        intervals = functional.softplus(self.pace(pace))
        decays = torch.exp(-intervals[..., None] * self.log_rates.exp())
        pushes = (intervals * signal)[..., None] * write[:, :, None]
        return self.narrow((self.evolve(decays, pushes, read) + self.bypass * signal) * functional.silu(gate))

    def advance(self, state: Tensor, decay: Tensor, push: Tensor, read: Tensor) -> tuple[Tensor, Tensor]:
        state = decay * state + push
        return state, torch.einsum("bcm,bm->bc", state, read)

    def evolve(self, *sequences: Tensor) -> Tensor:
        by_time = [sequence.transpose(0, 1) for sequence in sequences]
        return scan(self.advance, by_time[0].new_zeros(by_time[0].shape[1:]), *by_time)[1].transpose(0, 1)


class MambaInPython(Mamba):
    def evolve(self, *sequences: Tensor) -> Tensor:
        decays, pushes, reads = sequences
        state, outputs = torch.zeros_like(decays[:, 0]), []
        for t in range(decays.shape[1]):
            state, output = self.advance(state, decays[:, t], pushes[:, t], reads[:, t])
            outputs.append(output)
        return torch.stack(outputs, dim=1)


class Rwkv(nn.Module):
    """The time mixing of RWKV-4: a weighted mean of past values, whose weights are scaled by the largest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.blend, self.log_decay, self.boost = (nn.Parameter(torch.rand(width)) for _ in range(3))
        self.project = nn.Linear(width, 3 * width, bias=False)

    def forward(self, xs: Tensor) -> Any:
        def include(total: Tensor, mass: Tensor, scale: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
            peak = torch.maximum(scale, key)
            past, present = (scale - peak).exp(), (key - peak).exp()
            return past * total + present * value, past * mass + present, peak

        def step(state: tuple[Tensor, ...], key: Tensor, value: Tensor) -> tuple[Any, Tensor]:
            total, mass, scale = state
            boosted = include(total, mass, scale, key + self.boost, value)
            return include(total, mass, scale - decay, key, value), boosted[0] / boosted[1]

        delayed = torch.cat([torch.zeros_like(xs[:1]), xs[:-1]])
        gates, keys, values = self.project(torch.lerp(delayed, xs, self.blend)).chunk(3, dim=2)
        decay = self.log_decay.exp()
        start = torch.zeros_like(xs[0]), torch.zeros_like(xs[0]), torch.full_like(xs[0], -1e30)
        return gates.sigmoid() * scan(step, start, keys, values)[1]


class MinGru(nn.Module):
    """Its parallel form, in logarithms. The batch is the first axis."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 2 * width)

    def forward(self, xs: Tensor) -> Any:
        update, candidate = self.project(xs).chunk(2, dim=2)
        log_candidate = torch.where(candidate < 0, -functional.softplus(-candidate), torch.log(candidate.relu() + 0.5))
        log_written = log_candidate - functional.softplus(-update)
        log_survival = torch.cumsum(-functional.softplus(update), dim=1)
        return (torch.logcumsumexp(log_written - log_survival, dim=1) + log_survival).exp()


class Lru(nn.Module):
    """A linear recurrent unit, whose state is complex."""

    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        self.log_damping, self.log_angle = nn.Parameter(torch.rand(modes) * -4), nn.Parameter(torch.rand(modes) * -3)
        self.write = nn.Parameter(torch.randn(2, width, modes) / width**0.5)
        self.read = nn.Parameter(torch.randn(2, modes, width) / modes**0.5)

    def forward(self, xs: Tensor) -> Tensor:
        poles = torch.complex(-self.log_damping.exp(), self.log_angle.exp()).exp()
        write = torch.complex(self.write[0], self.write[1]) * (1 - poles.abs().square()).sqrt()
        read = torch.complex(self.read[0], self.read[1])

        def step(state: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
            state = poles * state + x.to(state.dtype) @ write
            return state, (state @ read).real

        return scan(step, poles.new_zeros(xs.shape[1], len(poles)), xs)[1]
