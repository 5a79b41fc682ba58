"""A process that holds one library, and checks and times its variants when `compare.py` asks.

Libraries get a process each, since their flags and thread pools are global. Requests and replies
are lines of JSON.
"""

import gc
import importlib
import json
import os
import statistics
import sys
import time
from typing import Any

from reference import Reference
from specialists.problems import PROBLEMS
from suites import CASES
from variants import Options, Variant


def prepare(library: str, name: str, options: Options) -> tuple[list[Variant], float]:
    """The library's variants of a workload, and how far their results may be from the reference."""
    if options.kind == "model":
        from models import tasks, variants

        task = tasks.make_task(name)
        return list((variants.with_hop if library == "hop" else variants.in_eager_mode)(task)), task.tolerance
    if options.kind == "recurrence":
        case = CASES[name]
        tolerance = (1e-2 if options.tf32 else 1e-3) if case.dtype == "float32" else 1e-9
        return list(importlib.import_module(f"with_{library}").variants(case, options)), tolerance
    problem = PROBLEMS[name]
    calls = importlib.import_module(f"specialists.with_{library}").variants(name, *problem.inputs())
    return [Variant(label, problem.mode, call) for label, call in calls], problem.tolerance


def seconds_of(variant: Variant) -> float:
    start = time.perf_counter()
    variant.call()
    return time.perf_counter() - start


def warm_up(variant: Variant, tolerance: float, options: Options) -> dict[str, Any]:
    reply: dict[str, Any] = {"name": variant.name, "mode": variant.mode}
    try:
        reply["first_seconds"] = seconds_of(variant)
        reply["compile_seconds"] = max(0, reply["first_seconds"] - seconds_of(variant))
        results = (variant.checked or variant.call)()
    except Exception as error:  # A peer's refusal is a result.
        return reply | {"refusal": (str(error).strip() or type(error).__name__).splitlines()[0][:120]}
    reference = Reference(options.reference, variant.mode)
    if not reference.path.exists():
        reference.save(results)
    return reply | variant.facts | {"mismatch": reference.find_mismatch(results, tolerance)}


def median_seconds(variant: Variant, duration: float) -> float:
    """The first call refills the caches, and counts only if it is the only one."""
    first = seconds_of(variant)
    count = min(2000, int(duration / first))
    return statistics.median(seconds_of(variant) for _ in range(count)) if count else first


def wait_until_idle() -> None:
    """A library's threads spin for a while after a call, which must not fall into another's turn."""
    interval, deadline = 0.01, time.monotonic() + 2
    while time.monotonic() < deadline:
        used = time.process_time()
        time.sleep(interval)
        if time.process_time() - used < interval / 10:
            return
    print(f"\nwarning: the threads of {sys.argv[1]} are still busy, and will slow the next turn", file=sys.stderr)


def main(library: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    variants: list[Variant] = []
    for line in sys.stdin:
        request = json.loads(line)
        reply: Any
        if "case" in request:
            variants.clear()
            gc.collect()
            options = Options(**request["options"])
            variants, tolerance = prepare(library, request["case"], options)
            reply = [warm_up(variant, tolerance, options) for variant in variants]
        else:
            reply = median_seconds(variants[request["variant"]], request["duration"])
        wait_until_idle()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
