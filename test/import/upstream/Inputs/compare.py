"""Calls each function of a file with hopc, and with upstream's own lowering and runner.

    compare.py LLVM_LIBRARY_DIR PROGRAM SCRATCH [TARGET...]

Arguments are tensors of f32, or of small i32 that are not negative. Each `?` is 3. Results are tensors of f32.
"""

import math
import random
import re
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[3] / "tools" / "hopc" / "Inputs"))
import npy

TENSOR = re.compile(r"tensor<[^>]*>")
LOWERING = """--convert-elementwise-to-linalg --empty-tensor-to-alloc-tensor
    --one-shot-bufferize=bufferize-function-boundaries=1,allow-return-allocs-from-loops=1,copy-before-write=1
    --memref-expand --convert-linalg-to-loops --scf-forall-to-for --expand-strided-metadata --lower-affine
    --arith-expand --convert-scf-to-cf --convert-math-to-llvm --convert-math-to-libm --convert-to-llvm
    --reconcile-unrealized-casts"""


def run(*command: str | Path, given: str | None = None) -> str:
    return subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE, text=True).stdout


def make_argument(path: Path, name: str, kind: str) -> str:
    """Writes random elements to `path`, and gives code that makes `name` of the same."""
    static = kind.replace("?", "3")
    shape = [int(extent) for extent in static.removeprefix("tensor<").split("x")[:-1]]
    rng, is_float = random.Random(name), "f32" in kind
    values = [rng.randint(-32, 32) / 16 if is_float else rng.randint(0, 2) for _ in range(math.prod(shape))]
    npy.write(path, "<f4" if is_float else "<i4", shape, values)
    elements = path.read_bytes()[-4 * len(values) :].hex()
    return f"""{name}_static = arith.constant dense<"0x{elements}"> : {static}
        {name} = tensor.cast {name}_static : {static} to {kind}
    """


def main(libraries: str, program: str, scratch: str, *targets: str) -> None:
    folder = Path(scratch)
    folder.mkdir(parents=True, exist_ok=True)
    source = Path(program).read_text()
    arguments: dict[str, str] = {}
    results: dict[str, str] = {}
    calls = ""
    for function, takes, gives in re.findall(
        r"^func.func @(\w+)\((.*?)\)\s*->(.*?)\{", source, re.MULTILINE | re.DOTALL
    ):
        ins = {f"%{function}_in{i}": kind for i, kind in enumerate(TENSOR.findall(takes))}
        outs = {f"%{function}_{i}": kind for i, kind in enumerate(TENSOR.findall(gives))}
        calls += f"{', '.join(outs)} = call @{function}({', '.join(ins)}) : ({', '.join(ins.values())}) -> {gives}\n"
        arguments |= ins
        results |= outs

    files = [folder / f"{name[1:]}.npy" for name in arguments]
    driver = "".join(map(make_argument, files, arguments, arguments.values())) + calls
    for name, kind in results.items():
        buffer = kind.replace("tensor", "memref")
        driver += f"""{name}_buffer = bufferization.to_buffer {name} read_only : {kind} to {buffer}
            {name}_any = memref.cast {name}_buffer : {buffer} to memref<*xf32>
            call @printMemrefF32({name}_any) : (memref<*xf32>) -> ()
        """
    driver = f"func.func private @printMemrefF32(memref<*xf32>)\nfunc.func @driver() {{\n{driver} return }}"
    lowered = run("mlir-opt", *(flag.replace(",", " ") for flag in LOWERING.split()), given=source + driver)
    support = f"--shared-libs={libraries}/libmlir_runner_utils.so,{libraries}/libmlir_c_runner_utils.so"
    printed = run("mlir-runner", "-e", "driver", "--entry-point-result=void", support, given=lowered)
    wants = [
        [float(number) for number in re.findall(r"[^\s,\[\]]+", part.split("data =")[1])]
        for part in printed.split("Unranked Memref")[1:]
    ]

    types = ", ".join(results.values())
    entry = f"func.func @main({', '.join(f'{name}: {kind}' for name, kind in arguments.items())}) -> ({types})"
    (folder / "all.mlir").write_text(f"{source}{entry} {{\n{calls} return {', '.join(results)} : {types} }}")
    wrong = []
    for target in targets or ["interp"]:
        run("hopc", "run", folder / "all.mlir", *files, "--target", target, "-o", folder)
        for number, (name, want) in enumerate(zip(results, wants, strict=True)):
            got = npy.read(folder / f"result{number}.npy")[1]
            if len(got) != len(want) or not all(
                math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-4) or (math.isnan(a) and math.isnan(b))
                for a, b in zip(got, want, strict=True)
            ):
                wrong.append(f"{name} on {target} is {got}, not {want}")
    sys.exit("\n".join(wrong) or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
