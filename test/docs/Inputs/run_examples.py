"""Runs the examples in a Markdown page.

    run_examples.py COMPILER_AND_FLAGS PAGE SCRATCH

A `cpp` block is a whole program or, without `main`, the body of one. A `text` block straight after it
is what it prints. In a `console` block, each `$ ` line is a command that runs at the root of the
repository, above what it prints; `...` there stands for any text. A block whose language is followed by
a name is a file. On a page that has files, the commands run in a fresh directory that holds them.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BLOCK = re.compile(r"^```(cpp|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
PRELUDE = "#include <hop/hop.h>\n#include <iostream>\n#include <thread>\nusing namespace hop;\n"
FILE = re.compile(r"^```\w+ (\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def expect(what: str, result: subprocess.CompletedProcess[str], want: str) -> None:
    pattern = ".*".join(map(re.escape, want.split("...")))
    if not re.fullmatch(pattern, result.stdout, re.DOTALL):
        sys.exit(f"{what}\nprints:\n{result.stdout}\nbut the page says:\n{want}")


def build(source: str, program: Path, compiler: list[str]) -> None:
    path = program.with_suffix(".cpp")
    path.write_text(source)
    subprocess.run([compiler[0], path, "-o", program, *compiler[1:]], check=True)


def check_cpp(blocks: list[tuple[str, str]], scratch: Path, compiler: list[str]) -> None:
    # The bodies share a program, which runs the one that its argument names.
    bodies = "".join(
        f"if (std::stoi(argv[1]) == {number}) {{\n{code}}}\n"
        for number, (code, _) in enumerate(blocks)
        if "int main" not in code
    )
    if bodies:
        build(f"{PRELUDE}int main(int, char **argv) {{\n{bodies}}}\n", scratch / "bodies", compiler)
    for number, (code, output) in enumerate(blocks):
        program = scratch / ("whole" if "int main" in code else "bodies")
        if "int main" in code:
            build(code, program, compiler)
        expect(
            code,
            subprocess.run([program, str(number)], check=True, stdout=subprocess.PIPE, text=True),
            output,
        )


def check_console(block: str, directory: Path) -> None:
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, output = entry.partition("\n")
        result = subprocess.run(
            command,
            shell=True,
            check=False,
            cwd=directory,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        expect(command, result, output)


def main(compiler: str, page: str, scratch: str) -> None:
    text = (ROOT / page).read_text()
    blocks, files = BLOCK.findall(text), FILE.findall(text)
    if not blocks:
        sys.exit(f"{page} has no examples")
    shutil.rmtree(scratch, ignore_errors=True)
    Path(scratch).mkdir(parents=True)
    for name, contents in files:
        Path(scratch, name).write_text(contents)
    check_cpp([(code, output) for kind, code, output in blocks if kind == "cpp"], Path(scratch), compiler.split())
    for kind, code, _ in blocks:
        if kind == "console":
            check_console(code, Path(scratch) if files else ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
