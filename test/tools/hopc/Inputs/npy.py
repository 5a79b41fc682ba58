"""Writes and reads .npy files without NumPy.

npy.py write PATH DESCR SHAPE [VALUE...] [--fortran] [--version N]
npy.py show PATH...
"""

import argparse
import ast
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

FORMATS = {
    "f2": "e",
    "f4": "f",
    "f8": "d",
    "f16": "d",
    "c8": "f",
    "V2": "H",
    "u1": "B",
    "i4": "i",
    "i8": "q",
    "b1": "B",
    "O": "B",
}


def layout(descr: str, count: int) -> str:
    return f"{'>' if descr[0] == '>' else '<'}{count}{FORMATS[descr[1:]]}"


def write(
    path: Path,
    descr: str,
    shape: Sequence[int],
    values: Sequence[float],
    fortran: bool = False,
    version: int = 1,
) -> None:
    header = repr({"descr": descr, "fortran_order": fortran, "shape": tuple(shape)}).encode() + b"\n"
    length = len(header).to_bytes(2 if version == 1 else 4, "little")
    elements = struct.pack(layout(descr, len(values)), *values)
    path.write_bytes(b"\x93NUMPY" + bytes([version, 0]) + length + header + elements)


def read(path: Path) -> tuple[dict[str, object], tuple[float, ...]]:
    """Reads what hopc writes: version 1, with the elements aligned as the format asks."""
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    assert data[:8] == b"\x93NUMPY\x01\x00" and start % 64 == 0 and data[start - 1] == ord("\n")
    header = ast.literal_eval(data[10:start].decode())
    count = (len(data) - start) // struct.calcsize(layout(header["descr"], 1))
    return header, struct.unpack(layout(header["descr"], count), data[start:])


def main() -> None:
    if sys.argv[1] == "show":
        for path in map(Path, sys.argv[2:]):
            print(path.name, *read(path))
        return
    parser = argparse.ArgumentParser()
    parser.add_argument("path", type=Path)
    parser.add_argument("descr")
    parser.add_argument("shape", type=ast.literal_eval)
    parser.add_argument("values", type=ast.literal_eval, nargs="*")
    parser.add_argument("--fortran", action="store_true")
    parser.add_argument("--version", type=int, default=1)
    write(**vars(parser.parse_args(sys.argv[2:])))


if __name__ == "__main__":
    main()
