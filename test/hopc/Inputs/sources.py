"""Writes a program as other systems save it (same-*), and files that are no program (bad-*)."""

import sys
from pathlib import Path

text = Path(sys.argv[1]).read_text()
deep = 100_000

files = {
    "same-windows.mlir": text.replace("\n", "\r\n").encode("utf-8-sig"),
    "same-powershell.mlir": text.replace("\n", "\r\n").encode("utf-16"),
    "same-big-endian.mlir": ("\ufeff" + text).encode("utf-16-be"),
    # These brackets do not nest.
    "same-brackets.mlir": (
        f'// {"(" * deep}\n#text = "\\"{"[" * deep}"\n'
        + "".join(f"#set{i} = affine_set<(d0) : (d0 <= {i}, d0 >= 0)>\n" for i in range(300))
        + text
    ).encode(),
    "bad-2-binary": b"\x7fELF\x02\x01\x01\x00",
    "bad-3-utf16.mlir": text.encode("utf-16")[:-1],
    "bad-4-regions.mlir": b"module {\n" * deep,
    "bad-5-attributes.mlir": b"#a = " + b"[" * deep,
    "bad-6-types.mlir": b"!a = " + b"tuple<() -> " * deep,
    "bad-7-locations.mlir": b"#a = loc(" + b'"name"(' * deep,
}
for name, contents in files.items():
    Path(name).write_bytes(contents)
