"""Times recurrences in Hop, JAX and PyTorch, in turns, and compares Hop with the fastest peer on each."""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from peak import cpu_peak, cuda_peak
from report import Row, chart, table
from suites import CASES, SUITES
from variants import MODES, Options

# Each makes XLA keep a whole loop off its op-by-op runtime.
TUNED_XLA_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
    " --xla_gpu_enable_command_buffer=FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,CONDITIONAL,WHILE"
)
#: A peer that takes this many times as long as the fastest is not timed again.
HOPELESS = 3


class Worker:
    """A framework's process. It is stopped between requests, so that its threads cannot spin in another's turn."""

    def __init__(self, framework: str, **environment: str) -> None:
        self.framework = framework
        inherited = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("worker.py"), framework],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**inherited, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **environment},
        )

    def ask(self, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            raise SystemExit(f"\nerror: the {self.framework} process failed; its message is above")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(reply)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Entrant:
    worker: Worker
    number: int
    facts: dict[str, Any]
    turns: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.turns)


def race(entrants: list[Entrant], rounds: int, duration: float) -> None:
    for _ in range(rounds):
        best = min((min(e.turns) for e in entrants if e.turns and e.facts["name"] != "hop"), default=float("inf"))
        for entrant in entrants:
            if len(entrant.turns) < 2 or entrant.facts["name"] == "hop" or min(entrant.turns) < HOPELESS * best:
                entrant.turns.append(entrant.worker.ask(variant=entrant.number, duration=duration))


def measure(name: str, workers: list[Worker], options: Options, peak: float, args: argparse.Namespace) -> Iterator[Row]:
    entrants = []
    for worker in workers:
        for number, facts in enumerate(worker.ask(case=name, options=asdict(options))):
            if "refusal" not in facts:
                entrants.append(Entrant(worker, number, facts))
            elif facts["name"] == "hop":
                raise SystemExit(f"\nerror: Hop fails on {name}: {facts['refusal']}")
            elif args.verbose:
                print(f"\n  {facts['name']} refuses {facts['mode']}: {facts['refusal']}", end="", file=sys.stderr)
    for mode in MODES:
        *peers, hop = [entrant for entrant in entrants if entrant.facts["mode"] == mode]
        race([hop] if args.hop_only else [hop, *peers], args.rounds, args.turn)
        peer = None if args.hop_only else min(peers, key=lambda entrant: entrant.seconds)
        for entrant in peers if args.verbose and peer else []:
            print(f"\n  {mode} {entrant.facts['name']}: {entrant.seconds * 1e3:.3f} ms", end="", file=sys.stderr)
        case = CASES[name]
        # Training makes each product three times; an f64 operation takes the room of two.
        flops = (case.workload.flops or 0) * (3 if mode == "training" else 1) * (2 if case.dtype == "float64" else 1)
        yield Row(
            name,
            mode,
            hop.seconds,
            hop.facts["compile_seconds"],
            hop.facts["workspace_bytes"],
            flops / hop.seconds / peak or None,
            peer.facts["name"] if peer else None,
            peer.seconds if peer else None,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default="main")
    parser.add_argument("--only", metavar="A,B", help="these workloads, of any suite")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-tf32", action="store_true", help="on a GPU, keep every framework to plain f32")
    parser.add_argument("--rounds", type=int, default=7, help="the turns that each variant gets")
    parser.add_argument("--turn", type=float, default=0.1, metavar="SECONDS", help="the length of a turn")
    parser.add_argument("--no-inductor", action="store_true", help="leave out torch.compile, which takes minutes")
    parser.add_argument("--hop-only", action="store_true", help="check and time Hop, but no peer")
    parser.add_argument("--chart", type=Path, default=Path("build", "benchmark.svg"), help="where to write the chart")
    parser.add_argument("--verbose", action="store_true", help="show every variant's time or refusal")
    args = parser.parse_args()
    args.names = args.only.split(",") if args.only else list(SUITES[args.suite])
    if unknown := [name for name in args.names if name not in CASES]:
        parser.error(f"unknown workload {unknown[0]}; expected one of {', '.join(CASES)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def main() -> None:
    args = parse_arguments()
    peak = cpu_peak() if args.device == "cpu" else cuda_peak()
    rows: list[Row] = []
    with contextlib.ExitStack() as stack:
        reference = Path(stack.enter_context(tempfile.TemporaryDirectory()), "reference.npz")
        tf32 = args.device == "cuda" and not args.no_tf32
        options = Options(args.device, not (args.no_inductor or args.hop_only), str(reference), tf32)
        # PyTorch goes first, since it makes the reference, and Hop last.
        jax = [] if args.hop_only else [Worker("jax"), Worker("jax", XLA_FLAGS=TUNED_XLA_FLAGS)]
        workers = [Worker("torch"), *jax, Worker("hop")]
        for worker in workers:
            stack.callback(worker.close)
        for number, name in enumerate(args.names, 1):
            print(f"[{number}/{len(args.names)}] {name}", end="", file=sys.stderr, flush=True)
            start = time.perf_counter()
            rows += measure(name, workers, options, peak, args)
            print(f" ({time.perf_counter() - start:.0f} s)", file=sys.stderr)

    gpu = f"one GPU, {'with' if tf32 else 'without'} TF32"
    place = f"{len(os.sched_getaffinity(0))} CPU cores" if args.device == "cpu" else gpu
    print(f"{table(rows)}\n\nOn {place}, with a measured peak of {peak / 1e9:.0f} GFLOP/s in f32.")
    if not args.hop_only:
        args.chart.parent.mkdir(parents=True, exist_ok=True)
        args.chart.write_text(chart(rows, f"How many times as fast Hop is as the fastest peer, on {place}"))
        print(f"The chart is {args.chart}.")


if __name__ == "__main__":
    main()
