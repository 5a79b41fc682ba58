"""Raises random loops, and checks that the interpreter gives the same bits as before.

    random_loops.py SEED COUNT

It writes to the current directory. Many loops leave their bounds, wrap or share a buffer, and so must stay.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tools" / "hopc" / "Inputs"))
import npy

SIZE = 6
Shape = list[int | str]
TABLES: dict[str, Shape] = {"%fixed": [SIZE, SIZE], "%tall": ["?", SIZE], "%wide": [SIZE, "?"]}


def tensor(shape: Shape, element: str = "f32") -> str:
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{element}>"


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.lines: list[str] = []
        self.integer = "i64"

    def emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    @property
    def counter(self) -> str:
        return "index" if self.integer == "index" else tensor([], self.integer)

    def number(self, value: int | str) -> str:
        """A constant, or for "?" the extent that the tables share."""
        if value != "?":
            literal = value if self.integer == "index" else f"dense<{value}>"
            return self.emit(f"arith.constant {literal} : {self.counter}")
        if self.integer == "index":
            return "%extent"
        scalar = self.emit(f"arith.index_cast %extent : index to {self.integer}")
        return self.emit(f"tensor.from_elements {scalar} : {self.counter}")

    def apply(self, op: str, lhs: str, rhs: str) -> str:
        return self.emit(f"arith.{op} {lhs}, {rhs} : {self.counter}")

    def position(self, counters: list[str], extent: int | str) -> tuple[str, str]:
        """A start and its type."""
        rng = self.rng
        value = rng.choice(counters)
        if rng.random() < 0.2:
            value = self.apply("muli", value, self.number(rng.choice([2, 2, 3, -1])))
        if rng.random() < 0.3:
            value = self.apply("subi", self.apply("subi", self.number(extent), value), self.number(1))
        if rng.random() < 0.25:
            value = self.apply("addi", value, self.number(rng.choice([-1, 1, -SIZE])))
        if rng.random() < 0.1:
            value = self.apply(rng.choice(["addi", "minsi", "maxsi"]), value, rng.choice(counters))
        if rng.random() < 0.4:
            is_negative = self.apply("cmpi slt,", value, self.number(0))
            wrapped = self.apply("addi", value, self.number(extent))
            condition = "" if self.integer == "index" else "tensor<i1>, "
            value = self.emit(f"arith.select {is_negative}, {wrapped}, {value} : {condition}{self.counter}")
        if self.integer == "i8":
            return self.emit(f"arith.extsi {value} : tensor<i8> to tensor<i32>"), "tensor<i32>"
        return value, self.counter

    def window(self, shape: Shape, counters: list[str]) -> tuple[str, str, list[int], Shape]:
        """The starts, their types, the dimensions and the shape of a window."""
        dims = self.rng.choice([[0], [0], [1], [0, 1]])
        choices = [counters[-1:], [*counters[:-1], self.number(self.rng.randint(0, 2))]]
        self.rng.shuffle(choices)
        starts = [self.position(choices[dim] if len(dims) == 2 else counters[-1:], shape[dim]) for dim in dims]
        sizes = [self.rng.choice([1, 1, 1, 2]) if dim in dims else extent for dim, extent in enumerate(shape)]
        return ", ".join(start for start, _ in starts), ", ".join(kind for _, kind in starts), dims, sizes

    def mix(self, total: str, value: str, shape: Shape) -> str:
        """Adds `value` to `total` so that the order of the steps matters."""
        part = self.emit(f"hop.reduce sum {value} dims {list(range(len(shape)))} : ({tensor(shape)}) -> tensor<f32>")
        return self.emit(f"arith.subf {part}, {self.emit(f'arith.mulf {total}, %half : tensor<f32>')} : tensor<f32>")

    def step(self, total: str, buffer: str, shape: Shape, counters: list[str]) -> tuple[str, str]:
        rng = self.rng
        table = rng.choice([name for name in TABLES if "?" not in shape or "?" in TABLES[name]])
        source, extents = (buffer, shape) if rng.random() < 0.1 else (table, TABLES[table])
        starts, types, dims, sizes = self.window(extents, counters)
        read = f"hop.dynamic_slice {source}[{starts}] dims {dims} : ({tensor(extents)}, {types}) -> {tensor(sizes)}"
        total = self.mix(total, self.emit(read), sizes)
        if len(counters) == 1 and rng.random() < 0.3:
            return self.loop(total, buffer, shape, counters)
        for _ in range(rng.choice([1, 1, 1, 1, 2])):
            starts, types, dims, sizes = self.window(shape, counters)
            whole, part = tensor(shape), tensor(sizes)
            given, kinds = ("extents(%extent)", ", index") if "?" in sizes else ("", "")
            update = self.emit(f"hop.broadcast {total} dims [] {given} : (tensor<f32>{kinds}) -> {part}")
            if rng.random() < 0.3:
                old = self.emit(f"hop.dynamic_slice {buffer}[{starts}] dims {dims} : ({whole}, {types}) -> {part}")
                update = self.emit(f"arith.addf {old}, {update} : {part}")
            buffer = self.emit(
                f"hop.dynamic_update_slice {buffer}[{starts}], {update} dims {dims}"
                f" : ({whole}, {types}, {part}) -> {whole}"
            )
        return total, buffer

    def loop(self, total: str, buffer: str, shape: Shape, counters: list[str]) -> tuple[str, str]:
        rng = self.rng
        stride = rng.choice([1, 1, 1, 2])
        low = self.number(rng.choice([0, 0, 0, 1]))
        high = self.number("?" if "?" in shape and rng.random() < 0.7 else rng.choice([SIZE, SIZE, 3, 3, 1, 0, 7]))
        if rng.random() < 0.2:
            high = self.apply("subi", high, self.number(1))
        if self.integer == "i8" and rng.random() < 0.2:
            # The counter passes 127, and then takes some hundred more trips.
            first, test, bound, stride = self.number(120), "slt", self.number(127), rng.choice([1, 3, 5, 7])
        elif rng.random() < 0.3:
            first, test, bound = self.apply("subi", high, self.number(1)), rng.choice(["sge", "sgt"]), low
            stride = -stride
        else:
            first, test, bound = low, rng.choice(["slt", "slt", "slt", "sle"]), high
        name = f"%l{len(self.lines)}"
        types = f"({self.counter}, tensor<f32>, {tensor(shape)})"
        self.lines.append(
            f"{name}:3 = hop.while_loop carry({name}i = {first}, {name}t = {total}, {name}b = {buffer})"
            f" : {types} -> {types} {{"
        )
        go = self.apply(f"cmpi {test},", f"{name}i", bound)
        self.lines.append(f"hop.yield {go} : {'i1' if self.integer == 'index' else 'tensor<i1>'} }} do {{")
        total, buffer = self.step(f"{name}t", f"{name}b", shape, [*counters, f"{name}i"])
        counted = self.apply("addi", f"{name}i", self.number(stride))
        self.lines.append(f"hop.yield {counted}, {total}, {buffer} : {types[1:-1]} }}")
        return f"{name}#1", f"{name}#2"

    def program(self, count: int) -> str:
        results = []
        for _ in range(count):
            self.integer = self.rng.choice(["i8", "i32", "i64", "index"])
            table = self.rng.choice(["%fixed", *TABLES])
            total, buffer = self.loop("%half", table, TABLES[table], [])
            results += [(total, "tensor<f32>"), (buffer, tensor(TABLES[table]))]
        types = ", ".join(kind for _, kind in results)
        body = "\n".join(self.lines)
        return f"""func.func @main(%fixed: {tensor(TABLES["%fixed"])}, %tall: {tensor(TABLES["%tall"])}) -> ({types}) {{
            %half = arith.constant dense<0.5> : tensor<f32>
            %zero = arith.constant 0 : index
            %extent = tensor.dim %tall, %zero : {tensor(TABLES["%tall"])}
            %wide = hop.transpose %tall dims [1, 0] : ({tensor(TABLES["%tall"])}) -> {tensor(TABLES["%wide"])}
            {body}
            return {", ".join(name for name, _ in results)} : {types}
        }}"""


def interpret(program: str, extent: int) -> list[bytes]:
    rng = random.Random(extent)
    for name, rows in (("fixed", SIZE), ("tall", extent)):
        npy.write(Path(f"{name}.npy"), "<f4", [rows, SIZE], [rng.randint(-9, 9) for _ in range(rows * SIZE)])
    subprocess.run(["hopc", "run", program, "fixed.npy", "tall.npy", "--target=interp", "-o", "out"], check=True)
    return [path.read_bytes() for path in sorted(Path("out").iterdir(), key=lambda path: int(path.stem[6:]))]


def main(seed: int, count: int) -> None:
    before = Writer(seed).program(count)
    Path("before.mlir").write_text(before)
    subprocess.run(["hop-opt", "before.mlir", "--hop-raise-loops", "-o", "after.mlir"], check=True)
    after = Path("after.mlir").read_text()
    for extent in (0, 1, 5):
        for number, (want, got) in enumerate(
            zip(interpret("before.mlir", extent), interpret("after.mlir", extent), strict=True)
        ):
            if want != got:
                sys.exit(f"seed {seed}: result {number} has changed, where ? is {extent}")
    scans = re.findall(r"%\w+(?::(\d+))? = hop.scan(.*)", after)
    carries = [len(re.findall("=", "".join(re.findall(r"carry\(.*?\)", head)))) for _, head in scans]
    counts = {
        "stay": after.count("hop.while_loop"),
        "have inputs": after.count(" over("),
        "have outputs": sum(int(results or 1) > carried for (results, _), carried in zip(scans, carries, strict=True)),
    }
    for kind, found in counts.items():
        if found < count / 25:
            sys.exit(f"only {found} loops {kind}, which tests too little")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
