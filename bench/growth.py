"""Measures how time and workspace grow at ten times the length, with both lengths beyond the cache."""

import statistics
import time

import numpy as np

from suites import CASES
from with_hop import programs, trace_for

#: How many times the shorter run repeats each workload's inputs.
REPEATS = {"rnn": 8, "gru": 8, "ssm": 2}
ROUNDS = 5


class Call:
    def __init__(self, name: str, mode: str, repeats: int) -> None:
        forward, training, leaves = programs(CASES[name])
        self.arguments = [*leaves[:-1], np.concatenate([leaves[-1]] * repeats)]
        self.executable = trace_for(forward, self.arguments).compile()
        if mode == "training":
            self.arguments.insert(0, np.asarray(self.executable(*self.arguments)[0]))
            self.executable = trace_for(training, self.arguments).compile()
        self.executable(*self.arguments)

    def seconds(self, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            self.executable(*self.arguments)
        return (time.perf_counter() - start) / count


def main() -> None:
    print("| workload | mode | shorter length | time | workspace |\n|---|---|--:|--:|--:|")
    for name, repeats in REPEATS.items():
        for mode in "forward", "training":
            short, long = Call(name, mode, repeats), Call(name, mode, 10 * repeats)
            # Turns of equal length see the same drift in the machine's speed.
            slower = statistics.median(long.seconds(1) / short.seconds(10) for _ in range(ROUNDS))
            larger = long.executable.workspace_bytes() / short.executable.workspace_bytes()
            print(f"| {name} | {mode} | {len(short.arguments[-1])} | {slower:.1f}x | {larger:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
