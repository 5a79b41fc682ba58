"""Runs clang-tidy in parallel, skipping each file that has passed in the same form before.

    tidy.py BUILD FILE...

BUILD is a finished Ninja build. A file's form is its command, the checks, and the content of all
that it includes.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hop" / "tidy"
PLUGIN_SOURCE = Path(__file__).resolve().with_name("TidyScope.cpp")
PLUGIN_FLAGS = ("-std=c++20", "-fPIC", "-isystem", "/usr/lib/llvm-22/include")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_inputs(build: Path) -> dict[str, list[Path]]:
    """The files that the compiler read for each object file, as Ninja recorded them."""
    inputs = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        target, *paths = record.strip().split("\n")
        if target.endswith("(VALID)"):
            inputs[target.split(": #deps")[0]] = [build / path.strip() for path in paths]
    return inputs


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def build_plugin(version: str) -> Path:
    plugin = CACHE / f"{hashlib.sha256(version.encode() + digest_of(PLUGIN_SOURCE)).hexdigest()}.so"
    if not plugin.exists():
        partial = plugin.with_suffix(f".{os.getpid()}")
        subprocess.run(["clang++-22", *PLUGIN_FLAGS, "-shared", PLUGIN_SOURCE, "-o", partial], check=True)
        partial.rename(plugin)
    return plugin


class Tidy:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.version = output_of(CLANG_TIDY, "--version")
        self.plugin = build_plugin(self.version)
        self.inputs = read_inputs(build)
        entries = json.loads((build / "compile_commands.json").read_text())
        self.commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}

    def stamp_for(self, source: Path) -> Path | None:
        """The file that exists once `source` has passed, if its inputs are known."""
        command = self.commands[source]
        inputs = self.inputs.get(command.split(" -o ")[-1].split(" -c ")[0])
        if not inputs:
            return None
        checks = output_of(CLANG_TIDY, "-p", self.build, "--dump-config", source)
        form = hashlib.sha256((self.plugin.name + checks + command).encode())
        for path in inputs:
            form.update(digest_of(path))
        return CACHE / form.hexdigest()

    def check(self, source: Path) -> tuple[str, str]:
        """Gives the verdict and what clang-tidy said."""
        command = [CLANG_TIDY, f"--load={self.plugin}", "-p", str(self.build), "--quiet", str(source)]
        stamp = None
        if source == PLUGIN_SOURCE:
            command += ["--", *PLUGIN_FLAGS]
        elif source in self.commands:
            stamp = self.stamp_for(source)
        else:
            return "FAILED", "It is not part of the build, so it cannot be checked.\n"
        if stamp and stamp.exists():
            return "unchanged", ""
        result = subprocess.run(command, check=False, capture_output=True, text=True)
        if result.returncode != 0:
            return "FAILED", result.stdout + result.stderr
        if stamp:
            stamp.touch()
        return "passed", ""


def main(build: str, *files: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    tidy = Tidy(Path(build).resolve())
    verdicts = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(tidy.check, (Path(file).resolve() for file in files))
        for file, (verdict, report) in zip(files, results, strict=True):
            verdicts.append(verdict)
            if verdict != "unchanged":
                print(f"[{len(verdicts)}/{len(files)}] {file} {verdict}\n{report}", end="", flush=True)
    counts = (f"{verdicts.count(kind)} {kind}" for kind in ("passed", "unchanged", "FAILED"))
    print("clang-tidy:", ", ".join(counts).lower())
    return 1 if "FAILED" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
